//! The stages of legalization, in order.

use std::fmt;

use spirel_ir::{Context, Diagnostics, Module, Target};

/// Makes a module valid for Vulkan without changing what it computes.
///
/// On failure the module is left partway through and is of no further use.
pub fn legalize(cx: &Context, module: &mut Module, target: &Target) -> Result<Report, Diagnostics> {
    let mut legalizer = Legalizer::new(cx, module, target);
    for stage in Stage::ALL {
        legalizer.run(stage, module)?;
    }
    Ok(legalizer.finish())
}

/// One step of [`legalize`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// Fits the module to the target's version and brings entry-point interfaces up to date.
    Retarget,
}

impl Stage {
    /// Every stage, in the order that they run.
    pub const ALL: [Self; 1] = [Self::Retarget];

    /// The name that the command line uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Retarget => "retarget",
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What [`legalize`] decided.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {}

/// Runs the stages of [`legalize`] one at a time, so that other passes can go between them.
#[derive(Debug)]
pub struct Legalizer<'a> {
    cx: &'a Context,
    target: &'a Target,
    report: Report,
}

impl<'a> Legalizer<'a> {
    /// Prepares to legalize one module.
    pub fn new(cx: &'a Context, _module: &Module, target: &'a Target) -> Self {
        Self { cx, target, report: Report::default() }
    }

    /// Runs one stage. Each needs those before it in [`Stage::ALL`] to have run.
    pub fn run(&mut self, stage: Stage, module: &mut Module) -> Result<(), Diagnostics> {
        let (cx, _target) = (self.cx, self.target);
        match stage {
            Stage::Retarget => module.update_interfaces(cx),
        }
        Ok(())
    }

    /// What the stages decided.
    pub fn finish(self) -> Report {
        self.report
    }
}
