//! `cargo xtask test`: every test, with those that need outside tools.

use anyhow::Result;
use spirel_testkit::{Device, Tools};

use crate::workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the tests whose names contain one of these.
    filters: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    // A missing tool fails once here, before the build, rather than once per test.
    let path = Tools::get()?.environment()?.into_iter().filter(|&(name, _)| name == "PATH");
    eprintln!("shaders run on {}", Device::shared()?.name());
    let arguments = ["test", "--workspace", "--no-fail-fast", "--", "--include-ignored"];
    workspace::run(workspace::cargo().args(arguments).args(&args.filters).envs(path))
}
