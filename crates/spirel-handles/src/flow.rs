//! Where handles and pointers to them go, and which of them must become codes.
//!
//! Vulkan accepts a handle that is loaded from a variable, paired, unpaired and passed to functions.
//! Values joined by those operations form a web, and a web is encoded whole if any of its values
//! comes from or goes to anywhere else.

use rustc_hash::FxHashMap;
use spirel_ir::{
    ConstKind, Context, Func, Function, Inst, Module, Op, Opcode, SideTable, Traits, Type, Value, ValueKind,
    View,
};

use crate::descriptors::{Codes, Descriptors, constant_address, is_handle};
use crate::sources::{Graph, Link, Node, Source};

/// The most handles that one load may read from a descriptor array.
pub(crate) const MAX_LOADED: u32 = 1024;

pub(crate) struct Flow {
    pub(crate) graph: Graph,
    /// Globals and constants have no function.
    values: FxHashMap<(Option<Func>, Value), Node>,
    webs: SideTable<Node, Web>,
    /// The declared type of each variable whose contents are a node of their own.
    pub(crate) objects: FxHashMap<Node, Type>,
}

#[derive(Clone, Default)]
struct Web {
    neighbours: Vec<Node>,
    is_encoded: bool,
}

impl Flow {
    pub(crate) fn of(cx: &Context, module: &Module, descriptors: &Descriptors) -> Self {
        let mut graph = Graph::default();
        let other_memory = graph.add_node();
        let results = module.func_order.iter().map(|&func| (func, graph.add_node())).collect();
        let flow = Self {
            graph,
            values: FxHashMap::default(),
            webs: SideTable::default(),
            objects: FxHashMap::default(),
        };
        let codes = Codes::new(cx);
        let mut tracer = Tracer {
            cx,
            module,
            descriptors,
            codes,
            flow,
            other_memory,
            results,
            encoded: Vec::new(),
            initializers: Vec::new(),
        };
        module.functions().for_each(|(func, function)| tracer.function(func, function));
        let Tracer { mut flow, mut encoded, .. } = tracer;
        flow.graph.solve(descriptors);
        while let Some(node) = encoded.pop() {
            let web = flow.webs.entry(node);
            web.is_encoded = true;
            encoded.append(&mut web.neighbours);
        }
        flow
    }

    fn find(&self, func: Func, value: Value) -> Option<Node> {
        self.values.get(&(value.inst().map(|_| func), value)).copied()
    }

    pub(crate) fn sources(&self, func: Func, value: Value) -> &[Source] {
        self.find(func, value).map_or(&[], |node| self.graph.sources(node))
    }

    /// Whether a value must be a code, or if it is a pointer, must have an address for one.
    pub(crate) fn is_encoded(&self, func: Func, value: Value) -> bool {
        self.find(func, value).and_then(|node| self.webs.get(node)).is_some_and(|web| web.is_encoded)
    }
}

/// The pointer and the type of a read: a load, the source of a copy, or a typed pointer to a handle,
/// which serves as the handle does.
pub(crate) fn read_of(cx: &Context, function: &Function, inst: Inst) -> Option<(Value, Type)> {
    match function.view(inst) {
        View::Load { ptr, .. } => Some((ptr, function[inst].ty?)),
        View::Copy { from, from_type, .. } => Some((from, from_type)),
        View::Typed { ptr } => {
            let (_, pointee) = cx.pointer_parts(function[inst].ty?)?;
            is_handle(cx, pointee).then_some((ptr, pointee))
        }
        _ => None,
    }
}

/// Whether an operation only passes handles or pointers on, as opposed to consuming them.
pub(crate) fn is_carrier(op: Opcode) -> bool {
    use Op::{CompositeConstruct, CompositeConstructReplicateEXT, CompositeExtract, CompositeInsert};
    let Opcode::Spv(op) = op else { return false };
    matches!(op, CompositeConstruct | CompositeConstructReplicateEXT | CompositeExtract | CompositeInsert)
        || matches!(op, Op::Select | Op::Phi | Op::CopyObject | Op::CopyLogical)
        || matches!(op, Op::Store | Op::FunctionCall | Op::ReturnValue | Op::FunctionParameter)
}

