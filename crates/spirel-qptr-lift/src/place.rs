//! A pointer kept symbolically: `root + constant + Σ index × stride`.

use num_integer::gcd;
use smallvec::SmallVec;
use spirel_ir::{Attrs, Bound, Builder, Inst, MatrixLayout, Op, Value, View};

use crate::index::Scope;
use crate::object::Object;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Root {
    Object(Object),
    /// A pointer that is not a run of offsets from something else: a phi, a load, a call result.
    Anchor(Inst),
    Null,
    Undefined,
}

/// `(value >> shift) * stride` bytes. The bits that are shifted out are known to be zero.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub(crate) value: Value,
    pub(crate) shift: u8,
    pub(crate) stride: u32,
    pub(crate) bound: Bound,
}

#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) root: Root,
    /// Which buffer of an array of them.
    pub(crate) element: Option<Value>,
    pub(crate) offset: i64,
    pub(crate) terms: SmallVec<[Term; 2]>,
    pub(crate) matrix: Option<MatrixLayout>,
    /// The decorations met on the way, such as `NonUniform`.
    pub(crate) attrs: Attrs,
}

impl Term {
    pub(crate) fn new(value: Value, stride: u32, bound: Bound) -> Self {
        Self { value, shift: 0, stride, bound }
    }

    /// The term in units that divide its stride, as a 32-bit integer.
    fn in_units(self, b: &mut Builder<'_>, unit: u32) -> Value {
        let unshifted = self.stride >> self.shift;
        let (value, factor) = if unshifted.is_multiple_of(unit) {
            (self.value, unshifted / unit)
        } else {
            (b.binary_by(Op::ShiftRightArithmetic, self.value, self.shift.into()), self.stride / unit)
        };
        let narrow = b.sign_extend(b.cx.u32_type(), value);
        b.binary_by(Op::IMul, narrow, factor.into())
    }
}

/// `constant + Σ terms / unit`, as a 32-bit integer. The unit divides every stride.
pub(crate) fn sum(b: &mut Builder<'_>, terms: &[Term], unit: u32, constant: i64) -> Value {
    // A count of bytes may be a step back or an offset past 2 GiB. Only the sum has a known sign.
    if unit > 1 && terms.iter().any(|term| term.stride >> term.shift == 1) {
        let bytes = sum(b, terms, 1, constant.wrapping_mul(unit.into()));
        return b.div_by(bytes, unit);
    }
    let mut total = b.u32(0);
    for term in terms {
        let part = term.in_units(b, unit);
        total = b.add(total, part);
    }
    b.add(total, b.u32(constant as u32))
}

impl Place {
    #[inline]
    pub(crate) fn at(root: Root) -> Self {
        Self { root, element: None, offset: 0, terms: SmallVec::new(), matrix: None, attrs: Attrs::NONE }
    }

    /// Applies a `qptr.offset`, `index`, `element` or `matrix`.
    #[inline]
    pub(crate) fn apply(&mut self, scope: Scope<'_>, inst: Inst) {
        self.matrix = None;
        match scope.function.view(inst) {
            View::Offset { bytes, .. } => self.offset += i64::from(bytes),
            View::Element { index, .. } => self.element = Some(index),
            View::Matrix { layout, .. } => self.matrix = Some(layout),
            View::Index { stride: 0, .. } => {}
            View::Index { index, stride, bound: Bound::None, .. } => self.step(scope, index, stride),
            View::Index { index, stride, bound, .. } => self.terms.push(Term::new(index, stride, bound)),
            _ => {}
        }
        let (cx, attrs) = (scope.cx, scope.function[inst].attrs);
        if self.attrs == Attrs::NONE {
            self.attrs = attrs;
        } else if attrs != Attrs::NONE && attrs != self.attrs {
            self.attrs = cx.attrs(cx[self.attrs].iter().chain(&cx[attrs]).cloned());
        }
    }

    fn step(&mut self, scope: Scope<'_>, index: Value, stride: u32) {
        if let Some(steps) = scope.cx.as_int(index).and_then(|steps| i32::try_from(steps).ok()) {
            // Far beyond any object only the low bits matter, and the sum must not overflow.
            self.offset += (i64::from(steps) * i64::from(stride)) % (1 << 32);
            return;
        }
        let (term, bytes) = scope.refine(index, stride);
        self.offset += bytes;
        self.terms.push(term);
    }

    pub(crate) fn offset_by(&self, bytes: impl Into<i64>) -> Self {
        Self { offset: self.offset + bytes.into(), ..self.clone() }
    }

    pub(crate) fn indexed(&self, term: Term) -> Self {
        let mut place = self.clone();
        place.terms.extend((term.stride != 0).then_some(term));
        place
    }

    /// The greatest number that divides every stride, or 0 if the offset is a constant.
    pub(crate) fn modulus(&self) -> u32 {
        self.terms.iter().fold(0, |modulus, term| gcd(modulus, term.stride))
    }

    /// The greatest power of two, up to 8, that the offset is always a multiple of.
    pub(crate) fn alignment(&self) -> u32 {
        1 << (self.modulus() | self.offset as u32 | 8).trailing_zeros()
    }

    /// The offset in bytes.
    pub(crate) fn bytes(&self, b: &mut Builder<'_>) -> Value {
        sum(b, &self.terms, 1, self.offset)
    }
}
