//! Scalar expressions that emit themselves, so that an expansion reads as its formula.

use std::cell::RefCell;
use std::ops;

use smallvec::SmallVec;
use spirel_ir::spirv::{Decoration, GlslStd450Op as Glsl, StorageClass};
use spirel_ir::{Attr, Attrs, Bound, Builder, Context, ExtSet, Op, Type, TypeKind, Value, Variable};

/// A scalar value with the means to compute more. Its type picks the opcode of each operator:
/// integers are unsigned unless a method says otherwise, and floats are never contracted or reordered.
#[derive(Clone, Copy)]
pub(crate) struct Expr<'e> {
    builder: &'e RefCell<Builder<'e>>,
    value: Value,
}

/// The right operand of an operation: an expression, or a number of the left operand's type.
pub(crate) trait Term<'e>: Copy {
    fn like(self, other: Expr<'e>) -> Expr<'e>;
}

/// Emits a formula of some scalars.
pub(crate) fn compute(
    b: &mut Builder<'_>,
    args: &[Value],
    formula: impl for<'e> FnOnce(&[Expr<'e>]) -> Expr<'e>,
) -> Value {
    compute_many(b, args, |args| vec![formula(args)])[0]
}

/// Emits a formula with several results.
pub(crate) fn compute_many(
    b: &mut Builder<'_>,
    args: &[Value],
    formula: impl for<'e> FnOnce(&[Expr<'e>]) -> Vec<Expr<'e>>,
) -> Vec<Value> {
    let (func, block, position, loc) = (b.func(), b.block(), b.position(), b.loc);
    let mut shared = Builder::new(b.cx, b.module, func);
    shared.go_to(block, position);
    shared.loc = loc;
    let builder = &RefCell::new(shared);
    let args: Vec<Expr<'_>> = args.iter().map(|&value| Expr { builder, value }).collect();
    let results = formula(&args).iter().map(|result| result.value).collect();
    let (block, position) = (builder.borrow().block(), builder.borrow().position());
    b.go_to(block, position);
    results
}

/// Forbids the driver to contract or reorder the instruction that defines `value`.
pub(crate) fn make_precise(b: &mut Builder<'_>, value: Value) {
    let Some(inst) = value.inst() else { return };
    b.function_mut()[inst].attrs = b.cx.attrs([Attr::flag(Decoration::NoContraction)]);
}

/// The width in bits of an integer or a float.
pub(crate) fn scalar_width(cx: &Context, ty: Type) -> Option<u32> {
    match cx.kind(ty) {
        TypeKind::Int { width, .. } | TypeKind::Float { width } => Some(width),
        _ => None,
    }
}

impl<'e> Expr<'e> {
    /// Emits anything else, and makes an expression of its result.
    pub(crate) fn emit(self, emit: impl FnOnce(&mut Builder<'e>, Value) -> Value) -> Self {
        Self { value: emit(&mut self.builder.borrow_mut(), self.value), ..self }
    }

    pub(crate) fn cx(self) -> &'e Context {
        self.builder.borrow().cx
    }

    pub(crate) fn ty(self) -> Type {
        self.builder.borrow().type_of(self.value)
    }

