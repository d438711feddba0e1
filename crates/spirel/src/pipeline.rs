//! The stages of legalization, in order.

use std::fmt;

use spirel_handles::legalize_handles;
use spirel_ir::spirv::Capability;
use spirel_ir::{Context, Diagnostics, Func, Function, Module, Target};
use spirel_kernel::{Kernels, Reflection};
use spirel_layout::Layouts;
use spirel_qptr_lift::Decision;

/// Makes a module valid for Vulkan without changing what it computes.
///
/// On failure the module is left partway through and is of no further use.
pub fn legalize(cx: &Context, module: &mut Module, target: &Target) -> Result<Report, Diagnostics> {
    let mut legalizer = Legalizer::new(cx, module, target);
    for &stage in Stage::ALL {
        legalizer.run(stage, module)?;
    }
    Ok(legalizer.finish())
}

/// One step of [`legalize`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// Refuses a module that is ill formed, recursive or has function pointers.
    Check,
    /// Reads the parameters of entry points, and cuts a Kernel module down to what they reach.
    Signatures,
    /// Turns typed pointers into untyped offset pointers.
    QptrLower,
    /// Turns the arguments of entry points into resources, and the Kernel dialect into that of shaders.
    Kernel,
    /// Inlines calls and promotes locals where that removes illegal uses of pointers.
    Prepare,
    /// Gives control flow the constructs that Vulkan demands.
    Structurize,
    /// Makes choices and copies of images and samplers legal.
    Handles,
    /// Chooses how each variable is stored, and rebuilds typed access chains.
    QptrLift,
    /// Simplifies the functions that earlier stages changed.
    CleanUp,
    /// Fits the module to the target's version and brings entry-point interfaces up to date.
    Retarget,
}

impl Stage {
    /// Every stage, in the order that they run.
    pub const ALL: &[Self] = &[
        Self::Check,
        Self::Signatures,
        Self::QptrLower,
        Self::Kernel,
        Self::Prepare,
        Self::Structurize,
        Self::Handles,
        Self::QptrLift,
        Self::CleanUp,
        Self::Retarget,
    ];

    /// The name that the command line uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Check => "check",
            Self::Signatures => "signatures",
            Self::QptrLower => "qptr-lower",
            Self::Kernel => "kernel",
            Self::Prepare => "prepare",
            Self::Structurize => "structurize",
            Self::Handles => "handles",
            Self::QptrLift => "qptr-lift",
            Self::CleanUp => "clean-up",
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
pub struct Report {
    /// Where the arguments of kernels went, and what they need of a device.
    pub reflection: Reflection,
    /// How each variable is stored. [`explain`](crate::qptr::explain) puts it in words.
    pub storage: Vec<Decision>,
}

/// Runs the stages of [`legalize`] one at a time, so that other passes can go between them.
#[derive(Debug)]
pub struct Legalizer<'a> {
    cx: &'a Context,
    target: &'a Target,
    layouts: Layouts<'a>,
    kernels: Kernels,
    /// Whether the input is in the Kernel dialect.
    is_kernel: bool,
    /// The functions that need cleaning up.
    changed: Vec<Func>,
    report: Report,
}

impl<'a> Legalizer<'a> {
    /// Prepares to legalize one module.
    pub fn new(cx: &'a Context, module: &Module, target: &'a Target) -> Self {
        Self {
            cx,
            target,
            layouts: Layouts::new(cx, target.layout.for_module(module)),
            kernels: Kernels::default(),
            is_kernel: module.has_capability(Capability::Kernel),
            changed: Vec::new(),
            report: Report::default(),
        }
    }

    /// Runs one stage. Each needs those before it in [`Stage::ALL`] to have run.
    pub fn run(&mut self, stage: Stage, module: &mut Module) -> Result<(), Diagnostics> {
        let cx = self.cx;
        match stage {
            Stage::Check => spirel_verify::check_input(cx, module)?,
            Stage::Signatures => self.kernels = Kernels::read(cx, module)?,
            Stage::QptrLower => spirel_qptr::lower(cx, module, &mut self.layouts)?,
            Stage::Kernel => self.lower_kernels(module)?,
            Stage::Prepare => self.prepare(module),
            Stage::Structurize => self.changed.extend(spirel_flow::structurize(cx, module)?),
            Stage::Handles => self.changed.extend(legalize_handles(cx, module, &mut self.layouts)?),
            Stage::QptrLift => self.lift_pointers(module)?,
            Stage::CleanUp => self.clean_up(module),
            Stage::Retarget => self.retarget(module)?,
        }
        Ok(())
    }

    /// The layout cache that the stages share.
    pub fn layouts(&mut self) -> &mut Layouts<'a> {
        &mut self.layouts
    }

    /// What the stages decided.
    pub fn finish(self) -> Report {
        self.report
    }

    fn lower_kernels(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        if self.is_kernel {
            spirel_flow::rebuild_merges(self.cx, module)?;
        }
        self.report.reflection = self.kernels.lower(self.cx, module, &mut self.layouts, self.target)?;
        Ok(())
    }

    fn prepare(&mut self, module: &mut Module) {
        let prepared = spirel_opt::prepare(self.cx, module, &mut self.layouts, self.is_kernel);
        self.changed.extend(prepared.changed);
        self.report
            .storage
            .extend(prepared.promoted.into_iter().map(|(func, local)| Decision::promoted(func, local)));
    }

    fn lift_pointers(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        let lifted = spirel_qptr_lift::lift(self.cx, module, &mut self.layouts, self.target)?;
        self.changed.extend(lifted.changed);
        let promoted = std::mem::replace(&mut self.report.storage, lifted.decisions);
        self.report.storage.extend(promoted);
        Ok(())
    }

    fn clean_up(&self, module: &mut Module) {
        spirel_opt::clean_up(self.cx, module, &self.changed);
        if self.is_kernel {
            spirel_opt::narrow_integers(self.cx, module);
            spirel_opt::drop_unused_widths(self.cx, module);
        }
    }

    fn retarget(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        module.funcs.values_mut().iter_mut().for_each(Function::localize_sampled_images);
        spirel_retarget::retarget(self.cx, module, self.target)?;
        module.update_interfaces(self.cx);
        self.kernels.finish(self.cx, module, self.target, &mut self.report.reflection);
        Ok(())
    }
}
