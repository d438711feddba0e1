//! Kernels from clang and rustc, the placement of arguments, and the OpenCL library.

mod dialect;
mod floats;
mod integers;
mod placement;
mod scalars;

use std::path::Path;

use anyhow::{Result, ensure};
use spirel::ir::spirv::Capability;
use spirel::ir::{ArgumentPlacement, KernelSettings, LayoutSettings};
use spirel::{Context, Features, Legalizer, Module, Reflection, Stage, Target, spv};
use spirel_interp::Options;
use spirel_testkit::{Device, Job, KernelArg, KernelJob, Outcome, VULKAN, read_words, validate};

use crate::support::{check_each, files};

/// Where a kernel runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Judge {
    /// In the interpreter, after all stages up to this one.
    Interpreter(Stage),
    /// On the device, once `spirv-val` has accepted it.
    Device,
}

/// A module that has been through the stages that its judge asks for.
struct Prepared<'cx> {
    cx: &'cx Context,
    module: Module,
    reflection: Reflection,
    layout: LayoutSettings,
    judge: Judge,
}

impl<'cx> Prepared<'cx> {
    fn new(cx: &'cx Context, mut module: Module, target: &Target, judge: Judge) -> Result<Self> {
        let layout = target.layout.for_module(&module);
        let mut legalizer = Legalizer::new(cx, &module, target);
        let is_wanted = |stage: &&Stage| !matches!(judge, Judge::Interpreter(last) if **stage > last);
        for &stage in Stage::ALL.iter().filter(is_wanted) {
            legalizer.run(stage, &mut module)?;
            stage.verify(cx, &module)?;
        }
        Ok(Self { cx, module, reflection: legalizer.finish().reflection, layout, judge })
    }

    fn from_text(cx: &'cx Context, text: &str, target: &Target, judge: Judge) -> Result<Self> {
        Self::new(cx, spirel::text::parse(cx, "kernel.spirel", text)?, target, judge)
    }

    fn run(&self, job: &Job) -> Result<Outcome> {
        if self.judge == Judge::Device {
            let words = spv::lift(self.cx, &self.module)?;
            validate(&words, VULKAN)?;
            return Device::shared()?.dispatch(&words, job);
        }
        let options = Options { layout: self.layout, step_limit: u64::MAX, ..Options::default() };
        Ok(spirel_interp::run(self.cx, &self.module, job, &options)?)
    }

    fn check(&self, launch: &KernelJob) -> Result<()> {
        let job = launch.place(&self.reflection.to_json())?;
        job.check(&self.run(&job)?)
    }
}

const FULLY_LEGALIZED: Judge = Judge::Interpreter(Stage::Retarget);

/// Runs the compiled modules of `tests/kernels`, or those of the folder that `KERNELS` names.
fn check_compiled(target: &Target, judge: Judge) {
    let folder = std::env::var("KERNELS").unwrap_or("kernels".into());
    check_each(&files(&folder, "spv"), |path: &Path| {
        let launch = KernelJob::load(path.with_extension("").with_extension("json"))?;
        let shares_a_buffer = launch.args.iter().any(|arg| matches!(arg, KernelArg::Same { .. }));
        let cx = Context::new();
        let module = spv::lower(&cx, &read_words(path)?)?;
        let declared = module.capabilities.clone();
        let prepared = Prepared::new(&cx, module, target, judge)?;
        let added = prepared
            .module
            .capabilities
            .iter()
            .find(|it| !declared.contains(it) && **it != Capability::Shader);
        ensure!(added.is_none() || !target.features.is_empty(), "it gains the capability {added:?}");
        if shares_a_buffer && judge != Judge::Device { Ok(()) } else { prepared.check(&launch) }
    });
}

#[test]
fn compiled_kernels_compute_the_same_as_shaders_with_untyped_pointers() {
    check_compiled(&Target::default(), Judge::Interpreter(Stage::Kernel));
}

#[test]
fn compiled_kernels_compute_the_same_once_legalized() {
    check_compiled(&Target::default(), FULLY_LEGALIZED);
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn compiled_kernels_run_on_the_device() {
    check_compiled(&Target::default(), Judge::Device);
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn compiled_kernels_run_with_narrow_storage_and_arguments_in_a_uniform_buffer() {
    let features = Features::UNIFORM_BUFFER_8BIT | Features::UNIFORM_BUFFER_16BIT;
    let kernel = KernelSettings { placement: Some(ArgumentPlacement::Uniform), ..KernelSettings::default() };
    check_compiled(&Target { features, kernel, ..Target::default() }, Judge::Device);
}
