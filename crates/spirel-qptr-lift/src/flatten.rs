//! The first half of the lift: making every pointer direct.
//!
//! In general a pointer is a tag, which names an object or is 0 for null, and an offset. Provenance
//! says which tags and offsets each pointer can have, and so which of the two it needs at run time.

mod addresses;
mod congruence;
mod constraints;
mod dispatch;
mod form;
mod memory;
mod normalize;
mod origin;
mod outline;
mod provenance;
mod rewrite;
mod specialize;
mod stored;
mod variables;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::{
    Context, Diagnostic, Diagnostics, Faults, Func, Inst, Module, SideTable, Site, Substitution, Traits,
};
use spirel_layout::Layouts;

use self::form::Flat;
use self::provenance::Provenance;
use crate::Outcome;
use crate::object::Object;
use crate::survey::{Reach, Survey};

/// Returns the functions that it changed.
pub(crate) fn flatten<'cx>(
    cx: &'cx Context,
    module: &mut Module,
    layouts: &mut Layouts<'cx>,
    survey: Survey,
) -> Result<Vec<Func>, Diagnostics> {
    refuse_exchanges(cx, module, &survey)?;
    normalize::normalize(cx, module, layouts, &survey)?;
    drop(survey);
    let open = specialize::specialize(cx, module, &Survey::of(cx, module, Reach::Short)?);
    let survey = Survey::of(cx, module, Reach::Short)?;
    let provenance = Provenance::of(cx, module, layouts, &survey)?;
    let mut flattening = Flattening::new(cx, module, layouts, &survey, &provenance, &open);
    // Callers come first, so that a call still sees the parameters that its callee had.
    for &(func, root) in &open {
        flattening.function(module, func, root);
    }
    flattening.faults.check(cx, module)?;
    flattening.settle_variables(module);
    flattening.faults.check(cx, module)?;
    Ok(open.iter().map(|&(func, _)| func).chain(flattening.helpers.into_values()).collect())
}

/// A tag means nothing outside the module.
fn refuse_exchanges(cx: &Context, module: &Module, survey: &Survey) -> Result<(), Diagnostics> {
    let mut faults = Faults::default();
    for data in survey.objects.values().iter().filter(|data| !data.is_internal()) {
        if cx[data.variable.pointee].holds(Traits::QPTR) {
            faults.report(data.owner.site(), stored::exchanged_with_host());
        }
    }
    let declarations =
        survey.calls.postorder().iter().copied().filter(|&func| module[func].entry().is_none());
    for func in module.roots(cx).chain(declarations) {
        let function = &module[func];
        if function.params.iter().any(|&param| survey.is_anchor(func, param))
            || cx[function.result_type(cx)].holds(Traits::QPTR)
        {
            let fault =
                Diagnostic::new("an imported or exported function takes or returns a logical pointer");
            faults.report(Site::Func(func), fault.with_note("link the modules before legalizing them"));
        }
    }
    faults.check(cx, module)
}

struct Flattening<'a, 'cx> {
    cx: &'cx Context,
    layouts: &'a mut Layouts<'cx>,
    survey: &'a Survey,
    provenance: &'a Provenance,
    /// For each entry point, the objects that its code names. It must not come to use any other.
    named_by: FxHashMap<Func, FxHashSet<Object>>,
    /// Those of them that are in the wide set, in its order.
    wide_by: FxHashMap<Func, Vec<Object>>,
    /// The entry point whose code is being rewritten.
    root: Option<Func>,
    /// The run-time parts of each anchor of the current function.
    flats: SideTable<Inst, Option<Flat>>,
    variables: variables::Variables,
    address_space: addresses::AddressSpace,
    helpers: FxHashMap<outline::Helper, Func>,
    substitution: Substitution,
    faults: Faults,
}

impl<'a, 'cx> Flattening<'a, 'cx> {
    fn new(
        cx: &'cx Context,
        module: &Module,
        layouts: &'a mut Layouts<'cx>,
        survey: &'a Survey,
        provenance: &'a Provenance,
        open: &[(Func, Func)],
    ) -> Self {
        let mut named_by: FxHashMap<Func, FxHashSet<Object>> = FxHashMap::default();
        for &(func, root) in open {
            named_by
                .entry(root)
                .or_default()
                .extend(module[func].uses().filter_map(|value| survey.object(func, value)));
        }
        let ranks: FxHashMap<Object, usize> = provenance.wide.iter().copied().zip(0..).collect();
        let wide_among = |named: &FxHashSet<Object>| {
            let mut wide: Vec<Object> = named.iter().copied().filter(|it| ranks.contains_key(it)).collect();
            wide.sort_unstable_by_key(|object| ranks[object]);
            wide
        };
        let wide_by = named_by.iter().map(|(&root, named)| (root, wide_among(named))).collect();
        let (flats, variables, address_space, helpers, substitution, faults) = Default::default();
        Self {
            cx,
            layouts,
            survey,
            provenance,
            named_by,
            wide_by,
            root: None,
            flats,
            variables,
            address_space,
            helpers,
            substitution,
            faults,
        }
    }

    /// Whether the current entry point can have a pointer to an object.
    fn can_reach(&self, object: Object) -> bool {
        self.root.and_then(|root| self.named_by.get(&root)).is_some_and(|named| named.contains(&object))
    }

    /// The objects of the wide set that the current entry point can have a pointer to.
    fn wide_objects(&self) -> &[Object] {
        self.root.and_then(|root| self.wide_by.get(&root)).map_or(&[], Vec::as_slice)
    }

    fn pointer_size(&self) -> u32 {
        self.layouts.settings().pointer_size
    }
}
