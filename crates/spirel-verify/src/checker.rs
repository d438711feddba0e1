//! The state of one check, its outline, and what any operand may refer to.

use rustc_hash::FxHashSet;
use spirel_ir::spirv::Decoration;
use spirel_ir::{
    AttrForm, Attrs, CallGraph, Const, Context, Diagnostic, Diagnostics, ExtSet, Faults, Function, Module,
    Op, Opcode, Operand, Site, SparseTable, Type, Value, ValueKind, View,
};

use crate::Promises;
use crate::types::Shape;

/// The outcome of one rule: what is wrong, if anything.
pub(crate) type Check<T = ()> = Result<T, Fault>;

/// What is wrong. It is one pointer, so that a rule that passes returns in a register.
pub(crate) struct Fault(Box<Diagnostic>);

impl<T: Into<Diagnostic>> From<T> for Fault {
    #[cold]
    #[inline(never)]
    fn from(message: T) -> Self {
        Self(Box::new(message.into()))
    }
}

impl Fault {
    /// Keeps the formatting of a message out of the code of its rule.
    #[cold]
    #[inline(never)]
    pub(crate) fn with(message: impl FnOnce() -> String) -> Self {
        message().into()
    }

    /// Says which declaration is at fault, where no site can.
    pub(crate) fn within(mut self, op: Opcode) -> Self {
        self.0.message = format!("{op}: {}", self.0.message);
        self
    }

    pub(crate) fn report(self, faults: &mut Faults, site: Site) {
        faults.report(site, *self.0);
    }
}

/// Fails the enclosing rule with a message unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::checker::Fault::with(|| format!($($message)+)));
        }
    };
}

pub(crate) use ensure;

/// The message for an operation whose view is not the one that its opcode calls for.
pub(crate) const MISSHAPEN: &str = "the operands are not of the number and kind that the operation takes";

/// An instruction, a global or a constant: the same rules apply to all three.
#[derive(Clone, Copy)]
pub(crate) struct Operation<'a> {
    pub(crate) op: Opcode,
    pub(crate) ty: Option<Type>,
    pub(crate) operands: &'a [Operand],
}

