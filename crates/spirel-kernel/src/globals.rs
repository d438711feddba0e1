//! The program-scope variables of a Kernel module.

use spirel_ir::spirv::{Decoration, LinkageType, StorageClass};
use spirel_ir::{Attrs, ConstKind, Diagnostic, Diagnostics, Global, Site, Traits, Value, Variable};
use spirel_layout::{Layout, Layouts, Shape};

use crate::GlobalBuffer;
use crate::arguments::Resources;
use crate::usage::{Element, Usage};

/// The descriptor set of the variables that kernels change.
const GLOBAL_SET: u32 = 1;

/// Gives each invocation its own copy of what never changes, and makes buffers of the rest.
pub(crate) fn lower(resources: &mut Resources<'_, '_>) -> Result<Vec<GlobalBuffer>, Diagnostics> {
    let (cx, mut buffers) = (resources.cx, Vec::new());
    for global in resources.module.live_globals().collect::<Vec<_>>() {
        let Some(variable) = resources.module[global].variable(cx) else { continue };
        let buffer = lower_variable(resources, global, variable, buffers.len() as u32);
        buffers.extend(buffer.map_err(|fault| fault.at(cx, resources.module, Site::Global(global)))?);
    }
    Ok(buffers)
}

fn lower_variable(
    resources: &mut Resources<'_, '_>,
    global: Global,
    variable: Variable,
    binding: u32,
) -> Result<Option<GlobalBuffer>, Diagnostic> {
    use StorageClass::*;
    let (cx, attrs) = (resources.cx, resources.module[global].attrs);
    let is_defined =
        |value: &Value| value.constant().is_none_or(|it| !matches!(cx.const_kind(it), ConstKind::Undef));
    let initializer = variable.initializer.filter(is_defined);
    let (class, initializer) = match variable.class {
        Input | StorageBuffer | Uniform | PushConstant => return Ok(None),
        Workgroup if initializer.is_some() => return Err("Vulkan cannot initialize local memory".into()),
        Workgroup => (Workgroup, None),
        _ if variable.initializer.is_none()
            && let Some((symbol, LinkageType::Import)) = cx.linkage(attrs) =>
        {
            return Err(
                format!("the variable `{}` is imported, and nothing defines it", cx.text(symbol)).into()
            );
        }
        CrossWorkgroup => {
            let usage = resources.usages.get(None, global.into());
            if usage.is_written && !cx.has_attr(attrs, Decoration::Constant) {
                return make_buffer(resources, global, variable, usage, binding).map(Some);
            }
            (Private, variable.initializer.map_or(Some(cx.null(variable.pointee).into()), |_| initializer))
        }
        UniformConstant | Function | Private => (Private, initializer),
        class => return Err(format!("a variable in `{class:?}` memory has no counterpart in Vulkan").into()),
    };
    resources.module[global] =
        Variable { initializer, ..Variable::new(cx, class, variable.pointee) }.untyped(Attrs::NONE);
    Ok(None)
}

fn make_buffer(
    resources: &mut Resources<'_, '_>,
    global: Global,
    variable: Variable,
    usage: Usage,
    binding: u32,
) -> Result<GlobalBuffer, Diagnostic> {
    let cx = resources.cx;
    if cx[variable.pointee].holds(Traits::QPTR) {
        return Err(
            "a program-scope variable that changes cannot hold a pointer, which lasts only for one launch"
                .into(),
        );
    }
    let size = resources.layout(variable.pointee)?.size;
    let mut data = Vec::new();
    if let Some(initializer) = variable.initializer {
        let layout = resources.layouts.of(variable.pointee, None).map_err(|error| error.to_string())?;
        write(resources.layouts, layout, initializer, 0, &mut data)
            .ok_or("the initial value is not a plain constant")?;
    }
    let unit = match usage.element {
        Element::Uniform(ty) => resources.layout(ty)?.size.max(4),
        _ => 4,
    };
    let (block, attrs) =
        (resources.array_block(usage)?, resources.buffer_attrs(GLOBAL_SET, binding, usage, false));
    resources.require_class(StorageClass::StorageBuffer);
    resources.module[global] = Variable::new(cx, StorageClass::StorageBuffer, block).untyped(attrs);
    let name = resources.module.name_of(global).map(|name| cx.text(name).into());
    Ok(GlobalBuffer {
        name,
        set: GLOBAL_SET,
        binding,
        size: size.max(1).div_ceil(unit).saturating_mul(unit),
        data,
    })
}

/// Sets the bytes of a constant at `offset`, growing `words` only as far as one is not zero.
fn write(
    layouts: &Layouts<'_>,
    layout: Layout,
    value: Value,
    offset: u32,
    words: &mut Vec<u32>,
) -> Option<()> {
    let bits = match (layouts.cx().const_kind(value.constant()?), layouts[layout].shape) {
        (ConstKind::Null | ConstKind::Undef, _) => 0,
        (ConstKind::Bool(truth), _) => truth.into(),
        (ConstKind::Scalar(bits), _) => bits,
        (ConstKind::Composite(parts), Shape::Sequence { element, stride, .. }) => {
            return (0..)
                .zip(parts.iter())
                .try_for_each(|(n, part)| write(layouts, element, part, offset + n * stride, words));
        }
        (ConstKind::Composite(parts), _) => {
            let mut members = layouts.fields(layout).iter().zip(parts.iter());
            return members.try_for_each(|(field, part)| {
                write(layouts, field.layout, part, offset + field.offset, words)
            });
        }
        (ConstKind::Opaque, _) => return None,
    };
    for (position, byte) in (offset as usize..).zip(bits.to_le_bytes()).filter(|&(_, byte)| byte != 0) {
        words.resize(words.len().max(position / 4 + 1), 0);
        words[position / 4] |= u32::from(byte) << (position % 4 * 8);
    }
    Some(())
}
