//! One scan that finds the objects, where each pointer points, and whether all pointers are direct.

mod groups;

use smallvec::SmallVec;
use spirel_ir::spirv::{Decoration, ExecutionModel};
use spirel_ir::{
    Attrs, Bound, CallGraph, ConstKind, Context, Diagnostic, Diagnostics, Func, Global, Handle, Inst, Module,
    Op, Opcode, SideTable, Site, Table, Traits, Type, Value, ValueKind, Variable, View,
};

use crate::index::Scope;
use crate::object::{Object, ObjectData, Owner};
use crate::place::{Place, Root};
use crate::uses::{accessed_operands, accessed_type, is_address, writes};

/// How many run-time indices a direct pointer may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Each access repeats its pointer's indices, so long runs are cut, and then summed only once.
    Short,
    Unlimited,
}

impl Reach {
    /// Indices that stay in their arrays are worth more, since each can match one level of a type.
    fn is_exceeded_by(self, place: &Place) -> bool {
        const MAX_TERMS: usize = 12;
        const MAX_STEPS: usize = 2;
        let steps = || place.terms.iter().filter(|term| term.bound == Bound::None).count();
        self == Self::Short && (place.terms.len() > MAX_TERMS || steps() > MAX_STEPS)
    }
}

pub(crate) struct Survey {
    pub(crate) calls: CallGraph,
    pub(crate) objects: Table<Object, ObjectData>,
    /// The accesses other than loads and stores of a whole variable as its declared type.
    pub(crate) accesses: Vec<(Func, Inst)>,
    globals: SideTable<Global, Option<Object>>,
    bodies: SideTable<Func, Body>,
    places: Vec<Place>,
    reach: Reach,
    is_direct: bool,
}

#[derive(Clone, Default)]
struct Body {
    slots: SideTable<Inst, Slot>,
    is_indirect: bool,
    has_copies: bool,
}

/// What is known of one value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Slot {
    #[default]
    Other,
    Object(Object),
    Place(u32),
    Anchor,
}

impl Survey {
    pub(crate) fn of(cx: &Context, module: &Module, reach: Reach) -> Result<Self, Diagnostics> {
        let calls = CallGraph::of(cx, module);
        if let Some(call) = calls.recursive_calls().first() {
            return Err(Diagnostic::new("Vulkan has no recursion")
                .at(cx, module, Site::Inst(call.caller, call.inst))
                .into());
        }
        let order: SmallVec<[Func; 8]> = calls.postorder().iter().rev().copied().collect();
        let locals: usize = order.iter().map(|&func| module[func].variables.len()).sum();
        let mut survey = Self {
            calls,
            objects: Table::with_capacity(module.globals.len() + locals),
            accesses: Vec::new(),
            globals: SideTable::filled(module.globals.len(), None),
            bodies: SideTable::filled(module.funcs.len(), Body::default()),
            places: Vec::new(),
            reach,
            is_direct: true,
        };
        for global in module.live_globals().filter(|&global| module[global].op == Opcode::QVariable) {
            let add = |variable| survey.add_object(cx, Owner::Global(global), variable, module[global].attrs);
            survey.globals[global] = module[global].variable(cx).map(add);
        }
        survey.note_stages(module);
        // Callers come first, because a parameter takes its type from its arguments.
        for func in order {
            survey.function(Scope { cx, module, function: &module[func] }, func);
        }
        survey.close_groups();
        Ok(survey)
    }

    pub(crate) fn is_direct(&self) -> bool {
        self.is_direct
    }

    /// Whether a function makes or uses a pointer that is not direct.
    pub(crate) fn is_indirect(&self, func: Func) -> bool {
        self.bodies[func].is_indirect
    }

