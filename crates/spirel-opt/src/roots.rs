//! The value that each chain of address computations starts from.

use spirel_ir::{Function, Inst, SideTable, Value, View};

/// The root of every address in one function, typed or not.
pub(crate) struct Roots(SideTable<Inst, Option<Value>>);

impl Roots {
    pub(crate) fn of(function: &Function) -> Self {
        let mut roots = Self(SideTable::filled(function.inst_count(), None));
        for inst in function.blocks().flat_map(|block| function.insts(block)) {
            roots.0[inst] = base_of(function.view(inst)).map(|base| roots.get(base));
        }
        roots
    }

    /// Where an address starts, which for any other value is the value itself.
    pub(crate) fn get(&self, value: Value) -> Value {
        value.inst().and_then(|inst| *self.0.get(inst)?).unwrap_or(value)
    }
}

/// The pointer that an access chain or a `qptr` address starts from.
#[inline]
pub(crate) fn base_of(view: View<'_>) -> Option<Value> {
    match view {
        View::Chain { base, .. } => Some(base),
        other => other.address_base(),
    }
}
