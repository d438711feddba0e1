//! The time of each step that the library offers.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use indexmap::IndexMap;
use spirel::front::{Buffer, Member, Operator, Program};
use spirel::ir::spirv::LinkageType;
use spirel::ir::{Attrs, LayoutRules, Version};
use spirel::{Context, Legalizer, Module, Stage, Target, link};

use crate::measure::{Input, RUNS, Table, megabytes_per_second, race};

/// The best time of each step on one module. A step is too short to be interrupted in every run.
#[derive(Default)]
struct Laps(IndexMap<&'static str, Duration>);

impl Laps {
    fn time<T>(&mut self, step: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let (result, time) = (black_box(work()), start.elapsed());
        self.0.entry(step).and_modify(|best| *best = time.min(*best)).or_insert(time);
        result
    }
}

pub(crate) fn run(inputs: &[Input]) -> Result<()> {
    let mut totals = IndexMap::<_, Duration>::new();
    for input in inputs {
        let mut laps = Laps::default();
        for steps in [legalize, inspect] {
            (0..RUNS)
                .try_for_each(|_| steps(&input.words, &mut laps))
                .context(input.path.display().to_string())?;
        }
        laps.0.into_iter().for_each(|(step, time)| *totals.entry(step).or_default() += time);
    }
    let bytes = inputs.iter().map(Input::bytes).sum();
    let mut table = Table::new(&["Step", "µs per module", "MB/s"]);
    for (step, time) in totals {
        let each = time.as_secs_f64() * 1e6 / inputs.len() as f64;
        table.row(&[&step, &format!("{each:.1}"), &format!("{:.0}", megabytes_per_second(bytes, time))]);
    }
    table.print();
    Ok(())
}

fn legalize(words: &[u32], laps: &mut Laps) -> Result<()> {
    let (cx, target) = (laps.time("new context", Context::new), Target::default());
    let mut module = laps.time("lower", || spirel::spv::lower(&cx, words))?;
    let mut legalizer = Legalizer::new(&cx, &module, &target);
    for &stage in Stage::ALL {
        laps.time(stage.name(), || legalizer.run(stage, &mut module))?;
    }
    legalizer.finish();
    laps.time("lift", || spirel::spv::lift(&cx, &module))?;
    laps.time("drop", || drop((module, cx)));
    Ok(())
}

fn inspect(words: &[u32], laps: &mut Laps) -> Result<()> {
    let cx = Context::new();
    let module = spirel::spv::lower(&cx, words)?;
    laps.time("verify", || Stage::Check.verify(&cx, &module))?;
    laps.time("check layouts", || spirel::layout::check_layouts(&cx, &module, &Target::default()));
    let text = laps.time("print", || spirel::text::print(&cx, &module));
    laps.time("parse", || spirel::text::parse(&Context::new(), "input", &text).map(drop))?;
    Ok(())
}

/// The steps that make modules rather than read one, at two sizes.
pub(crate) fn run_builders() -> Result<()> {
    let mut table = Table::new(&["Work", "Size", "Time ms", "Time x"]);
    let works = [
        ("Build and lay out distinct types", 100_000, build_types as fn(_)),
        ("Build statements", 100_000, build_statements),
        ("Build and link modules", 10_000, link_chain),
    ];
    for (name, size, work) in works {
        let [small, large] = race([&|| work(size / 10), &|| work(size)]);
        let growth = large.div_duration_f64(small);
        table.row(&[&name, &size, &format!("{:.1}", large.as_secs_f64() * 1e3), &format!("{growth:.1}")]);
    }
    table.print();
    Ok(())
}

fn build(cx: &Context, declare: impl FnOnce(&mut Program<'_>)) -> Module {
    let mut program = Program::new(cx, Version(1, 5), &Target::default());
    declare(&mut program);
    black_box(program.finish().expect("the program is well formed"))
}

fn build_types(count: usize) {
    let cx = Context::new();
    build(&cx, |program| {
        for length in 1..=count as u32 {
            let array = cx.array(cx.u32_type(), Some(cx.u32(length)), Attrs::NONE);
            let record = program.record("Record", &[Member::new("items", array)]);
            program.laid_out(record, LayoutRules::Std140);
        }
    });
}

fn build_statements(count: usize) {
    let cx = Context::new();
    build(&cx, |program| {
        let numbers = cx.array(cx.u32_type(), None, Attrs::NONE);
        let data =
            program.buffer("data", Buffer::Storage { set: 0, binding: 0 }, numbers, LayoutRules::Std430);
        let main = program.function("main", cx.void_type(), &[], |f, _| {
            for index in 0..count as u32 {
                let element = f.element(data, cx.u32(index));
                let number = f.load(element);
                let square = f.binary(Operator::Mul, number, number);
                f.store(element, square);
            }
        });
        program.compute_entry("main", main, [1, 1, 1]);
    });
}

/// Each module exports a function that calls the next module's.
fn link_chain(count: usize) {
    let cx = Context::new();
    let input = |index: usize| {
        let module = build(&cx, |program| {
            let next = program.declare("next", cx.void_type(), &[]);
            let this = program.function("this", cx.void_type(), &[], |f, _| _ = f.call(next, &[]));
            program.link(next, &format!("f{}", index + 1), LinkageType::Import);
            program.link(this, &format!("f{index}"), LinkageType::Export);
        });
        link::Input { name: index.to_string(), module }
    };
    let options = link::Options { library: true, strip: false };
    black_box(link::link(&cx, (0..count).map(input), options).expect("the modules fit together"));
}
