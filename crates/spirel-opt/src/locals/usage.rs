//! The locals of a function that are only ever accessed at constant offsets.

use rustc_hash::FxHashMap;
use spirel_ir::{Context, Function, Inst, Module, Table, Value, Variable, handle};
use spirel_layout::Layouts;

use super::addresses::{Addresses, Use, is_volatile};
use super::parts::{MAX_BYTES, Part, is_legal_access};

handle! {
    /// A local variable that could be promoted.
    pub(super) struct Local;
}

pub(super) struct Usage {
    addresses: Addresses,
    pub(super) locals: Table<Local, LocalUsage>,
    /// The copies that touch any local, in order.
    pub(super) copies: Vec<Inst>,
    by_variable: FxHashMap<Value, Local>,
}

pub(super) struct LocalUsage {
    pub(super) inst: Inst,
    pub(super) variable: Variable,
    /// What its loads, stores and initializer access, each once, by offset.
    pub(super) accesses: Vec<Part>,
    /// Whether a shader could not have it as it is: it is punned or holds pointers.
    pub(super) is_illegal: bool,
    pub(super) is_copied: bool,
    escapes: bool,
}

impl Usage {
    pub(super) fn of(cx: &Context, module: &Module, function: &Function, layouts: &mut Layouts<'_>) -> Self {
        let mut locals: Vec<LocalUsage> = Vec::new();
        let mut positions = FxHashMap::default();
        for &inst in function.variables.iter().filter(|&&inst| !is_volatile(cx, function[inst].attrs)) {
            let Some(variable) = function.variable(cx, inst) else { continue };
            let (accesses, is_illegal, is_copied, escapes) = Default::default();
            let mut local = LocalUsage { inst, variable, accesses, is_illegal, is_copied, escapes };
            if variable.initializer.is_some() {
                local.note(layouts, 0, Use::Access(variable.pointee));
            }
            positions.insert(Value::from(inst), locals.len());
            locals.push(local);
        }
        let (addresses, mut copies) = (Addresses::of(function), Vec::new());
        addresses.for_each_use(cx, module, function, |address, kind, user| {
            let Some(&position) = positions.get(&address.variable) else { return };
            locals[position].note(layouts, address.offset, kind);
            copies
                .extend(user.filter(|_| matches!(kind, Use::Copy(_) | Use::CopyBytes(_))).map(|it| it.inst));
        });
        copies.dedup();

        let mut usage =
            Self { addresses, locals: Table::default(), copies, by_variable: FxHashMap::default() };
        for mut local in locals.into_iter().filter(|local| !local.escapes) {
            local.accesses.sort_unstable();
            local.accesses.dedup();
            usage.by_variable.insert(local.inst.into(), usage.locals.push(local));
        }
        usage
    }

    /// The local that a pointer points into, and the offset.
    #[inline]
    pub(super) fn place_of(&self, pointer: Value) -> Option<(Local, i64)> {
        let address = self.addresses.get(pointer)?;
        Some((*self.by_variable.get(&address.variable)?, address.offset))
    }
}

impl LocalUsage {
    fn note(&mut self, layouts: &mut Layouts<'_>, offset: i64, kind: Use) {
        match kind {
            _ if self.escapes => {}
            Use::Access(ty) | Use::Copy(ty) => {
                let part = Part::of_type(layouts, offset, ty);
                let is_copy = kind == Use::Copy(ty);
                self.escapes = part.is_none_or(|part| is_copy && !part.is_small(layouts));
                self.is_copied |= is_copy;
                self.accesses.extend(part.filter(|_| !is_copy));
                self.is_illegal =
                    self.is_illegal || !is_legal_access(layouts, self.variable.pointee, offset, ty);
            }
            Use::CopyBytes(size) => {
                (self.is_illegal, self.is_copied, self.escapes) = (true, true, size > MAX_BYTES)
            }
            Use::Mark => {}
            Use::Index | Use::Escape => self.escapes = true,
        }
    }
}
