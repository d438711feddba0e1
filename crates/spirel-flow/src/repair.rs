//! SSA repair: reconnects the uses that their definitions stopped dominating when edges were rerouted.
//!
//! Every path that can run still passes the definition first, so the other paths bring undefined
//! values. An address or a handle is computed again at its use. Anything else is carried there by
//! block parameters, or by a variable if that would take too many.

mod memory;

use rustc_hash::FxHashMap;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{
    Arrival, Attrs, Block, Cfg, Context, Dominators, Edges, Function, Global, GlobalData, Handle, Incoming,
    Inst, Op, Opcode, Operand, Operands, SideTable, Table, Traits, Type, TypeKind, Value, View,
};

use self::memory::Variables;
use crate::ancestry::Ancestry;
use crate::work;

/// How long a chain of addresses is computed again.
const MAX_CHAIN: usize = 16;
/// How many edge arguments any use may cost. The dearer ones share an allowance.
const CHEAP_CARRY: usize = 32;
const BASE_ALLOWANCE: usize = 4096;

/// Restores SSA form in a function whose executable graph was `before`. The paths that can run
/// must visit the blocks of that graph as they did, and no instruction may have left its block.
pub(crate) fn repair(
    cx: &Context,
    globals: &Table<Global, GlobalData>,
    function: &mut Function,
    before: &Cfg,
) {
    let cfg = Cfg::of(function, Edges::Executable);
    let dominators = Dominators::of(&cfg);
    let incoming = Incoming::of(function);
    let mut homes = SideTable::filled(function.inst_count(), None);
    for block in function.blocks() {
        function
            .insts(block)
            .chain(function[block].params.iter().copied())
            .for_each(|it| homes[it] = Some(block));
    }
    let mut variables = Variables::new(cx, globals);
    let broken = broken_uses(cx, function, &cfg, |inst, block| {
        homes[inst].is_none_or(|it| dominators.dominates(it, block))
    });
    if !broken.is_empty() {
        let mut repair = Repair {
            cx,
            globals,
            allowance: BASE_ALLOWANCE + function.inst_count(),
            function,
            old_dominators: Dominators::of(before),
            old_block_count: before.block_count(),
            ancestry: Ancestry::of_dominators(&cfg, &dominators),
            cfg: &cfg,
            dominators: &dominators,
            incoming: &incoming,
            homes,
            variables: &mut variables,
            known: FxHashMap::default(),
            params: FxHashMap::default(),
            prologues: FxHashMap::default(),
        };
        broken.into_iter().for_each(|(block, site, inst)| repair.reconnect(block, site, inst));
    }
    for &block in cfg.reverse_postorder() {
        simplify_params(function, block, &incoming[block]);
        variables.replace_overlong_phis(function, block, &incoming[block]);
    }
    function.sweep();
}

#[derive(Clone, Copy)]
enum Use {
    Operand(Inst, usize),
    Argument { edge: usize, position: usize },
}

/// Lists the uses that need repair, and settles those that must not cost any code.
fn broken_uses(
    cx: &Context,
    function: &mut Function,
    cfg: &Cfg,
    reaches: impl Fn(Inst, Block) -> bool,
) -> Vec<(Block, Use, Inst)> {
    let (mut broken, mut body) = (Vec::new(), Vec::new());
    for &block in cfg.reverse_postorder() {
        body.extend(function.body(block));
        for user in body.drain(..) {
            for position in 0..function.operands(user).len() {
                let used = function.operands(user).get(position).and_then(|operand| operand.value()?.inst());
                let Some(inst) = used.filter(|&it| !reaches(it, block) || !function[it].op.is_live()) else {
                    continue;
                };
                let is_weak = matches!(function.view(user), View::Ext { set, .. } if set.is_debug_info());
                match function[inst]
                    .ty
                    .filter(|&ty| cx.kind(ty) != TypeKind::Void && function[inst].op.is_live())
                {
                    Some(_) if !is_weak => broken.push((block, Use::Operand(user, position), inst)),
                    Some(ty) if !is_address_or_handle(cx, ty) => {
                        function.operands_mut(user)[position] = cx.undef(ty).into()
                    }
                    // Only instructions without meaning can use a void result.
                    _ => function.remove(user),
                }
            }
        }
        for (edge, data) in function[block].edges.iter().enumerate() {
            for (position, arg) in data.args.iter().enumerate() {
                let inst = arg.inst().filter(|&inst| !reaches(inst, block));
                broken.extend(inst.map(|inst| (block, Use::Argument { edge, position }, inst)));
            }
        }
    }
    broken
}

fn is_address_or_handle(cx: &Context, ty: Type) -> bool {
    cx[ty].holds(Traits::QPTR | Traits::LOGICAL_POINTER | Traits::OPAQUE)
}

