//! Constant expressions that only kernels may have, such as the address of a variable as a number.

use rustc_hash::FxHashMap;
use spirel_ir::{
    Attrs, Builder, Const, Context, Faults, Func, Module, Op, Operand, Operands, Site, SparseTable, Traits,
    Value,
};

/// Computes such constants by instructions at the start of a function that uses them.
pub(super) fn expand(cx: &Context, module: &mut Module, func: Func) {
    let mut foreign = Foreign { cx, known: SparseTable::default() };
    let used: Vec<Const> =
        module[func].uses().filter_map(Value::constant).filter(|&it| foreign.holds(it)).collect();
    if used.is_empty() {
        return;
    }
    let (mut b, mut computed) = (Builder::new(cx, module, func), FxHashMap::default());
    for constant in used {
        foreign.emit(&mut b, constant, &mut computed);
    }
    for variable in b.function().variables.clone() {
        let Some(mut declared) = b.function().variable(cx, variable) else { continue };
        let Some(&value) = declared.initializer.take().and_then(|it| computed.get(&it.constant()?)) else {
            continue;
        };
        b.function_mut().redeclare(variable, &declared.untyped(Attrs::NONE));
        b.store(variable.into(), value, &[]);
    }
    module[func]
        .map_uses(|value| value.constant().and_then(|it| computed.get(&it)).copied().unwrap_or(value));
}

/// Reports the globals that start out as such constants.
pub(super) fn check_initializers(cx: &Context, module: &Module, faults: &mut Faults) {
    let mut foreign = Foreign { cx, known: SparseTable::default() };
    for global in module.live_globals() {
        let initializer = module[global].variable(cx).and_then(|variable| variable.initializer?.constant());
        if initializer.is_some_and(|constant| foreign.holds(constant)) {
            faults.report(
                Site::Global(global),
                "this initializer has an `OpSpecConstantOp` that shaders may not have",
            );
        }
    }
}

struct Foreign<'cx> {
    cx: &'cx Context,
    known: SparseTable<Const, bool>,
}

impl Foreign<'_> {
    /// Whether a constant is or holds an operation. Shaders allow some, but which depends on the
    /// version and the types, and a driver folds the instructions just as well.
    fn holds(&mut self, constant: Const) -> bool {
        let def = &self.cx[constant];
        if !def.holds(Traits::SPECIALIZED) {
            return false;
        }
        self.known.get(constant).unwrap_or_else(|| {
            let mut parts = def.operands.iter().filter_map(|operand| operand.value()?.constant());
            let holds = def.op == Op::SpecConstantOp || parts.any(|part| self.holds(part));
            self.known.insert(constant, holds);
            holds
        })
    }

    fn emit(
        &mut self,
        b: &mut Builder<'_>,
        constant: Const,
        computed: &mut FxHashMap<Const, Value>,
    ) -> Value {
        if let Some(&value) = computed.get(&constant) {
            return value;
        }
        let def = &self.cx[constant];
        let mut expand = |&operand: &Operand| match operand.value().and_then(Value::constant) {
            Some(part) if self.holds(part) => self.emit(b, part, computed).into(),
            _ => operand,
        };
        let operands: Operands = def.operands.iter().map(&mut expand).collect();
        let (op, operands) = match (def.op.spv(), &operands[..]) {
            (Some(Op::SpecConstantOp), [Operand::Literal(op), rest @ ..]) => {
                (Op::from_u32(*op).map_or(def.op, Into::into), rest)
            }
            (Some(Op::SpecConstantComposite), parts) => (Op::CompositeConstruct.into(), parts),
            (_, operands) => (def.op, operands),
        };
        let value = b.emit(op, def.ty, operands).into();
        computed.insert(constant, value);
        value
    }
}
