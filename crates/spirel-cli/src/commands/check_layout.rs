//! `spirel check-layout`.

use std::path::{Path, PathBuf};

use spirel::layout::check_layouts;
use spirel::{Diagnostic, Diagnostics};

use crate::batch::each_module;
use crate::input::Input;
use crate::report::Outcome;
use crate::target::DeviceOptions;

/// Check offsets, strides and layout decorations against Vulkan's rules
#[derive(clap::Args)]
pub(crate) struct CheckLayout {
    /// A SPIR-V binary, a file in the text form, a folder of them, or `-` for standard input
    input: PathBuf,
    #[command(flatten)]
    device: DeviceOptions,
}

impl CheckLayout {
    pub(crate) fn run(&self) -> Outcome {
        let target = self.device.target();
        let check = |path: &Path| {
            Input::read(path)?.process(|cx, module| {
                let faults: Vec<Diagnostic> =
                    check_layouts(cx, &module, &target).into_iter().map(Into::into).collect();
                if faults.is_empty() { Ok(()) } else { Err(Diagnostics(faults)) }
            })
        };
        each_module(&self.input, check)
    }
}
