//! Random programs keep their results. `cargo xtask fuzz` runs more, and shrinks those that fail.

use spirel::qptr::Rung;
use spirel::{Context, Stage};
use spirel_fuzz::{Judges, Summary, generate};
use spirel_testkit::Device;

#[test]
fn results_survive_and_every_rung_is_reached() {
    let summary = Summary::of(0..300, generate, |_| Judges::default()).unwrap();
    assert!(summary.failures.is_empty(), "{summary}");
    let rungs = [Rung::Promoted, Rung::Declared, Rung::Retyped, Rung::View, Rung::Accessor];
    assert!(rungs.iter().all(|rung| summary.rungs.contains_key(rung)), "{summary}");
}

#[test]
fn the_lift_needs_no_inlining_or_promotion() {
    let unprepared = |cx: &Context, seed| {
        let mut case = generate(cx, seed);
        case.stages.retain(|&stage| stage != Stage::Prepare);
        case
    };
    let summary = Summary::of(300..400, unprepared, |_| Judges::default()).unwrap();
    assert!(summary.failures.is_empty(), "{summary}");
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn the_output_is_valid_and_runs() {
    let device = Device::shared().unwrap();
    let judges = |seed| Judges { validator: true, device: Some(device).filter(|_| seed < 440) };
    let summary = Summary::of(400..700, generate, judges).unwrap();
    assert!(summary.failures.is_empty(), "{summary}");
}
