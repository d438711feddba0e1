//! Turning the copies that touch locals into loads and stores, so that the locals can be promoted.
//!
//! A copy does not say what it moves. Locals that are copied to each other form a group, whose own
//! accesses tell where its pointers are; all other bytes move as numbers.

use rustc_hash::FxHashMap;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{Builder, Context, Func, Function, Module, Op, SideTable, Traits, Value, View};
use spirel_layout::Layouts;

use super::contents::Contents;
use super::transfer::{Piece, SOURCE, TARGET, Transfer};
use super::usage::{Local, Usage};
use crate::roots::Roots;

#[derive(Clone, Copy)]
pub(super) struct Policy {
    /// Whether legal locals are promoted too.
    pub(super) everything: bool,
    /// Whether any memory of the module can come to hold a pointer.
    pub(super) stores_pointers: bool,
}

/// Splits the copies of each group that can then be promoted, and returns whether there were any.
pub(super) fn split(
    module: &mut Module,
    func: Func,
    layouts: &mut Layouts<'_>,
    usage: &Usage,
    policy: Policy,
) -> bool {
    let (cx, function) = (layouts.cx(), &module[func]);
    let transfers: Vec<_> =
        usage.copies.iter().filter_map(|&inst| Transfer::of(function, layouts, usage, inst)).collect();
    if transfers.is_empty() {
        return false;
    }
    let roots = Roots::of(function);
    let may_hold_pointers = |pointer: Value| {
        let variable = roots.get(pointer).global().and_then(|global| module[global].variable(cx));
        policy.stores_pointers && variable.is_none_or(|variable| variable.class == StorageClass::Private)
    };
    let mut plans = FxHashMap::default();
    for group in Group::all(usage, &transfers) {
        if policy.everything || group.locals.iter().any(|&local| usage.locals[local].is_illegal) {
            let pieces = group.pieces(module, layouts, usage, may_hold_pointers).into_iter().flatten();
            plans.extend(group.transfers.iter().zip(pieces).map(|(&it, pieces)| (it.inst, (it, pieces))));
        }
    }
    if plans.is_empty() {
        return false;
    }
    Builder::rewrite_function(cx, module, func, |b, inst| {
        if let Some((transfer, pieces)) = plans.get(&inst) {
            transfer.emit(b, pieces);
            b.remove(inst);
        }
    });
    true
}

pub(super) fn stores_pointers(cx: &Context, module: &Module) -> bool {
    let stores = |function: &Function| {
        let mut stores = function.all_insts().filter(|(_, data)| data.op == Op::Store);
        let is_pointer = |value| cx[module.type_of(cx, function, value)].holds(Traits::QPTR);
        stores.any(|(inst, _)| matches!(function.view(inst), View::Store { value, .. } if is_pointer(value)))
            || function.variables.iter().any(|&inst| function.args(inst).any(is_pointer))
    };
    let mut variables = module.live_globals().filter_map(|global| module[global].variable(cx));
    variables.any(|it| it.initializer.is_some() && cx[it.pointee].holds(Traits::QPTR))
        || module.functions().any(|(_, function)| stores(function))
}

/// Locals that are copied to each other, with all their copies.
#[derive(Default)]
pub(super) struct Group<'a> {
    pub(super) locals: Vec<Local>,
    pub(super) transfers: Vec<&'a Transfer>,
}

impl<'a> Group<'a> {
    fn all(usage: &Usage, transfers: &'a [Transfer]) -> Vec<Self> {
        let mut touching = SideTable::filled(usage.locals.len(), Vec::new());
        for transfer in transfers {
            transfer.places.iter().flatten().for_each(|&(local, _)| touching[local].push(transfer));
        }
        let mut groups = Vec::new();
        for first in usage.locals.keys() {
            let (mut group, mut stack) = (Self::default(), vec![first]);
            while let Some(local) = stack.pop() {
                let own = std::mem::take(&mut touching[local]);
                group.locals.extend((!own.is_empty()).then_some(local));
                stack.extend(
                    own.iter().flat_map(|transfer| transfer.places).flatten().map(|(local, _)| local),
                );
                group.transfers.extend(own);
            }
            group.transfers.sort_unstable_by_key(|transfer| transfer.inst);
            group.transfers.dedup_by_key(|transfer| transfer.inst);
            groups.extend((!group.locals.is_empty()).then_some(group));
        }
        groups
    }

    /// The pieces of each copy, unless some bytes may be a pointer at one time and a number at another.
    fn pieces(
        &self,
        module: &Module,
        layouts: &Layouts<'_>,
        usage: &Usage,
        may_hold_pointers: impl Fn(Value) -> bool,
    ) -> Option<Vec<Vec<Piece>>> {
        let outside = |end: usize| self.transfers.iter().filter(move |it| it.places[end].is_none());
        let passes_through = outside(TARGET).next().is_some() && outside(SOURCE).next().is_some();
        let contents = Contents::of(module, layouts, usage, self, self.locals.len() == 1 && !passes_through)?;
        // What only passes through is whatever it was outside, which no access here tells.
        if passes_through
            && (contents.has_pointers() || outside(SOURCE).any(|it| may_hold_pointers(it.pointers[SOURCE])))
        {
            return None;
        }
        self.transfers.iter().map(|transfer| contents.pieces_of(transfer)).collect()
    }
}
