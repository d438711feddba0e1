//! Copying functions, so that each knows more about the pointers that it is given.
//!
//! A function that handles indirect pointers is *open*. Each open function ends up belonging to one
//! entry point, since it may come to name that entry point's variables. Within an entry point it is
//! copied for each combination of variables that its arguments point into, up to a cap; the calls
//! past the cap share one copy, which takes tags. So the output is linear in the input.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_ir::{CallSite, Context, Func, Function, Module, SideTable, Value, View};

use crate::initialize::distinct_roots;
use crate::place::Root;
use crate::survey::Survey;

/// The most copies of a small function for one entry point.
const MAX_COPIES: usize = 8;

/// A larger function is copied only as often as fits in this many instructions.
const COPY_BUDGET: usize = 2048;

/// For each parameter, the variable that it points into if that is known, with its function.
type Bases = SmallVec<[Option<(Option<Func>, Value)>; 4]>;

struct Instance {
    func: Func,
    root: Func,
    bases: Bases,
}

/// Returns the open functions, callers first, each with its entry point.
pub(super) fn specialize(cx: &Context, module: &mut Module, survey: &Survey) -> Vec<(Func, Func)> {
    let mut is_open = SideTable::filled(module.funcs.len(), false);
    for &func in survey.calls.postorder() {
        is_open[func] =
            survey.is_indirect(func) || survey.calls.calls_from(func).iter().any(|call| is_open[call.callee]);
    }
    let mut plan = Plan::default();
    for root in distinct_roots(cx, module).into_iter().filter(|&root| is_open[root]) {
        plan.instances.entry(root).or_default().push(Instance { func: root, root, bases: Bases::new() });
    }
    let mut open = Vec::new();
    // Every copy of a function is made before the calls in the original are redirected.
    for &original in survey.calls.postorder().iter().rev() {
        for instance in plan.instances.remove(&original).unwrap_or_default() {
            for call in survey.calls.calls_from(original).iter().filter(|call| is_open[call.callee]) {
                let bases = instance.bases_of(cx, &module[instance.func], survey, call, &module[call.callee]);
                let callee = plan.instance(cx, module, call.callee, instance.root, bases);
                module[instance.func].operands_mut(call.inst)[0] = callee.into();
            }
            open.extend(module[instance.func].entry().map(|_| (instance.func, instance.root)));
        }
    }
    open
}

#[derive(Default)]
struct Plan {
    instances: FxHashMap<Func, Vec<Instance>>,
    /// The instances of each function for each entry point.
    by_root: FxHashMap<(Func, Func), Vec<(Bases, Func)>>,
}

impl Plan {
    fn instance(
        &mut self,
        cx: &Context,
        module: &mut Module,
        original: Func,
        root: Func,
        mut bases: Bases,
    ) -> Func {
        let known = self.by_root.entry((original, root)).or_default();
        let cap = (COPY_BUDGET / module[original].inst_count().max(1)).clamp(1, MAX_COPIES);
        let find = |bases: &Bases| known.iter().find(|(key, _)| key == bases).map(|&(_, func)| func);
        if find(&bases).is_none() && known.len() >= cap {
            bases.fill(None);
        }
        if let Some(func) = find(&bases) {
            return func;
        }
        let instances = self.instances.entry(original).or_default();
        let func = if instances.is_empty() { original } else { module.copy_func(cx, original) };
        known.push((bases.clone(), func));
        instances.push(Instance { func, root, bases });
        func
    }
}

impl Instance {
    /// A copy numbers its instructions as its original does, so the original's survey serves it.
    fn bases_of(
        &self,
        cx: &Context,
        function: &Function,
        survey: &Survey,
        call: &CallSite,
        callee: &Function,
    ) -> Bases {
        let View::Call { args, .. } = function.view(call.inst) else { return Bases::new() };
        let base = |arg| match survey.place(cx, call.caller, arg).root {
            Root::Object(object) => {
                let variable = survey.objects[object].owner.value();
                Some((variable.inst().map(|_| self.func), variable))
            }
            Root::Anchor(inst) => {
                *self.bases.get(function.params.iter().position(|&param| param == inst)?)?
            }
            Root::Null | Root::Undefined => None,
        };
        args.iter()
            .zip(&callee.params)
            .map(|(arg, &param)| base(arg).filter(|_| survey.is_anchor(call.callee, param)))
            .collect()
    }
}
