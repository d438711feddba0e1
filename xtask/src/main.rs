//! Development commands, run as `cargo xtask NAME`. Each has its own module.

mod batch;
mod bench;
mod bless;
mod cargo_fuzz;
mod compare;
mod damage;
#[cfg(test)]
mod dependencies;
mod fuzz;
mod layouts;
mod package;
mod roundtrip;
mod structurize;
mod test;
mod with_tools;
mod workspace;

use clap::Parser;

/// Development commands for Spirel.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time the library and the command.
    Bench(bench::Args),
    /// Make the snapshots of the file tests say what Spirel now does.
    Bless,
    /// Fuzz the reader, the parser or the legalizer with cargo-fuzz.
    CargoFuzz(cargo_fuzz::Args),
    /// Feed the command damaged modules, under limits on time and memory.
    Damage(damage::Args),
    /// Legalize random programs, compare what they compute, and shrink failures.
    Fuzz(fuzz::Args),
    /// Check layouts against other compilers and spirv-val, on random types.
    Layouts(layouts::Args),
    /// Package and install Spirel, and use it outside the checkout.
    Package,
    /// Take valid modules to the IR and back, and check that nothing changed.
    Roundtrip(roundtrip::Args),
    /// Structurize random graphs, or modules stripped of their merges, and judge the results.
    Structurize(structurize::Args),
    /// Run every test, installing the outside tools if they are missing.
    Test(test::Args),
    /// Run a command with SPIRV-Tools, glslang and lavapipe in its environment.
    WithTools(with_tools::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Bless => bless::run(),
        Task::CargoFuzz(args) => cargo_fuzz::run(&args),
        Task::Damage(args) => damage::run(&args),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Layouts(args) => layouts::run(&args),
        Task::Package => package::run(),
        Task::Roundtrip(args) => roundtrip::run(&args),
        Task::Structurize(args) => structurize::run(&args),
        Task::Test(args) => test::run(&args),
        Task::WithTools(args) => with_tools::run(&args),
    }
}
