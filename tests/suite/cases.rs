//! The programs in `tests/cases`, which Vulkan rejects until they are legalized.

use std::fs;

use anyhow::ensure;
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
