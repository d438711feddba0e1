//! What the builder's combinators emit is structured, and computes what they say.

use anyhow::Result;
use spirel::ir::{Builder, Op, Value, View};
use spirel::verify::{Promises, verify};
use spirel::{Context, flow, text};
use spirel_interp::{Options, run};
use spirel_testkit::{Buffer, Job};

const START: &str = r#"spirel 1
capability Shader, Int8, Int64
entry_point GLCompute, @main, "main", @data
execution_mode @main, LocalSize(1, 1, 1)
type $Data = { u32 #[Offset(0)] } #[Block]
var @data: *StorageBuffer $Data #[DescriptorSet(0), Binding(0)]
fn @main() {
  %word: *StorageBuffer u32 = AccessChain @data, 0
  %x: u32 = Load %word
"#;

/// The places that a construct can be put in. In each it replaces an `OpCopyObject` that runs once.
const PLACES: [&str; 5] = [
    "COPY; Return",
    "COPY; Switch %x, ^end, 1: ^case merge ^end; ^case:; Branch ^end; ^end:; Return",
    "Branch ^head; ^head: loop merge ^end continue ^head; COPY; BranchConditional false, ^head, ^end; ^end:; Return",
    "Branch ^head; ^head: loop merge ^end continue ^next; COPY; BranchConditional false, ^next, ^end; \
     ^next:; Branch ^head; ^end:; Return",
    "Branch ^head; ^head: loop merge ^end continue ^next; Branch ^next; \
     ^next:; COPY; BranchConditional false, ^head, ^end; ^end:; Return",
];

/// Checks what `build` makes of each input in each place, both as a variable and as a constant.
fn check(build: impl Fn(&mut Builder<'_>, Value) -> Value, expected: impl Fn(u32) -> u32) -> Result<()> {
    for (place, input) in PLACES.iter().flat_map(|place| [0, 1, 2, 5, 200].map(|input| (place, input))) {
        for source in ["%x".into(), format!("{input}u32")] {
            let cx = Context::new();
            let body = place.replace("COPY", &format!("%y: u32 = CopyObject {source}; Store %word, %y"));
            let mut module = text::parse(&cx, "test", format!("{START}{}\n}}", body.replace("; ", "\n")))?;
            let func = module.func_order[0];
            Builder::rewrite_function(&cx, &mut module, func, |b, inst| {
                if let View::Unary { op: Op::CopyObject, value } = b.function().view(inst) {
                    let built = build(b, value);
                    b.replace(inst, built);
                }
            });
            verify(&cx, &module, Promises::STRUCTURED)?;
            assert!(flow::is_structured(&module[func]), "{body}");
            let job = Job { buffers: vec![Buffer::storage(0, [input])], ..Job::default() };
            assert_eq!(run(&cx, &module, &job, &Options::default())?.buffers, [[expected(input)]], "{body}");
        }
    }
    Ok(())
}

fn is_below(b: &mut Builder<'_>, value: Value, limit: u32) -> Value {
    b.compare(Op::ULessThan, value, b.u32(limit))
}

#[test]
fn if_else_gives_the_value_of_the_arm_that_ran() -> Result<()> {
    let build = |b: &mut Builder<'_>, x| {
        let is_small = is_below(b, x, 2);
        let arm =
            |b: &mut Builder<'_>, holds| Some(b.binary_by(if holds { Op::IAdd } else { Op::IMul }, x, 10));
        b.if_else(is_small, Some(b.cx.u32_type()), arm).unwrap()
    };
    check(build, |x| if x < 2 { x + 10 } else { x * 10 })
}

#[test]
fn the_last_arm_of_a_switch_takes_every_other_value() -> Result<()> {
    for cases in [&[5, 1, 0][..], &[1]] {
        let build = |b: &mut Builder<'_>, x| {
            b.switch(x, cases, Some(b.cx.u32_type()), |b, arm| Some(b.u32(arm as u32))).unwrap()
        };
        check(build, |x| cases.iter().position(|&case| case == x).unwrap_or(cases.len() - 1) as u32)?;
    }
    Ok(())
}

#[test]
fn a_while_loop_carries_its_state_through_a_test_and_a_body_that_branch() -> Result<()> {
    let build = |b: &mut Builder<'_>, x| {
        let test = |b: &mut Builder<'_>, state: &[Value]| {
            let (is_low, truth) = (is_below(b, state[0], 100), b.cx.bool_type());
            b.if_else(is_low, Some(truth), |b, holds| Some(b.cx.bool(holds).into())).unwrap()
        };
        let last = b.while_loop(&[x, b.u32(1)], test, |b, state| {
            let is_first = is_below(b, state[1], 2);
            b.if_then(is_first, |_| ());
            [b.add(state[0], state[1]), b.add(state[1], state[1])].into_iter().collect()
        });
        last[0]
    };
    check(build, |x| (0..).map(|steps| x + (1 << steps) - 1).find(|&sum| sum >= 100).unwrap())
}

#[test]
fn a_range_runs_its_body_once_for_each_number() -> Result<()> {
    let build = |b: &mut Builder<'_>, x| {
        let (word, ty) =
            (b.function().insts(b.function().entry().unwrap()).next().unwrap().into(), b.cx.u32_type());
        b.store(word, b.u32(0), &[]);
        b.for_range(b.u32(1), x, |b, number| {
            let is_small = is_below(b, number, 10);
            b.if_then(is_small, |b| {
                let before = b.load(ty, word, &[]);
                let sum = b.add(before, number);
                b.store(word, sum, &[]);
            });
        });
        b.load(ty, word, &[])
    };
    check(build, |x| (1..x.min(10)).sum())
}

#[test]
fn folded_and_emitted_arithmetic_agree() -> Result<()> {
    for divisor in [1, 4, 6] {
        check(|b, x| b.div_by(x, divisor), |x| x / divisor)?;
        check(|b, x| b.rem_by(x, divisor), |x| x % divisor)?;
    }
    let through_a_byte = |b: &mut Builder<'_>, x| {
        let byte = b.zero_extend(b.cx.int_type(8, true), x);
        let long = b.sign_extend(b.cx.int_type(64, true), byte);
        b.zero_extend(b.cx.u32_type(), long)
    };
    check(through_a_byte, |x| x as i8 as u32)?;
    let through_a_vector = |b: &mut Builder<'_>, x| {
        let pair = b.construct(b.cx.vector(b.cx.u32_type(), 2), &[b.u32(9), x]);
        let (is_small, nine, same) = (is_below(b, x, 2), b.extract(pair, 0), b.extract(pair, 1));
        b.select(is_small, nine, same)
    };
    check(through_a_vector, |x| if x < 2 { 9 } else { x })
}
