//! `cargo xtask fuzz`: legalizes random programs, and shrinks one failure of each cause.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::{fs, panic};

use anyhow::{Context as _, Result, ensure};
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;
use spirel::{Context, Stage};
use spirel_fuzz::{Case, Failure, Judges, Summary, generate, shrink};
use spirel_testkit::Device;

/// Starting `spirv-val` costs as much as validating several modules.
const BATCH: usize = 200;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The seeds, as FIRST..END or as one number.
    #[arg(default_value = "0..1000", value_parser = parse_seeds)]
    seeds: Range<u64>,
    /// Also run the first N programs on the Vulkan device.
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: u64,
    /// Leave out spirv-val.
    #[arg(long, conflicts_with = "device")]
    no_validate: bool,
    /// Leave out inlining and promotion, so that the lift meets every pointer.
    #[arg(long)]
    no_prepare: bool,
    /// Shrink up to N failures of each cause.
    #[arg(long, value_name = "N", default_value_t = 1)]
    shrink: usize,
    /// Where to write the shrunk failures.
    #[arg(long, value_name = "FOLDER", default_value = "target/fuzz")]
    out: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    // A panic in the legalizer is reported as a failure, and shrinking repeats it many times.
    let default_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|at| at.file().contains("fuzz")) {
            default_hook(panic);
        }
    }));
    let device = (args.device > 0).then(Device::shared).transpose()?;
    let judges = |seed| Judges {
        validator: !args.no_validate,
        device: device.filter(|_| seed < args.seeds.start + args.device),
    };
    let starts: Vec<_> = args.seeds.clone().step_by(BATCH).collect();
    let batch = |&start: &u64| {
        Summary::of(start..args.seeds.end.min(start + BATCH as u64), |cx, seed| args.case(cx, seed), judges)
    };
    let summary: Summary =
        starts.par_iter().progress().map(batch).collect::<Result<Vec<_>>>()?.into_iter().sum();
    print!("{summary}");

    let mut causes = BTreeMap::<_, Vec<_>>::new();
    summary.failures.iter().for_each(|found| causes.entry(&found.1.cause).or_default().push(found));
    let chosen: Vec<_> = causes.values().flat_map(|found| found.iter().take(args.shrink)).collect();
    chosen.par_iter().try_for_each(|(seed, failure)| write_shrunk(args, *seed, failure, judges(*seed)))?;
    ensure!(summary.failures.is_empty(), "{} programs failed", summary.failures.len());
    Ok(())
}

impl Args {
    fn case(&self, cx: &Context, seed: u64) -> Case {
        let mut case = generate(cx, seed);
        case.stages.retain(|&stage| !(self.no_prepare && stage == Stage::Prepare));
        case
    }
}

fn write_shrunk(args: &Args, seed: u64, failure: &Failure, judges: Judges<'_>) -> Result<()> {
    let cx = Context::new();
    let fails_alike = |case: &Case| case.judge(&cx, judges).err().filter(|it| it.cause == failure.cause);
    let case = args.case(&cx, seed);
    // Almost any edit makes a program undefined, so a fault of the generator is left as it is.
    let small =
        if case.expected(&cx).is_ok() { shrink(&cx, case, |it| fails_alike(it).is_some()) } else { case };
    let path = args.out.join(format!("seed-{seed}.spirel"));
    fs::create_dir_all(&args.out)?;
    fs::write(&path, small.file_test(&cx))?;
    println!("{}: {}", path.display(), fails_alike(&small).as_ref().unwrap_or(failure));
    Ok(())
}

pub(crate) fn parse_seeds(text: &str) -> Result<Range<u64>> {
    let number = |text: &str| text.parse::<u64>().with_context(|| format!("`{text}` is no seed"));
    match text.split_once("..") {
        Some((first, end)) => Ok(number(first)?..number(end)?),
        None => Ok(number(text)?..number(text)? + 1),
    }
}
