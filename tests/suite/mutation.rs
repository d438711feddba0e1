//! Damaged input gets a result or a diagnostic, and never a panic.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use spirel::{Context, Module, Target};
use spirel_testkit::{damage, find_modules, load_module};

use crate::support::check_each;

const SEEDS_PER_MODULE: u64 = 20;

/// Calls `attempt` with each module and seed. It says whether the damage got through, as some must.
fn survives(attempt: impl Fn(&[u32], u64) -> bool) -> Result<()> {
    let root = env!("CARGO_MANIFEST_DIR");
    let paths = find_modules(&[format!("{root}/corpus"), format!("{root}/cases")])?;
    let through = Cell::new(0);
    check_each(&paths, |path| {
        let words = load_module(path)?;
        (0..SEEDS_PER_MODULE).map(|seed| seed + 1000 * words.len() as u64).try_for_each(|seed| {
            let passed = catch_unwind(AssertUnwindSafe(|| attempt(&words, seed)));
            through.set(through.get() + usize::from(passed.map_err(|_| anyhow!("seed {seed} panics"))?));
            Ok(())
        })
    });
    assert!(through.get() > paths.len(), "only {} damaged modules reached the end", through.get());
    Ok(())
}

fn take_through(cx: &Context, mut module: Module) -> bool {
    spirel::text::print(cx, &module);
    _ = spirel::spv::lift(cx, &module);
    spirel::legalize(cx, &mut module, &Target::default()).is_ok() && spirel::spv::lift(cx, &module).is_ok()
}

#[test]
#[ignore = "needs SPIRV-Tools and glslang"]
fn damaged_words() -> Result<()> {
    survives(|words, seed| {
        let cx = Context::new();
        spirel::spv::lower(&cx, &damage(words, seed)).is_ok_and(|module| take_through(&cx, module))
    })
}

#[test]
#[ignore = "needs SPIRV-Tools and glslang"]
fn damaged_text() -> Result<()> {
    survives(|words, seed| {
        let (cx, mut rng) = (Context::new(), fastrand::Rng::with_seed(seed));
        let text = spirel::text::print(&cx, &spirel::spv::lower(&cx, words).expect("the module is intact"));
        let separator = if rng.bool() { '\n' } else { ' ' };
        let mut pieces: Vec<_> = text.split_inclusive(separator).collect();
        let (here, there) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
        match rng.u32(..3) {
            0 => pieces[here] = "",
            1 => pieces[here] = pieces[there],
            _ => pieces.swap(here, there),
        }
        spirel::text::parse(&cx, "input", pieces.concat()).is_ok_and(|module| take_through(&cx, module))
    })
}

/// Each type has 2^100 parts, but all at one offset, so no limit on size refuses it.
#[test]
fn exponentially_nested_types_get_an_answer() -> Result<()> {
    for (leaf, offset) in [("{}", ""), ("f32", "#[Offset(0)]")] {
        let level = |at: u32| format!("type $T{} = {{$T{at} {offset}, $T{at} {offset}}}\n", at + 1);
        let text = format!(
            "spirel 1\ncapability Shader\nentry_point GLCompute, @main, \"main\"\ntype $T0 = {leaf}\n{}
            var @nest: *Workgroup $T100
            fn @main() {{
              %word: *Workgroup u32 = Bitcast @nest
              %old: u32 = AtomicIIncrement %word, Workgroup, None
              Return
            }}",
            (0..100).map(level).collect::<String>()
        );
        let cx = Context::new();
        let mut module = spirel::text::parse(&cx, "input", text)?;
        spirel::legalize(&cx, &mut module, &Target::default())?;
        spirel::verify::verify(&cx, &module, spirel::verify::Promises::TYPED)?;
    }
    Ok(())
}
