//! Addresses at known distances from a variable, and what is done with them.

use spirel_ir::spirv::Decoration;
use spirel_ir::{Attrs, Bound, Context, Function, Inst, Module, SideTable, Type, Value, View};

use crate::effects::{is_plain_access, marks_lifetime};

/// A place in a variable, from `offset` to `offset + spread`.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) variable: Value,
    pub(super) offset: i64,
    pub(super) spread: i64,
    /// The first `qptr.index` on the way from the variable, if the place is not constant.
    pub(super) first_index: Option<Inst>,
}

/// What an instruction does with an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// Loads or stores a value.
    Access(Type),
    /// Copies a value of a type from or to there.
    Copy(Type),
    /// Copies some bytes from or to there.
    CopyBytes(u32),
    /// Indexes an array. The result is an address again.
    Index,
    /// Marks the start or the end of a lifetime.
    Mark,
    /// Anything else, after which the variable must stay whole and in memory.
    Escape,
}

/// One operand of one instruction.
#[derive(Clone, Copy)]
pub(super) struct User {
    pub(super) inst: Inst,
    pub(super) position: usize,
}

/// The addresses in one function.
pub(super) struct Addresses(SideTable<Inst, Option<Address>>);

impl Addresses {
    pub(super) fn of(function: &Function) -> Self {
        let mut addresses = Self(SideTable::filled(function.inst_count(), None));
        for &variable in &function.variables {
            addresses.0[variable] = Some(Address::start_of(variable.into()));
        }
        for inst in function.blocks().flat_map(|block| function.insts(block)) {
            if function[inst].op.spv().is_none() {
                addresses.0[inst] = addresses.derive(inst, function.view(inst));
            }
        }
        addresses
    }

    #[inline]
    pub(super) fn get(&self, value: Value) -> Option<Address> {
        match value.inst() {
            Some(inst) => *self.0.get(inst)?,
            None => value.global().map(|_| Address::start_of(value)),
        }
    }

    fn derive(&self, inst: Inst, view: View<'_>) -> Option<Address> {
        let mut address = self.get(view.address_base()?)?;
        match view {
            View::Offset { bytes, .. } => address.offset += i64::from(bytes),
            View::Index { stride, bound: Bound::Below(count), .. } => {
                let spread = i64::from(count - 1).checked_mul(stride.into())?;
                address.spread = address.spread.checked_add(spread).filter(|&it| it <= u32::MAX.into())?;
                address.first_index.get_or_insert(inst);
            }
            _ => return None,
        }
        Some(address)
    }

    /// Calls `visit` on each use of an address but those that only add a constant to it. Passing one
    /// along an edge has no user.
    pub(super) fn for_each_use(
        &self,
        cx: &Context,
        module: &Module,
        function: &Function,
        mut visit: impl FnMut(Address, Use, Option<User>),
    ) {
        for block in function.blocks() {
            for inst in function.body(block).filter(|&inst| !function.is_debug_info(inst)) {
                for (position, operand) in function.operands(inst).iter().enumerate() {
                    let user = User { inst, position };
                    if let Some(address) = operand.value().and_then(|value| self.get(value))
                        && let Some(kind) = self.classify(cx, module, function, user)
                    {
                        visit(address, kind, Some(user));
                    }
                }
            }
            let args = function[block].edges.iter().flat_map(|edge| &edge.args);
            args.filter_map(|&arg| self.get(arg)).for_each(|address| visit(address, Use::Escape, None));
        }
    }

    fn classify(&self, cx: &Context, module: &Module, function: &Function, user: User) -> Option<Use> {
        let type_of = |value: Value| module.type_of(cx, function, value);
        // In a dead block an address may be used before it is defined, and is then not followed.
        let is_followed = self.0[user.inst].is_some();
        let kind = match (function.view(user.inst), user.position) {
            (View::Offset { .. }, _) if is_followed => return None,
            (View::Index { .. }, _) if is_followed => Use::Index,
            (View::Load { memory, .. }, 0) if is_plain_access(memory) => {
                Use::Access(type_of(user.inst.into()))
            }
            (View::Store { value, memory, .. }, 0) if is_plain_access(memory) => Use::Access(type_of(value)),
            (View::Copy { to_type, memory, .. }, 0) if is_plain_access(memory) => Use::Copy(to_type),
            (View::Copy { from_type, memory, .. }, 1) if is_plain_access(memory) => Use::Copy(from_type),
            (View::CopyBytes { size, memory, .. }, 0 | 1) if is_plain_access(memory) => {
                cx.as_uint(size).and_then(|size| size.try_into().ok()).map_or(Use::Escape, Use::CopyBytes)
            }
            _ if marks_lifetime(function[user.inst].op) => Use::Mark,
            _ => Use::Escape,
        };
        // A value that is only for storage could not be taken from a word, nor chosen by a phi.
        let needs_memory = matches!(kind, Use::Access(ty) | Use::Copy(ty) if module.is_storage_only(cx, ty));
        Some(if needs_memory { Use::Escape } else { kind })
    }
}

impl Address {
    fn start_of(variable: Value) -> Self {
        Self { variable, offset: 0, spread: 0, first_index: None }
    }
}

/// Whether a variable's decorations forbid touching its accesses.
pub(super) fn is_volatile(cx: &Context, attrs: Attrs) -> bool {
    cx.has_attr(attrs, Decoration::Volatile)
}
