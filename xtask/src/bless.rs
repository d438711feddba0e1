//! `cargo xtask bless`: rewrite the snapshots under `tests/files`.

use anyhow::Result;

use crate::workspace;

pub(crate) fn run() -> Result<()> {
    workspace::run(
        workspace::cargo().args(["test", "--package", "spirel-tests", "files::"]).env("UPDATE_EXPECT", "1"),
    )
}
