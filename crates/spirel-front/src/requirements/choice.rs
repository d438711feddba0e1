//! Collecting needs, each met by any one of a list, and choosing what to declare.

use std::collections::BTreeSet;

use rspirv::dr;
use rustc_hash::FxHashSet;
use spirel_grammar::{OperandKind, enumerant, enumerant_name};
use spirel_ir::spirv::Capability;
use spirel_ir::{Context, Module, Version};

/// The extensions that became part of SPIR-V, by the minor version that took them in.
const PROMOTED: [(u8, &[&str]); 4] = [
    (
        3,
        &[
            "16bit_storage",
            "device_group",
            "multiview",
            "shader_draw_parameters",
            "storage_buffer_storage_class",
            "variable_pointers",
        ],
    ),
    (4, &["decorate_string", "float_controls", "no_integer_wrap_decoration"]),
    (5, &["8bit_storage", "descriptor_indexing", "physical_storage_buffer", "vulkan_memory_model"]),
    (6, &["demote_to_helper_invocation", "integer_dot_product", "non_semantic_info", "terminate_invocation"]),
];

#[derive(Default)]
pub(super) struct Needs {
    /// Ordered with the shortest first, so that what is certain settles what is open.
    capabilities: BTreeSet<(usize, Vec<Capability>)>,
    extensions: BTreeSet<Vec<&'static str>>,
    enumerants: FxHashSet<(OperandKind, u32)>,
}

impl Needs {
    pub(super) fn capability(&mut self, capability: Capability) {
        self.grammar(&[capability], &[]);
    }

    /// Records what the grammar lists for something: any one capability, or else any one extension.
    pub(super) fn grammar(&mut self, capabilities: &[Capability], extensions: &[&'static str]) {
        use Capability::{Addresses, GenericPointer, Kernel, Shader};
        if capabilities.iter().any(|it| matches!(it, Addresses | GenericPointer)) {
            return;
        }
        let choices: Vec<Capability> = capabilities.iter().copied().filter(|&it| it != Kernel).collect();
        if !extensions.is_empty() && matches!(choices[..], [] | [Shader]) {
            self.extensions.insert(extensions.to_vec());
        }
        if !choices.is_empty() {
            self.capabilities.insert((choices.len(), choices));
        }
    }

    /// Records what an enumerant needs, or each bit of a mask.
    pub(super) fn enumerant(&mut self, kind: OperandKind, number: u32) {
        if kind == OperandKind::LiteralInteger || !self.enumerants.insert((kind, number)) {
            return;
        }
        if enumerant_name(kind, number).is_some_and(|name| name.contains('|')) {
            let bits = (0..u32::BITS).map(|bit| number & 1 << bit).filter(|&bit| bit != 0);
            bits.for_each(|bit| self.enumerant(kind, bit));
        } else if let Some(known) = enumerant(kind, number) {
            self.grammar(&known.required_capabilities(), &known.required_extensions());
        }
    }

    pub(super) fn declare(mut self, cx: &Context, module: &mut Module) {
        for (_, choices) in &self.capabilities {
            let is_met = module.capabilities.iter().any(|&declared| implies_any(declared, choices));
            let best =
                choices.iter().min_by_key(|&&choice| extensions_of(choice).into_iter().map(rank).min());
            module.capabilities.extend(best.copied().filter(|_| !is_met));
        }
        self.extensions.extend(module.capabilities.iter().map(|&capability| extensions_of(capability)));
        for choices in &self.extensions {
            let is_met =
                |name: &&str| is_core(name, module.version) || module.extensions.contains(&cx.str(name));
            if let Some(best) =
                choices.iter().min_by_key(|name| rank(name)).filter(|_| !choices.iter().any(is_met))
            {
                module.require_extension(cx, best);
            }
        }
    }
}

/// Whether a capability is one of a list, or implicitly declares one.
fn implies_any(capability: Capability, list: &[Capability]) -> bool {
    let implied = || dr::Operand::Capability(capability).required_capabilities();
    list.contains(&capability) || implied().into_iter().any(|implied| implies_any(implied, list))
}

fn extensions_of(capability: Capability) -> Vec<&'static str> {
    dr::Operand::Capability(capability).required_extensions()
}

/// Khronos's extensions come before shared ones, and those before a vendor's.
fn rank(extension: &str) -> usize {
    ["SPV_KHR_", "SPV_EXT_", ""].iter().take_while(|&&prefix| !extension.starts_with(prefix)).count()
}

fn is_core(extension: &str, version: Version) -> bool {
    let topic = extension.splitn(3, '_').last().unwrap_or_default();
    PROMOTED.iter().any(|&(minor, topics)| version >= Version(1, minor) && topics.contains(&topic))
}
