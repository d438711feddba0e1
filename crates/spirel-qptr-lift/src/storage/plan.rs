//! Deciding which variables must give up their declared types.
//!
//! Views and accessors leave the declared type in use, so they are added later, as accesses need
//! them. Only a change that affects every access to a variable has to be known beforehand.

use rustc_hash::FxHashMap;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{
    Diagnostic, Faults, Func, Inst, Module, Opcode, SideTable, Site, Traits, Type, Value, Version, View,
};
use spirel_layout::Layout;

use super::backing::Backing;
use super::{Outcome, Storage};
use crate::index::Scope;
use crate::object::{Object, ObjectData};
use crate::parts::{Parts, check_divisible, is_empty, opaque_bytes};
use crate::place::{Place, Root};
use crate::uses::{accessed_operands, accessed_type};
use crate::{Cause, Rung};

/// How one object is stored.
#[derive(Clone, Copy)]
pub(super) struct Home {
    pub(super) rung: Rung,
    pub(super) cause: Option<Cause>,
    /// The view or accessor that an access turned out to need.
    pub(super) reached: Option<(Rung, Option<Cause>)>,
    /// The variable that accesses try first, and the type that its offsets count into.
    pub(super) variable: Value,
    pub(super) contents: Type,
    /// Whether the variable loses the layout decorations of that type.
    pub(super) is_stripped: bool,
    /// The bytes in each integer if the variable is retyped.
    pub(super) cell: u32,
    /// Found once, since finding it scans the members.
    fallback: Option<Fallback>,
    /// Whether an instruction needs a pointer of the declared type.
    is_pinned: bool,
}

/// What happens to a variable whose declared type does not serve every access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fallback {
    Retype,
    /// A view is added beside it.
    View,
    /// A view takes over all accesses, since the declared qualifiers would be untrue beside one.
    Replace,
    Accessor,
}

impl Cause {
    pub(super) fn of(module: &Module, func: Func, inst: Inst, place: &Place) -> Self {
        let data = &module[func][inst];
        Self { op: data.op, func, loc: data.loc, offset: place.offset, stride: place.modulus() }
    }
}

impl Storage<'_, '_> {
    pub(super) fn plan(&mut self, module: &Module, faults: &mut Faults) {
        let survey = self.survey;
        self.homes = SideTable::with_capacity(survey.objects.len());
        for data in survey.objects.values() {
            let (variable, contents, is_stripped) =
                (data.owner.value(), data.contents(self.cx), self.must_strip(module, data));
            self.homes.push(Home {
                rung: Rung::Declared,
                cause: None,
                reached: None,
                variable,
                contents,
                is_stripped,
                cell: 4,
                fallback: None,
                is_pinned: false,
            });
        }
        let mut copies = Vec::new();
        for &(func, inst) in &survey.accesses {
            let scope = Scope { cx: self.cx, module, function: &module[func] };
            if let Err(fault) = self.plan_access(scope, func, inst, &mut copies) {
                faults.report(Site::Inst(func, inst), fault);
            }
        }
        if self.homes.values().iter().any(|home| home.rung != Rung::Declared) {
            self.spread_over_copies(&copies);
            for (object, data) in survey.objects.iter() {
                if let Err(fault) = self.settle(object, data) {
                    faults.report(data.owner.site(), fault);
                }
            }
        }
    }

    /// Whether Vulkan forbids the layout decorations that an object's type has.
    #[inline]
    fn must_strip(&self, module: &Module, data: &ObjectData) -> bool {
        let (cx, variable) = (self.cx, data.variable);
        let is_forbidden = match variable.class {
            StorageClass::Function | StorageClass::Private => module.version >= Version(1, 5),
            StorageClass::Workgroup => !data.is_workgroup_block(cx, module),
            _ => false,
        };
        is_forbidden
            && (cx[variable.pointee].holds(Traits::LAID_OUT)
                || cx.has_attr(cx[variable.pointer_type].attrs, Decoration::ArrayStride))
    }

