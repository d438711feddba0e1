//! Splitting a punned variable whose accesses fall in separate ranges into one variable for each.
//!
//! The ranges that are not punned then keep their types, and those without an index can be promoted.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirel_ir::{Attrs, Builder, Context, Func, Inst, Module, Operand, Str, Value, Variable};
use spirel_layout::Layouts;

use super::addresses::{Address, Addresses, Use, User, is_volatile};
use super::holder::Holder;
use super::parts::{Part, is_legal_access, overlapping};
use crate::dead::{private_variables, remove_dead_insts, remove_unused_items, strike};

/// Splits such `Private` variables, and such locals of `funcs`. Returns the functions that changed.
pub(crate) fn split(
    cx: &Context,
    module: &mut Module,
    layouts: &mut Layouts<'_>,
    funcs: &[Func],
) -> Vec<Func> {
    let mut candidates = Candidates::default();
    candidates.add_globals(cx, module);
    funcs.iter().for_each(|&func| candidates.add_locals(cx, module, func));
    if candidates.list.is_empty() {
        return Vec::new();
    }
    for (func, function) in module.functions() {
        Addresses::of(function).for_each_use(cx, module, function, |address, kind, user| {
            if let Some(&position) =
                candidates.positions.get(&(address.variable.inst().map(|_| func), address.variable))
            {
                candidates.list[position].note(layouts, func, address, kind, user);
            }
        });
    }
    let (mut moves, global_count) = (Moves::default(), module.globals.len());
    for candidate in candidates.list.into_iter().filter(|it| it.is_illegal && !it.escapes) {
        candidate.split(module, layouts, &mut moves);
    }
    let changed: Vec<Func> =
        module.func_order.iter().copied().filter(|func| moves.contains_key(func)).collect();
    for &func in &changed {
        Builder::rewrite_function(cx, module, func, |b, inst| {
            for &(position, variable, offset) in moves[&func].get(&inst).into_iter().flatten() {
                let address = b.offset(variable, offset as i32);
                b.function_mut().operands_mut(inst)[position] = address.into();
            }
        });
        remove_dead_insts(&mut module[func]);
    }
    if module.globals.len() != global_count {
        remove_unused_items(cx, module);
    }
    changed
}

/// The range that any other extends.
const NO_BYTES: Range<i64> = Range { start: i64::MAX, end: i64::MIN };

/// For each instruction, the operands that now point into a new variable, with their offsets.
type Moves = FxHashMap<Func, FxHashMap<Inst, Vec<(usize, Value, i64)>>>;

#[derive(Default)]
struct Candidates {
    list: Vec<Candidate>,
    positions: FxHashMap<(Option<Func>, Value), usize>,
}

struct Candidate {
    owner: Option<Func>,
    variable: Variable,
    name: Option<Str>,
    anchors: Vec<Anchor>,
    /// The anchor of each first index.
    indices: FxHashMap<(Func, Inst), usize>,
    is_illegal: bool,
    escapes: bool,
}

/// A use of a constant address, with the bytes that it and what is derived from it can touch.
struct Anchor {
    func: Func,
    user: User,
    offset: i64,
    bytes: Range<i64>,
    /// The alignment that those accesses rely on.
    alignment: u32,
}

impl Candidates {
    fn add_globals(&mut self, cx: &Context, module: &Module) {
        let mut globals = private_variables(cx, module);
        if globals.is_empty() {
            return;
        }
        // Constant addresses are uses that cannot move.
        for (_, function) in module.functions() {
            let constants = function.uses().filter(|value| value.constant().is_some());
            constants.for_each(|value| strike(cx, value, &mut globals));
        }
        let names: FxHashMap<Operand, Str> =
            module.names.iter().map(|name| (name.target, name.name)).collect();
        for global in
            module.live_globals().filter(|it| globals.contains(it) && !is_volatile(cx, module[*it].attrs))
        {
            self.add(
                cx,
                None,
                global.into(),
                module[global].variable(cx),
                names.get(&global.into()).copied(),
            );
        }
    }

    fn add_locals(&mut self, cx: &Context, module: &Module, func: Func) {
        let function = &module[func];
        let names =
            std::cell::LazyCell::new(|| function.names.iter().copied().collect::<FxHashMap<Inst, Str>>());
        for &inst in function.variables.iter().filter(|&&inst| !is_volatile(cx, function[inst].attrs)) {
            self.add(cx, Some(func), inst.into(), function.variable(cx, inst), names.get(&inst).copied());
        }
    }

