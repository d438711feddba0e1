use anyhow::Result;
use spirel_testkit::{Buffer, Device, Job, validate};

use super::compile;

const BANK: &str = include_str!("bank.toy");

/// One run in which the buffer's account is richer than the local one, and one in which it is poorer.
fn jobs() -> [Job; 2] {
    let job = |accounts: [u32; 6], after: [u32; 6], results: [u32; 2]| Job {
        buffers: vec![
            Buffer::storage(0, accounts).expecting(after),
            Buffer::storage(1, [0; 2]).expecting(results),
        ],
        ..Job::default()
    };
    [
        job([50, 1, 90, 2, 70, 4], [49, 1, 95, 2, 66, 4], [7, 49]),
        job([5, 4, 20, 10, 30, 6], [1, 4, 10, 10, 44, 6], [20, 20]),
    ]
}

#[test]
fn the_bank_computes_what_its_source_says() -> Result<()> {
    let cx = spirel::Context::new();
    let module = spirel::spv::lower(&cx, &compile(BANK)?)?;
    jobs().iter().try_for_each(|job| {
        job.check(&spirel_interp::run(&cx, &module, job, &spirel_interp::Options::adversarial())?)
    })
}

#[test]
#[ignore = "needs spirv-val and lavapipe"]
fn the_bank_is_valid_and_runs_on_a_device() -> Result<()> {
    let words = compile(BANK)?;
    validate(&words, "--target-env vulkan1.1")?;
    jobs().iter().try_for_each(|job| job.check(&Device::shared()?.dispatch(&words, job)?))
}

#[test]
fn the_builder_finds_a_type_error() {
    let error = compile("(kernel ((out (slice int))) (set (at out 0) out))").unwrap_err();
    assert_eq!(error.to_string(), "the stored value must be a `u32`, not a `slice`");
}
