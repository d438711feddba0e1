//! The programs in `tests/cases`, which Vulkan rejects until they are legalized.

use anyhow::ensure;
use spirel::Context;
use spirel_interp::Options;
use spirel_testkit::{Job, VULKAN, load_module, validate};

use crate::execution::{dispatch, for_each_target};
use crate::support::{check_each, files};

#[test]
#[ignore = "needs SPIRV-Tools"]
fn every_case_starts_illegal() {
    check_each(&files("cases", "spvasm"), |path| {
        let words = load_module(path)?;
        ensure!(validate(&words, VULKAN).is_err(), "it is valid already, so it shows nothing");
        Ok(())
    });
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_interpreter_gives_every_case_its_expected_buffers() {
    check_each(&files("cases", "spvasm"), |path| {
        let (cx, job) = (Context::new(), Job::load(path.with_extension("json"))?);
        let module = spirel::spv::lower(&cx, &load_module(path)?)?;
        [Options::default(), Options::adversarial()]
            .iter()
            .try_for_each(|options| job.check(&spirel_interp::run(&cx, &module, &job, options)?))
    });
}

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn every_case_leaves_the_expected_buffers_on_every_target() {
    check_each(&files("cases", "spvasm"), |path| {
        let job = Job::load(path.with_extension("json"))?;
        for_each_target(&load_module(path)?, |words| dispatch(words, &job))
    });
}
