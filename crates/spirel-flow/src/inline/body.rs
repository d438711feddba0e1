//! Copying one body in place of one call.

use spirel_ir::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, SelectionControl};
use spirel_ir::{
    Block, Builder, Edge, ExtSet, Function, GlobalData, Inst, LoopMerge, Op, Operand, SelectionMerge,
    SideTable, TypeKind, Value, View,
};

use super::scopes::Scopes;
use super::shape::Shape;

/// What each value of the callee became.
pub(super) type Copies = SideTable<Inst, Option<Value>>;

/// Replaces `call`, which the builder stands just after, with the body of `callee`.
pub(super) fn copy_in(b: &mut Builder<'_>, call: Inst, callee: &Function, shape: &Shape) -> Copies {
    b.function_mut().resolve_operands(call);
    b.loc = b.function()[call].loc;
    let (scopes, values) = (Scopes::at(b.loc), SideTable::filled(callee.inst_count(), None));
    let mut copier = Copier { b, callee, scopes, values, copied: Vec::new() };
    copier.bind_arguments(call);
    copier.copy_variables();
    let result = if shape.is_straight { copier.copy_straight() } else { copier.copy_graph(shape) };
    let Copier { values, copied, .. } = copier;

    for inst in copied {
        for operand in b.function_mut().operands_mut(inst) {
            if let Operand::Value(value) = operand {
                *value = copy_of(&values, *value);
            }
        }
    }
    let names = callee.names.iter().filter(|(inst, _)| callee[*inst].op != Op::FunctionParameter);
    b.function_mut().names.extend(names.filter_map(|&(inst, name)| Some((values[inst]?.inst()?, name))));
    match result {
        // Only in a dead block can a call return its own result.
        Some(result) if result != call.into() => {
            b.loc = b.function()[call].loc;
            let result = b.keep_non_uniform(result, b.function()[call].attrs);
            b.replace(call, result);
        }
        _ => b.replace(call, b.cx.undef(b.type_of(call.into())).into()),
    }
    values
}

struct Copier<'a, 'b> {
    b: &'a mut Builder<'b>,
    callee: &'a Function,
    scopes: Scopes,
    values: Copies,
    /// The new instructions, whose operands are still the callee's.
    copied: Vec<Inst>,
}

impl Copier<'_, '_> {
    fn bind_arguments(&mut self, call: Inst) {
        let View::Call { args, .. } = self.b.function().view(call) else { unreachable!("a call") };
        for (&param, arg) in self.callee.params.iter().zip(args.to_vec()) {
            self.values[param] = Some(self.b.keep_non_uniform(arg, self.callee[param].attrs));
        }
    }

    /// An initializer becomes a store, because it must run at each call.
    fn copy_variables(&mut self) {
        for &original in &self.callee.variables {
            let data = self.callee[original];
            let variable = self.callee.variable(self.b.cx, original).expect("a variable with a type");
            let operands = self.callee.operands(original);
            let operands = operands[..operands.len() - usize::from(variable.initializer.is_some())].into();
            let declaration = GlobalData { op: data.op, ty: data.ty, attrs: data.attrs, operands };
            let copy = self.b.function_mut().add_variable(&declaration);
            self.b.function_mut()[copy].loc = self.scopes.map(self.b, data.loc);
            self.values[original] = Some(copy.into());
            if let Some(initializer) = variable.initializer {
                self.b.store(copy.into(), initializer, &[]);
            }
        }
    }

    fn copy_straight(&mut self) -> Option<Value> {
        let entry = self.callee.entry()?;
        self.copy_insts(entry);
        self.returned(entry).flatten().map(|value| copy_of(&self.values, value))
    }

