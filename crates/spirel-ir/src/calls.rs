//! The call graph.

use rustc_hash::FxHashSet;
use spirv::{Capability, LinkageType, Op};

use crate::{Context, Func, Inst, Module, SideTable, Traits, Value, ValueKind, View};

/// One call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// The function that holds it.
    pub caller: Func,
    /// The instruction.
    pub inst: Inst,
    /// The function called.
    pub callee: Func,
}

/// The calls in the functions that some roots reach.
#[derive(Clone, Debug)]
pub struct CallGraph {
    sites: Vec<CallSite>,
    nodes: SideTable<Func, Node>,
    postorder: Vec<Func>,
    recursive: Vec<CallSite>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    state: State,
    sites: std::ops::Range<usize>,
    first_call: Option<CallSite>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Unreached,
    Open,
    Done,
}

impl Module {
    /// The functions of entry points, then the exported ones, then those that an instruction calls
    /// back. One may be listed twice.
    pub fn roots(&self, cx: &Context) -> impl Iterator<Item = Func> {
        let exports = self.functions().filter(|(_, function)| {
            cx.linkage(function.attrs).is_some_and(|(_, kind)| kind != LinkageType::Import)
        });
        self.entry_points
            .iter()
            .map(|entry| entry.func)
            .chain(exports.map(|(func, _)| func))
            .chain(self.callbacks())
    }

    fn callbacks(&self) -> Vec<Func> {
        use Capability::{
            CooperativeMatrixBlockLoadsNV, CooperativeMatrixPerElementOperationsNV,
            CooperativeMatrixReductionsNV,
        };
        let calls_back = |it: &Capability| {
            matches!(
                *it,
                CooperativeMatrixBlockLoadsNV
                    | CooperativeMatrixPerElementOperationsNV
                    | CooperativeMatrixReductionsNV
            )
        };
        if !self.capabilities.iter().any(calls_back) {
            return Vec::new();
        }
        let operands = self.functions().flat_map(|(_, function)| {
            function
                .all_insts()
                .filter(|(_, data)| data.op != Op::FunctionCall)
                .flat_map(|(inst, _)| function.args(inst))
        });
        operands.filter_map(|value| value.func()).collect()
    }
}

impl CallGraph {
    /// The graph that the module's entry points and exports reach.
    pub fn of(cx: &Context, module: &Module) -> Self {
        Self::from_roots(module, module.roots(cx))
    }

    /// The graph that some functions reach.
    pub fn from_roots(module: &Module, roots: impl IntoIterator<Item = Func>) -> Self {
        let nodes = SideTable::filled(module.funcs.len(), Node::default());
        let mut graph = Self { sites: Vec::new(), nodes, postorder: Vec::new(), recursive: Vec::new() };
        let mut stack = smallvec::SmallVec::<[_; 8]>::new();
        for root in roots {
            if graph.nodes[root].state == State::Unreached {
                stack.push((root, graph.open(module, root, None)));
            }
            while let Some((func, rest)) = stack.last_mut() {
                let Some(site) = rest.next().map(|position| graph.sites[position]) else {
                    graph.nodes[*func].state = State::Done;
                    graph.postorder.push(*func);
                    stack.pop();
                    continue;
                };
                match graph.nodes[site.callee].state {
                    State::Unreached => {
                        stack.push((site.callee, graph.open(module, site.callee, Some(site))))
                    }
                    State::Open => graph.recursive.push(site),
                    State::Done => {}
                }
            }
        }
        graph
    }

    fn open(
        &mut self,
        module: &Module,
        caller: Func,
        first_call: Option<CallSite>,
    ) -> std::ops::Range<usize> {
        let start = self.sites.len();
        for (inst, _) in module[caller].all_insts().filter(|(_, data)| data.op == Op::FunctionCall) {
            if let View::Call { callee, .. } = module[caller].view(inst) {
                self.sites.push(CallSite { caller, inst, callee });
            }
        }
        self.nodes[caller] = Node { state: State::Open, sites: start..self.sites.len(), first_call };
        start..self.sites.len()
    }

    /// The functions reached, each after those that it calls.
    pub fn postorder(&self) -> &[Func] {
        &self.postorder
    }

    /// Whether a root reaches the function.
    pub fn reaches(&self, func: Func) -> bool {
        self.nodes.get(func).is_some_and(|node| node.state != State::Unreached)
    }

    /// The functions reached and the globals that they use, directly or through constants and
    /// initializers. Constants that hold such items are among them.
    pub fn used_items(&self, cx: &Context, module: &Module) -> FxHashSet<Value> {
        let mut used: FxHashSet<Value> = self.postorder.iter().map(|&func| func.into()).collect();
        let uses = self.postorder.iter().flat_map(|&func| module[func].uses());
        let mut pending: Vec<Value> = uses.filter(|value| value.inst().is_none()).collect();
        while let Some(value) = pending.pop() {
            let operands = match value.kind() {
                ValueKind::Global(global) => &module[global].operands[..],
                ValueKind::Const(constant) if cx[constant].holds(Traits::MODULE_ITEM) => {
                    &cx[constant].operands[..]
                }
                _ => continue,
            };
            if used.insert(value) {
                pending.extend(operands.iter().filter_map(|operand| operand.value()));
            }
        }
        used
    }

    /// Every call.
    pub fn sites(&self) -> &[CallSite] {
        &self.sites
    }

    /// The calls that one function makes.
    pub fn calls_from(&self, func: Func) -> &[CallSite] {
        &self.sites[self.nodes[func].sites.clone()]
    }

    /// The calls that close a cycle.
    pub fn recursive_calls(&self) -> &[CallSite] {
        &self.recursive
    }

    /// The functions on one path from a root to `func`, both included.
    pub fn path_to(&self, func: Func) -> Vec<Func> {
        let caller = |&func: &Func| Some(self.nodes.get(func)?.first_call?.caller);
        let mut path: Vec<Func> = std::iter::successors(Some(func), caller).collect();
        path.reverse();
        path
    }
}
