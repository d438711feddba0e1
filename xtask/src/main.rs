//! Development commands, run as `cargo xtask NAME`. Each has its own module.

mod test;
mod with_tools;
mod workspace;

use clap::Parser;

/// Development commands for Spirel.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every test, installing the outside tools if they are missing.
    Test(test::Args),
    /// Run a command with SPIRV-Tools, glslang and lavapipe in its environment.
    WithTools(with_tools::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Test(args) => test::run(&args),
        Task::WithTools(args) => with_tools::run(&args),
    }
}