pub(crate) struct Checker<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) module: &'a Module,
    pub(crate) promises: Promises,
    pub(crate) faults: Faults,
    /// The function being scanned.
    pub(crate) function: Option<&'a Function>,
    /// The types that have passed.
    pub(crate) shapes: SparseTable<Type, Shape>,
    /// The constants that have passed, with their types.
    pub(crate) constants: SparseTable<Const, Type>,
    /// The pairs of types that differ only in layout.
    pub(crate) twins: FxHashSet<(Type, Type)>,
    /// What forward-declared pointers point to. These may form cycles, so they are checked last.
    pub(crate) pointees: Vec<Type>,
    /// Which globals, and after them which functions, exist.
    pub(crate) exists: smallvec::SmallVec<[bool; 64]>,
    pub(crate) has_calls: bool,
    /// The uses of function pointers, which matter only in reachable code.
    pub(crate) function_pointers: Vec<Site>,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(cx: &'a Context, module: &'a Module, promises: Promises) -> Self {
        Self {
            cx,
            module,
            promises,
            faults: Faults::default(),
            function: None,
            shapes: SparseTable::default(),
            constants: SparseTable::default(),
            twins: FxHashSet::default(),
            pointees: Vec::new(),
            exists: smallvec::smallvec![false; module.globals.len() + module.funcs.len()],
            has_calls: false,
            function_pointers: Vec::new(),
        }
    }

    pub(crate) fn run(&mut self) -> Result<(), Diagnostics> {
        self.module_scope();
        // A bad declaration would be reported again at each of its uses.
        self.faults.check(self.cx, self.module)?;
        self.bodies();
        while let Some(pointee) = self.pointees.pop() {
            self.check(Site::Module, |this| this.shape(pointee).map(drop));
        }
        if self.has_calls || !self.function_pointers.is_empty() {
            self.call_graph();
        }
        self.faults.check(self.cx, self.module)
    }

    /// Applies a rule, and records its failure. Returns whether it passed.
    #[inline]
    pub(crate) fn check(&mut self, site: Site, rule: impl FnOnce(&mut Self) -> Check) -> bool {
        rule(self).map_err(|fault| fault.report(&mut self.faults, site)).is_ok()
    }

    fn call_graph(&mut self) {
        let graph = CallGraph::of(self.cx, self.module);
        for call in graph.recursive_calls() {
            let callee = self.module.describe_func(self.cx, call.callee);
            let fault = Diagnostic::new(format!("this call to `{callee}` is recursive"))
                .with_note("shaders have no call stack: use a loop with an explicit stack");
            self.faults.report(Site::Inst(call.caller, call.inst), fault);
        }
        for &site in &self.function_pointers {
            if matches!(site, Site::Inst(func, _) if graph.reaches(func)) {
                let fault = Diagnostic::new("function pointers are not supported")
                    .with_note("switch on an integer, and call each function directly");
                self.faults.report(site, fault);
            }
        }
    }

    /// Checks what an operand refers to, unless that is an instruction.
    #[inline(always)]
    pub(crate) fn reference(&mut self, operand: Operand) -> Check {
        match operand {
            Operand::Type(ty) => self.shape(ty).map(drop),
            Operand::Value(value) => match value.kind() {
                ValueKind::Const(constant) => self.constant(constant).map(drop),
                ValueKind::Inst(_) => Err("a value of a function is used outside it".into()),
                _ => self.item(value),
            },
            Operand::Edge(_) => Err("only a terminator can name a block".into()),
            _ => Ok(()),
        }
    }

    /// Checks the ids among some decorations.
    #[inline(always)]
    pub(crate) fn decorations(&mut self, attrs: Attrs) -> Check {
        let has_ids = self.cx[attrs].iter().any(|attr| attr.form == AttrForm::Id);
        if has_ids { self.decoration_ids(attrs) } else { Ok(()) }
    }

    #[cold]
    fn decoration_ids(&mut self, attrs: Attrs) -> Check {
        let with_ids = self.cx[attrs].iter().filter(|attr| attr.form == AttrForm::Id);
        // A counter buffer is a hint for reflection, and does not keep its variable alive.
        let strong = with_ids.filter(|attr| attr.decoration != Decoration::CounterBuffer);
        strong.flat_map(|attr| &attr.args).try_for_each(|&arg| self.reference(arg))
    }

    /// The type of a value whose reference has been checked.
    #[inline(always)]
    pub(crate) fn type_of(&mut self, value: Value) -> Check<Type> {
        let ty = match value.kind() {
            ValueKind::Inst(inst) => self.function.and_then(|function| function[inst].ty),
            ValueKind::Const(constant) => return self.constant(constant),
            ValueKind::Global(global) => self.module[global].ty,
            ValueKind::Func(func) => Some(self.module[func].ty),
        };
        ty.ok_or_else(|| "an operand has no value".into())
    }

    /// Applies the rule for an operation whose references have been checked.
    #[inline]
    pub(crate) fn operation(&mut self, operation: Operation<'_>) -> Check {
        match operation.op {
            Opcode::Spv(op) => self.spv_operation(op, operation),
            _ => self.qptr_operation(operation),
        }
    }

    #[inline]
    fn spv_operation(&mut self, op: Op, operation: Operation<'_>) -> Check {
        match op {
            Op::Load | Op::Store => self.access(operation),
            Op::CopyMemory | Op::CopyMemorySized => self.copy(operation),
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR => self.chain(operation),
            Op::ArrayLength | Op::UntypedArrayLengthKHR => self.array_length(operation),
            Op::FunctionCall => self.call(operation),
            Op::Select => self.select(operation),
            Op::CompositeConstruct => self.construct(operation),
            Op::CompositeExtract | Op::CompositeInsert => self.part_access(operation),
            Op::VectorShuffle => self.shuffle(operation),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => self.dynamic_lane(operation),
            Op::CopyObject | Op::CopyLogical => self.copy_value(operation),
            Op::Bitcast => self.bitcast(operation),
            Op::SampledImage | Op::Image => self.image(operation),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => match operation.view() {
                View::Ext { set: ExtSet::OPENCL, op, args } => self.opencl(op, operation.result()?, args),
                View::Ext { .. } => operation.result().map(drop),
                _ => Err(MISSHAPEN.into()),
            },
            _ if operation.op.is_atomic() => self.atomic(operation),
            _ => self.by_signature(op, operation),
        }
    }
}

impl<'a> Operation<'a> {
    #[inline]
    pub(crate) fn view(self) -> View<'a> {
        View::of(self.op, self.operands)
    }

    /// The result type, of an operation that must have one.
    #[inline]
    pub(crate) fn result(self) -> Check<Type> {
        self.ty.ok_or_else(|| "the operation needs a result type".into())
    }

    /// Its operands, where they must be exactly `N` values.
    #[inline]
    pub(crate) fn values<const N: usize>(self) -> Check<[Value; N]> {
        let operands: &[Operand; N] = self.operands.try_into().map_err(|_| MISSHAPEN)?;
        let mut values = [operands[0].value().ok_or(MISSHAPEN)?; N];
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = operand.value().ok_or(MISSHAPEN)?;
        }
        Ok(values)
    }

    /// Whether this is debug information, which may describe any value.
    #[inline]
    pub(crate) fn is_debug_info(self) -> bool {
        matches!(self.operands, [Operand::ExtSet(set), ..] if set.is_debug_info())
    }
}
