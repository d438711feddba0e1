//! `cargo xtask with-tools`: lends the outside tools to another program.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;
use spirel_testkit::Tools;

use crate::workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The program and its arguments.
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    workspace::run(Command::new(&args.command[0]).args(&args.command[1..]).envs(Tools::get()?.environment()?))
}
