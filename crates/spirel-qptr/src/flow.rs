//! Where typed pointers may go: along chains and casts, and through choices, calls and memory.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirel_ir::{Context, Func, Function, Inst, Module, Op, Value, View};

use crate::types::is_logical_pointer;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Value(Func, Inst),
    Result(Func),
    /// Every variable and composite at once.
    Memory,
}

#[derive(Default)]
pub(crate) struct Flow {
    successors: FxHashMap<Node, SmallVec<[Node; 2]>>,
}

impl Flow {
    pub(crate) fn of(cx: &Context, module: &Module) -> Self {
        let mut flow = Self::default();
        for (func, function) in module.functions() {
            flow.function(cx, module, func, function);
        }
        flow
    }

    /// The sources, and all that they reach by way of nodes that `passes` accepts.
    pub(crate) fn reach(&self, sources: Vec<Node>, passes: impl Fn(Node) -> bool) -> FxHashSet<Node> {
        let (mut reached, mut pending) = (FxHashSet::default(), sources);
        while let Some(node) = pending.pop() {
            if passes(node) && reached.insert(node) {
                pending.extend(self.successors.get(&node).into_iter().flatten());
            }
        }
        reached
    }

    fn function(&mut self, cx: &Context, module: &Module, func: Func, function: &Function) {
        let pointer = |value: Value| {
            let inst = value.inst()?;
            is_logical_pointer(cx, function[inst].ty?).then_some(Node::Value(func, inst))
        };
        for (inst, data) in function.all_insts() {
            let (view, result) = (function.view(inst), pointer(inst.into()));
            if data.op == Op::Load || data.op == Op::CompositeExtract {
                self.link(Some(Node::Memory), result);
            } else if let View::Call { callee, args } = view {
                for (arg, &param) in args.iter().zip(&module[callee].params) {
                    self.link(pointer(arg), Some(Node::Value(callee, param)));
                }
                self.link(Some(Node::Result(callee)), result);
            } else if let View::Store { value, .. } = view {
                self.link(pointer(value), Some(Node::Memory));
            } else {
                let to = match view {
                    View::Return { .. } => Some(Node::Result(func)),
                    View::Construct { .. } | View::Insert { .. } => Some(Node::Memory),
                    _ => result,
                };
                function.args(inst).for_each(|arg| self.link(pointer(arg), to));
            }
        }
        for edge in function.blocks().flat_map(|block| &function[block].edges) {
            for (&arg, &param) in edge.args.iter().zip(&function[edge.target].params) {
                self.link(pointer(arg), pointer(param.into()));
            }
        }
    }

    fn link(&mut self, from: Option<Node>, to: Option<Node>) {
        if let Some((from, to)) = from.zip(to) {
            self.successors.entry(from).or_default().push(to);
        }
    }
}
