//! `spirel print`.

use std::path::PathBuf;

use spirel::text::{self, Color};
use spirel::{Legalizer, Stage};

use crate::highlight::colored;
use crate::input::Input;
use crate::output::{is_standard, write_text};
use crate::report::{Outcome, color_of};
use crate::target::{TargetOptions, one_of};

/// Write a module in the text form, as it is or after a stage of legalization
#[derive(clap::Args)]
pub(crate) struct Print {
    /// A SPIR-V binary, a file in the text form, or `-` for standard input
    input: PathBuf,
    /// The file to write, or `-` for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
    /// First run the stages of legalization up to and including this one
    #[arg(long, value_name = "STAGE", value_parser = one_of(Stage::ALL.iter().map(|&it| (it, it.name()))))]
    after: Option<Stage>,
    #[command(flatten)]
    target: TargetOptions,
}

impl Print {
    pub(crate) fn run(&self) -> Outcome {
        let target = self.target.target();
        let text = Input::read(&self.input)?.process(|cx, mut module| {
            let mut legalizer = Legalizer::new(cx, &module, &target);
            for &stage in Stage::ALL.iter().filter(|&&stage| Some(stage) <= self.after) {
                legalizer.run(stage, &mut module)?;
            }
            Ok(text::print(cx, &module))
        })?;
        let is_colored = is_standard(&self.output) && color_of(&std::io::stdout()) == Color::Always;
        write_text(&self.output, &if is_colored { colored(&text) } else { text })
    }
}
