//! Emitting access chains.

use smallvec::SmallVec;
use spirel_ir::spirv::Decoration;
use spirel_ir::{Attrs, Bound, Builder, Function, Inst, Op, Operands, SideTable, Type, Value};

use super::Storage;
use super::backing::Backing;
use super::resolve::{Path, Step};
use crate::place::{Place, sum};

/// A typed pointer, with the type that it points to.
#[derive(Clone, Copy)]
pub(super) struct Typed {
    pub(super) ptr: Value,
    pub(super) pointee: Type,
}

/// The chains of the current function, so that accesses through one pointer share one.
#[derive(Default)]
pub(super) struct Chains {
    /// For each pointer, the type last accessed through it and the chain to that.
    built: SideTable<Inst, Option<(Type, Typed)>>,
    /// The constants for the first few members, which nearly every chain needs.
    small_numbers: [Option<Value>; 8],
}

impl Chains {
    pub(super) fn start(&mut self, function: &Function) {
        self.built.refill(function.inst_count(), None);
    }

    #[inline]
    pub(super) fn known(&self, ptr: Value, accessed: Type) -> Option<Typed> {
        let (ty, typed) = (*self.built.get(ptr.inst()?)?)?;
        (ty == accessed).then_some(typed)
    }

    /// Gives each chain the name of the pointer that it replaces.
    pub(super) fn pass_names(&self, function: &mut Function) {
        for position in 0..function.names.len() {
            let chain =
                self.built.get(function.names[position].0).and_then(|built| built.as_ref()?.1.ptr.inst());
            if let Some(chain) = chain.filter(|&chain| function[chain].op == Op::AccessChain) {
                function.names[position].0 = chain;
            }
        }
    }
}

impl Storage<'_, '_> {
    /// The chain for an access of the declared type. It goes where the pointer was computed, from
    /// where it reaches the pointer's other accesses.
    pub(super) fn shared_chain(
        &mut self,
        b: &mut Builder<'_>,
        ptr: Value,
        backing: &Backing,
        place: &Place,
        path: &Path,
    ) -> Typed {
        let Some(inst) = ptr.inst().filter(|_| self.survey.object(b.func(), ptr).is_none()) else {
            return self.chain_with(b, backing, place, path, place.attrs);
        };
        let (block, position, loc) = (b.block(), b.position(), b.loc);
        b.go_to(block, Some(inst));
        b.loc = b.function()[inst].loc;
        let typed = self.chain_with(b, backing, place, path, place.attrs);
        if position != Some(inst) {
            b.go_to(block, position);
        }
        b.loc = loc;
        self.chains.built[inst] = Some((self.layouts[path.part].ty, typed));
        typed
    }

    /// A chain to a part of what an access touches.
    pub(super) fn chain(
        &mut self,
        b: &mut Builder<'_>,
        backing: &Backing,
        place: &Place,
        path: &Path,
    ) -> Typed {
        let attrs = self.cx.filter_attrs(place.attrs, |attr| attr.decoration == Decoration::NonUniform);
        self.chain_with(b, backing, place, path, attrs)
    }

    fn chain_with(
        &mut self,
        b: &mut Builder<'_>,
        backing: &Backing,
        place: &Place,
        path: &Path,
        attrs: Attrs,
    ) -> Typed {
        let mut operands = Operands::new();
        operands.push(backing.variable.into());
        if self.survey.objects[backing.object].descriptors(self.cx).is_some() {
            operands.push(place.element.unwrap_or_else(|| b.u32(0)).into());
        }
        for &step in &path.steps {
            operands.push(self.index(b, place, step).into());
        }
        let declared = self.layouts[path.part].ty;
        let pointee = if backing.is_stripped { self.twins.strip(self.cx, declared) } else { declared };
        if operands.len() == 1 {
            return Typed { ptr: backing.variable, pointee };
        }
        let chain = b.emit(Op::AccessChain, Some(self.cx.pointer(backing.class, pointee)), &operands);
        b.function_mut()[chain].attrs = attrs;
        Typed { ptr: chain.into(), pointee }
    }

    #[inline]
    fn index(&mut self, b: &mut Builder<'_>, place: &Place, step: Step) -> Value {
        let mut terms = step.terms(place);
        match (terms.next(), terms.next()) {
            (None, _) => match self.chains.small_numbers.get_mut(step.constant as usize) {
                Some(number) => *number.get_or_insert_with(|| b.u32(step.constant as u32)),
                None => b.u32(step.constant as u32),
            },
            (Some(term), None)
                if step.constant == 0
                    && term.stride == step.stride
                    && term.shift == 0
                    && term.bound != Bound::None =>
            {
                term.value
            }
            _ => {
                self.is_changed = true;
                sum(b, &step.terms(place).collect::<SmallVec<[_; 2]>>(), step.stride, step.constant)
            }
        }
    }
}