    #[inline]
    pub(super) fn fallback(&mut self, object: Object) -> Outcome<Fallback> {
        let fallback = self.homes[object].fallback.map_or_else(|| self.find_fallback(object), Ok)?;
        Ok(*self.homes[object].fallback.insert(fallback))
    }

    fn find_fallback(&mut self, object: Object) -> Outcome<Fallback> {
        let (cx, data) = (self.cx, &self.survey.objects[object]);
        Ok(match data.class() {
            _ if data.is_internal() || (data.is_buffer() && self.target.single_view) => Fallback::Retype,
            _ if data.forbids_views => Fallback::Replace,
            _ if data.is_buffer() => Fallback::View,
            // An accessor of the declared type could read neither padding nor all the bits of a float.
            StorageClass::PushConstant | StorageClass::ShaderRecordBufferKHR => {
                let layout = self.layouts.of(data.variable.pointee, None)?;
                let shows_all = self.layouts[layout].dense && !cx[data.variable.pointee].holds(Traits::FLOAT);
                if shows_all { Fallback::Accessor } else { Fallback::Retype }
            }
            _ => Fallback::Accessor,
        })
    }

    fn plan_access(
        &mut self,
        scope: Scope<'_>,
        func: Func,
        inst: Inst,
        copies: &mut Vec<[(Object, Cause); 2]>,
    ) -> Outcome {
        let op = scope.function[inst].op;
        if accessed_operands(op) == 2 {
            return self.plan_copy(scope, func, inst, copies);
        }
        let Some(ptr) = scope.function.args(inst).next() else { return Ok(()) };
        let Some(object) = self.survey.root(func, ptr) else { return Ok(()) };
        let (group, fallback) = (self.survey.objects[object].group, self.fallback(object)?);
        self.homes[group].is_pinned |=
            op == Opcode::QTyped && super::typed::written_through(scope.function, inst).is_none();
        if op == Opcode::QArrayLength
            && fallback == Fallback::Retype
            && self.backing(object).is_ok_and(|it| it.is_open_ended && self.tail(&it).is_none())
        {
            self.give_up(
                object,
                Cause::of(scope.module, func, inst, &self.survey.place(self.cx, func, ptr)),
            )?;
        }
        let Some(ty) =
            accessed_type(scope, inst).filter(|_| matches!(fallback, Fallback::Retype | Fallback::Replace))
        else {
            return Ok(());
        };
        let place = self.survey.place(self.cx, func, ptr);
        let (backing, layout) = (self.backing(object)?, self.layouts.of(ty, place.matrix)?);
        let is_shared_atomic = op.is_atomic() && self.survey.objects[object].is_shared();
        if is_shared_atomic && self.layouts[layout].size == 8 && fallback == Fallback::Retype {
            self.homes[group].cell = 8;
        }
        if self.exact(&backing, &place, layout).is_some() {
            return Ok(());
        }
        check_divisible(self.layouts, layout)?;
        let is_served = match fallback {
            Fallback::Retype if is_shared_atomic => {
                self.atomic_cell(&backing, &place, self.layouts[layout].size).is_some()
            }
            Fallback::Retype => self.serves(&backing, &place, layout)?,
            _ => false,
        };
        if !is_served {
            self.give_up(object, Cause::of(scope.module, func, inst, &place))?;
        }
        Ok(())
    }

    /// A copy is of whole parts if both sides keep their types, and otherwise of integers.
    fn plan_copy(
        &mut self,
        scope: Scope<'_>,
        func: Func,
        inst: Inst,
        copies: &mut Vec<[(Object, Cause); 2]>,
    ) -> Outcome {
        let (View::Copy { to, from, .. } | View::CopyBytes { to, from, .. }) = scope.function.view(inst)
        else {
            return Ok(());
        };
        let places = [to, from].map(|ptr| self.survey.place(self.cx, func, ptr));
        let [Root::Object(target), Root::Object(source)] = [places[0].root, places[1].root] else {
            return Ok(());
        };
        let sides = [(target, &places[0]), (source, &places[1])]
            .map(|(object, place)| (object, Cause::of(scope.module, func, inst, place)));
        if self.whole_copy(scope.module, scope.function.view(inst), &places, [target, source])?.is_some() {
            copies.push(sides);
            return Ok(());
        }
        sides.into_iter().try_for_each(|(object, cause)| self.require_cells(object, cause).map(drop))
    }

