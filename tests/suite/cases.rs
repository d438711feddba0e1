//! The programs in `tests/cases`, which Vulkan rejects until they are legalized.

use std::fs;

use anyhow::ensure;
use spirel::Context;
use spirel_interp::Options;
use spirel_testkit::{Job, VULKAN, assemble, validate};

use crate::support::{check_each, files};

#[test]
#[ignore = "needs SPIRV-Tools"]
fn every_case_starts_illegal() {
    check_each(&files("cases", "spvasm"), |path| {
        Job::load(path.with_extension("json"))?;
        let words = assemble(&fs::read_to_string(path)?, VULKAN)?;
        ensure!(validate(&words, VULKAN).is_err(), "it is valid already, so it shows nothing");
        Ok(())
    });
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_interpreter_gives_every_case_its_expected_buffers() {
    check_each(&files("cases", "spvasm"), |path| {
        let (cx, job) = (Context::new(), Job::load(path.with_extension("json"))?);
        let module = spirel::spv::lower(&cx, &assemble(&fs::read_to_string(path)?, VULKAN)?)?;
        [Options::default(), Options::adversarial()]
            .iter()
            .try_for_each(|options| job.check(&spirel_interp::run(&cx, &module, &job, options)?))
    });
}
