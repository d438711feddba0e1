//! How time, memory and output grow when an input grows tenfold.
//!
//! Each measurement has a process of its own, so that its peak memory is its own and a crash ends only one row.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use spirel_testkit::{VULKAN, assemble, expand, read_words, validate};

use crate::measure::{Table, scratch, time};
use crate::ours;
use crate::shapes::{SHAPES, Shape};

/// The stack of a thread that Rust spawns by default.
const STACK: usize = 2 << 20;
const TIME_LIMIT: &str = "120s";
const MEMORY_LIMIT: &str = "--as=4000000000";

pub(crate) fn run(only: &str) -> Result<()> {
    let mut table = Table::new(&[
        "Shape",
        "Size",
        "Input MB",
        "Time ms",
        "Peak MB",
        "Output MB",
        "Time x",
        "Peak x",
        "Output x",
    ]);
    for shape in SHAPES.iter().filter(|shape| shape.name.contains(only)) {
        match measure_both(shape) {
            Ok((small, large)) => {
                let [input, time, peak, output] = large.map(|figure| format!("{figure:.1}"));
                let [time_x, peak_x, output_x] = [1, 2, 3].map(|at| format!("{:.1}", large[at] / small[at]));
                table.row(&[
                    &shape.name,
                    &shape.size,
                    &input,
                    &time,
                    &peak,
                    &output,
                    &time_x,
                    &peak_x,
                    &output_x,
                ]);
            }
            Err(error) => {
                eprintln!("{} {error:#}", shape.name);
                table.row(&[&shape.name, &shape.size, &"failed"]);
            }
        }
    }
    table.print();
    eprintln!("the inputs and outputs are in {}", scratch()?.display());
    Ok(())
}

fn measure_both(shape: &Shape) -> Result<([f64; 4], [f64; 4])> {
    let small = generate(shape, shape.size / 10)?;
    let figures = measure(&small).context("at the small size")?;
    // The validator is itself too slow for some of the large outputs.
    validate(&read_words(small.with_extension("out"))?, VULKAN).context("has invalid output")?;
    Ok((figures, measure(&generate(shape, shape.size)?).context("at the large size")?))
}

fn generate(shape: &Shape, size: usize) -> Result<PathBuf> {
    let path = scratch()?.join(format!("{}-{size}.spv", shape.name));
    fs::write(&path, bytemuck::cast_slice(&assemble(&expand(&(shape.source)(size)), VULKAN)?))?;
    Ok(path)
}

/// The input's megabytes, the milliseconds, and the megabytes of peak memory and of output.
fn measure(path: &Path) -> Result<[f64; 4]> {
    let mut worker = Command::new("timeout");
    let output = worker
        .args([TIME_LIMIT, "prlimit", MEMORY_LIMIT])
        .arg(env::current_exe()?)
        .arg("--worker")
        .arg(path)
        .output()?;
    ensure!(
        output.status.success(),
        "{} {:.300}",
        output.status,
        String::from_utf8_lossy(&output.stderr).trim()
    );
    let figures: Vec<f64> =
        str::from_utf8(&output.stdout)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    figures.try_into().map_err(|figures| anyhow!("the worker printed {figures:?}"))
}

/// Legalizes one file, and prints what [`measure`] returns.
pub(crate) fn work(path: &Path) -> Result<()> {
    let (input, result) = (read_words(path)?, path.with_extension("out"));
    let work = move || {
        let (output, first) = time(|| ours::legalize(&input));
        let (output, peak) = (output?, peak_megabytes()?);
        let again = (0..4).take_while(|_| first.as_secs() < 2).map(|_| time(|| ours::legalize(&input)).1);
        let megabytes = |words: &[u32]| size_of_val(words) as f64 / 1e6;
        println!(
            "{} {} {peak} {}",
            megabytes(&input),
            again.fold(first, Ord::min).as_secs_f64() * 1e3,
            megabytes(&output)
        );
        Ok(fs::write(result, bytemuck::cast_slice(&output))?)
    };
    thread::Builder::new().stack_size(STACK).spawn(work)?.join().map_err(|_| anyhow!("legalize panicked"))?
}

fn peak_megabytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("the kernel reports no peak")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
}
