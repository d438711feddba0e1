//! Spirel beside SPIR-T and rspirv: one thread, in process, a fresh context for each module.

use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use anyhow::Result;
use rspirv::binary::Assemble;
use spirt::passes::{legalize, qptr};

use crate::measure::{Input, Table, Trip, megabytes_per_second, race};
use crate::ours;

pub(crate) fn run(inputs: &[Input]) -> Result<()> {
    let contests: [(&str, Trip, &str, Trip); 3] = [
        ("Round trip", ours::round_trip, "rspirv 0.13", rspirv_round_trip),
        ("Round trip", ours::round_trip, "SPIR-T 0.4", |words| spirt_trip(words, false)),
        ("Legalize", ours::legalize, "SPIR-T 0.4 with qptr", |words| spirt_trip(words, true)),
    ];
    let mut table = Table::new(&["Work", "Peer", "Modules", "Spirel MB/s", "Peer MB/s", "Ratio"]);
    for (work, ours, peer, theirs) in contests {
        let accepted: Vec<_> = inputs.iter().filter(|input| accepts(theirs, input)).collect();
        accepted.iter().try_for_each(|input| input.run(ours).map(drop))?;
        let pass = |trip: Trip| accepted.iter().for_each(|input| drop(black_box(trip(&input.words))));
        let times = race([&|| pass(ours), &|| pass(theirs)]);
        let bytes = accepted.iter().map(|input| input.bytes()).sum();
        let [ours, theirs] = times.map(|time| megabytes_per_second(bytes, time));
        let modules = format!("{} of {}", accepted.len(), inputs.len());
        table.row(&[
            &work,
            &peer,
            &modules,
            &format!("{ours:.0}"),
            &format!("{theirs:.1}"),
            &format!("{:.1}x", ours / theirs),
        ]);
    }
    table.print();
    Ok(())
}

/// A peer turns a module down with an error or a panic.
fn accepts(trip: Trip, input: &Input) -> bool {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let verdict = panic::catch_unwind(AssertUnwindSafe(|| trip(&input.words)));
    panic::set_hook(hook);
    matches!(verdict, Ok(Ok(_)))
}

fn rspirv_round_trip(words: &[u32]) -> Result<Vec<u32>> {
    let module = rspirv::dr::load_bytes(bytemuck::cast_slice(words));
    Ok(module.map_err(|error| anyhow::anyhow!("{error}"))?.assemble())
}

fn spirt_trip(words: &[u32], through_qptr: bool) -> Result<Vec<u32>> {
    let cx = Rc::new(spirt::Context::new());
    let mut module = spirt::Module::lower_from_spv_bytes(cx, bytemuck::cast_slice(words).to_vec())?;
    legalize::structurize_func_cfgs(&mut module);
    if through_qptr {
        let layout = spirt::qptr::LayoutConfig {
            abstract_bool_size_align: (1, 1),
            logical_ptr_size_align: (4, 4),
            ..spirt::qptr::LayoutConfig::VULKAN_SCALAR_LAYOUT
        };
        qptr::lower_from_spv_ptrs(&mut module, &layout);
        qptr::analyze_uses(&mut module, &layout);
        qptr::lift_to_spv_ptrs(&mut module, &layout);
    }
    Ok(module.lift_to_spv_module_emitter()?.words)
}
