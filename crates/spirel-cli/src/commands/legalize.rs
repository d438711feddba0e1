//! `spirel legalize`.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use spirel::text::escape_controls;
use spirel::{Context, Diagnostics, Legalizer, Module, Reflection, Stage, Target, spv};

use crate::batch::{Files, is_folder};
use crate::html::Dump;
use crate::input::Input;
use crate::output::write_text;
use crate::report::{Outcome, inform};
use crate::target::{KernelOptions, TargetOptions};

/// Make a module valid for Vulkan without changing what it computes
#[derive(clap::Args)]
pub(crate) struct Legalize {
    #[command(flatten)]
    files: Files,
    /// Write as JSON where the arguments of kernels went, and the device features that they need
    #[arg(long, value_name = "FILE")]
    reflect: Option<PathBuf>,
    /// Say how each variable is stored, and which access forced that
    #[arg(long)]
    explain: bool,
    /// Run the verifier after each stage, and name the stage at fault
    #[arg(long)]
    verify_each: bool,
    /// Show the time that each stage took
    #[arg(long)]
    timings: bool,
    /// Write a page with the stages side by side, even if one fails
    #[arg(long, value_name = "FILE")]
    dump_html: Option<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    kernel: KernelOptions,
}

/// What one run on one module leaves to be shown.
#[derive(Default)]
struct Trace {
    times: Vec<(&'static str, Duration)>,
    dump: Option<Dump>,
    reflection: Option<Reflection>,
}

impl Legalize {
    pub(crate) fn run(&self) -> Outcome {
        self.files.check_companions(&[("--reflect", &self.reflect), ("--dump-html", &self.dump_html)])?;
        let times = Mutex::new(Vec::new());
        let outcome = self.files.convert(|input| {
            let mut trace = Trace::default();
            let words = self.convert(input, &mut trace);
            times.lock().expect("no holder panics").append(&mut trace.times);
            if let (Some(path), Some(dump)) = (&self.dump_html, trace.dump) {
                write_text(path, &dump.page(&input.name))?;
            }
            if let (Some(path), Some(reflection), Ok(_)) = (&self.reflect, trace.reflection, &words) {
                write_text(path, &reflection.to_json())?;
            }
            if self.explain && words.is_ok() {
                inform(&self.explanation(input)?);
            }
            words
        });
        if self.timings {
            inform(&timing_table(&times.into_inner().expect("no holder panics")));
        }
        outcome
    }

    fn target(&self) -> Target {
        Target { kernel: self.kernel.settings(), ..self.target.target() }
    }

    /// This takes a run of its own, in which every access has a line to be named by.
    fn explanation(&self, input: &Input) -> Outcome<String> {
        let cx = Context::new();
        let mut module = input.load_located(&cx)?;
        let report = spirel::legalize(&cx, &mut module, &self.target())?;
        let heading = is_folder(&self.files.input).then(|| format!("{}:", input.name));
        let lines = heading.into_iter().chain(spirel::qptr::explain(&cx, &module, &report.storage));
        Ok(lines.map(|line| escape_controls(&line) + "\n").collect())
    }

    fn convert(&self, input: &Input, trace: &mut Trace) -> Outcome<Vec<u32>> {
        let (start, mut is_first) = (Instant::now(), true);
        input.process(|cx, module| {
            // A second run only finds the lines of the faults.
            if !std::mem::take(&mut is_first) {
                return self.legalize(cx, module, &mut Trace::default());
            }
            trace.times.push(("read", start.elapsed()));
            trace.dump = self.dump_html.is_some().then(Dump::default);
            self.legalize(cx, module, trace)
        })
    }

    fn legalize(&self, cx: &Context, mut module: Module, trace: &mut Trace) -> Result<Vec<u32>, Diagnostics> {
        let target = self.target();
        let mut legalizer = Legalizer::new(cx, &module, &target);
        trace.show("input", cx, &module, &Ok(()));
        for &stage in Stage::ALL {
            let mut result = trace.time(stage.name(), || legalizer.run(stage, &mut module));
            if self.verify_each && result.is_ok() {
                result = stage.verify(cx, &module);
            }
            trace.show(stage.name(), cx, &module, &result);
            result?;
        }
        trace.reflection = Some(legalizer.finish().reflection);
        Ok(trace.time("write", || spv::lift(cx, &module))?)
    }
}

impl Trace {
    fn time<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.times.push((name, start.elapsed()));
        result
    }

    fn show(&mut self, stage: &str, cx: &Context, module: &Module, result: &Result<(), Diagnostics>) {
        match (&mut self.dump, result) {
            (Some(dump), Ok(())) => dump.add(stage, cx, module),
            (Some(dump), Err(diagnostics)) => dump.add_failure(stage, cx, module, &diagnostics.0),
            (None, _) => {}
        }
    }
}

/// The time of each stage, summed over the modules.
fn timing_table(times: &[(&str, Duration)]) -> String {
    let total: Duration = times.iter().map(|&(_, time)| time).sum();
    let row = |name: &str, time: Duration| {
        let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
        format!("{name:<14}{:>12.3} ms{share:>7.1}%\n", 1e3 * time.as_secs_f64())
    };
    let names = ["read"].into_iter().chain(Stage::ALL.iter().map(|stage| stage.name())).chain(["write"]);
    let rows = names.map(|name| row(name, times.iter().filter(|it| it.0 == name).map(|it| it.1).sum()));
    rows.chain([row("total", total)]).collect()
}
