//! `cargo xtask damage`: the command meets damaged modules with a result or an error, quickly and in little memory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use spirel_testkit::{damage, find_modules, load_module};

use crate::{batch, workspace};

const TIME_LIMIT: &str = "5s";
const MEMORY_LIMIT: &str = "--as=2000000000";
const TIMED_OUT: i32 = 124;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files or folders of modules to damage [default: tests/corpus and tests/cases]
    paths: Vec<PathBuf>,
    /// How many damaged modules to try.
    #[arg(long, default_value_t = 10_000)]
    count: u64,
    /// The seed of the first.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The command to try [default: a release build of this checkout's]
    #[arg(long)]
    spirel: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let own = ["tests/corpus", "tests/cases"].map(|folder| workspace::root().join(folder));
    let paths = find_modules(if args.paths.is_empty() { &own } else { &args.paths[..] })?;
    let modules = paths.iter().map(load_module).collect::<Result<Vec<_>>>()?;
    let spirel = args.spirel.clone().map_or_else(workspace::build_spirel, Ok)?;
    let folder = workspace::scratch("damaged")?;
    let path = |seed: &u64| folder.join(format!("{seed}.spv"));
    let seeds: Vec<_> = (args.seed..args.seed + args.count).collect();
    let check = |seed: &u64| {
        fs::write(
            path(seed),
            bytemuck::cast_slice(&damage(&modules[*seed as usize % modules.len()], *seed)),
        )?;
        survives(&spirel, &path(seed))?;
        // Only the modules that fail are kept.
        Ok(fs::remove_file(path(seed))?)
    };
    batch::check_all(&seeds, |seed| path(seed).display().to_string(), check)
}

fn survives(spirel: &Path, module: &Path) -> Result<()> {
    let mut command = Command::new("timeout");
    command
        .args([TIME_LIMIT, "prlimit", MEMORY_LIMIT])
        .arg(spirel)
        .arg("legalize")
        .arg(module)
        .args(["-o", "-"]);
    let output = command.env("RUST_BACKTRACE", "0").output().context("cannot run timeout")?;
    let said = String::from_utf8_lossy(&output.stderr);
    let place = said.split_once("panicked at ").and_then(|(_, rest)| rest.split_once(":\n"));
    match (output.status.code(), place) {
        (Some(0 | 1), None) => Ok(()),
        (_, Some((place, message))) => Err(anyhow!("{message}").context(format!("panic at {place}"))),
        (Some(TIMED_OUT), _) => Err(anyhow!("no answer in {TIME_LIMIT}")),
        _ => Err(anyhow!("{}", said.trim()).context(output.status)),
    }
}