struct Tracer<'a> {
    cx: &'a Context,
    module: &'a Module,
    descriptors: &'a Descriptors,
    codes: Codes<'a>,
    flow: Flow,
    /// The contents of every variable that is not declared to hold handles.
    other_memory: Node,
    results: FxHashMap<Func, Node>,
    encoded: Vec<Node>,
    /// These wait, because variables that point to each other can form chains of any length.
    initializers: Vec<(Value, Node)>,
}

impl Tracer<'_> {
    fn function(&mut self, func: Func, function: &Function) {
        for (inst, _) in function.all_insts().filter(|&(inst, _)| !function.is_debug_info(inst)) {
            self.instruction(func, function, inst);
        }
        for edge in function.blocks().flat_map(|block| &function[block].edges) {
            for (&arg, &param) in edge.args.iter().zip(&function[edge.target].params) {
                let param = self.node(func, param.into());
                self.escape(func, arg, param);
            }
        }
        while let Some((value, contents)) = self.initializers.pop() {
            self.escape(func, value, Some(contents));
        }
    }

    fn instruction(&mut self, func: Func, function: &Function, inst: Inst) {
        let result = self.node(func, inst.into());
        if let Some((ptr, ty)) = read_of(self.cx, function, inst) {
            return self.read(func, inst, ptr, ty);
        }
        let is_handle = function[inst].ty.is_some_and(|ty| is_handle(self.cx, ty));
        match (function[inst].op, function.view(inst)) {
            (_, View::Offset { base, bytes }) => {
                self.join(func, base, result, |to| Link::Step(to, Some(bytes)))
            }
            (_, View::Index { base, .. }) => self.join(func, base, result, |to| Link::Step(to, None)),
            (_, View::Store { ptr, value, .. }) => {
                let value = self.node(func, value);
                self.store(func, ptr, value);
            }
            (_, View::CopyBytes { to, from, .. }) => {
                let bytes = Some(self.flow.graph.add_node());
                self.join(func, from, bytes, |to| Link::Load(to, None));
                self.store(func, to, bytes);
            }
            (_, View::Call { callee, args }) => self.call(func, callee, args.iter(), result),
            (_, View::Return { value: Some(value) }) => self.escape(func, value, Some(self.results[&func])),
            (_, View::Unary { op: Op::ConvertPtrToU, value }) => {
                self.escape(func, value, Some(self.other_memory))
            }
            (Opcode::Spv(Op::SampledImage | Op::Image | Op::CopyObject), _) if is_handle => {
                function.args(inst).for_each(|arg| self.join(func, arg, result, Link::Copy));
            }
            (Opcode::Spv(Op::FunctionParameter), _) if is_handle || function[inst].ty == Some(Type::QPTR) => {
            }
            _ => self.other(func, function, inst, result),
        }
    }

    fn read(&mut self, func: Func, inst: Inst, ptr: Value, ty: Type) {
        if !self.is_traced(ty) {
            // The pointer still gets a node, so that reading a descriptor as bytes is noticed.
            self.node(func, ptr);
            return;
        }
        let result = self.inst_node(func, inst);
        let count = self.cx.part_count(ty).map(|count| count.min(MAX_LOADED));
        self.join(func, ptr, Some(result), |to| Link::Load(to, count));
        if let View::Copy { to, .. } = self.module[func].view(inst) {
            self.store(func, to, Some(result));
        } else if !is_handle(self.cx, ty) {
            self.encoded.push(result);
        }
    }

    fn store(&mut self, func: Func, ptr: Value, value: Option<Node>) {
        if let Some((ptr, value)) = self.node(func, ptr).zip(value) {
            self.flow.graph.link(ptr, Link::Store(value));
            self.encoded.push(value);
        }
    }

    fn call(&mut self, func: Func, callee: Func, args: impl Iterator<Item = Value>, result: Option<Node>) {
        for (arg, &param) in args.zip(&self.module[callee].params) {
            let param = self.node(callee, param.into());
            self.join(func, arg, param, Link::Copy);
        }
        if let Some(result) = result {
            self.flow.graph.link(self.results[&callee], Link::Copy(result));
            self.encoded.push(result);
        }
    }

    /// Anything else consumes its handles, or takes them and pointers where Vulkan does not allow it.
    fn other(&mut self, func: Func, function: &Function, inst: Inst, result: Option<Node>) {
        let op = function[inst].op;
        let is_foreign = !is_carrier(op) && function[inst].ty.is_some_and(|ty| is_handle(self.cx, ty));
        self.encoded.extend(result.filter(|_| !is_foreign));
        for arg in function.args(inst) {
            if is_carrier(op) || self.module.type_of(self.cx, function, arg) == Type::QPTR {
                self.escape(func, arg, result.filter(|_| op != Opcode::QVariable));
            } else {
                self.node(func, arg);
            }
        }
        if let Some(result) = result.filter(|_| op == Op::ConvertUToPtr) {
            self.flow.graph.link(self.other_memory, Link::Copy(result));
        }
    }

    /// Links a value to a node of the same web.
    fn join(&mut self, func: Func, value: Value, to: Option<Node>, link: impl FnOnce(Node) -> Link) {
        let Some((from, to)) = self.node(func, value).zip(to) else { return };
        self.flow.graph.link(from, link(to));
        if value.inst().is_some() {
            self.flow.webs.entry(from).neighbours.push(to);
            self.flow.webs.entry(to).neighbours.push(from);
        } else if self.descriptors.place_of(self.cx, value).is_none() {
            self.encoded.push(to);
        }
    }

    fn escape(&mut self, func: Func, value: Value, to: Option<Node>) {
        let Some(from) = self.node(func, value) else { return };
        self.encoded.push(from);
        if let Some(to) = to {
            self.flow.graph.link(from, Link::Copy(to));
        }
    }

    fn is_traced(&mut self, ty: Type) -> bool {
        self.cx[ty].holds(Traits::QPTR) || self.codes.holds_handle(ty)
    }

    /// The node of a value, if it can hold a handle or a pointer.
    fn node(&mut self, func: Func, value: Value) -> Option<Node> {
        if let Some(known) = self.flow.find(func, value) {
            return Some(known);
        }
        let function = &self.module[func];
        let is_reference = value
            .inst()
            .is_some_and(|it| function[it].op == Opcode::QTyped && read_of(self.cx, function, it).is_some());
        if !is_reference && !self.is_traced(self.module.try_type_of(self.cx, function, value)?) {
            return None;
        }
        let node = self.flow.graph.add_node();
        self.flow.values.insert((value.inst().map(|_| func), value), node);
        self.seed(func, value, node);
        Some(node)
    }

    /// The node of an instruction, even one without a result.
    fn inst_node(&mut self, func: Func, inst: Inst) -> Node {
        *self.flow.values.entry((Some(func), inst.into())).or_insert_with(|| self.flow.graph.add_node())
    }

    /// Gives a variable or a constant the sources that it has by itself.
    fn seed(&mut self, func: Func, value: Value, node: Node) {
        let cx = self.cx;
        if let Some(place) = self.descriptors.place_of(cx, value) {
            return self.flow.graph.add_source(node, Source::Pointer(place));
        }
        let variable = match value.kind() {
            ValueKind::Inst(inst) => self.module[func].variable(cx, inst),
            ValueKind::Global(global) => self.module[global].variable(cx),
            ValueKind::Const(constant) => {
                self.encoded.push(node);
                match (cx.const_kind(constant), constant_address(cx, value)) {
                    (ConstKind::Composite(parts), _) => {
                        parts.iter().for_each(|it| self.escape(func, it, Some(node)))
                    }
                    (_, Some((global, _))) => self.escape(func, global.into(), Some(node)),
                    _ => self.flow.graph.add_source(node, Source::Undefined),
                }
                None
            }
            ValueKind::Func(_) => None,
        };
        let Some(variable) = variable else { return };
        let mut contents = self.other_memory;
        if self.codes.holds_handle(variable.pointee) {
            contents = self.flow.graph.add_node();
            self.flow.objects.insert(contents, variable.pointee);
        }
        self.flow.graph.add_source(node, Source::Memory(contents));
        self.initializers.extend(variable.initializer.map(|value| (value, contents)));
    }
}
