//! Fresh objects of any storage class, initialized.

use spirel_ir::spirv::{BuiltIn, StorageClass};
use spirel_ir::{Attrs, Global, GlobalData, Op, Operand, Type, Value, Variable};

use super::body::{Body, Pointer};
use super::contract::{Contract, Index};
use super::types::{Kind, Packing, Ty, is_buffer};
use super::{Program, Uses};

/// A global that is initialized before the program starts, so that any function may use it.
#[derive(Clone, Debug)]
pub(super) struct Root {
    pub(super) global: Global,
    /// The length of a descriptor array.
    pub(super) descriptors: Option<u32>,
    pub(super) share: Share,
    pub(super) to: Contract,
}

/// The part of a global that one invocation may use.
#[derive(Clone, Copy, Debug)]
pub(super) enum Share {
    Variable,
    /// The only member of a read-only block.
    Member,
    /// One element of the array that is this member of the block.
    Element {
        member: u32,
    },
    /// This many bytes of the block, whatever its type, right after those of the previous invocation.
    Window {
        size: u32,
    },
}

impl Program<'_> {
    pub(super) fn invocations(&self) -> u32 {
        self.local_size * self.job.groups[0]
    }

    /// The address of a variable or of one of its parts that meets `wanted`, as a constant.
    pub(super) fn constant_address(&mut self, wanted: &Contract) -> Option<Value> {
        let (cx, ty) = (self.cx, self.pointer_type(wanted.class, wanted.pointee.ir, None));
        let mut addresses = Vec::new();
        for Root { global, to, .. } in self.roots.iter().filter(|it| matches!(it.share, Share::Variable)) {
            addresses.extend((to.class == wanted.class && to.meets(wanted)).then(|| Value::from(*global)));
            let parts = 0..to.pointee.parts().len() as u32;
            for at in parts.filter(|&at| to.part(Index { first: at, last: at }).meets(wanted)) {
                let operands =
                    [Operand::Literal(Op::InBoundsAccessChain as u32), (*global).into(), cx.u32(at).into()];
                addresses.push(cx.intern_const(Op::SpecConstantOp, ty, &operands, Attrs::NONE, 0).into());
            }
        }
        self.pick_recent(&addresses)
    }

    /// An array whose length may be a specialization constant, which the job sets to `count`.
    fn specialized_array(&mut self, element: Type, count: u32) -> Type {
        let is_specialized = self.sometimes(Uses::SPECIALIZATION, 2);
        let length = if is_specialized { self.specialized(1, count) } else { self.cx.u32(count) };
        self.cx.array(element, Some(length), Attrs::NONE)
    }

    pub(super) fn random_class(&mut self) -> StorageClass {
        let always = Uses::empty();
        self.pick_used(&[
            (always, StorageClass::Function),
            (always, StorageClass::Function),
            (always, StorageClass::Private),
            (always, StorageClass::StorageBuffer),
            (always, StorageClass::StorageBuffer),
            (Uses::WORKGROUP, StorageClass::Workgroup),
            (Uses::READ_ONLY, StorageClass::Uniform),
            (Uses::READ_ONLY, StorageClass::PushConstant),
            (Uses::READ_ONLY | Uses::CASTS, StorageClass::Input),
        ])
    }
}

impl Body<'_, '_> {
    /// A fresh object with about the contract of `whole`, if its class can have one.
    pub(super) fn object(&mut self, whole: Contract) -> Option<Pointer> {
        let outlives = |to: &Contract| to.depth > whole.depth;
        let would_dangle = whole.pointee.holds(&|it| matches!(&it.kind, Kind::Pointer(to) if outlives(to)));
        let is_own = matches!(whole.class, StorageClass::Function | StorageClass::Private);
        if whole.pointee.size == 0 || would_dangle || (whole.pointee.has_pointers() && !is_own) {
            return None;
        }
        let pointer = match whole.class {
            StorageClass::Input => self.input(),
            class if is_buffer(class) => self.buffer(&whole)?,
            StorageClass::Workgroup => self.workgroup_array(whole)?.0,
            _ => self.variable(whole)?,
        };
        self.scope.objects.push(pointer.clone());
        self.scope.pointers.push(pointer.clone());
        Some(pointer)
    }

