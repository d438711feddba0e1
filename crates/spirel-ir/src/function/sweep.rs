//! Replacing values without use lists: forward each in constant time, then sweep once.

use spirv::Op;

use super::{Function, Inst};
use crate::{Opcode, Operand, Value};

impl Function {
    /// Removes an instruction, a variable or a block parameter whose value is no longer used.
    #[inline]
    pub fn remove(&mut self, inst: Inst) {
        let data = &mut self.insts[inst];
        self.has_removals |= matches!(
            data.op,
            Opcode::QVariable | Opcode::Spv(Op::Phi | Op::Variable | Op::UntypedVariableKHR)
        );
        data.op = Opcode::Removed;
        data.operands.len = 0;
    }

    /// Removes an instruction, a variable or a block parameter, and has its uses take `value`.
    #[inline]
    pub fn forward(&mut self, inst: Inst, value: Value) {
        let value = self.resolve(value);
        assert!(value != inst.into(), "{inst:?} forwarded to itself");
        self.rewrite(inst, Opcode::Forwarded, &[value.into()]);
        self.has_forwards = true;
    }

    /// The value that has taken the place of `value`, or else itself.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.forwarded_to(value) {
            value = next;
        }
        value
    }

    #[inline]
    fn forwarded_to(&self, value: Value) -> Option<Value> {
        let inst = value.inst().filter(|&inst| self.insts[inst].op == Opcode::Forwarded)?;
        self.operands(inst)[0].value()
    }

    /// Resolves a value and shortens the chain behind it, so that long chains are walked once.
    fn resolve_and_shorten(&mut self, mut value: Value) -> Value {
        let end = self.resolve(value);
        while let (Some(next), Some(inst)) = (self.forwarded_to(value), value.inst()) {
            self.operands_mut(inst)[0] = end.into();
            value = next;
        }
        end
    }

    /// Brings the operands of one instruction up to date ahead of the sweep.
    #[inline]
    pub fn resolve_operands(&mut self, inst: Inst) {
        if self.has_forwards {
            let list = self.insts[inst].operands;
            self.resolve_pool(list.start as usize..(list.start + list.len) as usize);
        }
    }

    fn resolve_pool(&mut self, positions: std::ops::Range<usize>) {
        for position in positions {
            if let Some(value) = self.pool[position].value().filter(|&it| self.forwarded_to(it).is_some()) {
                self.pool[position] = Operand::Value(self.resolve_and_shorten(value));
            }
        }
    }

    /// Points every use of a forwarded value at its replacement, and drops removed variables and
    /// removed block parameters with their arguments. A pass that forwards or removes ends with this.
    pub fn sweep(&mut self) {
        if !(std::mem::take(&mut self.has_forwards) | std::mem::take(&mut self.has_removals)) {
            return;
        }
        self.resolve_pool(0..self.pool.len());
        for block in self.blocks.keys() {
            if self.blocks[block].edges.iter().all(|edge| edge.args.is_empty()) {
                continue;
            }
            let mut edges = std::mem::take(&mut self.blocks[block].edges);
            for edge in &mut edges {
                let mut params = self.blocks[edge.target].params.iter();
                edge.args.retain(|_| params.next().is_some_and(|&param| self.insts[param].op.is_live()));
                edge.args.iter_mut().for_each(|arg| *arg = self.resolve_and_shorten(*arg));
            }
            self.blocks[block].edges = edges;
        }
        let is_live = |inst: Inst| self.insts[inst].op.is_live();
        self.blocks.values_mut().iter_mut().for_each(|block| block.params.retain(|param| is_live(*param)));
        self.variables.retain(|&variable| is_live(variable));
    }

    /// Replaces each value that an instruction or an edge uses with what `map` gives for it.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for inst in self.insts.keys() {
            for operand in self.operands_mut(inst) {
                if let Operand::Value(value) = operand {
                    *value = map(*value);
                }
            }
        }
        let edges = self.blocks.values_mut().iter_mut().flat_map(|block| &mut block.edges);
        edges.flat_map(|edge| &mut edge.args).for_each(|arg| *arg = map(*arg));
    }

    /// Every value that a live instruction or an edge uses, once for each use.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        let edges = self.blocks.values().iter().flat_map(|block| &block.edges);
        self.all_insts()
            .flat_map(|(inst, _)| self.args(inst))
            .chain(edges.flat_map(|edge| edge.args.iter().copied()))
    }
}
