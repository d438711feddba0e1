//! How the memory behind each parameter and global is used.
//!
//! Facts start at the accesses and flow back to everything that their pointers may come from. All
//! pointers that pass through memory or an integer share one node, except in the plain stack slots
//! of unoptimized code.

use spirel_ir::spirv::MemorySemantics;
use spirel_ir::{
    Context, Func, Function, Handle, Inst, MemoryOperands, Module, Op, Opcode, Operand, SideTable, Traits,
    Type, TypeKind, Value, ValueKind, View,
};

use crate::expr::scalar_width;

/// What may be done through a pointer, or through any that is made from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub(crate) is_written: bool,
    /// Whether an offset may be known only at run time.
    pub(crate) is_indexed: bool,
    pub(crate) element: Element,
}

/// The type that suits all the accesses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Element {
    #[default]
    Unused,
    /// Each access is aligned, and is of this scalar or vector, or else of a vector of this scalar.
    Uniform(Type),
    Mixed,
}

/// The usage of every pointer of a module in the `qptr` form.
pub(crate) struct Usages {
    nodes: Vec<Usage>,
    /// The node of each function's result. Those of its instructions follow.
    starts: SideTable<Func, usize>,
    /// Whether a barrier or an atomic orders accesses to buffers.
    pub(crate) orders_buffers: bool,
}

const ESCAPED: usize = 0;
const INDEXED: Usage = Usage { is_written: false, is_indexed: true, element: Element::Unused };
const ANY: Usage = Usage { is_written: true, is_indexed: true, element: Element::Mixed };

impl Usages {
    pub(crate) fn of(cx: &Context, module: &Module) -> Self {
        let (mut starts, mut count) = (SideTable::filled(module.funcs.len(), 0), 1 + module.globals.len());
        for (func, function) in module.functions() {
            starts[func] = count;
            count += 1 + function.inst_count();
        }
        let mut usages = Self { nodes: vec![Usage::default(); count], starts, orders_buffers: false };
        usages.nodes[ESCAPED] = INDEXED;
        let mut graph = Graph { cx, module, usages, sources: Vec::new(), seen: Default::default() };
        for global in module.live_globals() {
            module[global]
                .operands
                .iter()
                .filter_map(|operand| operand.value())
                .for_each(|it| graph.escape(it));
        }
        module.functions().for_each(|(func, function)| graph.add_function(func, function));
        graph.solve()
    }

    /// The usage of a global, or of a value of `func`.
    pub(crate) fn get(&self, func: Option<Func>, value: Value) -> Usage {
        self.node(func, value).map_or(ANY, |node| self.nodes[node])
    }

    fn node(&self, func: Option<Func>, value: Value) -> Option<usize> {
        match value.kind() {
            ValueKind::Inst(inst) => Some(self.starts[func?] + 1 + inst.index()),
            ValueKind::Global(global) => Some(1 + global.index()),
            ValueKind::Const(_) | ValueKind::Func(_) => None,
        }
    }
}

impl Usage {
    fn join(self, other: Self, cx: &Context) -> Self {
        let element = match (self.element, other.element) {
            (Element::Unused, element) | (element, Element::Unused) => element,
            (Element::Uniform(a), Element::Uniform(b)) if a == b => Element::Uniform(a),
            (Element::Uniform(a), Element::Uniform(b)) if cx.lane_type(a) == cx.lane_type(b) => {
                Element::Uniform(cx.lane_type(a))
            }
            _ => Element::Mixed,
        };
        Self {
            is_written: self.is_written | other.is_written,
            is_indexed: self.is_indexed | other.is_indexed,
            element,
        }
    }

    fn of_access(cx: &Context, ty: Type, memory: &[Operand], is_written: bool) -> Self {
        let alignment = MemoryOperands::of(memory).alignment.unwrap_or(u32::MAX);
        let (lane, lanes) = (cx.lane_type(ty), cx.part_count(ty).unwrap_or(1).next_power_of_two());
        let element = match scalar_width(cx, lane).filter(|width| matches!(width, 8 | 16 | 32 | 64)) {
            Some(width) if lanes <= 4 && alignment >= width / 8 * lanes => Element::Uniform(ty),
            Some(width) if alignment >= width / 8 => Element::Uniform(lane),
            _ => Element::Mixed,
        };
        Self { is_written, is_indexed: false, element }
    }
}

