//! Fresh variables and buffers, initialized, and each invocation's share of them.

use spirel_ir::spirv::{BuiltIn, Decoration, StorageClass};
use spirel_ir::{Attr, Attrs, Global, GlobalData, Op, Operand, Type, Value, Variable};
use spirel_testkit::Buffer;

use super::body::{Body, Pointer};
use super::contract::Contract;
use super::types::{Kind, Packing, Ty, is_buffer};
use super::{Program, Uses};

/// A global that is initialized before the program starts, so that any function may use it.
#[derive(Clone, Debug)]
pub(super) struct Root {
    global: Global,
    /// The length of a descriptor array.
    descriptors: Option<u32>,
    share: Share,
    pub(super) to: Contract,
}

/// The part of a global that one invocation may use.
#[derive(Clone, Copy, Debug)]
enum Share {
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

    /// A variable whose address, as it is, meets `wanted`.
    pub(super) fn root_address(&mut self, wanted: &Contract) -> Option<Global> {
        let fits = |it: &&Root| {
            matches!(it.share, Share::Variable) && it.to.class == wanted.class && it.to.meets(wanted)
        };
        let fitting: Vec<_> = self.roots.iter().filter(fits).map(|root| root.global).collect();
        self.pick_recent(&fitting)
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

    /// A block whose members start at the given offsets.
    pub(super) fn block(&self, members: &[(u32, Type)], more: impl IntoIterator<Item = Attr>) -> Type {
        let offsets =
            members.iter().enumerate().map(|(at, it)| Attr::number(Decoration::Offset, it.0).on_member(at));
        let attrs = self.cx.attrs(offsets.chain([Attr::flag(Decoration::Block)]).chain(more));
        self.cx.struct_type(members.iter().map(|&(_, ty)| ty), attrs)
    }

    pub(super) fn runtime_array(&self, element: Type, stride: u32) -> Type {
        self.cx.array(element, None, self.cx.attrs([Attr::number(Decoration::ArrayStride, stride)]))
    }

    /// Binds `count` buffers of random words, and returns the decorations of their variable.
    pub(super) fn bind(&mut self, class: StorageClass, count: u32, size: u32, tame: bool) -> Attrs {
        let binding = self.job.buffers.last().map_or(0, |last| last.binding + 1);
        for _ in 0..count {
            // Uniform buffers are read in rows of 16 bytes.
            let size = size.next_multiple_of(if class == StorageClass::Uniform { 16 } else { 4 });
            let data: Vec<_> = (0..size / 4).map(|_| self.bits(tame) as u32).collect();
            match class {
                StorageClass::PushConstant => self.job.push = data,
                StorageClass::Uniform => self.job.buffers.push(Buffer::uniform(binding, data)),
                _ => self.job.buffers.push(Buffer::storage(binding, data)),
            }
        }
        let place = [Attr::number(Decoration::DescriptorSet, 0), Attr::number(Decoration::Binding, binding)];
        if class == StorageClass::PushConstant { Attrs::NONE } else { self.cx.attrs(place) }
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
        let mut declared = to.pointee.clone();
        if initializer.is_none() && self.program.sometimes(Uses::CASTS, 4) {
            let cell = self.program.random_int();
            declared = self.program.array(cell.clone(), to.after.div_ceil(cell.size), Packing::Plain);
        }
        let variable = Variable { initializer, ..Variable::new(self.b.cx, to.class, declared.ir) };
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
        let (cx, count) = (self.b.cx, self.program.local_size);
        let is_specialized = self.program.sometimes(Uses::SPECIALIZATION, 2);
        let length = if is_specialized { self.program.specialized(1, count) } else { cx.u32(count) };
        let ty = cx.array(to.pointee.ir, Some(length), Attrs::NONE);
        let array = self.declare(Variable::new(cx, to.class, ty), Attrs::NONE);
        let (own, align) =
            (self.built_in(BuiltIn::LocalInvocationId), 1 << (to.align | to.after).trailing_zeros());
        let value = self.chain_value(array, ty, &[own], to.class, to.pointee.ir);
        let pointer = Pointer { value, to: Contract { align, ..to } };
        self.initialize(&pointer)?;
        Some((pointer, array))
    }

    fn buffer(&mut self, whole: &Contract) -> Option<Pointer> {
        let (cx, class, program) = (self.b.cx, whole.class, &mut *self.program);
        let is_storage = class == StorageClass::StorageBuffer;
        let packing = if class == StorageClass::Uniform || program.one_in(8) {
            Packing::Std140
        } else {
            Packing::Std430
        };
        let is_narrow = whole.pointee.holds(&|it| it.align < 4);
        let ty = match program.twin(&whole.pointee, packing) {
            Some(twin) if !is_narrow || (is_storage && program.has(Uses::NARROW_BUFFERS)) => twin,
            _ => program.array(program.int(4), whole.after.div_ceil(4), packing),
        };
        if class == StorageClass::PushConstant && (ty.size > 128 || !program.job.push.is_empty()) {
            return None;
        }
        let mut to = Contract {
            raw: true,
            writable: is_storage,
            ..Contract::whole(class, ty.clone(), whole.reads_tame, 0)
        };
        let (block, size, share) = if is_storage {
            self.storage_block(&mut to, packing)
        } else {
            (program.block(&[(0, ty.ir)], []), ty.size, Share::Member)
        };
        let is_array = class != StorageClass::PushConstant && !matches!(share, Share::Window { .. });
        let descriptors = (is_array && self.program.sometimes(Uses::DESCRIPTOR_ARRAYS, 3)).then_some(2);
        let declared = descriptors.map_or(block, |count| cx.array(block, Some(cx.u32(count)), Attrs::NONE));
        let attrs = self.program.bind(class, descriptors.unwrap_or(1), size, whole.reads_tame);
        let global = self.declare(Variable::new(cx, class, declared), attrs).global()?;
        let root = Root { global, descriptors, share, to };
        self.program.roots.push(root.clone());
        Some(self.share_of(&root))
    }

    /// A block with a pointee for each invocation, and its size. `to` becomes true of one of them.
    fn storage_block(&mut self, to: &mut Contract, packing: Packing) -> (Type, u32, Share) {
        let (program, element) = (&mut *self.program, to.pointee.clone());
        let (stride, count) = (program.stride(&element, packing), program.invocations());
        let array = match program.one_in(4) {
            true => program.array(element.clone(), count, packing).ir,
            false => program.runtime_array(element.ir, stride),
        };
        if program.sometimes(Uses::CASTS | Uses::STEPS, 4) {
            to.pointee = program.random_int();
            let size = program.rng.u32(1..=stride.max(8)).max(to.pointee.size);
            (to.after, to.align) = (size, 1 << (size | 16).trailing_zeros());
            let word = program.pick(&[program.int(4), program.float(4)]);
            let words = program.runtime_array(word.ir, 4);
            return (program.block(&[(0, words)], []), size * count, Share::Window { size });
        }
        let start = if program.one_in(3) { program.placement(&element, packing).max(16) } else { 0 };
        to.align = 1 << (stride | 16).trailing_zeros();
        let members = [(0, program.int(4).ir), (start, array)];
        let members = &members[usize::from(start == 0)..];
        (
            program.block(members, []),
            start + stride * count,
            Share::Element { member: members.len() as u32 - 1 },
        )
    }

    /// The running invocation's share of a global.
    pub(super) fn share_of(&mut self, root: &Root) -> Pointer {
        let (cx, to) = (self.b.cx, root.to.clone());
        let declared = self.b.module[root.global].variable(cx).expect("a root is a variable").pointee;
        let mut indices: Vec<_> =
            root.descriptors.map(|count| self.uniform_index(count)).into_iter().collect();
        match root.share {
            Share::Variable => return Pointer { value: root.global.into(), to },
            Share::Member => indices.push(self.b.u32(0)),
            Share::Element { member } => {
                indices.extend([self.b.u32(member), self.built_in(BuiltIn::GlobalInvocationId)]);
                self.observe_length(root, declared, member);
            }
            Share::Window { size } => {
                let (start, own) = (
                    self.cast_value(root.global.into(), to.class, &to.pointee),
                    self.built_in(BuiltIn::GlobalInvocationId),
                );
                return Pointer {
                    value: self.step_value(&Pointer { value: start, to: to.clone() }, own, size),
                    to,
                };
            }
        }
        Pointer {
            value: self.chain_value(root.global.into(), declared, &indices, to.class, to.pointee.ir),
            to,
        }
    }

    /// An index that all invocations of a workgroup agree on, as a descriptor's must be.
    fn uniform_index(&mut self, count: u32) -> Value {
        let start = self.b.u32(self.program.rng.u32(..count));
        let group = if self.program.one_in(2) { self.built_in(BuiltIn::WorkgroupId) } else { self.b.u32(0) };
        let index = self.b.add(group, start);
        self.b.rem_by(index, count)
    }

    fn observe_length(&mut self, root: &Root, block: Type, member: u32) {
        let cx = self.b.cx;
        if root.descriptors.is_none() && cx[block].holds(spirel_ir::Traits::UNSIZED) && self.program.one_in(6)
        {
            let operands = [block.into(), root.global.into(), Operand::Literal(member)];
            let length = match self.b.module[root.global].op == Op::Variable {
                true => self.b.emit(Op::ArrayLength, Some(cx.u32_type()), &operands[1..]),
                false => self.b.emit(Op::UntypedArrayLengthKHR, Some(cx.u32_type()), &operands),
            };
            self.observe(length.into());
        }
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
