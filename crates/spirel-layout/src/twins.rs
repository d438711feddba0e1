//! Twins: types of one shape that differ in layout decorations, or in how they store booleans.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{
    Attrs, Builder, ConstKind, Context, Func, Function, Op, Operand, Operands, SparseTable, Traits, Type,
    TypeKind, Value, Variable, Version,
};

/// The twin of a type without layout decorations. [`Twins::strip`] remembers its answers.
pub fn strip(cx: &Context, ty: Type) -> Type {
    Twins::default().strip(cx, ty)
}

/// Finds plain twins and converts values between twins. One serves one module.
#[derive(Clone, Debug, Default)]
pub struct Twins {
    plain: SparseTable<Type, Type>,
    likenesses: FxHashMap<(Type, Type), Likeness>,
    converters: FxHashMap<(Type, Type), Func>,
}

/// How much two types have in common, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    None,
    /// Some boolean in one is an integer in the other.
    Shape,
    /// They match logically, as `OpCopyLogical` requires.
    Leaves,
}

/// A conversion of more parts than this gets a function of its own.
const INLINE_PARTS: u32 = 32;

impl Twins {
    /// The twin of a type that a `Function`, `Private` or `Workgroup` variable may have.
    ///
    /// A type without layout decorations is its own twin, and so is any pointer. Any other loses
    /// all its decorations but `CPacked`, since they describe an interface.
    pub fn strip(&mut self, cx: &Context, ty: Type) -> Type {
        if !cx[ty].holds(Traits::LAID_OUT) {
            return ty;
        }
        if let Some(known) = self.plain.get(ty) {
            return known;
        }
        let strip_part =
            |operand: &Operand| operand.ty().map_or(*operand, |part| self.strip(cx, part).into());
        let operands: Operands = cx[ty].operands.iter().map(strip_part).collect();
        let attrs = cx.filter_attrs(cx[ty].attrs, |attr| attr.decoration == Decoration::CPacked);
        let plain = cx.intern_type(cx[ty].op, &operands, attrs, 0);
        self.plain.insert(ty, plain);
        plain
    }

    /// Converts a value to a twin of its type. A boolean pairs with an integer that holds 0 or 1.
    ///
    /// Where `OpCopyLogical` cannot serve, small values are taken apart in place. Large ones go
    /// through a function that loops over arrays, so the code is linear in the types' declarations.
    /// Those functions are added to the module, and use typed pointers to their own variables.
    pub fn convert(&mut self, b: &mut Builder<'_>, value: Value, to: Type) -> Value {
        let (cx, from) = (b.cx, b.type_of(value));
        if from == to {
            return value;
        }
        match (value.constant().map(|constant| cx.const_kind(constant)), cx.kind(cx.lane_type(to))) {
            (Some(ConstKind::Null), _) => cx.null(to).into(),
            (Some(ConstKind::Undef), _) => cx.undef(to).into(),
            (_, TypeKind::Bool) => b.compare(Op::INotEqual, value, splat(cx, from, 0)),
            (_, TypeKind::Int { .. }) if cx[from].holds(Traits::BOOL) => {
                b.select(value, splat(cx, to, 1), splat(cx, to, 0))
            }
            (_, TypeKind::Array { .. } | TypeKind::Struct { .. }) => self.convert_aggregate(b, value, to),
            _ => b.bitcast(to, value),
        }
    }

    fn convert_aggregate(&mut self, b: &mut Builder<'_>, value: Value, to: Type) -> Value {
        let (cx, from) = (b.cx, b.type_of(value));
        let (copies_logically, plain) =
            (b.module.version >= Version(1, 4), [from, to].map(|ty| self.strip(cx, ty)));
        if copies_logically && self.likeness(cx, from, to) == Likeness::Leaves {
            b.op(Op::CopyLogical, to, &[value])
        } else if parts_left(cx, from, to, INLINE_PARTS).is_some() {
            self.convert_parts(b, value, to)
        } else if copies_logically && plain != [from, to] {
            // From SPIR-V 1.5 the variables of a converter may have no layout decorations.
            [plain[0], plain[1], to].into_iter().fold(value, |value, ty| self.convert(b, value, ty))
        } else {
            let converter = self.converter(b, from, to);
            b.call(converter, &[value])
        }
    }