struct Graph<'a> {
    cx: &'a Context,
    module: &'a Module,
    usages: Usages,
    /// Pairs of a pointer and one that it may come from.
    sources: Vec<(usize, usize)>,
    seen: rustc_hash::FxHashSet<Value>,
}

impl Graph<'_> {
    fn add_function(&mut self, func: Func, function: &Function) {
        let slots = slots(self.cx, self.module, function);
        for (inst, _) in function.all_insts() {
            self.add_inst(func, inst, &slots);
        }
        for edge in function.blocks().flat_map(|block| &function[block].edges) {
            for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
                self.flow(self.node(func, param.into()), func, arg);
                self.note(func, param.into(), INDEXED);
            }
        }
    }

    fn add_inst(&mut self, func: Func, inst: Inst, slots: &SideTable<Inst, bool>) {
        let (cx, module, function) = (self.cx, self.module, &self.module[func]);
        let type_of = |value| module.type_of(cx, function, value);
        let is_slot = |ptr: Value| ptr.inst().is_some_and(|inst| slots[inst]);
        let (result, node) = (Value::from(inst), self.node(func, inst.into()));
        match function.view(inst) {
            View::Load { ptr, .. } if is_slot(ptr) => self.flow(node, func, ptr),
            View::Store { ptr, value, .. } if is_slot(ptr) => self.flow(self.node(func, ptr), func, value),
            View::Load { ptr, memory } => {
                self.note(func, ptr, Usage::of_access(cx, type_of(result), memory, false));
                self.may_be_any(func, result);
            }
            View::Store { ptr, value, memory } => {
                self.note(func, ptr, Usage::of_access(cx, type_of(value), memory, true));
                self.flow(ESCAPED, func, value);
            }
            View::Atomic { op, ptr, rest } => {
                let ty = function[inst].ty.or_else(|| rest.iter().last().map(type_of)).unwrap_or(Type::QPTR);
                self.note(func, ptr, Usage::of_access(cx, ty, &[], op != Op::AtomicLoad));
                self.note_semantics(rest.get(1));
            }
            View::CopyBytes { to, from, .. } | View::Copy { to, from, .. } => {
                let is_indexed = function.args(inst).nth(2).is_some_and(|size| cx.as_uint(size).is_none());
                self.note(func, to, ANY);
                self.note(func, from, Usage { is_written: false, is_indexed, ..ANY });
            }
            View::Call { callee, args } => {
                for (&param, arg) in module[callee].params.iter().zip(args.iter()) {
                    self.flow(self.node(callee, param.into()), func, arg);
                }
                self.sources.push((node, self.usages.starts[callee]));
            }
            View::Return { value: Some(value) } => self.flow(self.usages.starts[func], func, value),
            View::Offset { base, .. } => self.flow(node, func, base),
            View::Typed { ptr } => self.note(func, ptr, ANY),
            View::Diff { .. } | View::BufferLength { .. } => {}
            _ => self.add_other(func, inst),
        }
    }

    fn add_other(&mut self, func: Func, inst: Inst) {
        let function = &self.module[func];
        let (op, result) = (function[inst].op, Value::from(inst));
        match op.spv() {
            Some(Op::ControlBarrier | Op::MemoryBarrier) => {
                return self.note_semantics(function.args(inst).last());
            }
            Some(Op::PtrEqual | Op::PtrNotEqual | Op::Phi | Op::FunctionParameter) => return,
            _ if function.is_debug_info(inst) => return,
            _ => {}
        }
        let keeps_pointers = op != Opcode::QVariable && self.holds_pointer(func, result);
        let node = if keeps_pointers { self.node(func, result) } else { ESCAPED };
        function.args(inst).for_each(|arg| self.flow(node, func, arg));
        if keeps_pointers {
            self.note(func, result, INDEXED);
            if !function.args(inst).any(|arg| self.holds_pointer(func, arg)) {
                self.may_be_any(func, result);
            }
        }
    }

    fn holds_pointer(&self, func: Func, value: Value) -> bool {
        let ty = self.module.try_type_of(self.cx, &self.module[func], value);
        value.func().is_none() && ty.is_some_and(|ty| self.cx[ty].holds(Traits::QPTR))
    }

    fn node(&self, func: Func, value: Value) -> usize {
        self.usages.node(Some(func), base_of(self.cx, value)).unwrap_or(ESCAPED)
    }

    fn flow(&mut self, node: usize, func: Func, source: Value) {
        let is_null = source.constant().is_some_and(|it| !self.cx[it].holds(Traits::MODULE_ITEM));
        if self.holds_pointer(func, source) && !is_null {
            let source_node = self.node(func, source);
            if source_node == ESCAPED {
                self.escape(source);
            }
            self.sources.push((node, source_node));
        }
    }

    fn may_be_any(&mut self, func: Func, value: Value) {
        if self.holds_pointer(func, value) {
            self.sources.push((self.node(func, value), ESCAPED));
        }
    }

    /// Lets a global, or those within a constant, be reached through any pointer of unknown origin.
    fn escape(&mut self, value: Value) {
        match value.constant().map(|constant| &self.cx[constant]) {
            Some(def) if def.holds(Traits::MODULE_ITEM) && self.seen.insert(value) => {
                def.operands.iter().filter_map(|operand| operand.value()).for_each(|part| self.escape(part));
            }
            _ => self.sources.extend(self.usages.node(None, value).map(|node| (ESCAPED, node))),
        }
    }

    fn note(&mut self, func: Func, ptr: Value, usage: Usage) {
        let node = self.node(func, ptr);
        self.usages.nodes[node] = self.usages.nodes[node].join(usage, self.cx);
    }

    fn note_semantics(&mut self, semantics: Option<Value>) {
        let bits = semantics.and_then(|semantics| self.cx.as_uint(semantics));
        self.usages.orders_buffers |=
            bits.is_none_or(|bits| bits as u32 & MemorySemantics::UNIFORM_MEMORY.bits() != 0);
    }

    /// A usage can grow only a few times, so this is linear but for the sort.
    fn solve(mut self) -> Usages {
        self.sources.sort_unstable();
        let nodes = &mut self.usages.nodes;
        let mut pending: Vec<usize> =
            (0..nodes.len()).filter(|&node| nodes[node] != Usage::default()).collect();
        while let Some(node) = pending.pop() {
            let first = self.sources.partition_point(|&(from, _)| from < node);
            for &(_, source) in self.sources[first..].iter().take_while(|&&(from, _)| from == node) {
                let joined = nodes[source].join(nodes[node], self.cx);
                if std::mem::replace(&mut nodes[source], joined) != joined {
                    pending.push(source);
                }
            }
        }
        self.usages
    }
}

