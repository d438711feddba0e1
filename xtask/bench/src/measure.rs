//! Inputs, timers and tables.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use cpu_time::ThreadTime;
use spirel_testkit::{find_modules, load_module};

pub(crate) const RUNS: usize = 7;

/// From SPIR-V to SPIR-V.
pub(crate) type Trip = fn(&[u32]) -> Result<Vec<u32>>;

pub(crate) struct Input {
    pub(crate) path: PathBuf,
    pub(crate) words: Vec<u32>,
}

impl Input {
    pub(crate) fn load_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let load = |path| Ok(Self { words: load_module(&path)?, path });
        find_modules(paths)?.into_iter().map(load).collect()
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.words[..])
    }

    pub(crate) fn run(&self, trip: Trip) -> Result<Vec<u32>> {
        trip(&self.words).with_context(|| self.path.display().to_string())
    }
}

/// The processor time that this thread spends on some work, which other processes disturb least.
pub(crate) fn time<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = ThreadTime::now();
    (work(), start.elapsed())
}

/// The best time of each contestant. They take turns, so that a slow spell hits all alike.
pub(crate) fn race<const N: usize>(contestants: [&dyn Fn(); N]) -> [Duration; N] {
    let mut best = [Duration::MAX; N];
    for _ in 0..RUNS {
        for (best, contestant) in best.iter_mut().zip(contestants) {
            *best = time(contestant).1.min(*best);
        }
    }
    best
}

pub(crate) fn megabytes_per_second(bytes: usize, time: Duration) -> f64 {
    bytes as f64 / 1e6 / time.as_secs_f64()
}

/// A folder under `target/` for the files that a benchmark makes, which stay for a closer look.
pub(crate) fn scratch() -> Result<PathBuf> {
    let folder = std::env::current_exe()?.with_file_name("bench-files");
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the package is inside the workspace")
}

/// A table that prints as Markdown.
pub(crate) struct Table(comfy_table::Table);

impl Table {
    pub(crate) fn new(header: &[&str]) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_preset(comfy_table::presets::ASCII_MARKDOWN).set_header(header);
        Self(table)
    }

    pub(crate) fn row(&mut self, cells: &[&dyn Display]) {
        self.0.add_row(cells);
    }

    pub(crate) fn print(&self) {
        println!("{}", self.0);
    }
}
