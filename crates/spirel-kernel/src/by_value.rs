//! Arguments that are passed by value: where their block goes, and how the kernel reads it.

mod block;
mod calls;
mod push_constants;

use rustc_hash::FxHashMap;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{
    ArgumentPlacement, Attr, Attrs, Builder, Diagnostic, Func, Global, Inst, Name, Str, Type, Value, Variable,
};

use self::block::{Block, Member};
pub(crate) use self::calls::copy_params;
pub(crate) use self::push_constants::PushConstants;
use crate::Place;
use crate::arguments::{ARGUMENT_SET, Resources, binding_attrs};
use crate::memory::{aligned, copy, local};
use crate::signature::{ParamKind, Signature};

/// Fills in the empty `places`, which are those of the by-value arguments, and returns the bytes
/// of their block. `binding` is free for it.
pub(crate) fn place(
    resources: &mut Resources<'_, '_>,
    signature: &Signature,
    binding: u32,
    names: &FxHashMap<Inst, Str>,
    places: &mut [Option<Place>],
) -> Result<u32, Diagnostic> {
    let params =
        || signature.params.iter().filter(|it| matches!(it.kind, ParamKind::Value | ParamKind::ByVal(_)));
    let function = &resources.module[signature.func];
    let types: Vec<Type> = params()
        .filter_map(|it| if let ParamKind::ByVal(ty) = it.kind { Some(ty) } else { function[it.inst].ty })
        .collect();
    if types.is_empty() {
        return Ok(0);
    }
    let (placement, block) = choose(resources, signature, &types)?;
    let (global, size) = declare(resources, signature.func, placement, &block, binding)?;
    name_members(
        resources,
        global,
        params().map(|param| names.get(&param.inst).copied()).collect(),
        block.first_member(resources.cx),
    );

    let mut b = Builder::new(resources.cx, resources.module, signature.func);
    let empty = places.iter_mut().filter(|place| place.is_none());
    for ((param, member), place) in params().zip(&block.members).zip(empty) {
        let (set, Member { ty, offset, size, .. }) = (ARGUMENT_SET, *member);
        *place = Some(match placement {
            ArgumentPlacement::PushConstant => Place::PodPushConstant { offset, size },
            ArgumentPlacement::Uniform => Place::PodUniform { set, binding, offset, size },
            ArgumentPlacement::Storage => Place::PodStorage { set, binding, offset, size },
        });
        let (ptr, usage) = (
            b.offset(global.into(), offset as i32),
            resources.usages.get(Some(signature.func), param.inst.into()),
        );
        // All the invocations of a group must index an array of push constants alike.
        let needs_copy = usage.is_written || usage.is_indexed && placement == ArgumentPlacement::PushConstant;
        let value = match param.kind {
            ParamKind::Value => b.load(ty, ptr, &[]),
            _ if needs_copy => local_copy(&mut b, ptr, member),
            _ => ptr,
        };
        b.replace(param.inst, value);
    }
    Ok(size)
}

/// The first placement that holds the arguments, of those that the settings allow.
fn choose(
    resources: &mut Resources<'_, '_>,
    signature: &Signature,
    types: &[Type],
) -> Result<(ArgumentPlacement, Block), Diagnostic> {
    let settings = resources.target.kernel;
    let limits = [
        (ArgumentPlacement::PushConstant, settings.max_push_constants, "push constants"),
        (ArgumentPlacement::Uniform, settings.max_uniform_buffer, "a uniform buffer"),
        (ArgumentPlacement::Storage, i32::MAX as u32, "a storage buffer"),
    ];
    let mut fault = Diagnostic::default();
    for (placement, limit, holder) in
        limits.into_iter().filter(|it| settings.placement.is_none_or(|only| only == it.0))
    {
        let existing = resources
            .push_constants
            .used_by(signature.func)
            .filter(|_| placement == ArgumentPlacement::PushConstant);
        let block = Block::arrange(resources, existing.map(|existing| existing.ty), types)?;
        if block.end <= limit {
            return Ok((placement, block));
        }
        let kernel = resources.cx.text(signature.name);
        fault = format!("the by-value arguments of `{kernel}` do not fit in {holder}: they end at byte {}, and the limit is {limit}", block.end).into();
        if existing.is_some() {
            fault = fault
                .with_note(format!("the shader's own push constants take the first {} bytes", block.start));
        }
    }
    Err(fault)
}

/// Declares the block, or adds it to the push constants that the entry point already has.
fn declare(
    resources: &mut Resources<'_, '_>,
    func: Func,
    placement: ArgumentPlacement,
    block: &Block,
    binding: u32,
) -> Result<(Global, u32), Diagnostic> {
    let cx = resources.cx;
    let bound = binding_attrs(ARGUMENT_SET, binding);
    let (class, attrs) = match placement {
        ArgumentPlacement::PushConstant => (StorageClass::PushConstant, Attrs::NONE),
        ArgumentPlacement::Uniform => (StorageClass::Uniform, cx.attrs(bound)),
        ArgumentPlacement::Storage => {
            (StorageClass::StorageBuffer, cx.with_attr(cx.attrs(bound), Attr::flag(Decoration::NonWritable)))
        }
    };
    let Some(existing) =
        resources.push_constants.used_by(func).filter(|_| class == StorageClass::PushConstant)
    else {
        let (ty, size) =
            block.with_types(resources, class).unwrap_or_else(|| block.as_words(cx, class, block.end));
        return Ok((resources.declare(class, ty, attrs), size));
    };
    // Entry points that share their push constants share the words after them too.
    let end = resources.push_constants.extend(existing.global, block.end);
    let typed = if existing.is_shared { None } else { block.with_types(resources, class) };
    let (ty, size) = typed.unwrap_or_else(|| block.as_words(cx, class, end));
    let module = &mut *resources.module;
    module[existing.global] = Variable::new(cx, class, ty).untyped(module[existing.global].attrs);
    let names = module.names.iter().filter(|name| name.target == existing.ty.into());
    module.names.extend(names.map(|name| Name { target: ty.into(), ..*name }).collect::<Vec<_>>());
    Ok((existing.global, size))
}

/// Names the members of a block that has one for each argument.
fn name_members(resources: &mut Resources<'_, '_>, global: Global, names: Vec<Option<Str>>, first: u32) {
    let (cx, module) = (resources.cx, &mut *resources.module);
    let Some(Variable { pointee, .. }) = module[global].variable(cx) else { return };
    let is_named =
        module.names.iter().any(|name| name.target == pointee.into() && name.member == Some(first));
    if cx.part_count(pointee) == Some(first + names.len() as u32) && !is_named {
        let named = (first..).zip(names).filter_map(|(member, name)| Some((member, name?)));
        module.names.extend(named.map(|(member, name)| Name {
            target: pointee.into(),
            member: Some(member),
            name,
        }));
    }
}

fn local_copy(b: &mut Builder<'_>, from: Value, member: &Member) -> Value {
    let own = local(b, member.ty);
    if member.size > 0 {
        copy(b, own, from, member.size, &aligned(member.align));
    }
    own
}
