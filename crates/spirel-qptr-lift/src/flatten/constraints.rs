//! Reading off a module how pointers flow through values, calls and memory.

use rustc_hash::FxHashMap;
use spirel_ir::spirv::Decoration;
use spirel_ir::{
    Bound, Context, Diagnostics, Faults, Func, Handle, Inst, Module, Op, Opcode, Site, Traits, Type, Value,
    View, handle,
};
use spirel_layout::Layouts;

use super::Outcome;
use super::congruence::{Congruence, FAR, Span};
use crate::index::Scope;
use crate::place::{Place, Root};
use crate::survey::Survey;
use crate::uses::accessed_type;

handle! {
    /// An anchor, a composite that holds pointers, or the result of a function. A composite's
    /// pointers are not told apart.
    pub(super) struct Node;
}

/// Integers below this are never the address of an object.
pub(super) const FIRST_ADDRESS: u32 = 1 << 16;

#[derive(Clone, Copy)]
pub(super) enum Base {
    Object(crate::object::Object),
    Node(Node),
    Null,
    Undefined,
    /// Any pointer that an integer can stand for.
    Integer,
}

/// A pointer as a base and the offsets from it, with the size of the access through it.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub(super) base: Base,
    pub(super) span: Span,
    pub(super) is_non_uniform: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Constraint {
    Flow {
        to: Node,
        from: Source,
        is_choice: bool,
    },
    /// A load of a pointer, or with no node, of anything else.
    Read {
        to: Option<Node>,
        at: Source,
    },
    /// A store of a pointer, or with no value, of anything else.
    Write {
        value: Option<Source>,
        at: Source,
    },
    Copy {
        to: Source,
        from: Source,
    },
    /// A conversion to an integer.
    Expose(Source),
}

#[derive(Default)]
pub(super) struct Constraints {
    /// The node of each value, and with no instruction, of each function's result.
    pub(super) nodes: FxHashMap<(Func, Option<Inst>), Node>,
    pub(super) list: Vec<Constraint>,
    /// Whether a pointer is made from an integer of 32 bits or fewer.
    pub(super) has_narrow_integers: bool,
}

impl Source {
    fn of(base: Base) -> Self {
        Self {
            base,
            span: Span { starts: Congruence::ZERO, first: 0, last: 0, size: 0 },
            is_non_uniform: false,
        }
    }

    pub(super) fn from_place(cx: &Context, place: &Place, anchor: impl FnOnce(Inst) -> Option<Node>) -> Self {
        let base = match place.root {
            Root::Object(object) => Base::Object(object),
            Root::Anchor(inst) => anchor(inst).map_or(Base::Undefined, Base::Node),
            Root::Null => Base::Null,
            Root::Undefined => Base::Undefined,
        };
        let (mut first, mut last) = (place.offset, place.offset);
        for term in &place.terms {
            match term.bound {
                Bound::Below(limit) => {
                    last = last.saturating_add_unsigned(u64::from(limit - 1) * u64::from(term.stride))
                }
                Bound::InArray => last = FAR,
                Bound::None => (first, last) = (-FAR, FAR),
            }
        }
        let span = Span {
            starts: Congruence::new(place.offset, place.modulus()),
            first: first.clamp(-FAR, FAR),
            last: last.clamp(-FAR, FAR),
            size: 0,
        };
        Self { base, span, is_non_uniform: cx.has_attr(place.attrs, Decoration::NonUniform) }
    }

    fn sized(self, size: i64) -> Self {
        Self { span: Span { size, ..self.span }, ..self }
    }
}

impl Constraints {
    pub(super) fn of(
        cx: &Context,
        module: &Module,
        layouts: &mut Layouts<'_>,
        survey: &Survey,
    ) -> Result<Self, Diagnostics> {
        let (mut out, mut faults) = (Self::default(), Faults::default());
        for &func in survey.calls.postorder().iter().rev() {
            let function = &module[func];
            let mut reader =
                Reader { scope: Scope { cx, module, function }, func, layouts, survey, out: &mut out };
            for block in function.blocks() {
                for inst in function.body(block) {
                    reader
                        .instruction(inst)
                        .unwrap_or_else(|fault| faults.report(Site::Inst(func, inst), fault));
                }
                for edge in &function[block].edges {
                    function[edge.target]
                        .params
                        .iter()
                        .zip(&edge.args)
                        .for_each(|(&param, &arg)| reader.flow((func, Some(param)), arg, true));
                }
            }
        }
        faults.check(cx, module).map(|()| out)
    }

    fn node(&mut self, key: (Func, Option<Inst>)) -> Node {
        let next = Node::new(self.nodes.len());
        *self.nodes.entry(key).or_insert(next)
    }
}

struct Reader<'a, 'cx> {
    scope: Scope<'a>,
    func: Func,
    layouts: &'a mut Layouts<'cx>,
    survey: &'a Survey,
    out: &'a mut Constraints,
}

impl Reader<'_, '_> {
    fn holds_pointer(&self, value: Value) -> bool {
        self.scope.cx[self.scope.type_of(value)].holds(Traits::QPTR)
    }

    fn source(&mut self, value: Value) -> Source {
        match value.inst() {
            _ if self.scope.type_of(value) == Type::QPTR => {
                self.place(&self.survey.place(self.scope.cx, self.func, value))
            }
            Some(inst) => Source::of(Base::Node(self.out.node((self.func, Some(inst))))),
            None if value.constant().is_some_and(|it| self.scope.cx[it].op == Op::ConstantNull) => {
                Source::of(Base::Null)
            }
            None => Source::of(Base::Undefined),
        }
    }

