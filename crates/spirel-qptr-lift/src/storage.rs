//! The second half of the lift: with every pointer direct, choose how each variable is stored and
//! rebuild its accesses.

mod access;
mod accessor;
mod atomic;
mod backing;
mod bits;
mod cells;
mod chain;
mod copy;
mod declare;
mod initializer;
mod length;
mod plan;
mod resolve;
mod typed;
mod views;

use rustc_hash::FxHashMap;
use spirel_ir::{
    Builder, Context, Diagnostics, Faults, Func, Global, Inst, Module, Op, Opcode, SideTable, Site, Target,
    Traits, Type, Value,
};
use spirel_layout::{Layouts, Twins};

use self::chain::Chains;
use self::plan::Home;
use crate::object::{Object, Owner};
use crate::survey::Survey;
use crate::{Decision, Lifted, Outcome, Rung};

struct Storage<'a, 'cx> {
    cx: &'cx Context,
    layouts: &'a mut Layouts<'cx>,
    target: &'a Target,
    survey: &'a Survey,
    homes: SideTable<Object, Home>,
    twins: Twins,
    chains: Chains,
    /// The extra variables on a buffer's binding, with their blocks, by the bytes in each of their cells.
    views: FxHashMap<(Object, u32), (Global, Type)>,
    /// The functions that load and store a cell of a variable whose type must stay.
    accessors: FxHashMap<(Object, Op), Func>,
    /// The access being rebuilt.
    current: Option<crate::Cause>,
    /// Whether the function being rebuilt has gained more than chains.
    is_changed: bool,
}

pub(crate) fn rebuild<'cx>(
    cx: &'cx Context,
    module: &mut Module,
    layouts: &mut Layouts<'cx>,
    target: &Target,
    survey: &Survey,
) -> Result<Lifted, Diagnostics> {
    let (homes, twins, chains, views, accessors) = Default::default();
    let mut storage = Storage {
        cx,
        layouts,
        target,
        survey,
        homes,
        twins,
        chains,
        views,
        accessors,
        current: None,
        is_changed: false,
    };
    let mut faults = Faults::default();
    storage.plan(module, &mut faults);
    faults.check(cx, module)?;
    storage.declare(module);
    let mut changed = Vec::new();
    for &func in survey.calls.postorder() {
        storage.function(module, func, &mut faults);
        changed.extend(std::mem::take(&mut storage.is_changed).then_some(func));
    }
    faults.check(cx, module)?;
    declare::drop_packing(cx, module, storage.layouts.settings());
    changed.extend(storage.accessors.values());
    Ok(Lifted { decisions: storage.decisions(), changed })
}

impl Storage<'_, '_> {
    fn function(&mut self, module: &mut Module, func: Func, faults: &mut Faults) {
        self.chains.start(&module[func]);
        let mut has_debug_info = false;
        Builder::rewrite_some(
            self.cx,
            module,
            func,
            |op| !op.only_computes(),
            |b, inst| {
                if b.function().is_debug_info(inst) {
                    has_debug_info = true;
                    drop_if_about_constant_pointer(b, inst);
                } else if let Err(fault) = self.instruction(b, inst) {
                    faults.report(Site::Inst(func, inst), fault);
                }
            },
        );
        self.chains.pass_names(&mut module[func]);
        if has_debug_info {
            module[func].drop_dangling_debug_info();
        }
    }

    #[inline]
    fn instruction(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        match b.function()[inst].op {
            Opcode::QOffset | Opcode::QIndex | Opcode::QElement | Opcode::QMatrix => {
                b.remove(inst);
                Ok(())
            }
            Opcode::Spv(Op::Load | Op::Store) => self.load_or_store(b, inst),
            Opcode::QCopy | Opcode::Spv(Op::CopyMemorySized) => self.copy(b, inst),
            Opcode::QArrayLength => self.array_length(b, inst),
            Opcode::QTyped => self.typed(b, inst),
            op if op.is_atomic() => self.atomic(b, inst),
            _ => Ok(()),
        }
    }

    /// Whether a pointer is one that this pass rebuilds, and not a physical or foreign one.
    #[inline]
    fn is_lowered(&self, b: &Builder<'_>, ptr: Value) -> bool {
        self.survey.object(b.func(), ptr).is_some() || b.type_of(ptr) == Type::QPTR
    }

    fn decisions(&self) -> Vec<Decision> {
        let mut decisions = Vec::with_capacity(self.homes.len());
        for (object, data) in
            self.survey.objects.iter().filter(|(_, data)| !matches!(data.owner, Owner::Parameter(..)))
        {
            let Home { rung, cause, reached, .. } = self.homes[object];
            // A view that is the variable's home has taken its place, and is no second variable.
            let rung = if rung == Rung::View { Rung::Retyped } else { rung };
            let (rung, cause) = reached.filter(|_| rung == Rung::Declared).unwrap_or((rung, cause));
            decisions.push(Decision { variable: data.owner.site(), class: data.class(), rung, cause });
        }
        decisions
    }
}

/// Debug info cannot name a constant that holds a logical pointer, since Vulkan has none.
fn drop_if_about_constant_pointer(b: &mut Builder<'_>, inst: Inst) {
    if b.function().args(inst).filter_map(Value::constant).any(|it| b.cx[it].holds(Traits::QPTR)) {
        b.remove(inst);
    }
}
