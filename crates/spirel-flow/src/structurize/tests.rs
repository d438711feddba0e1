//! Cost and limits. What the output computes is tested in `spirel-fuzz`.

use spirel_grammar::MAX_CASES;
use spirel_graphs::{Outline, Program, SHAPES, Sketch};
use spirel_ir::{Context, Function, Op};

use super::structurize_function;
use crate::{is_structured, work};

/// The structurized function, and the steps that it took.
fn structurized(sketch: &Sketch) -> (Function, usize) {
    let cx = Context::new();
    let Program { mut module, func, .. } = Program::of(&cx, sketch, &mut fastrand::Rng::with_seed(0));
    work::STEPS.set(0);
    assert_eq!(structurize_function(&cx, &mut module, func), Ok(true));
    assert!(is_structured(&module[func]));
    (module[func].clone(), work::STEPS.get())
}

fn size(function: &Function) -> usize {
    function.all_insts().count() + function.uses().count()
}

#[test]
fn eight_times_the_input_takes_at_most_twelve_times_the_steps_and_output() {
    for shape in SHAPES {
        let [(small, few), (large, many)] = [1_000, 8_000].map(|size| structurized(&(shape.sketch)(size)));
        assert!(many <= 12 * few, "{}: {few} steps, then {many}", shape.name);
        assert!(
            size(&large) <= 12 * size(&small),
            "{}: size {}, then {}",
            shape.name,
            size(&small),
            size(&large)
        );
    }
}

#[test]
fn no_switch_or_phi_outgrows_its_instruction() {
    // A run of checks, each of which enters one two-way chain at a different link.
    let count = 34_000;
    let (function, _) = structurized(&Sketch::from_fn(2 * count + 1, |block| match block {
        _ if block < count => vec![block + 1, 2 * count - block],
        _ if block == count => vec![],
        _ => vec![block - 1, (block + 1).min(2 * count)],
    }));
    let mut edges = spirel_ir::SideTable::filled(function.block_count(), 0);
    function.blocks().flat_map(|block| function[block].successors()).for_each(|target| edges[target] += 1);
    assert!(edges.values().iter().any(|&count| count > 32_766));
    assert!(function.blocks().all(|block| edges[block] <= 32_766 || function[block].params.is_empty()));
    let switches = function.all_insts().filter(|(_, data)| data.op == Op::Switch);
    assert_eq!(switches.map(|(switch, _)| function.operands(switch).len() / 2 - 1).max(), Some(MAX_CASES));
}

#[test]
fn annotated_nests_past_the_limit_are_flattened() {
    let depth = 1_500;
    let mut sketch = Sketch::from_fn(2 * depth + 1, |block| match block {
        _ if block < depth => vec![block + 1, 2 * depth - block],
        _ => (block + 1..=2 * depth).take(1).collect(),
    });
    (0..depth).for_each(|block| sketch.blocks[block].merge = Some(2 * depth - block));
    structurized(&sketch);
}

#[test]
fn a_nest_that_its_merges_keep_too_deep_is_refused() {
    // Each loop has a header that branches, a selection, and a continue target that must become a merge.
    let depth = 400;
    let mut sketch = Sketch::from_fn(4 * depth + 2, |_| Vec::new());
    sketch.blocks[0].targets = vec![1];
    for level in 0..depth {
        let [header, skip, latch, merge] = [1, 2, 3, 4].map(|offset| 4 * level + offset);
        let outline = |targets| Outline { targets, ..Outline::default() };
        sketch.blocks[header] =
            Outline { merge: Some(merge), continue_target: Some(latch), ..outline(vec![skip]) };
        sketch.blocks[skip] = Outline { is_switch: true, ..outline(vec![header + 4, latch]) };
        sketch.blocks[latch] = Outline { is_switch: true, ..outline(vec![header, merge]) };
        sketch.blocks[merge] = outline((level > 0).then(|| latch - 4).into_iter().collect());
    }
    let cx = Context::new();
    let Program { mut module, func, .. } = Program::of(&cx, &sketch, &mut fastrand::Rng::with_seed(0));
    let result = structurize_function(&cx, &mut module, func);
    assert!(result.expect_err("too deep").to_string().contains("SPIR-V allows 1023"));
}
