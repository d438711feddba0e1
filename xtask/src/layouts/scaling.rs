//! How the cost of emitting types grows with their number.

use std::time::Duration;

use anyhow::{Result, ensure};
use cpu_time::ThreadTime;
use spirel::front::{Member, Program};
use spirel::ir::spirv::StorageClass;
use spirel::ir::{Attrs, Decl, Version};
use spirel::{Context, Target, spv};

const RUNS: usize = 7;
const WORST_RATIO: f64 = 15.0;

pub(super) fn measure() -> Result<()> {
    let mut best = [Duration::MAX; 2];
    for _ in 0..RUNS {
        best = [best[0].min(emit(10_000)?), best[1].min(emit(100_000)?)];
    }
    let ratio = best[1].div_duration_f64(best[0]);
    println!("10,000 types: {:.1?}; 100,000 types: {:.1?}; ratio {ratio:.1}", best[0], best[1]);
    ensure!(ratio <= WORST_RATIO, "ten times the types may cost at most {WORST_RATIO} times as much");
    Ok(())
}

/// The CPU time to describe records of different shapes, lay them out, check them and write the binary.
fn emit(count: u32) -> Result<Duration> {
    let (start, cx) = (ThreadTime::now(), &Context::new());
    let mut program = Program::new(cx, Version(1, 5), &Target::default());
    let float3 = cx.vector(cx.float_type(32), 3);
    for length in 1..=count {
        let items = cx.array(float3, Some(cx.u32(length)), Attrs::NONE);
        let record =
            program.record("Item", &[Member::new("flag", cx.bool_type()), Member::new("items", items)]);
        let pointer = program.pointer(StorageClass::PhysicalStorageBuffer, record);
        program.module_mut().decls.extend([record, pointer].map(|ty| Decl { item: ty.into(), loc: None }));
    }
    std::hint::black_box(spv::lift(cx, &program.finish()?)?);
    Ok(start.elapsed())
}
