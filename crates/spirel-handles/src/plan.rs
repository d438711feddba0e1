//! What must happen to each instruction. Everything that can be refused is refused here, before any change.

use rustc_hash::FxHashMap;
use spirel_ir::{
    CallGraph, Context, Diagnostics, Faults, Func, Function, Inst, Module, Op, Opcode, Site, Traits, Type,
    Value, View,
};

use crate::choices::{Choice, choices};
use crate::descriptors::{Codes, Descriptors, is_handle};
use crate::flow::{Flow, MAX_LOADED, is_carrier, read_of};
use crate::sources::Source;

/// The most copies made of one consumer.
const MAX_ARMS: usize = 4096;

const BYTE_ACCESS: &str = "an image, sampler or acceleration structure has no bytes to read or write";

const FOREIGN: &str = "a handle that comes from no descriptor variable cannot be chosen or stored";
const IN_CONSTANT: &str = "a constant or an initializer cannot hold a pointer to an image or a sampler";
const TEXEL_ESCAPES: &str = "a texel pointer into a chosen image can only be used by an atomic operation";

type Refusal = &'static str;

/// The changes to one function.
#[derive(Default)]
pub(crate) struct Plan {
    /// The instructions whose types must hold codes in place of handles.
    pub(crate) retyped: Vec<Inst>,
    /// The operands, each a constant pointer to a descriptor, that must become its address.
    pub(crate) addresses: Vec<(Inst, usize)>,
    /// Whether such a pointer is the argument of an edge, or the result holds handles.
    pub(crate) changes_boundaries: bool,
    pub(crate) actions: FxHashMap<Inst, Action>,
}

pub(crate) enum Action {
    /// Reads codes from the address of descriptors that are this far apart.
    ReadDescriptor {
        ty: Type,
        stride: u32,
    },
    /// Was a typed pointer to a handle in memory, and reads its code.
    ReadMemory {
        ty: Type,
    },
    /// Steps a pointer to a descriptor.
    Step,
    /// An `OpSampledImage`, `OpImage` or `OpCopyObject`.
    Regroup,
    /// An `OpImageTexelPointer`, which is made again for each atomic operation.
    TexelPointer,
    Consume(Vec<Need>),
}

/// An operand whose handle must be made from its code.
pub(crate) struct Need {
    pub(crate) position: usize,
    pub(crate) handle: Type,
    /// The type of the pointer to the handle, if that is what the consumer takes.
    pub(crate) reference: Option<Type>,
    /// The texel pointer that stands between the consumer and that pointer.
    pub(crate) texel: Option<Inst>,
    /// If there are none, the handle is undefined.
    pub(crate) choices: Vec<Choice>,
}

impl Plan {
    /// The plans of the functions that change.
    pub(crate) fn all(
        cx: &Context,
        module: &Module,
        descriptors: &Descriptors,
        flow: &Flow,
    ) -> Result<Vec<(Func, Self)>, Diagnostics> {
        let (calls, mut codes, mut faults) = (CallGraph::of(cx, module), Codes::new(cx), Faults::default());
        let mut plans = Vec::new();
        for (func, function) in module.functions() {
            let (codes, plan) = (&mut codes, Self::default());
            let mut planner = Planner {
                cx,
                module,
                descriptors,
                flow,
                codes,
                func,
                function,
                plan,
                is_reached: calls.reaches(func),
            };
            for (inst, _) in function.all_insts().filter(|&(inst, _)| !function.is_debug_info(inst)) {
                if let Err(refusal) = planner.instruction(inst) {
                    faults.report(Site::Inst(func, inst), refusal);
                }
            }
            if let Err(refusal) = planner.boundaries() {
                faults.report(Site::Func(func), refusal);
            }
            let plan = planner.plan;
            if plan.changes_boundaries || plan.retyped.len() + plan.addresses.len() + plan.actions.len() > 0 {
                plans.push((func, plan));
            }
        }
        faults.check(cx, module).map(|()| plans)
    }
}

struct Planner<'a, 'cx> {
    cx: &'cx Context,
    module: &'a Module,
    descriptors: &'a Descriptors,
    flow: &'a Flow,
    codes: &'a mut Codes<'cx>,
    func: Func,
    function: &'a Function,
    is_reached: bool,
    plan: Plan,
}

