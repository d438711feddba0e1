//! The options of `spirel legalize` that concern kernels.

use crate::shell::Shell;

const KERNEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../spirel/examples/host/smooth.spv");

#[test]
fn the_reflection_follows_the_limits_and_the_placement() {
    for (options, kind) in [
        ("", "pod_push_constant"),
        ("--max-push-constants 4", "pod_uniform"),
        ("--max-push-constants 4 --max-uniform-buffer 4", "pod_storage"),
        ("--placement uniform", "pod_uniform"),
    ] {
        Shell::new().succeeds(&format!(
            "spirel legalize '{KERNEL}' -o out.spv --reflect out.json {options} && grep {kind} out.json"
        ));
    }
}

#[test]
fn a_placement_that_is_too_small_writes_nothing() {
    let shell = Shell::new();
    let options = "-o out.spv --reflect out.json --placement push-constant --max-push-constants 4";
    shell.fails(&format!("spirel legalize '{KERNEL}' {options}"), 1, "do not fit in push constants");
    assert!(!shell.path("out.spv").exists() && !shell.path("out.json").exists());
}

#[test]
fn native_math_uses_the_devices_own_fma() {
    let count =
        |options| format!("spirel legalize '{KERNEL}' -o - {options} | spirel print - | grep -c glsl.Fma");
    assert_eq!(["", "--native-math"].map(|options| Shell::new().run(&count(options)).out), ["0\n", "1\n"]);
}
