//! `cargo xtask structurize`: judges the structurizer on random graphs, or on real modules without their merges.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use spirel::ir::{Block, Module};
use spirel::verify::{Promises, verify};
use spirel::{Context, Target, flow, legalize, spv};
use spirel_testkit::{find_modules, load_module, validate};

use crate::batch;
use crate::fuzz::parse_seeds;
use crate::roundtrip::RULES;

/// Starting `spirv-val` costs as much as validating many graphs.
const BATCH: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The seeds of the random graphs, as FIRST..END or as one number.
    #[arg(default_value = "0..1000", value_parser = parse_seeds)]
    seeds: Range<u64>,
    /// Instead, strip the merges from the Vulkan modules in these files or folders.
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "seeds")]
    strip: Vec<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if !args.strip.is_empty() {
        return check_stripped(&args.strip);
    }
    let batch = |start: u64| start..args.seeds.end.min(start + BATCH as u64);
    let batches: Vec<_> = args.seeds.clone().step_by(BATCH).map(batch).collect();
    println!("{} graphs in {} batches", args.seeds.clone().count(), batches.len());
    batch::check_all(
        &batches,
        |seeds| format!("{seeds:?}"),
        |seeds| spirel_fuzz::graphs::judge(seeds.clone()),
    )
}

fn check_stripped(paths: &[PathBuf]) -> Result<()> {
    let mut modules = Vec::new();
    for path in find_modules(paths)? {
        let words = load_module(&path)?;
        let rules =
            RULES.into_iter().find(|rules| rules.contains("vulkan") && validate(&words, rules).is_ok());
        modules.extend(rules.map(|rules| (path, words, rules)));
    }
    let name = |path: &Path| path.display().to_string();
    batch::check_all(&modules, |(path, ..)| name(path), |(_, words, rules)| check_module(words, rules))
}

/// The module must be left alone as it is, and come out valid with all of its merges or every other one gone.
fn check_module(words: &[u32], rules: &str) -> Result<()> {
    let cx = Context::new();
    let whole = spv::lower(&cx, words).context("refused by lower")?;
    let check = |module: &Module| validate(&spv::lift(&cx, module)?, rules);
    for period in [1, 2] {
        let mut module = whole.clone();
        strip(&mut module, period);
        let mut legalized = module.clone();
        flow::structurize(&cx, &mut module).context("refused by structurize")?;
        check(&module).context("invalid after structurize")?;
        legalize(&cx, &mut legalized, &Target::default()).context("refused by legalize")?;
        check(&legalized).context("invalid after legalize")?;
    }
    // `spirv-val` lets some forks go without the merge that the specification demands.
    let obeys_rules = verify(&cx, &whole, Promises::STRUCTURED).is_ok();
    let is_left_alone = whole.functions().all(|(_, function)| flow::is_structured(function));
    ensure!(is_left_alone == obeys_rules, "the structurizer and the verifier disagree on the input");
    Ok(())
}

fn strip(module: &mut Module, period: usize) {
    for function in module.funcs.values_mut() {
        let headers: Vec<Block> =
            function.blocks().filter(|&it| function[it].merge_targets().next().is_some()).collect();
        for header in headers.into_iter().step_by(period) {
            (function[header].loop_merge, function[header].selection_merge) = (None, None);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs SPIRV-Tools and glslang"]
    fn the_corpus_comes_out_valid_without_its_merges() -> anyhow::Result<()> {
        super::check_stripped(&[crate::workspace::root().join("tests/corpus")])
    }
}
