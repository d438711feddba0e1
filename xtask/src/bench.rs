//! `cargo xtask bench`: builds the package in `xtask/bench` with optimizations, and runs it.

use std::ffi::OsString;

use anyhow::Result;

use crate::workspace;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Args {
    /// Passed to the benchmarks, which `--help` describes.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mentions = |word| args.arguments.iter().any(|argument| argument.to_string_lossy().starts_with(word));
    if mentions("process") || mentions("--suite=process") {
        workspace::build_spirel()?;
    }
    // Only the default suite needs the peers, which are slow to build.
    let features = if mentions("--suite") || mentions("--help") { "" } else { "peers" };
    let mut cargo = workspace::cargo();
    cargo.args(["run", "--release", "--package", "spirel-bench", "--features", features, "--"]);
    workspace::run(cargo.args(&args.arguments).current_dir(std::env::current_dir()?))
}
