//! The one scan that finds which functions use pointers in ways that shaders cannot.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::spirv::StorageClass;
use spirel_ir::{
    Bound, Context, Func, Function, Inst, Module, Op, Opcode, Traits, Type, Value, Values, Variable, View,
};
use spirel_layout::Layouts;

use crate::locals::is_declared_part;

/// How many steps of an address the scan follows to its variable. Giving up only costs speed later.
const MAX_STEPS: usize = 32;

#[derive(Default)]
pub(super) struct Survey {
    /// The functions that pun private memory or keep pointers in memory or composites.
    pub(super) illegal: FxHashSet<Func>,
    /// The functions that return or store pointers, or take any but whole variables of the right type.
    pub(super) awkward: FxHashSet<Func>,
}

impl Survey {
    pub(super) fn everything(module: &Module) -> Self {
        Self { illegal: module.func_order.iter().copied().collect(), awkward: FxHashSet::default() }
    }

    pub(super) fn of(cx: &Context, module: &Module, layouts: &mut Layouts<'_>) -> Self {
        let (survey, passed, through_params) = Default::default();
        let mut scan = Scan { cx, module, layouts, survey, passed, through_params };
        for (func, function) in module.functions() {
            scan.function(func, function);
        }
        for &(func, param, offset, ty) in &scan.through_params {
            if scan
                .passed
                .get(&(func, param))
                .is_some_and(|&it| !is_declared_part(scan.layouts, it, offset, ty))
            {
                scan.survey.awkward.insert(func);
            }
        }
        scan.survey
    }

    pub(super) fn is_empty(&self) -> bool {
        self.illegal.is_empty() && self.awkward.is_empty()
    }
}

struct Scan<'a, 'cx> {
    cx: &'a Context,
    module: &'a Module,
    layouts: &'a mut Layouts<'cx>,
    survey: Survey,
    /// The declared type of the variables passed for each parameter.
    passed: FxHashMap<(Func, Inst), Type>,
    /// The offset and type of each access through a parameter.
    through_params: Vec<(Func, Inst, i64, Type)>,
}

impl Scan<'_, '_> {
    fn function(&mut self, func: Func, function: &Function) {
        let (mut is_illegal, mut is_awkward) = (false, self.holds_pointers(function.result_type(self.cx)));
        for (inst, data) in function.all_insts() {
            match data.op {
                Opcode::Spv(Op::Load | Op::Store | Op::FunctionCall | Op::CopyMemorySized)
                | Opcode::QCopy => {}
                Opcode::Spv(Op::CompositeExtract | Op::Phi | Op::Select) => {
                    is_illegal |= data.ty.is_some_and(|ty| self.holds_pointers(ty));
                    continue;
                }
                _ => continue,
            }
            match (function.view(inst), data.ty) {
                (View::Load { ptr, .. }, Some(ty)) => is_illegal |= self.is_illegal(func, ptr, ty),
                (View::Store { ptr, value, .. }, _) => {
                    let ty = self.module.type_of(self.cx, function, value);
                    is_awkward |= self.holds_pointers(ty);
                    is_illegal |= self.is_illegal(func, ptr, ty);
                }
                (View::Copy { to, from, to_type, from_type, .. }, _) => {
                    is_illegal |= self.is_illegal(func, to, to_type) | self.is_illegal(func, from, from_type);
                }
                (View::CopyBytes { .. }, _) => (is_illegal, is_awkward) = (true, true),
                (View::Call { callee, args }, _) => self.call(function, callee, args),
                _ => {}
            }
        }
        self.survey.illegal.extend(is_illegal.then_some(func));
        self.survey.awkward.extend(is_awkward.then_some(func));
    }

    /// Whether an access moves pointers, or puns private memory.
    #[inline]
    fn is_illegal(&mut self, func: Func, ptr: Value, ty: Type) -> bool {
        if self.holds_pointers(ty) {
            return true;
        }
        let function = &self.module[func];
        let (root, offset) = root_of(function, ptr);
        match self.variable(function, root) {
            Some(Variable { class: StorageClass::Function | StorageClass::Private, pointee, .. }) => {
                (pointee, offset) != (ty, 0) && !is_declared_part(self.layouts, pointee, offset, ty)
            }
            Some(_) => false,
            None => {
                let param = root.inst().filter(|&inst| function[inst].op == Op::FunctionParameter);
                self.through_params.extend(param.map(|param| (func, param, offset, ty)));
                false
            }
        }
    }

    fn call(&mut self, caller: &Function, callee: Func, args: Values<'_>) {
        let function = &self.module[callee];
        for (&param, arg) in function.params.iter().zip(args.iter()) {
            if function[param].ty.is_some_and(|ty| self.holds_pointers(ty))
                && !self.pass(caller, arg, (callee, param))
            {
                self.survey.awkward.insert(callee);
            }
        }
    }

    /// Notes what is passed for a parameter, and returns whether a shader may pass it.
    fn pass(&mut self, caller: &Function, arg: Value, param: (Func, Inst)) -> bool {
        let (root, _) = root_of(caller, arg);
        match self.variable(caller, root) {
            Some(variable) if variable.class == StorageClass::UniformConstant => true,
            Some(Variable { pointee, .. }) => {
                root == arg && *self.passed.entry(param).or_insert(pointee) == pointee
            }
            None => arg.inst().is_some_and(|it| {
                caller[it].op == Op::FunctionParameter && caller[it].ty == Some(Type::QPTR)
            }),
        }
    }

    #[inline]
    fn variable(&self, function: &Function, value: Value) -> Option<Variable> {
        match value.inst() {
            Some(inst) => function.variable(self.cx, inst),
            None => self.module[value.global()?].variable(self.cx),
        }
    }

    #[inline]
    fn holds_pointers(&self, ty: Type) -> bool {
        self.cx[ty].holds(Traits::QPTR)
    }
}

/// Where an address starts, and its offset from there if every array index is zero.
#[inline]
fn root_of(function: &Function, mut ptr: Value) -> (Value, i64) {
    let mut offset = 0;
    for _ in 0..MAX_STEPS {
        let Some(inst) = ptr.inst().filter(|&it| matches!(function[it].op, Opcode::QOffset | Opcode::QIndex))
        else {
            break;
        };
        match function.view(inst) {
            View::Offset { base, bytes } => (ptr, offset) = (base, offset + i64::from(bytes)),
            View::Index { base, bound: Bound::Below(_) | Bound::InArray, .. } => ptr = base,
            _ => break,
        }
    }
    (ptr, offset)
}
