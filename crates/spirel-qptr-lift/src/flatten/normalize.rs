//! Reducing the ways in which pointers occur, so that later steps meet only a few.
//!
//! Afterwards no initializer and no constant holds an address, and memory is read and written one
//! pointer at a time.

use rustc_hash::FxHashMap;
use spirel_ir::{
    Builder, ConstKind, Context, Diagnostic, Diagnostics, Faults, Func, Inst, MemoryOperands, Module, Op,
    Opcode, Operand, Operands, Site, Traits, Type, Value, Variable, View,
};
use spirel_layout::{Layout, Layouts};

use super::Outcome;
use crate::initialize::{distinct_roots, store_at_start};
use crate::object::{Owner, writable};
use crate::parts::Parts;
use crate::survey::Survey;
use crate::uses::is_address;

/// A null initializer of more bytes than this stays one, and counts as a number.
const LARGEST_STORED_NULL: u32 = 256;

/// One value with pointers in it is loaded or stored in no more than this many parts.
const MAX_PARTS: u32 = 1 << 15;

pub(super) fn normalize(
    cx: &Context,
    module: &mut Module,
    layouts: &mut Layouts<'_>,
    survey: &Survey,
) -> Result<(), Diagnostics> {
    let stores_at_entry = store_initializers(cx, module, layouts, survey);
    let roots = if stores_at_entry { distinct_roots(cx, module) } else { Vec::new() };
    let mut faults = Faults::default();
    for &func in survey.calls.postorder() {
        if module[func].entry().is_none() || !(survey.is_indirect(func) || roots.contains(&func)) {
            continue;
        }
        expand_constants(cx, module, func);
        Builder::rewrite_function(cx, module, func, |b, inst| {
            if let Err(fault) = split_access(b, layouts, inst) {
                faults.report(Site::Inst(func, inst), fault);
            }
        });
    }
    faults.check(cx, module)
}

/// Returns whether any was a global's.
fn store_initializers(cx: &Context, module: &mut Module, layouts: &mut Layouts<'_>, survey: &Survey) -> bool {
    let mut initializers = Vec::new();
    for data in survey.objects.values() {
        let Some(value) = data.variable.initializer else { continue };
        let mut is_small = || {
            layouts.of(data.variable.pointee, None).is_ok_and(|it| layouts[it].size <= LARGEST_STORED_NULL)
        };
        let is_invocations_own = data.is_internal() && !data.is_shared();
        if !(is_address(cx, value)
            || (is_invocations_own && cx[data.variable.pointee].holds(Traits::QPTR) && is_small()))
        {
            continue;
        }
        initializers.push((data.owner, value));
        let variable = Variable { initializer: None, ..data.variable };
        data.owner.redeclare(module, variable.untyped(writable(cx, data.attrs)));
    }
    store_at_start(cx, module, &initializers);
    initializers.iter().any(|(owner, _)| matches!(owner, Owner::Global(_)))
}

/// Computes each constant that holds an address at the start of the function.
fn expand_constants(cx: &Context, module: &mut Module, func: Func) {
    let function = &module[func];
    let users = function.all_insts().filter(|&(inst, _)| !function.is_debug_info(inst));
    let edges =
        function.blocks().flat_map(|block| &function[block].edges).flat_map(|edge| edge.args.iter().copied());
    let uses = users.flat_map(|(inst, _)| function.args(inst)).chain(edges);
    let constants: Vec<Value> =
        uses.filter(|&value| value.constant().is_some() && is_address(cx, value)).collect();
    if constants.is_empty() {
        return;
    }
    let (mut b, mut expanded) = (Builder::new(cx, module, func), FxHashMap::default());
    constants.into_iter().for_each(|constant| _ = expand(&mut b, constant, &mut expanded));
    module[func].map_uses(|value| expanded.get(&value).copied().unwrap_or(value));
}