    fn input(&mut self) -> Pointer {
        let lanes = self.program.vector(self.program.int(4), 3);
        let to = Contract { writable: false, ..Contract::whole(StorageClass::Input, lanes, false, 0) };
        Pointer { value: self.built_in_variable(BuiltIn::GlobalInvocationId).into(), to }
    }

    fn variable(&mut self, to: Contract) -> Option<Pointer> {
        let is_complete = to.raw == to.pointee.is_dense();
        let initializer = self.program.constant(&to.pointee, to.reads_tame);
        let initializer = initializer.filter(|_| is_complete && self.program.one_in(2));
        let mut declared = to.pointee.ir;
        if initializer.is_none() && self.program.sometimes(Uses::CASTS, 4) {
            let cell = self.program.random_int();
            declared = self.program.specialized_array(cell.ir, to.after.div_ceil(cell.size));
        }
        let variable = Variable { initializer, ..Variable::new(self.b.cx, to.class, declared) };
        let value = self.declare(variable, Attrs::NONE);
        let pointer = Pointer { value: self.cast_value(value, to.class, &to.pointee), to };
        match (initializer, value.global()) {
            (None, _) => self.initialize(&pointer)?,
            (_, None) => {}
            (_, Some(global)) => self.program.roots.push(Root {
                global,
                descriptors: None,
                share: Share::Variable,
                to: pointer.to.clone(),
            }),
        }
        Some(pointer)
    }

    pub(super) fn declare(&mut self, variable: Variable, attrs: Attrs) -> Value {
        if variable.class == StorageClass::Function {
            return self.b.function_mut().add_variable(&variable.typed(attrs)).into();
        }
        let mut data = variable.typed(attrs);
        if self.program.is_untyped(variable.class) && self.program.one_in(2) {
            let ty = Some(self.program.pointer_type(variable.class, variable.pointee, None));
            let operands = [Operand::Literal(variable.class as u32), variable.pointee.into()].into();
            data = GlobalData { op: Op::UntypedVariableKHR.into(), ty, attrs, operands };
        }
        let global = self.b.module.add_global(data);
        let name = format!("{:?}{}", variable.class, self.b.module.globals.len()).to_lowercase();
        self.b.module.add_name(global, self.b.cx.str(name));
        global.into()
    }

    /// An array with an element for each invocation of the workgroup: the own one, and the array.
    pub(super) fn workgroup_array(&mut self, to: Contract) -> Option<(Pointer, Value)> {
        let (cx, ty) = (self.b.cx, self.program.specialized_array(to.pointee.ir, self.program.local_size));
        let array = self.declare(Variable::new(cx, to.class, ty), Attrs::NONE);
        let (own, align) =
            (self.built_in(BuiltIn::LocalInvocationId), 1 << (to.align | to.after).trailing_zeros());
        let value = if self.program.sometimes(Uses::CASTS | Uses::STEPS, 3) {
            let first = Pointer { value: self.cast_value(array, to.class, &to.pointee), to: to.clone() };
            self.step_value(&first, own, to.after)
        } else {
            self.chain_value(array, ty, &[own], to.class, to.pointee.ir)
        };
        let pointer = Pointer { value, to: Contract { align, ..to } };
        self.initialize(&pointer)?;
        Some((pointer, array))
    }

    /// Stores to every part of the pointee, and to its padding too if it is to be raw.
    fn initialize(&mut self, pointer: &Pointer) -> Option<()> {
        if pointer.to.raw && !pointer.to.pointee.is_dense() {
            let cell = self.program.int(pointer.to.pointee.align);
            let cells = self.program.array(cell.clone(), pointer.to.after / cell.size, Packing::Plain);
            let cells = self.cast(pointer, cells);
            return self.store(&cells);
        }
        self.store(pointer)
    }

    /// The contract of a whole object that the current function makes.
    pub(super) fn whole(&mut self, class: StorageClass, ty: Ty) -> Contract {
        let tame = if ty.has_floats() {
            !self.program.sometimes(Uses::CASTS, 3)
        } else {
            self.program.sometimes(Uses::FLOATS, 3)
        };
        let whole =
            Contract::whole(class, ty, tame, if class == StorageClass::Function { self.depth } else { 0 });
        Contract {
            raw: whole.raw || (whole.pointee.is_numeric() && self.program.sometimes(Uses::CASTS, 2)),
            ..whole
        }
    }
}
