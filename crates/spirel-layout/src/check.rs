//! Validation of explicit layouts against Vulkan's rules.
//!
//! Where the specification and `spirv-val` differ, the stricter of the two holds.

mod finding;
mod standard;
mod walk;

use rustc_hash::FxHashSet;
use spirel_ir::spirv::{Capability, Decoration, StorageClass};
use spirel_ir::{Context, Features, Module, Target, Traits, Type, Version, Vulkan};

pub use self::finding::{Finding, Rule};
use self::standard::Standard;
use self::walk::Walk;
use crate::compute::{holds_blocks, matrix_within};
use crate::memory::{Memory, Names, is_buffer, memories};

/// Everything that is wrong with the layouts of a module's memory on a target.
///
/// A target without a Vulkan version stands for the oldest that takes the module.
pub fn check_layouts(cx: &Context, module: &Module, target: &Target) -> Vec<Finding> {
    let mut features = features_of(target) | declared_storage(module);
    if target.vulkan.is_none() && module.version > Vulkan::V1_0.newest_spirv() {
        features |= Features::RELAXED_BLOCK_LAYOUT;
    }
    let names = &Names::of(module);
    let mut checker = Checker { cx, features, names, walks: Vec::new(), findings: Vec::new() };
    for memory in memories(cx, module) {
        let known = checker.findings.len();
        checker.memory(module, memory);
        for finding in &mut checker.findings[known..] {
            finding.path.insert_str(0, &names.memory(cx, memory));
        }
    }
    checker.findings
}

/// Everything that is wrong with one struct as the block of a variable in a storage class.
///
/// It counts as a `Block` unless it is a `BufferBlock`. A target without a Vulkan version stands for 1.0.
pub fn block_findings(cx: &Context, block: Type, class: StorageClass, target: &Target) -> Vec<Finding> {
    let (features, names) = (features_of(target), &Names::default());
    let mut checker = Checker { cx, features, names, walks: Vec::new(), findings: Vec::new() };
    checker.explicit(class, block);
    checker.findings.iter_mut().for_each(|finding| finding.path.insert_str(0, "block"));
    checker.findings
}

fn features_of(target: &Target) -> Features {
    let mut features = target.features;
    if target.vulkan >= Some(Vulkan::V1_1) {
        features |= Features::RELAXED_BLOCK_LAYOUT;
    }
    features
}

/// The narrow scalars that a module may store, which decide the alignment of an empty struct.
fn declared_storage(module: &Module) -> Features {
    let feature = |capability: &Capability| match capability {
        Capability::StorageBuffer8BitAccess => Features::STORAGE_BUFFER_8BIT,
        Capability::UniformAndStorageBuffer8BitAccess => Features::UNIFORM_BUFFER_8BIT,
        Capability::StoragePushConstant8 => Features::PUSH_CONSTANT_8BIT,
        Capability::StorageBuffer16BitAccess => Features::STORAGE_BUFFER_16BIT,
        Capability::UniformAndStorageBuffer16BitAccess => Features::UNIFORM_BUFFER_16BIT,
        Capability::StoragePushConstant16 => Features::PUSH_CONSTANT_16BIT,
        _ => Features::empty(),
    };
    module.capabilities.iter().map(feature).collect()
}

struct Checker<'a> {
    cx: &'a Context,
    features: Features,
    names: &'a Names<'a>,
    /// One for each standard met so far, so that a struct that many blocks share is checked once.
    walks: Vec<Walk<'a>>,
    findings: Vec<Finding>,
}

impl<'a> Checker<'a> {
    fn memory(&mut self, module: &Module, Memory { class, ty, global }: Memory) {
        let (cx, block) = (self.cx, self.cx.innermost(ty));
        let mut report = |rule| self.findings.push(Finding::new(class, String::new(), rule));
        match class {
            StorageClass::Workgroup if holds_blocks(cx, ty) => {
                if !self.features.contains(Features::WORKGROUP_EXPLICIT_LAYOUT) {
                    let finding = Finding::new(class, String::new(), Rule::ForbiddenDecorations);
                    self.findings
                        .push(Finding { feature: Some(Features::WORKGROUP_EXPLICIT_LAYOUT), ..finding });
                }
                self.explicit(class, block);
            }
            _ if is_buffer(class) && holds_blocks(cx, ty) => {
                if class != StorageClass::PhysicalStorageBuffer && has_array_stride(cx, ty) {
                    report(Rule::DescriptorArrayStride);
                }
                self.explicit(class, block);
            }
            _ if is_buffer(class) && global.is_some() => report(Rule::Missing(Decoration::Block)),
            // A pointer to a matrix takes its layout from the struct that it points into.
            _ if is_buffer(class) && matrix_within(cx, ty).is_none() => self.explicit(class, ty),
            // A descriptor heap, which only untyped chains reach, is laid out.
            StorageClass::UniformConstant if global.is_none() => {}
            _ if forbids_layout(class, module) && cx[ty].holds(Traits::LAID_OUT) => {
                report(Rule::ForbiddenDecorations)
            }
            _ => {}
        }
    }

    /// Checks a type, then learns which feature mends each fault by checking again with it.
    fn explicit(&mut self, class: StorageClass, ty: Type) {
        let standard = Standard::new(self.cx, ty, class, self.features);
        let known = self.walks.iter().position(|walk| walk.standard == standard);
        let position = known.unwrap_or_else(|| {
            self.walks.push(Walk::new(self.cx, standard, self.names));
            self.walks.len() - 1
        });
        let mut faults = self.walks[position].run(class, ty);
        for feature in Standard::relaxations(class) {
            let relaxed = Standard::new(self.cx, ty, class, self.features | feature);
            if relaxed != standard && faults.iter().any(|(_, finding)| finding.feature.is_none()) {
                let remaining = Walk::new(self.cx, relaxed, self.names).run(class, ty);
                let remaining: FxHashSet<_> = remaining.into_iter().map(|(subject, _)| subject).collect();
                for (_, finding) in faults.iter_mut().filter(|(subject, _)| !remaining.contains(subject)) {
                    finding.feature.get_or_insert(feature);
                }
            }
        }
        self.findings.extend(faults.into_iter().map(|(_, finding)| finding));
    }
}

fn forbids_layout(class: StorageClass, module: &Module) -> bool {
    match class {
        StorageClass::Function | StorageClass::Private => module.version >= Version(1, 5),
        StorageClass::Workgroup => !module.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR),
        _ => class == StorageClass::UniformConstant,
    }
}

/// Whether any level of an array of blocks has a stride.
fn has_array_stride(cx: &Context, ty: Type) -> bool {
    let block = cx.innermost(ty);
    let levels = std::iter::successors(Some(ty), |&level| cx.part(level, 0));
    levels
        .take_while(|&level| level != block)
        .any(|level| cx.has_attr(cx[level].attrs, Decoration::ArrayStride))
}
