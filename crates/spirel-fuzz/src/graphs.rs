//! Judging the structurizer on control-flow graphs. `cargo xtask structurize` does it in bulk.

use std::ops::Range;

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use spirel::flow::{is_structured, structurize};
use spirel_graphs::{Program, Sketch};
use spirel_interp::{Options, run};
use spirel_ir::{Block, Cfg, Context, Edges, Function};
use spirel_testkit::{Buffer, Job, VULKAN, validate_all};
use spirel_verify::{Promises, verify};

/// The program of the random graph that a seed stands for.
pub fn random_program(cx: &Context, seed: u64) -> Program {
    let rng = &mut Rng::with_seed(seed);
    Program::of(cx, &Sketch::random(rng), rng)
}

/// Structurizes a program, checks that it obeys the rules and computes the same, and returns its SPIR-V.
pub fn check(cx: &Context, program: &Program) -> Result<Vec<u32>> {
    let job = Job { buffers: vec![Buffer::storage(0, program.buffer.clone())], ..Job::default() };
    let options = Options { step_limit: u64::MAX, ..Options::default() };
    let expected = run(cx, &program.module, &job, &options).context("the input is undefined")?;
    let mut module = program.module.clone();
    let has_changed = !structurize(cx, &mut module).context("refused")?.is_empty();
    verify(cx, &module, Promises::STRUCTURED).context("the verifier objects")?;
    let function = &module[program.func];
    ensure!(is_structured(function), "a second run would change the output");
    ensure!(!has_changed || paths_meet_only_at_merges(function), "paths meet where invocations need not");
    let words = spirel::spv::lift(cx, &module).context("the output cannot be written")?;
    let reread = spirel::spv::lower(cx, &words).context("the output cannot be read")?;
    let outcome = run(cx, &reread, &job, &options).context("the output is undefined")?;
    ensure!(outcome == expected, "the output computes something else");
    Ok(words)
}

/// Checks the random graph of each seed, and then has `spirv-val` judge them all in one run.
pub fn judge(seeds: Range<u64>) -> Result<()> {
    let output = |seed| {
        let cx = Context::new();
        check(&cx, &random_program(&cx, seed)).map_err(|error| error.context(format!("seed {seed}")))
    };
    let outputs: Vec<_> = seeds.clone().map(output).collect::<Result<_>>()?;
    let mut verdicts = seeds.zip(validate_all(&outputs, VULKAN)?);
    verdicts.try_for_each(|(seed, verdict)| {
        verdict.with_context(|| format!("seed {seed}: the output is invalid"))
    })
}

fn paths_meet_only_at_merges(function: &Function) -> bool {
    let cfg = Cfg::of(function, Edges::Executable);
    let merges: rustc_hash::FxHashSet<Block> =
        function.blocks().flat_map(|it| function[it].merge_targets()).collect();
    function.blocks().all(|block| {
        let entries =
            cfg.predecessors(block).iter().filter(|&&source| cfg.position(source) < cfg.position(block));
        merges.contains(&block) || entries.count() < 2
    })
}

#[cfg(test)]
mod tests {
    use spirel_graphs::SHAPES;
    use spirel_ir::Enclosure;

    use super::*;

    #[test]
    fn random_graphs_compute_the_same() -> Result<()> {
        (0..500).try_for_each(|seed| {
            let cx = Context::new();
            check(&cx, &random_program(&cx, seed)).map(drop).with_context(|| format!("seed {seed}"))
        })
    }

    #[test]
    #[ignore = "needs SPIRV-Tools"]
    fn random_graphs_come_out_valid() -> Result<()> {
        // The single seeds have annotated loops in unreachable code.
        [500..1_000, 15_926..15_927, 47_681..47_682].into_iter().try_for_each(judge)
    }

    /// The size is past every limit at which the layout changes.
    fn shape_outputs() -> Result<Vec<Vec<u32>>> {
        let output = |shape: &spirel_graphs::Shape| {
            let cx = Context::new();
            check(&cx, &Program::of(&cx, &(shape.sketch)(1_100), &mut Rng::with_seed(0))).context(shape.name)
        };
        SHAPES.iter().map(output).collect()
    }

    #[test]
    fn large_shapes_compute_the_same() -> Result<()> {
        shape_outputs().map(drop)
    }

    #[test]
    #[ignore = "needs SPIRV-Tools"]
    fn large_shapes_come_out_valid() -> Result<()> {
        let verdicts = validate_all(&shape_outputs()?, VULKAN)?;
        verdicts.into_iter().zip(SHAPES).try_for_each(|(verdict, shape)| verdict.context(shape.name))
    }

    #[test]
    fn structured_graphs_are_untouched() -> Result<()> {
        for seed in 0..500 {
            let (cx, rng) = (Context::new(), &mut Rng::with_seed(seed));
            let mut program = Program::of(&cx, &Sketch::structured(rng, 40), rng);
            ensure!(structurize(&cx, &mut program.module)?.is_empty(), "seed {seed}");
        }
        Ok(())
    }

    #[test]
    fn the_quick_check_accepts_nothing_that_the_verifier_refuses() -> Result<()> {
        for seed in 0..3_000 {
            let cx = Context::new();
            let Program { module, func, .. } = random_program(&cx, seed);
            if is_structured(&module[func]) {
                verify(&cx, &module, Promises::STRUCTURED).with_context(|| format!("seed {seed}"))?;
            }
        }
        Ok(())
    }

    /// For each of some blocks, the innermost loop around it.
    fn loops_around(function: &Function, blocks: &[Block]) -> Vec<Option<Block>> {
        let enclosures = Enclosure::of_blocks(function);
        let headers =
            |block: Block| std::iter::successors(enclosures[block].header, |&it| enclosures[it].header);
        blocks.iter().map(|&block| headers(block).find(|&it| function[it].loop_merge.is_some())).collect()
    }

    #[test]
    fn annotated_loops_keep_their_blocks_and_every_control_stays() -> Result<()> {
        for seed in 0..500 {
            let (cx, rng) = (Context::new(), &mut Rng::with_seed(seed));
            let mut sketch = Sketch::structured(rng, 40);
            let whole = Program::of(&cx, &sketch, rng);
            for block in sketch.blocks.iter_mut().filter(|block| block.continue_target.is_none()) {
                block.merge.take_if(|_| rng.bool());
            }
            let Program { mut module, func, .. } = Program::of(&cx, &sketch, rng);
            let live = Cfg::of(&module[func], Edges::Executable).reverse_postorder().to_vec();
            let controls = count_controls(&module[func], live.iter().copied());
            structurize(&cx, &mut module)?;
            let function = &module[func];
            ensure!(loops_around(function, &live) == loops_around(&whole.module[func], &live), "seed {seed}");
            let cfg = Cfg::of(function, Edges::Executable);
            ensure!(
                count_controls(function, cfg.reverse_postorder().iter().copied()) == controls,
                "seed {seed}"
            );
        }
        Ok(())
    }

    fn count_controls(function: &Function, blocks: impl Iterator<Item = Block>) -> usize {
        let has_control = |&block: &Block| {
            function[block].loop_merge.is_some_and(|it| !it.control.is_empty())
                || function[block].selection_merge.is_some_and(|it| !it.control.is_empty())
        };
        blocks.filter(has_control).count()
    }
}
