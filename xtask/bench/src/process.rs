//! The `spirel` command as a whole process, beside `spirv-opt`.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use spirel_testkit::Tools;
use wait4::Wait4;

use crate::measure::{Input, RUNS, Table, scratch};

const LARGE: usize = 100_000;
const SMALL: usize = 2_000;

pub(crate) fn run(inputs: &[Input]) -> Result<()> {
    let small = inputs.iter().min_by_key(|input| input.bytes().abs_diff(SMALL));
    let large = inputs.iter().filter(|input| input.bytes() >= LARGE);
    let mut table =
        Table::new(&["Input", "KB", "spirv-opt", "Spirel ms", "Its ms", "Ratio", "Spirel MB", "Its MB"]);
    let (source, result) = (scratch()?.join("in.spv"), scratch()?.join("out.spv"));
    let optimizer = Tools::get()?.command("spirv-opt").get_program().to_owned();
    for (input, passes) in
        small.map(|input| (input, "")).into_iter().chain(large.map(|input| (input, "--legalize-hlsl")))
    {
        fs::write(&source, bytemuck::cast_slice(&input.words))?;
        let ours = Line::new(spirel()?, "legalize", &source, &result);
        let theirs = Line::new(optimizer.clone(), &format!("--skip-validation {passes}"), &source, &result);
        let [our_time, their_time] = [ours.best_times()?.processor, theirs.best_times()?.processor]
            .map(|time| time.as_secs_f64() * 1e3);
        table.row(&[
            &input.path.file_name().unwrap_or_default().display(),
            &(input.bytes() / 1000),
            &if passes.is_empty() { "no passes" } else { passes },
            &format!("{our_time:.1}"),
            &format!("{their_time:.1}"),
            &format!("{:.1}x", their_time / our_time),
            &format!("{:.1}", ours.peak_megabytes()?),
            &format!("{:.1}", theirs.peak_megabytes()?),
        ]);
    }
    table.print();
    folder_on_threads(inputs)
}

fn folder_on_threads(inputs: &[Input]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (sources, results) = (folder.path().join("in"), folder.path().join("out"));
    fs::create_dir(&sources)?;
    for (index, input) in inputs.iter().enumerate() {
        fs::write(sources.join(format!("{index}.spv")), bytemuck::cast_slice(&input.words))?;
    }
    let line = Line::new(spirel()?, "legalize", &sources, &results);
    let on = |threads| Line { threads: Some(threads), ..line.clone() }.best_times().map(|times| times.wall);
    let (one, two) = (on("1")?, on("2")?);
    println!(
        "\n{} files in one command: {one:.0?} on one thread, {two:.0?} on two, {:.2}x",
        inputs.len(),
        one.div_duration_f64(two)
    );
    Ok(())
}

/// The command that `cargo xtask bench` built beside this program.
fn spirel() -> Result<OsString> {
    Ok(env::current_exe()?.with_file_name("spirel").into())
}

#[derive(Clone)]
struct Line {
    words: Vec<OsString>,
    threads: Option<&'static str>,
}

impl Line {
    fn new(program: OsString, flags: &str, input: &Path, output: &Path) -> Self {
        let files = [input.into(), "-o".into(), output.into()];
        let words = [program].into_iter().chain(flags.split_whitespace().map(Into::into)).chain(files);
        Self { words: words.collect(), threads: None }
    }

    fn command(&self, prefix: &[&str]) -> Command {
        let words: Vec<_> = prefix.iter().map(OsString::from).chain(self.words.iter().cloned()).collect();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).envs(self.threads.map(|threads| ("RAYON_NUM_THREADS", threads)));
        command
    }

    fn best_times(&self) -> Result<Times> {
        (0..3 * RUNS).try_fold(Times { wall: Duration::MAX, processor: Duration::MAX }, |best, _| {
            let start = Instant::now();
            let used = self.command(&[]).stderr(Stdio::null()).spawn()?.wait4()?;
            ensure!(used.status.success(), "{:?} failed", self.words);
            let processor = used.rusage.utime + used.rusage.stime;
            Ok(Times { wall: best.wall.min(start.elapsed()), processor: best.processor.min(processor) })
        })
    }

    /// A child inherits its parent's peak, so GNU time, which is small, must be the parent.
    fn peak_megabytes(&self) -> Result<f64> {
        let report = self.command(&["time", "--format=%M"]).output().context("cannot run GNU time")?.stderr;
        Ok(str::from_utf8(&report)?.lines().last().unwrap_or_default().parse::<f64>()? * 1024.0 / 1e6)
    }
}

struct Times {
    wall: Duration,
    processor: Duration,
}
