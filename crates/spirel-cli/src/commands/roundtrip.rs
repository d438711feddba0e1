//! `spirel roundtrip`.

use spirel::spv;

use crate::batch::Files;
use crate::report::Outcome;

/// Read a module and write it as a SPIR-V binary, changing nothing
#[derive(clap::Args)]
pub(crate) struct Roundtrip {
    #[command(flatten)]
    files: Files,
}

impl Roundtrip {
    pub(crate) fn run(&self) -> Outcome {
        self.files.convert(|input| input.process(|cx, module| Ok(spv::lift(cx, &module)?)))
    }
}
