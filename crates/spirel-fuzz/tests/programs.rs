//! The generator and the shrinker, apart from the legalizer.

use spirel_fuzz::{Case, generate, shrink};
use spirel_ir::{Context, Op};

#[test]
fn generated_programs_are_defined() {
    let failure = |seed| {
        let cx = Context::new();
        generate(&cx, seed).expected(&cx).err().map(|failure| format!("seed {seed}: {}", failure.detail))
    };
    let failures: Vec<_> = (0..200).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn shrinking_leaves_little_but_what_is_interesting() {
    let cx = Context::new();
    let ops = |case: &Case| -> Vec<_> {
        case.module
            .functions()
            .flat_map(|(_, function)| function.all_insts().map(|(_, data)| data.op))
            .collect()
    };
    let is_interesting =
        |case: &Case| ops(case).contains(&Op::CopyMemorySized.into()) && case.expected(&cx).is_ok();
    let large =
        (0..).map(|seed| generate(&cx, seed)).filter(|case| ops(case).len() > 300 && is_interesting(case));
    for case in large.take(2) {
        let small = shrink(&cx, case, is_interesting);
        assert!(is_interesting(&small) && ops(&small).len() < 20, "{:?}", ops(&small));
    }
}
