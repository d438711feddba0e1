//! `spirel verify`.

use std::path::{Path, PathBuf};

use spirel::verify::{Promises, verify};

use crate::batch::each_module;
use crate::input::Input;
use crate::report::Outcome;

/// Check that a module is well formed; illegal uses of pointers are not faults
#[derive(clap::Args)]
pub(crate) struct Verify {
    /// A SPIR-V binary, a file in the text form, a folder of them, or `-` for standard input
    input: PathBuf,
    /// Also require structured control flow
    #[arg(long)]
    structured: bool,
}

impl Verify {
    pub(crate) fn run(&self) -> Outcome {
        let promises = if self.structured { Promises::STRUCTURED } else { Promises::empty() };
        let check = |path: &Path| Input::read(path)?.process(|cx, module| verify(cx, &module, promises));
        each_module(&self.input, check)
    }
}
