//! The `spirel` command.

mod batch;
mod commands;
mod highlight;
mod html;
mod input;
mod output;
mod report;
mod target;

use std::process::ExitCode;

use clap::Parser;

/// Turns SPIR-V with any defined use of pointers into valid Vulkan SPIR-V
///
/// A module is a SPIR-V binary, or a file in the text form that `spirel print` writes. The exit
/// status is 0 on success, 1 on bad input and 2 on bad usage.
#[derive(Parser)]
#[command(name = "spirel", version)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    match Arguments::parse().command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