    /// The object that a value itself is.
    #[inline]
    pub(crate) fn object(&self, func: Func, value: Value) -> Option<Object> {
        match value.kind() {
            ValueKind::Global(global) => *self.globals.get(global)?,
            ValueKind::Inst(inst) => match self.bodies[func].slots.get(inst)? {
                Slot::Object(object) => Some(*object),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether a parameter or another pointer is one that flattening replaces with integers.
    pub(crate) fn is_anchor(&self, func: Func, inst: Inst) -> bool {
        self.bodies[func].slots.get(inst) == Some(&Slot::Anchor)
    }

    /// Whether a pointer is a run of offsets from an anchor.
    pub(crate) fn is_derived_from_anchor(&self, func: Func, inst: Inst) -> bool {
        let Some(&Slot::Place(position)) = self.bodies[func].slots.get(inst) else { return false };
        matches!(self.places[position as usize].root, Root::Anchor(_))
    }

    /// Where an offset or an index points, even if it is an anchor.
    #[inline]
    pub(crate) fn extended_place(&self, scope: Scope<'_>, func: Func, inst: Inst) -> Place {
        let base = scope.function.args(inst).next();
        let mut place = base.map_or(Place::at(Root::Undefined), |base| self.place(scope.cx, func, base));
        place.apply(scope, inst);
        place
    }

    /// Where a pointer points. A value that is not a `qptr` is an undefined one.
    #[inline]
    pub(crate) fn place(&self, cx: &Context, func: Func, value: Value) -> Place {
        let root = match value.kind() {
            ValueKind::Inst(inst) => match self.bodies[func].slots.get(inst) {
                Some(&Slot::Place(position)) => return self.places[position as usize].clone(),
                Some(&Slot::Object(object)) => Root::Object(object),
                Some(Slot::Anchor) => Root::Anchor(inst),
                // Only unreachable code uses a pointer before its definition.
                Some(Slot::Other) | None => Root::Undefined,
            },
            ValueKind::Const(constant) if matches!(cx.const_kind(constant), ConstKind::Null) => Root::Null,
            _ => self.object(func, value).map_or(Root::Undefined, Root::Object),
        };
        Place::at(root)
    }

    fn add_object(&mut self, cx: &Context, owner: Owner, variable: Variable, attrs: Attrs) -> Object {
        let escapes = cx[variable.pointee].holds(Traits::QPTR)
            || variable.initializer.is_some_and(|it| is_address(cx, it));
        let group = Object::new(self.objects.len());
        let mut data = ObjectData {
            owner,
            variable,
            attrs,
            group,
            escapes,
            is_written: false,
            may_hold_pointers: false,
            stage: None,
            forbids_views: false,
        };
        data.forbids_views = data.is_buffer()
            && [Decoration::Restrict, Decoration::NonReadable].iter().any(|&it| data.has_anywhere(cx, it));
        self.objects.push(data)
    }

    fn note_stages(&mut self, module: &Module) {
        for entry in &module.entry_points {
            for object in entry.interface.iter().filter_map(|&global| self.globals[global]) {
                let stage = &mut self.objects[object].stage;
                if *stage != Some(ExecutionModel::IntersectionKHR) {
                    *stage = Some(entry.model);
                }
            }
        }
    }

    fn slots(&mut self, module: &Module, func: Func) -> &mut SideTable<Inst, Slot> {
        let slots = &mut self.bodies[func].slots;
        if slots.is_empty() {
            *slots = SideTable::filled(module[func].inst_count(), Slot::Other);
        }
        slots
    }

    fn function(&mut self, scope: Scope<'_>, func: Func) {
        let Scope { cx, module, function } = scope;
        self.slots(module, func);
        self.bodies[func].is_indirect |= cx[function.result_type(cx)].holds(Traits::QPTR);
        for &inst in &function.variables {
            if let Some(variable) =
                function.variable(cx, inst).filter(|_| function[inst].op == Opcode::QVariable)
            {
                let object = self.add_object(cx, Owner::Local(func, inst), variable, function[inst].attrs);
                self.bodies[func].slots[inst] = Slot::Object(object);
            }
        }
        for &param in &function.params {
            if self.object(func, param.into()).is_none() {
                self.result(scope, func, param);
            }
        }
        let looks_at_all = cx.has_wrapped_pointers();
        for block in function.blocks() {
            function[block].params.iter().for_each(|&param| self.result(scope, func, param));
            for inst in
                function.insts(block).filter(|&inst| looks_at_all | !function[inst].op.only_computes())
            {
                self.instruction(scope, func, inst);
            }
            function[block]
                .terminator
                .iter()
                .flat_map(|&inst| function.args(inst))
                .for_each(|value| self.escape(scope, func, value));
            for &arg in function[block].edges.iter().flat_map(|edge| &edge.args) {
                self.escape(scope, func, arg);
            }
        }
    }

    /// Notes a value that is not a run of offsets from another.
    #[inline]
    fn result(&mut self, scope: Scope<'_>, func: Func, inst: Inst) {
        if let Some(ty) = scope.function[inst].ty.filter(|&ty| scope.cx[ty].holds(Traits::QPTR)) {
            self.bodies[func].is_indirect = true;
            if ty == Type::QPTR {
                self.bodies[func].slots[inst] = Slot::Anchor;
            }
        }
    }

    #[inline]
    fn instruction(&mut self, scope: Scope<'_>, func: Func, inst: Inst) {
        let function = scope.function;
        let accessed = match function[inst].op {
            Opcode::QOffset | Opcode::QIndex | Opcode::QElement | Opcode::QMatrix => {
                return self.address(scope, func, inst);
            }
            Opcode::Spv(Op::FunctionCall) => match function.view(inst) {
                View::Call { callee, args } => return self.call(scope, func, inst, callee, args),
                _ => 0,
            },
            Opcode::Spv(Op::ExtInst) if function.is_debug_info(inst) => return,

            op => accessed_operands(op),
        };
        self.result(scope, func, inst);
        for (position, value) in function.args(inst).enumerate() {
            if position < accessed {
                self.access(scope, func, inst, position, value);
            } else {
                self.escape(scope, func, value);
            }
        }
    }

    fn address(&mut self, scope: Scope<'_>, func: Func, inst: Inst) {
        let Some(base) = scope.function.args(inst).next() else { return };
        self.bodies[func].is_indirect |=
            scope.function.args(inst).any(|it| it.constant().is_some() && is_address(scope.cx, it));
        let place = self.extended_place(scope, func, inst);
        if scope.function[inst].op == Opcode::QIndex && self.reach.is_exceeded_by(&place) {
            self.escape(scope, func, base);
            return self.result(scope, func, inst);
        }
        self.bodies[func].slots[inst] = Slot::Place(self.places.len() as u32);
        self.places.reserve(16usize.saturating_sub(self.places.len()));
        self.places.push(place);
    }

    /// The object that a direct pointer points into.
    #[inline]
    pub(crate) fn root(&self, func: Func, value: Value) -> Option<Object> {
        match value.inst().and_then(|inst| self.bodies[func].slots.get(inst)) {
            Some(&Slot::Place(position)) => match self.places[position as usize].root {
                Root::Object(object) => Some(object),
                _ => None,
            },
            _ => self.object(func, value),
        }
    }

    #[inline]
    fn access(&mut self, scope: Scope<'_>, func: Func, inst: Inst, position: usize, ptr: Value) {
        let Some(object) = self.root(func, ptr) else {
            self.bodies[func].is_indirect |= ptr.constant().is_some() && is_address(scope.cx, ptr);
            return;
        };
        let data = &mut self.objects[object];
        let op = scope.function[inst].op;
        data.is_written = data.is_written || (position == 0 && writes(op) && !data.is_read_only(scope.cx));
        let (ty, is_copy) = (accessed_type(scope, inst), accessed_operands(op) == 2);
        data.may_hold_pointers |= is_copy || ty.is_some_and(|ty| scope.cx[ty].holds(Traits::QPTR));
        self.bodies[func].has_copies |= is_copy;
        let is_whole = data.owner.value() == ptr
            && ty == Some(data.variable.pointee)
            && matches!(op, Opcode::Spv(Op::Load | Op::Store));
        if !is_whole && self.accesses.last() != Some(&(func, inst)) {
            self.accesses.reserve(16usize.saturating_sub(self.accesses.len()));
            self.accesses.push((func, inst));
        }
    }

    /// Notes a use of a value other than as the address of an access.
    #[inline]
    fn escape(&mut self, scope: Scope<'_>, func: Func, value: Value) {
        let holds_pointer = match value.kind() {
            ValueKind::Inst(inst) => scope.function[inst].ty == Some(Type::QPTR),
            ValueKind::Const(constant) => scope.cx[constant].holds(Traits::QPTR | Traits::MODULE_ITEM),
            ValueKind::Global(global) => self.globals[global].is_some(),
            ValueKind::Func(_) => false,
        };
        if holds_pointer {
            self.bodies[func].is_indirect = true;
            if let Some(object) = self.root(func, value) {
                self.objects[object].escapes = true;
            }
        }
    }
}