    pub(crate) fn width(self) -> u32 {
        scalar_width(self.cx(), self.ty()).unwrap_or(1)
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self.cx().kind(self.ty()), TypeKind::Float { .. })
    }

    /// Whether this is the integer constant zero.
    pub(crate) fn is_zero(self) -> bool {
        self.cx().as_uint(self.value) == Some(0)
    }

    /// A number of the same type.
    pub(crate) fn constant(self, number: impl Term<'e>) -> Self {
        number.like(self)
    }

    /// An instruction with this as its only operand.
    pub(crate) fn unary(self, op: Op, ty: Type) -> Self {
        self.emit(|b, value| b.op(op, ty, &[value]))
    }

    /// An instruction with two operands and a result of any type.
    pub(crate) fn binary(self, op: Op, ty: Type, right: impl Term<'e>) -> Self {
        let right = right.like(self).value;
        self.emit(|b, left| b.op(op, ty, &[left, right]))
    }

    /// An instruction of `GLSL.std.450`, whose result has this type.
    pub(crate) fn glsl(self, op: Glsl, rest: &[Self]) -> Self {
        let args: SmallVec<[Value; 3]> = [self].iter().chain(rest).map(|arg| arg.value).collect();
        self.emit(|b, value| b.ext(ExtSet::GLSL, op as u32, b.type_of(value), &args))
    }

    /// The value of one of two terms, by this condition. The first sets the type.
    pub(crate) fn select(self, if_true: Self, if_false: impl Term<'e>) -> Self {
        let if_false = if_false.like(if_true).value;
        self.emit(|b, condition| b.select(condition, if_true.value, if_false))
    }

    /// This, unless the condition holds, and then `special`.
    pub(crate) fn unless(self, condition: Self, special: impl Term<'e>) -> Self {
        condition.select(special.like(self), self)
    }

    /// Like [`Self::select`] between two formulas of `args`, but runs only one of them.
    pub(crate) fn branch<const N: usize>(
        self,
        args: [Self; N],
        if_true: for<'f> fn([Expr<'f>; N]) -> Expr<'f>,
        if_false: for<'f> fn([Expr<'f>; N]) -> Expr<'f>,
    ) -> Self {
        let (ty, args) = (args[0].ty(), args.map(|arg| arg.value));
        let arm = |b: &mut Builder<'_>, truth| {
            let formula = if truth { if_true } else { if_false };
            Some(compute(b, &args, |args| formula(std::array::from_fn(|n| args[n]))))
        };
        self.emit(|b, condition| b.if_else(condition, Some(ty), arm).expect("it has a result type"))
    }

    /// Repeats `step` on a state for as long as `test` holds.
    pub(crate) fn iterate<const N: usize>(
        state: [Self; N],
        test: impl for<'f> FnOnce([Expr<'f>; N], Expr<'f>) -> Expr<'f>,
        step: impl for<'f> FnOnce([Expr<'f>; N], Expr<'f>) -> [Expr<'f>; N],
        invariant: Self,
    ) -> [Self; N] {
        let with_invariant = |state: &[Value]| [state, &[invariant.value]].concat();
        let last = invariant.builder.borrow_mut().while_loop(
            &state.map(|part| part.value),
            |b, state| {
                compute(b, &with_invariant(state), |all| test(std::array::from_fn(|n| all[n]), all[N]))
            },
            |b, state| {
                let all = with_invariant(state);
                compute_many(b, &all, |all| step(std::array::from_fn(|n| all[n]), all[N]).into()).into()
            },
        );
        std::array::from_fn(|position| Self { value: last[position], ..invariant })
    }

    /// The `count` words of a table that start at this index.
    pub(crate) fn look_up(self, table: &[u32], count: u32) -> Vec<Self> {
        let (cx, length) = (self.cx(), table.len() as u32);
        let array = cx.array(cx.u32_type(), Some(cx.u32(length)), Attrs::NONE);
        let initializer = Some(cx.composite(array, table.iter().map(|&word| cx.u32(word))).into());
        let variable = Variable { initializer, ..Variable::new(cx, StorageClass::Private, array) };
        let start = self.emit(|b, _| b.module.add_global(variable.untyped(Attrs::NONE)).into()).value;
        let load = |b: &mut Builder<'e>, index| {
            let entry = b.index(start, index, 4, Bound::Below(length));
            b.load(cx.u32_type(), entry, &[])
        };
        (0..count).map(|position| (self + position).emit(load)).collect()
    }

    /// An integer, truncated or extended with zeros.
    pub(crate) fn resize(self, width: u32) -> Self {
        self.emit(|b, value| b.zero_extend(b.cx.int_type(width, false), value))
    }

    /// An integer, truncated or extended with its sign.
    pub(crate) fn resize_signed(self, width: u32) -> Self {
        self.emit(|b, value| b.sign_extend(b.cx.int_type(width, false), value))
    }

    /// A float at another width.
    pub(crate) fn resize_float(self, width: u32) -> Self {
        if self.width() == width {
            return self;
        }
        self.unary(Op::FConvert, self.cx().float_type(width)).emit(|b, converted| {
            make_precise(b, converted);
            converted
        })
    }

    /// The same bits as another type.
    pub(crate) fn bitcast(self, ty: Type) -> Self {
        self.emit(|b, value| b.bitcast(ty, value))
    }

    /// The same bits as an integer.
    pub(crate) fn bits(self) -> Self {
        self.bitcast(self.cx().int_type(self.width(), false))
    }

    /// The 32-bit words of a single or a double, the lowest first. These need no 64-bit integers.
    pub(crate) fn words(self) -> Vec<Self> {
        if self.width() <= 32 {
            return vec![self.bits()];
        }
        let pair = self.bitcast(self.cx().vector(self.cx().u32_type(), 2));
        vec![pair.part(0), pair.part(1)]
    }

    /// The word with the sign and the exponent.
    pub(crate) fn high_word(self) -> Self {
        self.words()[self.width().div_ceil(32) as usize - 1]
    }

    /// The float with another [`Self::high_word`].
    pub(crate) fn with_high_word(self, high: Self) -> Self {
        if self.width() <= 32 {
            return high.bitcast(self.ty());
        }
        let low = self.words()[0].value;
        high.emit(|b, high| b.construct(b.cx.vector(b.cx.u32_type(), 2), &[low, high])).bitcast(self.ty())
    }

    /// One part of a composite.
    pub(crate) fn part(self, index: u32) -> Self {
        self.emit(|b, value| b.extract(value, index))
    }

    /// The top bit alone, as a number.
    pub(crate) fn top_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// Whether the top bit of an integer or a float is set.
    pub(crate) fn has_sign(self) -> Self {
        if self.is_float() { self.high_word() } else { self }.slt(0)
    }

    /// A right shift that copies the sign.
    pub(crate) fn sar(self, count: impl Term<'e>) -> Self {
        self.arithmetic(Op::ShiftRightArithmetic, count)
    }

    /// Whether this is less than `right`, both signed.
    pub(crate) fn slt(self, right: impl Term<'e>) -> Self {
        self.compare(Op::SLessThan, right)
    }

    fn compare(self, op: Op, right: impl Term<'e>) -> Self {
        let right = right.like(self).value;
        self.emit(|b, left| b.compare(op, left, right))
    }

    /// An operation whose result has this type.
    pub(crate) fn arithmetic(self, op: Op, right: impl Term<'e>) -> Self {
        let (right, is_float) = (right.like(self).value, self.is_float());
        self.emit(|b, left| {
            let result = b.binary(op, left, right);
            if is_float {
                make_precise(b, result);
            }
            result
        })
    }

    fn pick(self, for_integers: Op, for_others: Op) -> Op {
        if self.cx().int_width(self.ty()).is_some() { for_integers } else { for_others }
    }
}