    fn add(
        &mut self,
        cx: &Context,
        owner: Option<Func>,
        value: Value,
        variable: Option<Variable>,
        name: Option<Str>,
    ) {
        let Some(variable) = variable.filter(|variable| cx.part_count(variable.pointee).is_some()) else {
            return;
        };
        self.positions.insert((owner, value), self.list.len());
        let (anchors, indices, is_illegal, escapes) = Default::default();
        self.list.push(Candidate { owner, variable, name, anchors, indices, is_illegal, escapes });
    }
}

impl Candidate {
    fn note(
        &mut self,
        layouts: &mut Layouts<'_>,
        func: Func,
        address: Address,
        kind: Use,
        user: Option<User>,
    ) {
        let Address { offset, spread, first_index, .. } = address;
        let size_and_alignment = match kind {
            Use::Access(ty) | Use::Copy(ty) => Part::of_type(layouts, 0, ty).map(|part| {
                self.is_illegal |= !is_legal_access(layouts, self.variable.pointee, offset, ty);
                (part.end(layouts), layouts[part.layout].align)
            }),
            Use::CopyBytes(size) => {
                self.is_illegal = true;
                Some((size.into(), 4))
            }
            Use::Index => Some((0, 1)),
            // A mark on the old variable is dead once its accesses have moved.
            Use::Mark => return,
            Use::Escape => None,
        };
        let (Some((size, alignment)), Some(user)) = (size_and_alignment, user) else {
            return self.escapes = true;
        };
        // An index alone touches nothing, and may start outside the array that it is for.
        let bytes = if kind == Use::Index { NO_BYTES } else { offset..offset + spread + size.max(1) };
        if let Some(&position) = first_index.and_then(|index| self.indices.get(&(func, index))) {
            let anchor = &mut self.anchors[position];
            anchor.bytes = anchor.bytes.start.min(bytes.start)..anchor.bytes.end.max(bytes.end);
            anchor.alignment = anchor.alignment.max(alignment);
        } else {
            self.escapes |= first_index.is_some_and(|index| index != user.inst);
            self.indices.extend((kind == Use::Index).then_some(((func, user.inst), self.anchors.len())));
            self.anchors.push(Anchor { func, user, offset, bytes, alignment });
        }
    }

    /// Declares the new variables and plans the moves to them, if there are several ranges.
    fn split(mut self, module: &mut Module, layouts: &mut Layouts<'_>, moves: &mut Moves) -> Option<()> {
        let whole = Part::of_type(layouts, 0, self.variable.pointee)?;
        self.anchors.retain(|anchor| anchor.bytes != NO_BYTES);
        self.anchors.sort_by_key(|anchor| anchor.bytes.start);
        let mut ranges = Vec::new();
        for (anchors, bytes) in overlapping(&self.anchors, |anchor| anchor.bytes.clone()) {
            let alignment = anchors.iter().map(|anchor| anchor.alignment).max()?;
            ranges.push((
                Holder::find(layouts, whole, self.variable.initializer, bytes, alignment.into())?,
                anchors,
            ));
        }
        // Holders may overlap, which only wastes memory.
        let total: i64 = ranges.iter().map(|(holder, _)| holder.size).sum();
        if ranges.len() < 2
            || ranges.iter().any(|it| it.0.ty == self.variable.pointee)
            || total > 2 * whole.end(layouts)
        {
            return None;
        }
        for (holder, anchors) in ranges {
            let variable = self.declare(layouts.cx(), module, &holder);
            for anchor in anchors {
                let operands = moves.entry(anchor.func).or_default().entry(anchor.user.inst).or_default();
                operands.push((anchor.user.position, variable, anchor.offset - holder.offset));
            }
        }
        Some(())
    }

    fn declare(&self, cx: &Context, module: &mut Module, holder: &Holder) -> Value {
        let variable =
            Variable { initializer: holder.initializer, ..Variable::new(cx, self.variable.class, holder.ty) };
        let declaration = variable.untyped(Attrs::NONE);
        let name = self.name.map(|name| cx.str(format!("{}_{}", cx.text(name), holder.offset)));
        if let Some(func) = self.owner {
            let inst = module[func].add_variable(&declaration);
            module[func].names.extend(name.map(|name| (inst, name)));
            return inst.into();
        }
        let global = module.add_global(declaration);
        name.into_iter().for_each(|name| module.add_name(global, name));
        global.into()
    }
}