fn expand(b: &mut Builder<'_>, value: Value, expanded: &mut FxHashMap<Value, Value>) -> Value {
    let cx = b.cx;
    let Some(constant) = value.constant().filter(|_| is_address(cx, value)) else { return value };
    if let Some(&known) = expanded.get(&value) {
        return known;
    }
    let def = &cx[constant];
    let (op, operands): (Opcode, _) = match (def.op, &def.operands[..]) {
        (Opcode::Spv(Op::SpecConstantOp), [Operand::Literal(op), rest @ ..]) => {
            (Op::from_u32(*op).unwrap_or(Op::Undef).into(), rest)
        }
        (_, all) if matches!(cx.const_kind(constant), ConstKind::Composite(_)) => {
            (Op::CompositeConstruct.into(), all)
        }
        (op, all) => (op, all),
    };
    let operands: Operands =
        operands.iter().map(|&it| it.value().map_or(it, |part| expand(b, part, expanded).into())).collect();
    let is_cast_to_integer = op == Op::Bitcast
        && operands.first().and_then(|it| it.value()).is_some_and(|it| b.type_of(it) == Type::QPTR);
    let result =
        b.emit(if is_cast_to_integer { Op::ConvertPtrToU.into() } else { op }, def.ty, &operands).into();
    expanded.insert(value, result);
    result
}

fn split_access(b: &mut Builder<'_>, layouts: &mut Layouts<'_>, inst: Inst) -> Outcome {
    let (ptr, stored, memory) = match b.function().view(inst) {
        View::Load { ptr, memory } => (ptr, None, MemoryOperands::of(memory)),
        View::Store { ptr, value, memory } => (ptr, Some(value), MemoryOperands::of(memory)),
        _ => return Ok(()),
    };
    let ty = b.type_of(stored.unwrap_or(inst.into()));
    if !b.cx[ty].holds(Traits::QPTR) {
        return Ok(());
    }
    if b.type_of(ptr) != Type::QPTR {
        return Err(super::stored::exchanged_with_host());
    }
    if ty != Type::QPTR {
        let layout = layouts.of(ty, None)?;
        match (Splitter { layouts, ptr, memory, budget: MAX_PARTS }).access(b, layout, 0, stored)? {
            Some(loaded) => b.replace(inst, loaded),
            None => b.remove(inst),
        }
    }
    Ok(())
}

struct Splitter<'a, 'cx> {
    layouts: &'a Layouts<'cx>,
    ptr: Value,
    memory: MemoryOperands,
    budget: u32,
}

impl Splitter<'_, '_> {
    /// Stores a part, or else loads it.
    fn access(
        &mut self,
        b: &mut Builder<'_>,
        layout: Layout,
        offset: u32,
        stored: Option<Value>,
    ) -> Outcome<Option<Value>> {
        let too_large = || {
            Diagnostic::new(format!(
                "a value that holds pointers has over {MAX_PARTS} parts, or no fixed number"
            ))
        };
        self.budget = self.budget.checked_sub(1).ok_or_else(too_large)?;
        let ty = self.layouts[layout].ty;
        if ty == Type::QPTR || !b.cx[ty].holds(Traits::QPTR) {
            let (ptr, memory) =
                (b.offset(self.ptr, offset as i32), self.memory.at_offset(offset).to_operands());
            let ptr = b.matrix_pointer(ptr, self.layouts[layout].matrix);
            let Some(value) = stored else { return Ok(Some(b.load(ty, ptr, &memory))) };
            b.store(ptr, value, &memory);
            return Ok(None);
        }
        let Parts::Each(parts) = Parts::split(self.layouts, layout, |count| count <= MAX_PARTS)? else {
            return Err(too_large());
        };
        let mut loaded = Vec::new();
        for ((start, part), index) in parts.into_iter().zip(0..) {
            let stored = stored.map(|whole| b.extract(whole, index));
            loaded.extend(self.access(b, part, offset.wrapping_add(start), stored)?);
        }
        Ok(stored.is_none().then(|| b.op(Op::CompositeConstruct, ty, &loaded)))
    }
}
