//! The descriptors that one operand of a consumer may stand for.

use itertools::Itertools;
use spirel_ir::spirv::{Capability, Dim};
use spirel_ir::{Context, Module, Op, Operand, Type};

use crate::descriptors::{Descriptors, Place};
use crate::sources::Source;

/// One way to make a handle: a descriptor, and for a sampled image perhaps a separate sampler.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub(crate) place: Place,
    pub(crate) sampler: Option<Place>,
}

/// The ways to make a handle of type `ty` from some sources, in the order of their variables.
pub(crate) fn choices(
    cx: &Context,
    module: &Module,
    descriptors: &Descriptors,
    sources: &[Source],
    ty: Type,
) -> Vec<Choice> {
    let places = distinct_places(cx, module, descriptors, sources);
    let handle = |place: Place| descriptors.table[place.descriptor].handle;
    let samplers = places.iter().copied().filter(|&place| cx[handle(place)].op == Op::TypeSampler);
    let mut choices = Vec::new();
    for &place in &places {
        if handle(place) == ty || image_of(cx, handle(place)) == ty {
            choices.push(Choice { place, sampler: None });
        }
        if cx[ty].op == Op::TypeSampledImage && can_pair(cx, image_of(cx, handle(place)), image_of(cx, ty)) {
            choices.extend(samplers.clone().map(|sampler| Choice { place, sampler: Some(sampler) }));
        }
    }
    choices
}

/// Elements of one array are told apart by an index where the program already has one, or where the
/// module may index non-uniformly. Otherwise each is a choice of its own, which needs no capability
/// and is right whether or not the choice is uniform.
fn distinct_places(
    cx: &Context,
    module: &Module,
    descriptors: &Descriptors,
    sources: &[Source],
) -> Vec<Place> {
    let exists = |place: &Place| {
        let data = &descriptors.table[place.descriptor];
        place.offset.is_none_or(|offset| offset < data.size && offset.is_multiple_of(data.stride))
    };
    let handles = sources.iter().filter_map(|source| match source {
        Source::Handle(place) => Some(*place),
        _ => None,
    });
    let sorted: Vec<Place> = handles.filter(exists).sorted().collect();
    let mut places = Vec::new();
    for group in sorted.chunk_by(|a, b| a.descriptor == b.descriptor) {
        let data = &descriptors.table[group[0].descriptor];
        let may_index = non_uniform_capability(cx, data.handle).is_some_and(|it| module.has_capability(it));
        if data.is_sized && data.size <= data.stride {
            places.push(Place { offset: Some(0), ..group[0] });
        } else if group[0].offset.is_none() || may_index && group.len() > 1 {
            places.push(Place { offset: None, ..group[0] });
        } else {
            places.extend(group);
        }
    }
    places
}

/// The image of a sampled image, or else the type itself.
pub(crate) fn image_of(cx: &Context, ty: Type) -> Type {
    cx[ty]
        .operands
        .first()
        .and_then(|first| first.ty())
        .filter(|_| cx[ty].op == Op::TypeSampledImage)
        .unwrap_or(ty)
}

/// `OpSampledImage` may change whether an image is a depth image, and nothing else.
fn can_pair(cx: &Context, image: Type, wanted: Type) -> bool {
    const DEPTH: usize = 2;
    let pairs = cx[image].operands.iter().zip(&cx[wanted].operands);
    cx[image].op == Op::TypeImage && pairs.enumerate().all(|(position, (a, b))| a == b || position == DEPTH)
}

/// What a module declares to index an array of such handles non-uniformly.
fn non_uniform_capability(cx: &Context, handle: Type) -> Option<Capability> {
    const STORAGE: u32 = 2;
    let def = &cx[image_of(cx, handle)];
    let [_, Operand::Literal(dim), _, _, _, Operand::Literal(sampled), ..] = def.operands[..] else {
        return (def.op == Op::TypeSampler).then_some(Capability::SampledImageArrayNonUniformIndexing);
    };
    Some(match (Dim::from_u32(dim)?, sampled) {
        (Dim::DimSubpassData, _) => Capability::InputAttachmentArrayNonUniformIndexing,
        (Dim::DimBuffer, STORAGE) => Capability::StorageTexelBufferArrayNonUniformIndexing,
        (Dim::DimBuffer, _) => Capability::UniformTexelBufferArrayNonUniformIndexing,
        (_, STORAGE) => Capability::StorageImageArrayNonUniformIndexing,
        _ => Capability::SampledImageArrayNonUniformIndexing,
    })
}

/// Whether the module may use the `NonUniform` decoration: each of these capabilities implies it.
pub(crate) fn allows_non_uniform(module: &Module) -> bool {
    let implying = Capability::UniformBufferArrayNonUniformIndexing as u32
        ..=Capability::StorageTexelBufferArrayNonUniformIndexing as u32;
    module
        .capabilities
        .iter()
        .any(|&it| it == Capability::ShaderNonUniform || implying.contains(&(it as u32)))
}
