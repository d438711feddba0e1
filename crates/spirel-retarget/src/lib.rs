//! Fits a module to a version of Vulkan, whose SPIR-V may be older than the module's.
//!
//! What became part of SPIR-V goes back to being an extension, newer instructions are spelled with
//! older ones, and hints are dropped. What has no older form is refused by name.

mod declarations;
mod forbidden;
mod instructions;
mod memory_model;
mod modes;
mod versions;

use spirel_ir::{Context, Diagnostics, Faults, Features, Module, Site, Target, Version, Vulkan};
use spirel_layout::check_layouts;

/// Drops the capabilities that Vulkan never allows where nothing uses them. Then, if the target
/// names a version of Vulkan, fits the module to it.
///
/// Pointers must be typed. [`Module::update_interfaces`] must follow, since what an interface lists
/// depends on the version.
pub fn retarget(cx: &Context, module: &mut Module, target: &Target) -> Result<(), Diagnostics> {
    forbidden::drop_unused_capabilities(cx, module);
    let Some(vulkan) = target.vulkan else { return Ok(()) };
    let from = module.version;
    module.version = from.min(vulkan.newest_spirv());
    let mut lowering = Lowering { cx, vulkan, from, to: module.version, faults: Faults::default() };
    lowering.forbidden(module);
    lowering.modes(module);
    if lowering.to < from {
        lowering.memory_model(module);
        lowering.header(module);
        lowering.declarations(module);
        lowering.instructions(module);
    }
    if vulkan == Vulkan::V1_0 {
        lowering.strict_layouts(module, target);
    }
    lowering.faults.check(cx, module)
}

struct Lowering<'cx> {
    cx: &'cx Context,
    vulkan: Vulkan,
    from: Version,
    to: Version,
    faults: Faults,
}

impl Lowering<'_> {
    /// Whether the module may use what SPIR-V 1.`minor` added, and the output may not.
    fn loses(&self, minor: u8) -> bool {
        self.to < Version(1, minor) && Version(1, minor) <= self.from
    }

    fn refuse(&mut self, site: Site, what: &str, minor: u8) {
        let (Version(major, newest), name) = (self.vulkan.newest_spirv(), self.target_name());
        let message = format!("{what} needs SPIR-V 1.{minor}, and {name} takes at most {major}.{newest}");
        self.faults.report(site, message);
    }

    fn target_name(&self) -> &'static str {
        Vulkan::NAMES[self.vulkan as usize].1
    }

    /// Offsets never change, so those that lean on Vulkan 1.1's relaxed layout cannot go to 1.0.
    fn strict_layouts(&mut self, module: &Module, target: &Target) {
        for finding in check_layouts(self.cx, module, target) {
            if finding.feature == Some(Features::RELAXED_BLOCK_LAYOUT) {
                self.faults.report(Site::Module, finding);
            }
        }
    }
}
