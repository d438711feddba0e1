//! The types of operations on values: arithmetic, composites, casts and calls.

use spirel_ir::{Op, Operand, Type, TypeKind, Values, View};

use crate::checker::{Check, Checker, MISSHAPEN, Operation, ensure};
use crate::types::{Class, Shape};

/// An operation that works lane by lane: all its operands have as many lanes as its result.
struct Signature {
    result: Class,
    operands: Class,
    arity: usize,
    widths: Widths,
}

/// Which numbers of a [`Signature`] are equally wide.
#[derive(Clone, Copy)]
enum Widths {
    All,
    Operands,
    ResultAndFirst,
    None,
}

#[inline]
fn signature(op: Op) -> Option<Signature> {
    use Class::{Bool, Float, Int, Pointer};
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    let (result, operands, arity, widths) = match op {
        Op::SNegate | Op::Not | Op::BitReverse => (Int, Int, 1, Widths::All),
        Op::IAdd | Op::ISub | Op::IMul | Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod => {
            (Int, Int, 2, Widths::All)
        }
        Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor => (Int, Int, 2, Widths::All),
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
            (Int, Int, 2, Widths::ResultAndFirst)
        }
        Op::FNegate => (Float, Float, 1, Widths::All),
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod => (Float, Float, 2, Widths::All),
        Op::UConvert | Op::SConvert | Op::BitCount | Op::SatConvertSToU | Op::SatConvertUToS => {
            (Int, Int, 1, Widths::None)
        }
        Op::FConvert => (Float, Float, 1, Widths::None),
        Op::ConvertFToU | Op::ConvertFToS => (Int, Float, 1, Widths::None),
        Op::ConvertUToF | Op::ConvertSToF => (Float, Int, 1, Widths::None),
        Op::ConvertPtrToU => (Int, Pointer, 1, Widths::None),
        Op::ConvertUToPtr => (Pointer, Int, 1, Widths::None),
        Op::PtrCastToGeneric | Op::GenericCastToPtr => (Pointer, Pointer, 1, Widths::None),
        Op::PtrEqual | Op::PtrNotEqual => (Bool, Pointer, 2, Widths::None),
        Op::PtrDiff => (Int, Pointer, 2, Widths::None),
        Op::LogicalNot => (Bool, Bool, 1, Widths::None),
        _ if within(Op::IsNan, Op::SignBitSet) => (Bool, Float, 1, Widths::None),
        _ if within(Op::LessOrGreater, Op::Unordered) => (Bool, Float, 2, Widths::Operands),
        _ if within(Op::LogicalEqual, Op::LogicalAnd) => (Bool, Bool, 2, Widths::None),
        _ if within(Op::IEqual, Op::SLessThanEqual) => (Bool, Int, 2, Widths::Operands),
        _ if within(Op::FOrdEqual, Op::FUnordGreaterThanEqual) => (Bool, Float, 2, Widths::Operands),
        _ => return None,
    };
    Some(Signature { result, operands, arity, widths })
}

impl Shape {
    #[inline]
    fn fits(self, class: Class) -> bool {
        self.class == class || class == Class::Pointer && self.is_pointer()
    }
}