impl Planner<'_, '_> {
    fn instruction(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (data, is_encoded) = (&self.function[inst], self.is_encoded(inst.into()));
        self.check_byte_access(inst)?;
        self.constant_operands(inst)?;
        let gives_codes = is_encoded && data.ty.is_some_and(|ty| self.codes.holds_handle(ty));
        let action = match (read_of(self.cx, self.function, inst), data.op) {
            (Some((ptr, ty)), _) if is_encoded && self.codes.holds_handle(ty) => self.read(inst, ptr, ty)?,
            (Some(_), _) => None,
            (_, Opcode::QOffset | Opcode::QIndex) => {
                let is_pointer = |source: &Source| matches!(source, Source::Pointer(_));
                (is_encoded && self.sources(inst.into()).iter().any(is_pointer)).then_some(Action::Step)
            }
            (_, Opcode::Spv(Op::SampledImage | Op::Image | Op::CopyObject)) => {
                gives_codes.then_some(Action::Regroup)
            }
            (_, Opcode::Spv(Op::ImageTexelPointer)) => {
                self.texel_image(inst.into()).map(|_| Action::TexelPointer)
            }
            _ if gives_codes && !is_carrier(data.op) => return Err(FOREIGN),
            _ => self.consumer(inst)?,
        };
        self.plan.actions.extend(action.map(|action| (inst, action)));
        if gives_codes || self.names_stored_handles(inst) {
            self.plan.retyped.push(inst);
        }
        Ok(())
    }

    /// Whether a variable, a copy or a carrier has an operand whose type holds handles.
    fn names_stored_handles(&mut self, inst: Inst) -> bool {
        let op = self.function[inst].op;
        let types = match self.function.view(inst) {
            View::Copy { to_type, .. } => vec![to_type],
            _ if op == Opcode::QVariable => {
                Vec::from_iter(self.function.variable(self.cx, inst).map(|it| it.pointee))
            }
            _ if is_carrier(op) => {
                self.function.args(inst).filter_map(|arg| Some(self.cx.const_type(arg.constant()?))).collect()
            }
            _ => return false,
        };
        types.into_iter().any(|ty| self.codes.holds_handle(ty))
    }

    fn sources(&self, value: Value) -> &[Source] {
        self.flow.sources(self.func, value)
    }

    fn is_encoded(&self, value: Value) -> bool {
        self.flow.is_encoded(self.func, value)
    }

    fn type_of(&self, value: Value) -> Type {
        self.module.type_of(self.cx, self.function, value)
    }

    /// The type under all arrays.
    fn element(&self, ty: Type) -> Type {
        self.cx.part(ty, 0).filter(|_| self.cx[ty].op != Op::TypeStruct).map_or(ty, |part| self.element(part))
    }

    fn check_byte_access(&mut self, inst: Inst) -> Result<(), Refusal> {
        let (written, read, ty) = match self.function.view(inst) {
            View::Load { ptr, .. } => (None, Some(ptr), self.function[inst].ty),
            View::Store { ptr, value, .. } => (Some(ptr), None, Some(self.type_of(value))),
            View::Copy { to, from, to_type, .. } => (Some(to), Some(from), Some(to_type)),
            View::Atomic { ptr, .. } => (Some(ptr), None, Some(self.cx.u32_type())),
            View::CopyBytes { to, from, .. } => (Some(to), Some(from), None),
            _ => return Ok(()),
        };
        let is_opaque = ty.is_some_and(|ty| self.cx[ty].holds(Traits::OPAQUE));
        let is_refused = |ptr: Value, may_reach_descriptor: bool| {
            let forbids = |source: &Source| match source {
                Source::Pointer(_) => !may_reach_descriptor,
                Source::Memory(contents) => {
                    let holds_only_handles = self
                        .flow
                        .objects
                        .get(contents)
                        .is_some_and(|&it| is_handle(self.cx, self.element(it)));
                    holds_only_handles && !is_opaque && ty.is_some()
                }
                _ => false,
            };
            !self.sources(ptr).is_empty() && self.sources(ptr).iter().all(forbids)
        };
        let refused = written.is_some_and(|ptr| is_refused(ptr, false))
            || read.is_some_and(|ptr| is_refused(ptr, is_opaque));
        if refused { Err(BYTE_ACCESS) } else { Ok(()) }
    }

    /// Finds the pointers to descriptors that are constant, and are used where only an address will do.
    fn constant_operands(&mut self, inst: Inst) -> Result<(), Refusal> {
        let op = self.function[inst].op;
        for (position, operand) in self.function.operands(inst).iter().enumerate() {
            let Some(value) = operand.value().filter(|value| value.inst().is_none()) else { continue };
            if !self.is_descriptor_constant(value)? {
                continue;
            }
            let needs_address = match self.function.view(inst) {
                View::Call { callee, .. } => {
                    self.flow.is_encoded(callee, self.module[callee].params[position - 1].into())
                }
                View::Load { .. } | View::Typed { .. } | View::Offset { .. } | View::Index { .. } => {
                    self.is_encoded(inst.into())
                }
                _ if op == Opcode::QVariable => return Err(IN_CONSTANT),
                _ => true,
            };
            self.plan.addresses.extend(needs_address.then_some((inst, position)));
        }
        Ok(())
    }