/// The global that a constant is an offset from, or else the value itself.
pub(crate) fn base_of(cx: &Context, mut value: Value) -> Value {
    while let Some(View::Offset { base, .. }) =
        value.constant().map(|it| View::of(cx[it].op, &cx[it].operands))
    {
        value = base;
    }
    value
}

/// The local variables that are only loaded and stored as one pointer. The node of such a slot
/// stands for the pointer in it.
fn slots(cx: &Context, module: &Module, function: &Function) -> SideTable<Inst, bool> {
    let mut other_uses = SideTable::filled(function.inst_count(), 0i32);
    function.uses().filter_map(Value::inst).for_each(|inst| other_uses[inst] += 1);
    for (inst, _) in function.all_insts() {
        let (ptr, value) = match function.view(inst) {
            View::Load { ptr, .. } => (ptr, inst.into()),
            View::Store { ptr, value, .. } => (ptr, value),
            _ => continue,
        };
        if let (Some(slot), TypeKind::QPtr) = (ptr.inst(), cx.kind(module.type_of(cx, function, value))) {
            other_uses[slot] -= 1;
        }
    }
    let mut slots = SideTable::filled(function.inst_count(), false);
    for &variable in &function.variables {
        slots[variable] = other_uses[variable] == 0 && function.args(variable).next().is_none();
    }
    slots
}
