//! Dead instructions, block parameters and local variables, by marking from what has effects.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use spirel_ir::{Block, Function, Incoming, Inst, Op, SideTable, Value};

use crate::effects::{is_removable, written_pointer};
use crate::roots::Roots;

/// Removes what no effect depends on, dead cycles and write-only locals included.
/// Returns whether there was any.
pub(crate) fn remove_dead_insts(function: &mut Function) -> bool {
    let live = Marker::run(function);
    let is_dead = |inst: Inst| !live[inst] && function[inst].op != Op::FunctionParameter;
    let dead: Vec<Inst> = function.all_insts().map(|(inst, _)| inst).filter(|&inst| is_dead(inst)).collect();
    if dead.is_empty() {
        return false;
    }
    dead.into_iter().for_each(|inst| function.remove(inst));
    function.drop_dangling_debug_info();
    function.sweep();
    true
}

struct Marker {
    live: SideTable<Inst, bool>,
    stack: Vec<Inst>,
    /// The writes to each local variable, which matter only once something else needs it.
    writes: FxHashMap<Inst, Vec<Inst>>,
    /// The block and position of each block parameter.
    params: SideTable<Inst, Option<(Block, u32)>>,
}

impl Marker {
    fn run(function: &Function) -> SideTable<Inst, bool> {
        let mut marker = Self {
            live: SideTable::filled(function.inst_count(), false),
            stack: Vec::new(),
            writes: function.variables.iter().map(|&variable| (variable, Vec::new())).collect(),
            params: SideTable::filled(function.inst_count(), None),
        };
        marker.mark_effects(function);
        let incoming = LazyCell::new(|| Incoming::of(function));
        while let Some(inst) = marker.stack.pop() {
            function.args(inst).for_each(|arg| marker.mark(arg));
            if let Some((block, position)) = marker.params[inst] {
                incoming[block].iter().for_each(|edge| marker.mark(edge.arg(function, position as usize)));
            } else if !marker.writes.is_empty() {
                marker.writes.remove(&inst).into_iter().flatten().for_each(|write| marker.mark(write.into()));
            }
        }
        marker.live
    }

    fn mark_effects(&mut self, function: &Function) {
        let roots = (!function.variables.is_empty()).then(|| Roots::of(function));
        for block in function.blocks() {
            for (position, &param) in function[block].params.iter().enumerate() {
                self.params[param] = Some((block, position as u32));
            }
            for inst in function.body(block) {
                let (op, operands) = (function[inst].op, function.operands(inst));
                if is_removable(op, operands) {
                    continue;
                }
                let target =
                    roots.as_ref().and_then(|roots| roots.get(written_pointer(op, operands)?).inst());
                match target.and_then(|target| self.writes.get_mut(&target)) {
                    Some(writes) => writes.push(inst),
                    None if function.is_debug_info(inst) => self.live[inst] = true,
                    None => self.mark(inst.into()),
                }
            }
        }
    }

    #[inline]
    fn mark(&mut self, value: Value) {
        if let Some(inst) = value.inst().filter(|&inst| !self.live[inst]) {
            self.live[inst] = true;
            self.stack.push(inst);
        }
    }
}