    fn place(&mut self, place: &Place) -> Source {
        Source::from_place(self.scope.cx, place, |anchor| Some(self.out.node((self.func, Some(anchor)))))
    }

    fn flow(&mut self, to: (Func, Option<Inst>), value: Value, is_choice: bool) {
        if self.holds_pointer(value) {
            let from = self.source(value);
            self.flow_from(to, from, is_choice);
        }
    }

    fn flow_from(&mut self, to: (Func, Option<Inst>), from: Source, is_choice: bool) {
        let to = self.out.node(to);
        self.out.list.push(Constraint::Flow { to, from, is_choice });
    }

    fn instruction(&mut self, inst: Inst) -> Outcome {
        let (function, result) = (self.scope.function, (self.func, Some(inst)));
        match function.view(inst) {
            View::Load { ptr, .. } => self.access(inst, ptr, true, None)?,
            View::Store { ptr, value, .. } => self.access(inst, ptr, false, Some(value))?,
            View::Atomic { ptr, .. } => self.access(inst, ptr, true, Some(inst.into()))?,
            View::Typed { ptr } => self.access(inst, ptr, true, Some(inst.into()))?,
            copy @ (View::Copy { .. } | View::CopyBytes { .. }) => self.copy(copy)?,
            View::Call { callee, args } => self.call(inst, callee, args),
            View::Return { value: Some(value) } => self.flow((self.func, None), value, true),
            View::Unary { op: Op::ConvertPtrToU, value } if self.holds_pointer(value) => {
                let exposed = self.source(value);
                self.out.list.push(Constraint::Expose(exposed));
            }
            View::Unary { op: Op::ConvertUToPtr, value } if self.holds_pointer(inst.into()) => {
                self.integer(inst, value)
            }
            View::Index { .. } if self.survey.is_anchor(self.func, inst) => {
                let from = self.place(&self.survey.extended_place(self.scope, self.func, inst));
                self.flow_from(result, from, false);
            }
            view if view.address_base().is_none() && self.holds_pointer(inst.into()) => {
                function.args(inst).for_each(|arg| self.flow(result, arg, true));
            }
            _ => {}
        }
        Ok(())
    }

    fn integer(&mut self, inst: Inst, value: Value) {
        let cx = self.scope.cx;
        let from = match cx.as_uint(value).filter(|&number| number < FIRST_ADDRESS.into()) {
            Some(number) => self.place(&Place::at(Root::Null).offset_by(number as i64)),
            None => {
                self.out.has_narrow_integers |=
                    cx.int_width(self.scope.type_of(value)).is_some_and(|width| width <= 32);
                Source::of(Base::Integer)
            }
        };
        self.flow_from((self.func, Some(inst)), from, true);
    }

    fn call(&mut self, inst: Inst, callee: Func, args: spirel_ir::Values<'_>) {
        for (arg, &param) in args.iter().zip(&self.scope.module[callee].params) {
            if self.survey.object(callee, param.into()).is_none() {
                self.flow((callee, Some(param)), arg, false);
            }
        }
        if self.holds_pointer(inst.into()) {
            let from = Source::of(Base::Node(self.out.node((callee, None))));
            self.flow_from((self.func, Some(inst)), from, false);
        }
    }

    /// The bytes that an access of a type spans.
    fn size(&mut self, ty: Option<Type>, ptr: Value) -> Outcome<i64> {
        let Some(ty) = ty else { return Ok(FAR) };
        let layout = self.layouts.of(ty, self.survey.place(self.scope.cx, self.func, ptr).matrix)?;
        Ok(if self.layouts[layout].is_unsized { FAR } else { self.layouts[layout].size.into() })
    }

    fn access(&mut self, inst: Inst, ptr: Value, reads: bool, written: Option<Value>) -> Outcome {
        if self.scope.type_of(ptr) != Type::QPTR {
            return Ok(());
        }
        let ty = accessed_type(self.scope, inst);
        let at = self.source(ptr).sized(self.size(ty, ptr)?);
        let is_pointer = ty == Some(Type::QPTR);
        if reads {
            let to = is_pointer.then(|| self.out.node((self.func, Some(inst))));
            self.out.list.push(Constraint::Read { to, at });
        }
        if let Some(value) = written {
            let value = is_pointer.then(|| self.source(value));
            self.out.list.push(Constraint::Write { value, at });
        }
        Ok(())
    }

    fn copy(&mut self, copy: View<'_>) -> Outcome {
        let (to, from, sizes, moves_members) = match copy {
            View::Copy { to, from, to_type, from_type, .. } => (
                to,
                from,
                [self.size(Some(to_type), to)?, self.size(Some(from_type), from)?],
                to_type != from_type,
            ),
            View::CopyBytes { to, from, size, .. } => (
                to,
                from,
                [self.scope.cx.as_uint(size).map_or(FAR, |size| size.min(FAR as u64) as i64); 2],
                false,
            ),
            _ => return Ok(()),
        };
        let (mut to, from) = (self.source(to).sized(sizes[0]), self.source(from).sized(sizes[1]));
        // Twins have their members at different offsets, so any part may land anywhere in the target.
        if moves_members {
            to.span = Span {
                starts: Congruence::ANY,
                first: to.span.first - sizes[1],
                last: to.span.last + sizes[0],
                size: sizes[1],
            };
        }
        self.out.list.push(Constraint::Copy { to, from });
        Ok(())
    }
}

/// Whether an instruction is a copy.
pub(super) fn is_copy(op: Opcode) -> bool {
    crate::uses::accessed_operands(op) == 2
}