/// Replaces the parameters of a block that has one incoming edge by that edge's arguments.
fn simplify_params(function: &mut Function, block: Block, incoming: &[Arrival]) {
    let &[arrival] = incoming else { return };
    for (position, param) in function[block].params.clone().into_iter().enumerate() {
        let argument = arrival.arg(function, position);
        let attrs = function.resolve(argument).inst().map(|inst| function[inst].attrs);
        if function[param].attrs == Attrs::NONE || attrs == Some(function[param].attrs) {
            function.forward(param, argument);
        }
    }
}

struct Repair<'a, 'cx> {
    cx: &'a Context,
    globals: &'a Table<Global, GlobalData>,
    function: &'a mut Function,
    old_dominators: Dominators,
    old_block_count: usize,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    ancestry: Ancestry<Block>,
    incoming: &'a Incoming,
    /// The block of each instruction. Function parameters and variables have none.
    homes: SideTable<Inst, Option<Block>>,
    variables: &'a mut Variables<'cx>,
    /// What stands for an instruction throughout a block.
    known: FxHashMap<(Inst, Block), Value>,
    /// The parameter that carries an instruction into a block, or an undefined value if none need.
    params: FxHashMap<(Inst, Block), Value>,
    /// The last instruction that repair has put at the start of a block.
    prologues: FxHashMap<Block, Inst>,
    /// How many more edge arguments the dear uses may cost. It keeps the output linear.
    allowance: usize,
}

/// What an edge brings.
#[derive(Clone, Copy)]
enum Supply {
    Value(Value),
    /// The parameter that a block has or will get.
    ParamOf(Block),
}

impl Repair<'_, '_> {
    fn reconnect(&mut self, block: Block, site: Use, inst: Inst) {
        let value = self.value_in(block, inst.into(), MAX_CHAIN);
        match site {
            Use::Operand(user, position) => self.function.operands_mut(user)[position] = value.into(),
            Use::Argument { edge, position } => self.function[block].edges[edge].args[position] = value,
        }
    }

    fn value_in(&mut self, block: Block, value: Value, depth: usize) -> Value {
        let Some((inst, home)) = value.inst().and_then(|inst| Some((inst, (*self.homes.get(inst)?)?))) else {
            return value;
        };
        if self.dominators.dominates(home, block) {
            return value;
        }
        if let Some(&known) = self.known.get(&(inst, block)) {
            return known;
        }
        let value = match depth > 0 && self.is_better_recomputed(inst) {
            true => self.recompute(block, inst, depth),
            false => self.carry(block, inst, home).unwrap_or_else(|| self.reload(block, inst, home)),
        };
        self.known.insert((inst, block), value);
        value
    }

    fn is_better_recomputed(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let is_image_pointer =
            matches!(data.op.spv(), Some(Op::ImageTexelPointer | Op::UntypedImageTexelPointerEXT));
        if !is_image_pointer && !data.ty.is_some_and(|ty| is_address_or_handle(self.cx, ty)) {
            return data.op == Opcode::QTyped;
        }
        match self.function.view(inst) {
            View::Typed { .. } | View::Matrix { .. } | View::Chain { .. } => true,
            View::Offset { .. } | View::Index { .. } | View::Element { .. } => {
                self.root(inst.into()).is_some()
            }
            View::Load { ptr, .. } => self.root(ptr).is_some_and(|root| self.is_descriptor(root)),
            _ => {
                is_image_pointer
                    || matches!(data.op.spv(), Some(Op::SampledImage | Op::Image | Op::CopyObject))
            }
        }
    }

    /// The variable, function parameter or constant that a short chain of addresses starts from.
    fn root(&self, address: Value) -> Option<Value> {
        let base = |&address: &Value| match self.function.definition(address) {
            View::Chain { base, .. } | View::Unary { op: Op::CopyObject, value: base } => Some(base),
            view => view.address_base(),
        };
        let is_root = |value: &Value| value.inst().is_none_or(|inst| self.homes.get(inst) == Some(&None));
        std::iter::successors(Some(address), base).take(MAX_CHAIN).find(is_root)
    }

    /// Whether a root is a variable that holds handles and never changes.
    fn is_descriptor(&self, root: Value) -> bool {
        let class = match (root.global(), root.constant()) {
            (Some(global), _) => self.globals[global].variable(self.cx).map(|variable| variable.class),
            (_, Some(constant)) => {
                let base = View::of(self.cx[constant].op, &self.cx[constant].operands).address_base();
                return base.is_some_and(|base| self.is_descriptor(base));
            }
            _ => root.inst().and_then(|inst| Some(self.cx.pointer_parts(self.function[inst].ty?)?.0)),
        };
        class == Some(StorageClass::UniformConstant)
    }

