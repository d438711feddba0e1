//! Memory that the host fills, and each invocation's share of it.

use spirel_ir::spirv::{BuiltIn, Decoration, StorageClass};
use spirel_ir::{Attr, Attrs, Op, Operand, Type, Value, Variable, Version};
use spirel_testkit::Buffer;

use super::body::{Body, Pointer};
use super::contract::Contract;
use super::objects::{Root, Share};
use super::types::Packing;
use super::{Program, Uses};

impl Program<'_> {
    /// A block whose members start at the given offsets.
    pub(super) fn block(&self, members: &[(u32, Type)]) -> Type {
        let offsets =
            members.iter().enumerate().map(|(at, it)| Attr::number(Decoration::Offset, it.0).on_member(at));
        let attrs = self.cx.attrs(offsets.chain([Attr::flag(Decoration::Block)]));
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
        let qualifier = (class == StorageClass::StorageBuffer && self.one_in(8))
            .then(|| Attr::flag(Decoration::Restrict));
        if class == StorageClass::PushConstant {
            Attrs::NONE
        } else {
            self.cx.attrs(place.into_iter().chain(qualifier))
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn buffer(&mut self, whole: &Contract) -> Option<Pointer> {
        let (cx, class, program) = (self.b.cx, whole.class, &mut *self.program);
        let may_be_legacy = class == StorageClass::Uniform && self.b.module.version < Version(1, 4);
        let is_legacy = may_be_legacy && !program.is_untyped(class) && program.one_in(2);
        let is_storage = class == StorageClass::StorageBuffer || is_legacy;
        let packing = if (class == StorageClass::Uniform && !is_legacy) || program.one_in(8) {
            Packing::Std140
        } else {
            Packing::Std430
        };
        let is_narrow = whole.pointee.holds(&|it| it.align < 4);
        let ty = match program.twin(&whole.pointee, packing) {
            Some(twin)
                if !is_narrow
                    || (class == StorageClass::StorageBuffer && program.has(Uses::NARROW_BUFFERS)) =>
            {
                twin
            }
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
        let (mut block, size, share) = if is_storage {
            self.storage_block(&mut to, packing)
        } else {
            (program.block(&[(0, ty.ir)]), ty.size, Share::Member)
        };
        if is_legacy {
            let members = cx.filter_attrs(cx[block].attrs, |attr| attr.member.is_some());
            block = cx.redecorate(block, cx.with_attr(members, Attr::flag(Decoration::BufferBlock)));
        }
        let is_array = class != StorageClass::PushConstant && !matches!(share, Share::Window { .. });
        let descriptors = (is_array && self.program.sometimes(Uses::DESCRIPTOR_ARRAYS, 3)).then_some(2);
        let declared = descriptors.map_or(block, |count| cx.array(block, Some(cx.u32(count)), Attrs::NONE));
        let attrs = self.program.bind(
            if is_legacy { StorageClass::StorageBuffer } else { class },
            descriptors.unwrap_or(1),
            size,
            whole.reads_tame,
        );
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
            return (program.block(&[(0, words)]), size * count, Share::Window { size });
        }
        let start = if program.one_in(3) { program.placement(&element, packing).max(16) } else { 0 };
        to.align = 1 << (stride | 16).trailing_zeros();
        let members = [(0, program.int(4).ir), (start, array)];
        let members = &members[usize::from(start == 0)..];
        (program.block(members), start + stride * count, Share::Element { member: members.len() as u32 - 1 })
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

    /// Observes the length of one of two buffers, chosen at run time.
    pub(super) fn length_of_either(&mut self) -> Option<()> {
        let (cx, class, stride) = (self.b.cx, StorageClass::StorageBuffer, self.program.pick(&[4, 8, 12]));
        let block =
            self.program.block(&[(0, cx.u32_type()), (8, self.program.runtime_array(cx.u32_type(), stride))]);
        let [one, other] = [(); 2].map(|()| {
            let count = self.program.rng.u32(1..=5);
            let attrs = self.program.bind(class, 1, 8 + count * stride, false);
            self.b.module.add_global(Variable::new(cx, class, block).typed(attrs)).into()
        });
        let condition = self.condition();
        let either = self.b.select(condition, one, other);
        let operands = [self.disguise(either).into(), Operand::Literal(1)];
        let length = self.b.emit(Op::ArrayLength, Some(cx.u32_type()), &operands);
        self.observe(length.into());
        Some(())
    }
}
