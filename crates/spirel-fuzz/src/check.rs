//! Judging the legalizer on one case.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

use spirel::{Legalizer, Report, Stage};
use spirel_interp::Options;
use spirel_ir::{Context, Module, Version, Vulkan};
use spirel_testkit::{Device, Job, Outcome, validate};
use spirel_verify::{Promises, verify};

use crate::Case;

/// Far more than any generated program takes, before or after legalizing.
const STEP_LIMIT: u64 = 3_000_000;

/// Who judges an output besides the verifier and the interpreter.
#[derive(Clone, Copy, Default)]
pub struct Judges<'a> {
    /// Whether `spirv-val` does.
    pub validator: bool,
    /// A device, which gets only what `spirv-val` has accepted.
    pub device: Option<&'a Device>,
}

/// An output that the interpreter has found right.
pub(crate) struct Legalized {
    pub(crate) words: Vec<u32>,
    pub(crate) validator_flags: String,
    pub(crate) report: Report,
    /// Its inputs, with the buffers that the interpreter got from the original.
    job: Job,
}

/// What went wrong with a case.
#[derive(Clone, Debug)]
pub struct Failure {
    /// A line that failures with one cause are likely to share.
    pub cause: String,
    /// The whole complaint.
    pub detail: String,
}

impl Case {
    /// What the program computes. This fails if it is ill-formed or undefined, which includes
    /// depending on addresses, on the order of invocations or on the bits of a NaN.
    pub fn expected(&self, cx: &Context) -> Result<Outcome, Failure> {
        verify(cx, &self.module, Promises::empty()).map_err(Failure::of("the input is ill-formed"))?;
        let run = |adversarial| {
            self.interpret(cx, &self.module, adversarial).map_err(Failure::of("the input is undefined"))
        };
        let outcome = run(false)?;
        if outcome != run(true)? {
            return Err(Failure::of("the input is undefined")("its result depends on the device"));
        }
        Ok(outcome)
    }

    /// The job, expecting what the program computes.
    pub(crate) fn expecting_job(&self, cx: &Context) -> Result<Job, Failure> {
        let outcome = self.expected(cx)?;
        let buffers =
            self.job.buffers.iter().zip(outcome.buffers).map(|(it, words)| it.clone().expecting(words));
        Ok(Job { buffers: buffers.collect(), ..self.job.clone() })
    }

    /// Legalizes the program, compares the interpreter on the output with the interpreter on the
    /// input, and then asks the other judges. A failure names the first stage at fault.
    pub fn judge(&self, cx: &Context, judges: Judges<'_>) -> Result<(), Failure> {
        let output = self.check(cx)?;
        if !judges.validator {
            return Ok(());
        }
        output.finish(validate(&output.words, &output.validator_flags), judges.device)
    }

    pub(crate) fn check(&self, cx: &Context) -> Result<Legalized, Failure> {
        let job = self.expecting_job(cx)?;
        let (words, report) = self.output(cx, &job).or_else(|failure| {
            self.legalize(cx, |stage, module| self.compare(cx, module, &job, stage.name())).and(Err(failure))
        })?;
        let validator_flags = format!("--target-env {}", self.environment());
        Ok(Legalized { words, validator_flags, job, report })
    }

    fn output(&self, cx: &Context, job: &Job) -> Result<(Vec<u32>, Report), Failure> {
        let (module, report) = self.legalize(cx, |_, _| Ok(()))?;
        let words = spirel::spv::lift(cx, &module).map_err(Failure::of("the output cannot be written"))?;
        let reread = spirel::spv::lower(cx, &words).map_err(Failure::of("the output cannot be read"))?;
        self.compare(cx, &reread, job, "the output")?;
        Ok((words, report))
    }

    fn legalize(
        &self,
        cx: &Context,
        inspect: impl Fn(Stage, &Module) -> Result<(), Failure>,
    ) -> Result<(Module, Report), Failure> {
        let mut module = self.module.clone();
        let mut legalizer = Legalizer::new(cx, &module, &self.target);
        for &stage in &self.stages {
            catch_unwind(AssertUnwindSafe(|| legalizer.run(stage, &mut module)))
                .map_err(|panic| {
                    let message = panic.downcast_ref::<String>().map(String::as_str);
                    Failure::of(format_args!("{stage} panics"))(
                        message.or(panic.downcast_ref().copied()).unwrap_or(""),
                    )
                })?
                .map_err(Failure::of(format_args!("{stage} refuses")))?;
            stage.verify(cx, &module).map_err(Failure::of(format_args!("{stage} breaks the IR")))?;
            inspect(stage, &module)?;
        }
        Ok((module, legalizer.finish()))
    }

    fn compare(&self, cx: &Context, module: &Module, job: &Job, name: &str) -> Result<(), Failure> {
        let outcome =
            self.interpret(cx, module, true).map_err(Failure::of(format_args!("{name} is undefined")))?;
        job.check(&outcome).map_err(|error| Failure::wrong(format_args!("{name} is wrong"), &error))
    }

    fn interpret(
        &self,
        cx: &Context,
        module: &Module,
        adversarial: bool,
    ) -> Result<Outcome, spirel_interp::Error> {
        let options = Options { layout: self.target.layout, step_limit: STEP_LIMIT, adversarial };
        spirel_interp::run(cx, module, &self.job, &options)
    }

    /// The target's Vulkan, or else the oldest that takes the input's SPIR-V.
    fn environment(&self) -> &'static str {
        let takes = |vulkan: Vulkan, version: Version| vulkan.newest_spirv() >= version;
        let fits = |vulkan| self.target.vulkan.map_or(takes(vulkan, self.module.version), |it| it == vulkan);
        Vulkan::NAMES.into_iter().find(|&(vulkan, _)| fits(vulkan)).expect("Vulkan takes any SPIR-V").1
    }
}

impl Legalized {
    /// The last verdict, given that of `spirv-val`.
    pub(crate) fn finish(
        &self,
        validity: anyhow::Result<()>,
        device: Option<&Device>,
    ) -> Result<(), Failure> {
        validity.map_err(Failure::of("the output is invalid"))?;
        let Some(device) = device else { return Ok(()) };
        let verdict = device.dispatch(&self.words, &self.job).and_then(|outcome| self.job.check(&outcome));
        verdict.map_err(|error| Failure::wrong("the device disagrees", &error))
    }
}

impl Failure {
    /// Turns a complaint into a failure whose cause is `what` and the complaint's first words.
    fn of<E: Display>(what: impl Display) -> impl FnOnce(E) -> Self {
        move |complaint| {
            let detail = complaint.to_string();
            let is_plain =
                |word: &&str| !word.contains(|letter: char| letter.is_ascii_digit() || letter == '%');
            let first_line = detail.lines().next().unwrap_or_default();
            let message = first_line.split(" (at ").next().unwrap_or_default();
            let words: Vec<_> = message.split_whitespace().filter(is_plain).take(10).collect();
            Self { cause: format!("{what}: {}", words.join(" ")), detail }
        }
    }

    fn wrong(cause: impl Display, difference: &anyhow::Error) -> Self {
        Self { cause: cause.to_string(), detail: format!("{difference:#}") }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.cause, self.detail)
    }
}

impl std::error::Error for Failure {}