macro_rules! comparisons {
    ($($name:ident $integer:ident $float:ident,)*) => {
        impl<'e> Expr<'e> {$(
            pub(crate) fn $name(self, right: impl Term<'e>) -> Self {
                self.compare(self.pick(Op::$integer, Op::$float), right)
            }
        )*}
    };
}

comparisons! {
    eq IEqual FOrdEqual,
    ne INotEqual FUnordNotEqual,
    lt ULessThan FOrdLessThan,
    le ULessThanEqual FOrdLessThanEqual,
    gt UGreaterThan FOrdGreaterThan,
    ge UGreaterThanEqual FOrdGreaterThanEqual,
}

macro_rules! operators {
    ($($trait:ident $name:ident $integer:ident $other:ident,)*) => {$(
        impl<'e, T: Term<'e>> ops::$trait<T> for Expr<'e> {
            type Output = Self;

            fn $name(self, right: T) -> Self {
                self.arithmetic(self.pick(Op::$integer, Op::$other), right)
            }
        }

        impl<'e> ops::$trait<Expr<'e>> for f64 {
            type Output = Expr<'e>;

            fn $name(self, right: Expr<'e>) -> Expr<'e> {
                ops::$trait::$name(self.like(right), right)
            }
        }
    )*};
}

operators! {
    Add add IAdd FAdd,
    Sub sub ISub FSub,
    Mul mul IMul FMul,
    Div div UDiv FDiv,
    BitAnd bitand BitwiseAnd LogicalAnd,
    BitOr bitor BitwiseOr LogicalOr,
    BitXor bitxor BitwiseXor LogicalNotEqual,
    Shl shl ShiftLeftLogical ShiftLeftLogical,
    Shr shr ShiftRightLogical ShiftRightLogical,
}

impl ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(self.pick(Op::SNegate, Op::FNegate), self.ty())
    }
}

impl ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(self.pick(Op::Not, Op::LogicalNot), self.ty())
    }
}

impl<'e> Term<'e> for Expr<'e> {
    fn like(self, _: Self) -> Self {
        self
    }
}

impl<'e> Term<'e> for u64 {
    /// The bits of an integer or of a float.
    fn like(self, other: Expr<'e>) -> Expr<'e> {
        other.emit(|b, value| b.cx.scalar(b.type_of(value), self).into())
    }
}

impl<'e> Term<'e> for u32 {
    fn like(self, other: Expr<'e>) -> Expr<'e> {
        u64::from(self).like(other)
    }
}

impl<'e> Term<'e> for i32 {
    fn like(self, other: Expr<'e>) -> Expr<'e> {
        (self as u64).like(other)
    }
}

impl<'e> Term<'e> for f64 {
    /// Formulas on halves are computed on singles, so this needs no third case.
    fn like(self, other: Expr<'e>) -> Expr<'e> {
        if other.width() == 64 { self.to_bits() } else { (self as f32).to_bits().into() }.like(other)
    }
}