    /// Whether [`Self::convert`] can turn a value of one type into the other.
    pub fn are_twins(&mut self, cx: &Context, from: Type, to: Type) -> bool {
        self.likeness(cx, from, to) != Likeness::None
    }

    fn likeness(&mut self, cx: &Context, from: Type, to: Type) -> Likeness {
        use TypeKind::{Array, Bool, Int, Struct, Vector};
        match (cx.kind(from), cx.kind(to)) {
            _ if from == to => return Likeness::Leaves,
            (Bool, Int { .. }) | (Int { .. }, Bool) => return Likeness::Shape,
            (Array { .. }, Array { .. }) | (Vector { .. }, Vector { .. }) => {}
            (Struct { members: left }, Struct { members: right }) if left.len() == right.len() => {}
            _ => return Likeness::None,
        }
        if let Some(&known) = self.likenesses.get(&(from, to)) {
            return known;
        }
        let of_part = |pair| match pair {
            (&Operand::Type(from), &Operand::Type(to)) => self.likeness(cx, from, to),
            (from_length, to_length) if from_length == to_length => Likeness::Leaves,
            _ => Likeness::None,
        };
        let likeness =
            cx[from].operands.iter().zip(&cx[to].operands).map(of_part).min().unwrap_or(Likeness::Leaves);
        self.likenesses.insert((from, to), likeness);
        likeness
    }

    fn convert_parts(&mut self, b: &mut Builder<'_>, value: Value, to: Type) -> Value {
        let cx = b.cx;
        let convert_part = |index| {
            let part = b.extract(value, index);
            Some(self.convert(b, part, cx.part(to, index)?))
        };
        let parts: SmallVec<[Value; 8]> =
            (0..cx.part_count(to).unwrap_or(0)).filter_map(convert_part).collect();
        b.construct(to, &parts)
    }

    fn converter(&mut self, caller: &mut Builder<'_>, from: Type, to: Type) -> Func {
        if let Some(&known) = self.converters.get(&(from, to)) {
            return known;
        }
        let cx = caller.cx;
        let func = caller.module.add_func(Function::define(cx, to, &[from]));
        let b = &mut Builder::new(cx, caller.module, func);
        let value = b.function().params[0].into();
        let converted = match (cx.kind(from), cx.kind(to)) {
            (TypeKind::Array { element: source, .. }, TypeKind::Array { element: target, length }) => {
                let pointer = |ty| cx.pointer(StorageClass::Function, ty);
                let (input, output) = (local(b, from), local(b, to));
                b.store(input, value, &[]);
                b.for_range(splat(cx, cx.const_type(length), 0), length.into(), |b, index| {
                    let slot = b.op(Op::AccessChain, pointer(source), &[input, index]);
                    let element = b.load(source, slot, &[]);
                    let element = self.convert(b, element, target);
                    let slot = b.op(Op::AccessChain, pointer(target), &[output, index]);
                    b.store(slot, element, &[]);
                });
                b.load(to, output, &[])
            }
            _ => self.convert_parts(b, value, to),
        };
        b.ret(Some(converted));
        self.converters.insert((from, to), func);
        func
    }
}

/// What remains of a budget after one is spent on each part that a conversion takes out.
fn parts_left(cx: &Context, from: Type, to: Type, budget: u32) -> Option<u32> {
    if from == to || !matches!(cx.kind(to), TypeKind::Array { .. } | TypeKind::Struct { .. }) {
        return Some(budget);
    }
    (0..cx.part_count(to)?).try_fold(budget, |left, index| {
        parts_left(cx, cx.part(from, index)?, cx.part(to, index)?, left.checked_sub(1)?)
    })
}

/// An integer constant, or a vector of it.
fn splat(cx: &Context, ty: Type, number: u64) -> Value {
    let lane = cx.scalar(cx.lane_type(ty), number);
    cx.part_count(ty).map_or(lane, |lanes| cx.composite(ty, (0..lanes).map(|_| lane))).into()
}

fn local(b: &mut Builder<'_>, ty: Type) -> Value {
    let declaration = Variable::new(b.cx, StorageClass::Function, ty).typed(Attrs::NONE);
    b.function_mut().add_variable(&declaration).into()
}
