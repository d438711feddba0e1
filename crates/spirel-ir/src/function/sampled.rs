//! Keeping each `OpSampledImage` in the block that uses it, as SPIR-V requires.

use spirv::Op;

use super::{Block, Function, Inst};
use crate::{Operands, SideTable};

impl Function {
    /// Repeats an `OpSampledImage` before each user that splitting has put in another block.
    pub fn localize_sampled_images(&mut self) {
        if self.block_count() < 2 || !self.has_op(Op::SampledImage) {
            return;
        }
        let mut homes: SideTable<Inst, Option<Block>> = SideTable::filled(self.inst_count(), None);
        for block in self.blocks().collect::<Vec<_>>() {
            let mut after = None;
            while let Some(inst) = self.next_inst(block, after) {
                homes[inst] = (self[inst].op == Op::SampledImage).then_some(block);
                for position in 0..self.operands(inst).len() {
                    let used = self.operands(inst)[position].value().and_then(|value| value.inst());
                    let Some(far) = used.filter(|&it| homes[it].is_some_and(|home| home != block)) else {
                        continue;
                    };
                    let data = self[far];
                    let near = self.create(data.op, data.ty, &Operands::from_slice(self.operands(far)));
                    (self[near].attrs, self[near].loc) = (data.attrs, data.loc);
                    self.insert(block, after, near);
                    self.operands_mut(inst)[position] = near.into();
                }
                after = Some(inst);
            }
        }
    }
}