    fn is_descriptor_constant(&self, value: Value) -> Result<bool, Refusal> {
        let is_pointer = self.descriptors.place_of(self.cx, value).is_some();
        let holds_pointer = self.sources(value).iter().any(|source| matches!(source, Source::Pointer(_)));
        if holds_pointer && !is_pointer { Err(IN_CONSTANT) } else { Ok(is_pointer) }
    }

    /// Checks the edges and the signature.
    fn boundaries(&mut self) -> Result<(), Refusal> {
        let function = self.function;
        for &arg in function.blocks().flat_map(|block| &function[block].edges).flat_map(|edge| &edge.args) {
            self.plan.changes_boundaries |= arg.inst().is_none() && self.is_descriptor_constant(arg)?;
            self.texel_image(arg).map_or(Ok(()), |_| Err(TEXEL_ESCAPES))?;
        }
        let returns_handle = self.codes.holds_handle(function.result_type(self.cx));
        self.plan.changes_boundaries |= returns_handle;
        let takes_code = function.params.iter().any(|param| self.plan.retyped.contains(param));
        if (returns_handle || takes_code) && self.cx.linkage(function.attrs).is_some() {
            return Err("a function that is imported or exported cannot return, choose or store a handle");
        }
        Ok(())
    }

    fn read(&self, inst: Inst, ptr: Value, ty: Type) -> Result<Option<Action>, Refusal> {
        if self.type_of(ptr) != Type::QPTR {
            return Err(FOREIGN);
        }
        let (mut stride, mut is_stored) = (None, false);
        for source in self.sources(ptr) {
            match *source {
                Source::Pointer(place)
                    if self.descriptors.table[place.descriptor].handle == self.element(ty) =>
                {
                    stride = Some(self.descriptors.table[place.descriptor].stride);
                }
                Source::Memory(contents) => {
                    is_stored |=
                        self.flow.graph.sources(contents).iter().any(|it| matches!(it, Source::Handle(_)));
                }
                _ => {}
            }
        }
        let is_short_array = || {
            self.cx.part(ty, 0) == Some(self.element(ty))
                && self.cx.part_count(ty).is_some_and(|it| it <= MAX_LOADED)
        };
        match stride {
            Some(_) if is_stored => Err("this pointer may lead to a descriptor or to a stored copy of one"),
            Some(stride) if is_handle(self.cx, ty) || is_short_array() => {
                Ok(Some(Action::ReadDescriptor { ty, stride }))
            }
            Some(_) => Err("only a short, one-dimensional array of descriptors can be copied whole"),
            None => Ok((self.function[inst].op == Opcode::QTyped).then_some(Action::ReadMemory { ty })),
        }
    }

    /// The encoded image that a value is a texel pointer into.
    fn texel_image(&self, value: Value) -> Option<Value> {
        let texel = value.inst().filter(|&inst| self.function[inst].op == Op::ImageTexelPointer)?;
        self.function.args(texel).next().filter(|&image| self.is_encoded(image))
    }

    fn consumer(&self, inst: Inst) -> Result<Option<Action>, Refusal> {
        let op = self.function[inst].op;
        let mut needs = Vec::new();
        for (position, operand) in self.function.operands(inst).iter().enumerate() {
            let Some(operand) = operand.value().filter(|value| value.inst().is_some()) else { continue };
            let texel = self.texel_image(operand).and(operand.inst());
            if texel.is_some() && !op.is_atomic() {
                return Err(TEXEL_ESCAPES);
            }
            let value = self.texel_image(operand).unwrap_or(operand);
            let ty = self.type_of(value);
            let handle = self.cx.pointer_parts(ty).map_or(ty, |(_, pointee)| pointee);
            if is_carrier(op) || !self.is_encoded(value) || !is_handle(self.cx, handle) {
                continue;
            }
            let choices = choices(self.cx, self.module, self.descriptors, self.sources(value), handle);
            if choices.is_empty() && self.is_reached && !self.sources(value).contains(&Source::Undefined) {
                return Err("no descriptor of the right type can reach this use of a handle");
            }
            needs.push(Need { position, handle, reference: (handle != ty).then_some(ty), texel, choices });
        }
        if needs.iter().fold(1, |arms: usize, need| arms.saturating_mul(need.choices.len().max(1))) > MAX_ARMS
        {
            return Err("too many combinations of descriptors can reach this instruction");
        }
        Ok((!needs.is_empty()).then_some(Action::Consume(needs)))
    }
}