    fn copy_graph(&mut self, shape: &Shape) -> Option<Value> {
        let exit = self.b.open_gap();
        let head = self.b.block();
        let mut blocks = SideTable::filled(self.callee.block_count(), exit);
        let mut last = head;
        for block in self.callee.blocks() {
            last = self.b.function_mut().add_block(Some(last));
            blocks[block] = last;
        }
        let entry = blocks[self.callee.entry()?];
        if shape.needs_wrapper {
            self.b.branch_table(self.b.u32(0), entry.into(), []);
            let merge = SelectionMerge { merge: exit, control: SelectionControl::NONE };
            self.b.function_mut()[head].selection_merge = Some(merge);
        } else {
            self.b.jump(entry);
        }
        for block in self.callee.blocks() {
            self.b.go_to(blocks[block], None);
            self.copy_header(block, &blocks);
            self.copy_insts(block);
        }
        for block in self.callee.blocks() {
            self.b.go_to(blocks[block], None);
            self.copy_terminator(block, &blocks, exit);
        }
        self.b.go_to(exit, None);
        let ty = self.callee.result_type(self.b.cx);
        (self.b.cx.kind(ty) != TypeKind::Void).then(|| self.b.function_mut().add_block_param(exit, ty).into())
    }

    fn copy_header(&mut self, block: Block, blocks: &SideTable<Block, Block>) {
        let (original, copy) = (&self.callee[block], blocks[block]);
        for &param in &original.params {
            let loc = self.scopes.map(self.b, self.callee[param].loc);
            let function = self.b.function_mut();
            let new = function.add_block_param(copy, self.callee[param].ty.expect("a typed parameter"));
            (function[new].attrs, function[new].loc) = (self.callee[param].attrs, loc);
            self.values[param] = Some(new.into());
        }
        let function = self.b.function_mut();
        (function[copy].name, function[copy].attrs) = (original.name, original.attrs);
        function[copy].selection_merge =
            original.selection_merge.map(|it| SelectionMerge { merge: blocks[it.merge], ..it });
        function[copy].loop_merge = original.loop_merge.map(|it| LoopMerge {
            merge: blocks[it.merge],
            continue_target: blocks[it.continue_target],
            control: function.add_list(self.callee.list(it.control)),
        });
    }

    fn copy_insts(&mut self, block: Block) {
        for inst in self.callee.insts(block) {
            if self.describes_only_the_callee(inst) {
                continue;
            }
            let data = self.callee[inst];
            self.b.loc = self.scopes.map(self.b, data.loc);
            let copy = self.b.emit(data.op, data.ty, self.callee.operands(inst));
            self.b.function_mut()[copy].attrs = data.attrs;
            self.values[inst] = Some(copy.into());
            self.copied.push(copy);
        }
    }

    fn copy_terminator(&mut self, block: Block, blocks: &SideTable<Block, Block>, exit: Block) {
        let terminator = self.callee[block].terminator.expect("a finished block");
        self.b.loc = self.scopes.map(self.b, self.callee[terminator].loc);
        let map = |value: &Value| copy_of(&self.values, *value);
        if let Some(result) = self.returned(block) {
            return self.b.jump(Edge::new(exit, result.iter().map(map)));
        }
        let edges = self.callee[block].edges.iter();
        let edges = edges.map(|edge| Edge::new(blocks[edge.target], edge.args.iter().map(map))).collect();
        let op = self.callee[terminator].op.spv().expect("a SPIR-V terminator");
        self.b.terminate(op, self.callee.operands(terminator), edges);
        self.copied.extend(self.b.function()[blocks[block]].terminator);
    }

    /// What a block of the callee returns, if it ends in a return.
    fn returned(&self, block: Block) -> Option<Option<Value>> {
        match self.callee.view(self.callee[block].terminator?) {
            View::Return { value } => Some(value),
            _ => None,
        }
    }

    /// The mark of where a function is defined, or a declaration whose memory has no name here.
    fn describes_only_the_callee(&self, inst: Inst) -> bool {
        let View::Ext { set, op, args } = self.callee.view(inst) else { return false };
        if set.is_debug_info() && op == DebugOp::DebugDeclare as u32 {
            let memory = args.get(1).and_then(|arg| self.values[arg.value()?.inst()?]?.inst());
            return memory.is_some_and(|memory| {
                let caller = self.b.function();
                caller[memory].op != Op::FunctionParameter && caller.variable(self.b.cx, memory).is_none()
            });
        }
        set == ExtSet::SHADER_DEBUG && op == DebugOp::DebugFunctionDefinition as u32
    }
}

fn copy_of(values: &Copies, value: Value) -> Value {
    value.inst().map_or(value, |inst| values[inst].expect("every value of the callee is copied"))
}