    fn recompute(&mut self, block: Block, inst: Inst, depth: usize) -> Value {
        let mut operands = Operands::from_slice(self.function.operands(inst));
        for operand in &mut operands {
            if let Operand::Value(value) = operand {
                *value = self.value_in(block, *value, depth - 1);
            }
        }
        let data = self.function[inst];
        let copy = self.function.create(data.op, data.ty, &operands);
        (self.function[copy].attrs, self.function[copy].loc) = (data.attrs, data.loc);
        self.add_to_prologue(block, copy)
    }

    fn reload(&mut self, block: Block, inst: Inst, home: Block) -> Value {
        let load = self.variables.load(self.function, inst, home);
        self.function[load].attrs = self.value_attrs(inst);
        self.add_to_prologue(block, load)
    }

    fn add_to_prologue(&mut self, block: Block, inst: Inst) -> Value {
        self.function.insert(block, self.prologues.insert(block, inst), inst);
        inst.into()
    }

    /// The decorations that describe a value rather than the operation that made it.
    fn value_attrs(&self, inst: Inst) -> Attrs {
        self.cx.filter_attrs(self.function[inst].attrs, |attr| {
            matches!(attr.decoration, Decoration::NonUniform | Decoration::RelaxedPrecision)
        })
    }

    /// The block whose parameter serves `block`: its highest dominator that does not dominate `home`.
    fn junction(&self, block: Block, home: Block) -> Block {
        self.ancestry.climb(block, |above| !self.dominators.dominates(above, home))
    }

    fn supply(&self, source: Block, inst: Inst, home: Block) -> Supply {
        let is_old = |block: Block| block.index() < self.old_block_count;
        if self.dominators.dominates(home, source) {
            return Supply::Value(inst.into());
        }
        // A value was live only in blocks that its definition dominated.
        let was_dead = is_old(source) && !(is_old(home) && self.old_dominators.dominates(home, source));
        if was_dead || !self.cfg.is_reachable(source) {
            return Supply::Value(self.cx.undef(self.type_of(inst)).into());
        }
        Supply::ParamOf(self.junction(source, home))
    }

    fn type_of(&self, inst: Inst) -> Type {
        self.function[inst].ty.expect("a value has a type")
    }

    /// Brings a value to a block through parameters, unless it should go through a variable.
    fn carry(&mut self, block: Block, inst: Inst, home: Block) -> Option<Value> {
        let (ty, last) = (self.type_of(inst), self.junction(block, home));
        let junctions = self.plan_junctions(last, inst, home)?;
        let undef = Value::from(self.cx.undef(ty));
        // In reverse postorder only a back edge comes from a junction that is still undecided.
        for (junction, supplies) in &junctions {
            let is_needed = supplies.iter().any(|&supply| self.resolve(inst, supply) != Some(undef));
            let param = is_needed.then(|| self.function.add_block_param(*junction, ty));
            param.into_iter().for_each(|param| self.function[param].attrs = self.value_attrs(inst));
            self.params.insert((inst, *junction), param.map_or(undef, Value::from));
        }
        for (junction, supplies) in junctions.iter().filter(|(it, _)| self.params[&(inst, *it)] != undef) {
            for (arrival, &supply) in self.incoming[*junction].iter().zip(supplies) {
                let argument = self.resolve(inst, supply).expect("every junction is decided");
                self.function[arrival.from].edges[arrival.edge].args.push(argument);
            }
        }
        self.resolve(inst, Supply::ParamOf(last))
    }

    fn resolve(&self, inst: Inst, supply: Supply) -> Option<Value> {
        match supply {
            Supply::Value(value) => Some(value),
            Supply::ParamOf(junction) => self.params.get(&(inst, junction)).copied(),
        }
    }

    /// The blocks that may need a new parameter, in reverse postorder, with what each edge to them brings.
    fn plan_junctions(&mut self, last: Block, inst: Inst, home: Block) -> Option<Vec<(Block, Vec<Supply>)>> {
        if self.variables.holds(inst) {
            return None;
        }
        let limit = if self.variables.can_hold(self.type_of(inst)) {
            CHEAP_CARRY + self.allowance
        } else {
            usize::MAX
        };
        let mut junctions = std::collections::BTreeMap::new();
        let (mut pending, mut cost) = (vec![last], 0);
        while let Some(junction) = pending.pop() {
            let position = self.cfg.position(junction);
            if self.params.contains_key(&(inst, junction)) || junctions.contains_key(&position) {
                continue;
            }
            cost += self.incoming[junction].len();
            if cost > limit {
                self.allowance = 0;
                return None;
            }
            let supplies: Vec<Supply> =
                self.incoming[junction].iter().map(|it| self.supply(it.from, inst, home)).collect();
            work::count(supplies.len());
            pending.extend(
                supplies
                    .iter()
                    .filter_map(|it| if let Supply::ParamOf(block) = *it { Some(block) } else { None }),
            );
            junctions.insert(position, (junction, supplies));
        }
        self.allowance = self.allowance.saturating_sub(cost.saturating_sub(CHEAP_CARRY));
        Some(junctions.into_values().collect())
    }
}
