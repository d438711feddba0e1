//! `spirel link`.

use std::path::PathBuf;

use spirel::link::{self, Options};
use spirel::{Context, Diagnostics, spv};

use crate::input::Input;
use crate::output::write_module;
use crate::report::Outcome;

/// Join modules into one, resolving imports against exports
#[derive(clap::Args)]
pub(crate) struct Link {
    /// SPIR-V binaries or files in the text form
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Where to write the linked module, or `-` for standard output
    #[arg(short, long)]
    output: PathBuf,
    /// Make a library: keep the exports, and allow imports that nothing resolves
    #[arg(long)]
    library: bool,
    /// Remove the functions, variables and types that nothing reaches
    #[arg(long)]
    strip: bool,
}

impl Link {
    pub(crate) fn run(&self) -> Outcome {
        let cx = Context::new();
        let load = |path: &PathBuf| {
            let input = Input::read(path)?;
            Ok(link::Input { module: input.load(&cx)?, name: input.name })
        };
        let inputs = self.inputs.iter().map(load).collect::<Outcome<Vec<_>>>()?;
        let module = link::link(&cx, inputs, Options { library: self.library, strip: self.strip })?;
        write_module(&self.output, spv::lift(&cx, &module).map_err(Diagnostics::from)?)
    }
}
