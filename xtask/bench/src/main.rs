//! The benchmarks behind `cargo xtask bench`, which builds this with optimizations.

mod features;
mod measure;
mod ours;
#[cfg(feature = "peers")]
mod peers;
mod process;
mod scale;
mod shapes;
mod structurize;
mod twins;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use measure::Input;

/// Times Spirel. docs/performance.md gives the methods and the current figures.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Args {
    /// Files or folders of .spv, .spvasm and GLSL [default: tests/corpus/glsl]
    paths: Vec<PathBuf>,
    /// What to time [default: the library beside SPIR-T and rspirv]
    #[arg(long)]
    suite: Option<Suite>,
    /// Keep the shapes or twins whose names contain this.
    #[arg(long, default_value = "")]
    only: String,
    #[arg(long, hide = true)]
    worker: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// Spirel's round trip alone for three seconds, to profile.
    Roundtrip,
    /// Spirel's legalization alone for three seconds, to profile.
    Legalize,
    /// Each step of the library.
    Features,
    /// Building and linking modules, at two sizes.
    Builders,
    /// Generated modules at two sizes.
    Scale,
    /// The structurizer alone, on generated graphs at two sizes.
    Structurize,
    /// The command beside spirv-opt.
    Process,
    /// Legalized programs beside GLSL, on the device.
    Twins,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(path) = args.worker {
        return scale::work(&path);
    }
    let own = [measure::root().join("tests/corpus/glsl")];
    let inputs = || Input::load_all(if args.paths.is_empty() { &own } else { &args.paths });
    match args.suite {
        #[cfg(feature = "peers")]
        None => peers::run(&inputs()?),
        #[cfg(not(feature = "peers"))]
        None => anyhow::bail!("the peers are not built in: enable the `peers` feature"),
        Some(Suite::Roundtrip) => ours::repeat(ours::round_trip, &inputs()?),
        Some(Suite::Legalize) => ours::repeat(ours::legalize, &inputs()?),
        Some(Suite::Features) => features::run(&inputs()?),
        Some(Suite::Builders) => features::run_builders(),
        Some(Suite::Twins) => twins::run(&args.only),
        Some(Suite::Scale) => scale::run(&args.only),
        Some(Suite::Structurize) => structurize::run(&args.only),
        Some(Suite::Process) => process::run(&inputs()?),
    }
}