    /// Makes an object serve integers at any offset. Returns whether that took its type away.
    fn require_cells(&mut self, object: Object, cause: Cause) -> Outcome<bool> {
        let backing = self.backing(object)?;
        let is_served = match self.fallback(object)? {
            Fallback::Retype => self.cell_lanes(&backing, &Place::at(Root::Object(object))).is_some(),
            Fallback::Replace => false,
            Fallback::View | Fallback::Accessor => true,
        };
        if is_served { Ok(false) } else { self.give_up(object, cause) }
    }

    fn give_up(&mut self, object: Object, cause: Cause) -> Outcome<bool> {
        let rung = if self.fallback(object)? == Fallback::Replace { Rung::View } else { Rung::Retyped };
        let home = &mut self.homes[self.survey.objects[object].group];
        let is_new = home.rung == Rung::Declared;
        if is_new {
            (home.rung, home.cause) = (rung, Some(cause));
        }
        Ok(is_new)
    }

    /// A side that has lost its type makes a whole copy one of integers, for the other side too.
    fn spread_over_copies(&mut self, copies: &[[(Object, Cause); 2]]) {
        let objects = &self.survey.objects;
        let mut partners: FxHashMap<Object, Vec<(Object, Cause)>> = FxHashMap::default();
        for &[to, from] in copies {
            partners.entry(objects[to.0].group).or_default().push(from);
            partners.entry(objects[from.0].group).or_default().push(to);
        }
        let mut pending: Vec<Object> =
            objects.keys().filter(|&object| self.homes[object].rung != Rung::Declared).collect();
        while let Some(group) = pending.pop() {
            for (partner, cause) in partners.remove(&group).unwrap_or_default() {
                if self.require_cells(partner, cause) == Ok(true) {
                    pending.push(objects[partner].group);
                }
            }
        }
    }

    /// Whether the parts of a type serve an access, one by one.
    fn serves(&self, backing: &Backing, place: &Place, layout: Layout) -> Outcome<bool> {
        let direct = || self.exact(backing, place, layout).or_else(|| self.similar(backing, place, layout));
        if is_empty(self.layouts, layout) || direct().is_some() {
            return Ok(true);
        }
        match Parts::of(self.layouts, layout)? {
            Parts::None => Ok(self.has_cells_for(backing, place, self.layouts[layout].size)),
            Parts::Loop(repeat) => {
                self.serves(backing, &place.indexed(repeat.term(backing.variable)), repeat.element)
            }
            Parts::Each(parts) => parts.into_iter().try_fold(true, |so_far, (offset, part)| {
                Ok(so_far && self.serves(backing, &place.offset_by(offset), part)?)
            }),
        }
    }

    /// Gives an object its group's decision, and the type that follows from it.
    fn settle(&mut self, object: Object, data: &ObjectData) -> Outcome {
        let Home { rung, cause, cell, is_pinned, .. } = self.homes[data.group];
        if rung == Rung::Declared {
            return Ok(());
        }
        if self.cx[data.variable.pointee].holds(Traits::OPAQUE) {
            return Err(opaque_bytes());
        }
        if is_pinned && rung == Rung::Retyped {
            return Err(Diagnostic::new(
                "a variable is accessed as another type, but an instruction needs it as declared",
            ));
        }
        let contents = self.cells_type(object, cell)?;
        self.homes[object] = Home { rung, cause, contents, cell, is_stripped: false, ..self.homes[object] };
        Ok(())
    }
}
