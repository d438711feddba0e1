//! What no version of Vulkan allows.

use spirel_ir::spirv::{AddressingModel, Capability, Decoration, LinkageType, StorageClass};
use spirel_ir::{Attrs, Context, Module, Op, Operand, Site, Substitute, Substitution, Type};

use crate::Lowering;

/// The capabilities of OpenCL and OpenGL.
const FOREIGN: [Capability; 7] = [
    Capability::Kernel,
    Capability::Addresses,
    Capability::GenericPointer,
    Capability::Vector16,
    Capability::Float16Buffer,
    Capability::ImageBasic,
    Capability::AtomicStorage,
];

pub(crate) fn drop_unused_capabilities(cx: &Context, module: &mut Module) {
    let is_logical = !matches!(module.addressing, AddressingModel::Physical32 | AddressingModel::Physical64);
    let mut unused = smallvec::SmallVec::<[Capability; 3]>::new();
    if module.has_capability(Capability::Linkage)
        && !module.entry_points.is_empty()
        && symbols(cx, module).next().is_none()
    {
        unused.push(Capability::Linkage);
    }
    if is_logical
        && (module.has_capability(Capability::Addresses) || module.has_capability(Capability::GenericPointer))
    {
        let mut uses = Uses { cx, is_needed: false, memory: Substitution::default() };
        let contents = module.live_globals().filter_map(|global| module[global].ty).map(Operand::Type);
        module.decls.iter().map(|decl| decl.item).chain(contents).for_each(|item| _ = uses.map_operand(item));
        module.func_order.iter().for_each(|&func| uses.map_function(&mut module.funcs[func]));
        if !uses.is_needed && !has_address_operations(module) {
            unused.extend([Capability::Addresses, Capability::GenericPointer]);
        }
    }
    module.capabilities.retain(|capability| !unused.contains(capability));
}

fn has_address_operations(module: &Module) -> bool {
    let with_buffers = [Op::PtrAccessChain, Op::ConvertPtrToU, Op::ConvertUToPtr, Op::PtrDiff];
    let has_other_enabler = [
        Capability::PhysicalStorageBufferAddresses,
        Capability::VariablePointers,
        Capability::VariablePointersStorageBuffer,
    ]
    .iter()
    .any(|&capability| module.has_capability(capability));
    let mut ops = module
        .functions()
        .flat_map(|(_, function)| function.all_insts())
        .filter_map(|(_, data)| data.op.spv());
    ops.any(|op| {
        matches!(op, Op::InBoundsPtrAccessChain | Op::CopyMemorySized | Op::SizeOf)
            || with_buffers.contains(&op) && !has_other_enabler
    })
}

/// The functions and globals that are imported or exported.
fn symbols<'a>(cx: &'a Context, module: &'a Module) -> impl Iterator<Item = (Site, Attrs)> + 'a {
    let globals = module.live_globals().map(|global| (Site::Global(global), module[global].attrs));
    let funcs = module.functions().map(|(func, function)| (Site::Func(func), function.attrs));
    globals.chain(funcs).filter(|&(_, attrs)| cx.linkage(attrs).is_some())
}

impl Lowering<'_> {
    pub(crate) fn forbidden(&mut self, module: &mut Module) {
        if module.has_capability(Capability::Linkage) {
            self.linkage(module);
        }
        for capability in FOREIGN.into_iter().filter(|&capability| module.has_capability(capability)) {
            self.faults.report(Site::Module, format!("Vulkan does not allow the capability {capability:?}"));
        }
    }

    /// Exports mean nothing to Vulkan, so a module that is complete loses them.
    fn linkage(&mut self, module: &mut Module) {
        let cx = self.cx;
        if module.entry_points.is_empty() {
            self.faults.report(Site::Module, "Vulkan takes no libraries: the module has no entry point");
        }
        for (site, attrs) in symbols(cx, module).collect::<Vec<_>>() {
            let plain = cx.filter_attrs(attrs, |attr| attr.decoration != Decoration::LinkageAttributes);
            match (cx.linkage(attrs), site) {
                (Some((name, LinkageType::Import)), _) => {
                    self.faults
                        .report(site, format!("`{}` is imported: link the module first", cx.text(name)));
                }
                (_, Site::Func(func)) => module[func].attrs = plain,
                (_, Site::Global(global)) => module[global].attrs = plain,
                _ => {}
            }
        }
        module.capabilities.retain(|capability| *capability != Capability::Linkage);
        module.extensions.retain(|name| &cx[*name] != b"SPV_KHR_linkonce_odr");
    }
}

/// Looks for the types and decorations that need `Addresses`, and changes nothing.
struct Uses<'cx> {
    cx: &'cx Context,
    is_needed: bool,
    memory: Substitution,
}

impl<'cx> Substitute<'cx> for Uses<'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        let generic = Operand::Literal(StorageClass::Generic as u32);
        self.is_needed |= self.cx[ty].op == Op::TypePointer && self.cx[ty].operands[0] == generic;
        None
    }

    fn map_attrs(&mut self, attrs: Attrs) -> Attrs {
        self.is_needed |= [Decoration::MaxByteOffset, Decoration::MaxByteOffsetId]
            .iter()
            .any(|&it| self.cx.has_attr(attrs, it));
        attrs
    }
}
