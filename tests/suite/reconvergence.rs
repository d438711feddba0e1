//! Subgroup operations see the same invocations after structurizing as before.

use anyhow::{Result, ensure};
use spirel::ir::{Block, Function};
use spirel::{Context, Target, legalize, spv};
use spirel_testkit::{Buffer, Device, Job, VULKAN, compile_glsl, validate};

/// Each invocation records who is with it just before its `break`, at the continue target, and just after the loop.
const SOURCE: &str = "#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint turns[4], at_break[4], at_continue[4], after_loop[4]; };
void main() {
    uint me = gl_LocalInvocationID.x;
    for (uint turn = 0; turn < turns[3]; at_continue[me] = subgroupBallot(true).x, turn++) {
        if (turn == turns[me]) {
            at_break[me] = subgroupBallot(true).x;
            break;
        }
        if (me == 1) continue;
        at_continue[me] = 0;
    }
    after_loop[me] = subgroupBallot(true).x;
}";

/// The last invocation never breaks.
const TURNS: [u32; 4] = [1, 2, 1, 3];
const AT_CONTINUE: [u32; 4] = [0b1111, 0b1010, 0b1111, 0b1000];

fn ballots(words: &[u32]) -> Result<Vec<u32>> {
    validate(words, VULKAN)?;
    let job = Job { buffers: vec![Buffer::storage(0, [&TURNS[..], &[0; 12]].concat())], ..Job::default() };
    Ok(Device::shared()?.dispatch(words, &job)?.buffers[0][4..].to_vec())
}

fn legalized(words: &[u32], tamper: impl Fn(&mut Function, Block)) -> Result<Vec<u32>> {
    let cx = Context::new();
    let mut module = spv::lower(&cx, words)?;
    let main = module.entry_points[0].func;
    let blocks: Vec<Block> = module[main].blocks().collect();
    blocks.into_iter().for_each(|block| tamper(&mut module[main], block));
    legalize(&cx, &mut module, &Target::default())?;
    Ok(spv::lift(&cx, &module)?)
}

#[test]
#[ignore = "needs glslang and a Vulkan device"]
fn an_annotated_loop_keeps_the_code_before_its_break() -> Result<()> {
    let words = compile_glsl(SOURCE, "comp", VULKAN)?;
    let before = ballots(&words)?;
    ensure!(before == [[0b0101, 0b0010, 0b0101, 0], AT_CONTINUE, [0b1111; 4]].concat(), "{before:?}");
    ensure!(ballots(&legalized(&words, |_, _| ())?)? == before, "with every merge");
    let rebuilt = legalized(&words, |function, block| function[block].selection_merge = None)?;
    ensure!(ballots(&rebuilt)? == before, "with only the loop's merge");
    Ok(())
}

#[test]
#[ignore = "needs glslang and a Vulkan device"]
fn an_unannotated_loop_is_the_minimal_one() -> Result<()> {
    let strip = |function: &mut Function, block: Block| {
        (function[block].loop_merge, function[block].selection_merge) = (None, None);
    };
    let after = ballots(&legalized(&compile_glsl(SOURCE, "comp", VULKAN)?, strip)?)?;
    ensure!(after == [[0b0111, 0b0111, 0b0111, 0], AT_CONTINUE, [0b1111; 4]].concat(), "{after:?}");
    Ok(())
}