impl Checker<'_> {
    /// Checks an operation that has a [`Signature`], and accepts any other.
    #[inline]
    pub(crate) fn by_signature(&mut self, op: Op, operation: Operation<'_>) -> Check {
        if op == Op::CompositeConstructReplicateEXT {
            return self.replica(operation);
        }
        let Some(signature) = signature(op) else { return Ok(()) };
        let ty = operation.result()?;
        let result = self.shape(ty)?;
        ensure!(operation.operands.len() == signature.arity, "{MISSHAPEN}");
        if result.class == Class::Cooperative {
            return Values::new(operation.operands).map(drop).ok_or_else(|| MISSHAPEN.into());
        }
        ensure!(result.fits(signature.result), "the result cannot have type {}", self.name(ty));
        let mut width =
            matches!(signature.widths, Widths::All | Widths::ResultAndFirst).then_some(result.width);
        for operand in operation.operands {
            let ty = self.type_of(operand.value().ok_or(MISSHAPEN)?)?;
            let shape = self.shape(ty)?;
            let fits = shape.fits(signature.operands) && shape.lanes == result.lanes;
            ensure!(
                fits && width.is_none_or(|it| it == shape.width),
                "an operand cannot have type {}",
                self.name(ty)
            );
            width = matches!(signature.widths, Widths::All | Widths::Operands).then_some(shape.width);
        }
        Ok(())
    }

    pub(crate) fn call(&mut self, operation: Operation<'_>) -> Check {
        let View::Call { callee, args } = operation.view() else { return Err(MISSHAPEN.into()) };
        self.has_calls = true;
        let callee = &self.module[callee];
        let count = callee.params.len();
        ensure!(args.len() == count, "the callee takes {count} arguments, not {}", args.len());
        for (arg, expected) in args.iter().zip(self.cx.parts(callee.ty)) {
            self.expect("an argument", arg, expected)?;
        }
        self.expect_type("the result", operation.result()?, callee.result_type(self.cx))
    }

    pub(crate) fn select(&mut self, operation: Operation<'_>) -> Check {
        let [condition, if_true, if_false] = operation.values()?;
        let ty = operation.result()?;
        let (result, condition) = (self.value_type(ty)?, self.shape_of(condition)?);
        let fits =
            condition.class == Class::Bool && (condition.lanes == 1 || condition.lanes == result.lanes);
        ensure!(
            fits || result.class == Class::Cooperative,
            "the condition must be a bool, or one for each lane"
        );
        self.expect("an operand", if_true, ty)?;
        self.expect("an operand", if_false, ty)
    }

    pub(crate) fn construct(&mut self, operation: Operation<'_>) -> Check {
        let (ty, parts) = (operation.result()?, Values::new(operation.operands).ok_or(MISSHAPEN)?);
        let result = self.value_type(ty)?;
        if result.lanes == 1 || usize::from(result.lanes) == parts.len() {
            return if result.class == Class::Cooperative { Ok(()) } else { self.parts(ty, parts) };
        }
        let mut lanes = 0;
        for part in parts.iter() {
            let found = self.type_of(part)?;
            self.expect_type("a lane", self.cx.lane_type(found), self.cx.lane_type(ty))?;
            lanes += usize::from(self.shape(found)?.lanes);
        }
        ensure!(lanes == usize::from(result.lanes), "{lanes} lanes do not make a {}", self.name(ty));
        Ok(())
    }

    /// Checks that there is one value for each part of a composite type.
    pub(crate) fn parts(&mut self, ty: Type, parts: Values<'_>) -> Check {
        let count = match self.cx.kind(ty) {
            TypeKind::Array { length, .. } => self.cx.as_uint(length),
            _ => self.cx.part_count(ty).map(u64::from),
        };
        // Only a length that specialization decides, or a cooperative type, leaves the count open.
        let is_open = || self.cx[ty].op == Op::TypeArray || self.cx.kind(ty) == TypeKind::Opaque;
        let fits = count.map_or_else(|| is_open() && !parts.is_empty(), |count| count == parts.len() as u64);
        ensure!(fits, "{} parts do not make a {}", parts.len(), self.name(ty));
        for (index, part) in (0..).zip(parts.iter()) {
            let expected = self.part(ty, index)?;
            self.expect("a part", part, expected)?;
        }
        Ok(())
    }

    pub(crate) fn replica(&mut self, operation: Operation<'_>) -> Check {
        let ([part], ty) = (operation.values()?, operation.result()?);
        let first = self.part(ty, 0)?;
        self.cx.parts(ty).chain([first]).try_for_each(|expected| self.expect("the part", part, expected))
    }

    #[inline]
    pub(crate) fn part_access(&mut self, operation: Operation<'_>) -> Check {
        let result = operation.result()?;
        match operation.view() {
            View::Extract { composite, path } => {
                let whole = self.type_of(composite)?;
                let expected = self.follow(whole, path)?;
                self.expect_type("the result", result, expected)
            }
            View::Insert { part, composite, path } => {
                self.expect("the composite", composite, result)?;
                let expected = self.follow(result, path)?;
                self.expect("the part", part, expected)
            }
            _ => Err(MISSHAPEN.into()),
        }
    }

    #[inline]
    fn follow(&mut self, mut ty: Type, path: &[Operand]) -> Check<Type> {
        ensure!(!path.is_empty(), "{MISSHAPEN}");
        for step in path {
            let index = step.literal().ok_or(MISSHAPEN)?;
            ensure!(
                self.cx.part_count(ty).is_none_or(|count| index < count),
                "a {} has no part {index}",
                self.name(ty)
            );
            ty = self.part(ty, index)?;
        }
        Ok(ty)
    }

    pub(crate) fn shuffle(&mut self, operation: Operation<'_>) -> Check {
        const UNDEFINED: u32 = u32::MAX;
        let &[Operand::Value(left), Operand::Value(right), ref picks @ ..] = operation.operands else {
            return Err(MISSHAPEN.into());
        };
        let result = self.shape(operation.result()?)?;
        let sources = [self.shape_of(left)?, self.shape_of(right)?];
        if [result, sources[0], sources[1]].iter().any(|shape| shape.class == Class::Cooperative) {
            return Ok(());
        }
        let mut available = 0;
        for source in sources {
            let fits = source.lanes > 1 && (source.class, source.width) == (result.class, result.width);
            ensure!(fits, "a shuffle takes vectors with the lanes of its result");
            available += u32::from(source.lanes);
        }
        ensure!(
            picks.len() > 1 && picks.len() == result.lanes.into(),
            "a shuffle needs one index for each lane"
        );
        let exists =
            |pick: &Operand| pick.literal().is_some_and(|lane| lane < available || lane == UNDEFINED);
        ensure!(picks.iter().all(exists), "a shuffle picks a lane that its operands lack");
        Ok(())
    }

    pub(crate) fn dynamic_lane(&mut self, operation: Operation<'_>) -> Check {
        let result = operation.result()?;
        let (vector, lane, index) = if operation.op == Op::VectorExtractDynamic {
            let [vector, index] = operation.values()?;
            (self.type_of(vector)?, result, index)
        } else {
            let [vector, lane, index] = operation.values()?;
            self.expect("the vector", vector, result)?;
            (result, self.type_of(lane)?, index)
        };
        let shape = self.shape(vector)?;
        ensure!(shape.lanes > 1 || shape.class == Class::Cooperative, "a {} has no lanes", self.name(vector));
        let expected = self.part(vector, 0)?;
        self.expect_type("the lane", lane, expected)?;
        self.expect_integer("the index", index)
    }

    pub(crate) fn copy_value(&mut self, operation: Operation<'_>) -> Check {
        let ([value], result) = (operation.values()?, operation.result()?);
        self.value_type(result)?;
        if operation.op == Op::CopyObject {
            return self.expect("the operand", value, result);
        }
        let source = self.type_of(value)?;
        self.expect_twins(result, source)
    }

    pub(crate) fn bitcast(&mut self, operation: Operation<'_>) -> Check {
        let [value] = operation.values()?;
        let (to, from) = (operation.result()?, self.type_of(value)?);
        let (a, b) = (self.shape(to)?, self.shape(from)?);
        let bits = |shape: Shape| u32::from(shape.width) * u32::from(shape.lanes);
        let holds_address = |it: Shape| {
            it.is_pointer() || it.class == Class::Int && (it.lanes == 1 || matches!(bits(it), 32 | 64))
        };
        let fits = if a.is_pointer() || b.is_pointer() {
            holds_address(a) && holds_address(b)
        } else {
            a.is_number() && b.is_number() && bits(a) == bits(b)
                || [a.class, b.class] == [Class::Cooperative; 2]
        };
        ensure!(fits, "a {} cannot be cast to a {}", self.name(from), self.name(to));
        Ok(())
    }

    pub(crate) fn image(&mut self, operation: Operation<'_>) -> Check {
        let cx = self.cx;
        let result = cx[operation.result()?].op;
        let fits = if operation.op == Op::Image {
            let [sampled] = operation.values()?;
            result == Op::TypeImage && cx[self.type_of(sampled)?].op == Op::TypeSampledImage
        } else {
            let [image, sampler] = operation.values()?;
            let (image, sampler) = (cx[self.type_of(image)?].op, cx[self.type_of(sampler)?].op);
            result == Op::TypeSampledImage && image == Op::TypeImage && sampler == Op::TypeSampler
        };
        ensure!(fits, "a sampled image is made of an image and a sampler");
        Ok(())
    }
}
