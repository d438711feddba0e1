//! Arithmetic, conversions and composites, with the opcode chosen from the operands' types.

use spirel_ir::{Context, Op, Operand, Type, TypeKind, Value};

use crate::Body;

/// An operator on two numbers or booleans, or lane by lane on two vectors, that means what it does in C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of Rust's operator traits")]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The kinds of lane, in the order of the opcodes in each row of [`Operator::opcode`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    Unsigned,
    Signed,
    Float,
    Bool,
}

impl Lane {
    /// The kind and the width in bits.
    fn of(cx: &Context, ty: Type) -> Option<(Self, u32)> {
        match cx.kind(cx.lane_type(ty)) {
            TypeKind::Int { width, signed } => {
                Some((if signed { Self::Signed } else { Self::Unsigned }, width))
            }
            TypeKind::Float { width } => Some((Self::Float, width)),
            TypeKind::Bool => Some((Self::Bool, 1)),
            _ => None,
        }
    }
}

impl Operator {
    fn opcode(self, lane: Lane) -> Option<Op> {
        const NONE: Op = Op::Nop;
        let row = match self {
            Self::Add => [Op::IAdd, Op::IAdd, Op::FAdd, NONE],
            Self::Sub => [Op::ISub, Op::ISub, Op::FSub, NONE],
            Self::Mul => [Op::IMul, Op::IMul, Op::FMul, NONE],
            Self::Div => [Op::UDiv, Op::SDiv, Op::FDiv, NONE],
            Self::Rem => [Op::UMod, Op::SRem, Op::FRem, NONE],
            Self::And => [Op::BitwiseAnd, Op::BitwiseAnd, NONE, Op::LogicalAnd],
            Self::Or => [Op::BitwiseOr, Op::BitwiseOr, NONE, Op::LogicalOr],
            Self::Xor => [Op::BitwiseXor, Op::BitwiseXor, NONE, Op::LogicalNotEqual],
            Self::Shl => [Op::ShiftLeftLogical, Op::ShiftLeftLogical, NONE, NONE],
            Self::Shr => [Op::ShiftRightLogical, Op::ShiftRightArithmetic, NONE, NONE],
            Self::Eq => [Op::IEqual, Op::IEqual, Op::FOrdEqual, Op::LogicalEqual],
            Self::Ne => [Op::INotEqual, Op::INotEqual, Op::FUnordNotEqual, Op::LogicalNotEqual],
            Self::Lt => [Op::ULessThan, Op::SLessThan, Op::FOrdLessThan, NONE],
            Self::Le => [Op::ULessThanEqual, Op::SLessThanEqual, Op::FOrdLessThanEqual, NONE],
            Self::Gt => [Op::UGreaterThan, Op::SGreaterThan, Op::FOrdGreaterThan, NONE],
            Self::Ge => [Op::UGreaterThanEqual, Op::SGreaterThanEqual, Op::FOrdGreaterThanEqual, NONE],
        };
        Some(row[lane as usize]).filter(|&op| op != NONE)
    }

    fn compares(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

impl Body<'_, '_> {
    /// Applies an operator to two values of one type. The amount of a shift may be any integer.
    pub fn binary(&mut self, operator: Operator, left: impl Into<Value>, right: impl Into<Value>) -> Value {
        let (cx, left, mut right) = (self.cx, left.into(), right.into());
        let ty = self.type_of(left);
        let result = if operator.compares() { cx.with_lanes_of(ty, cx.bool_type()) } else { ty };
        if !matches!(operator, Operator::Shl | Operator::Shr) {
            right = self.expect("the right operand", right, ty);
        }
        match Lane::of(cx, ty).and_then(|(lane, _)| operator.opcode(lane)) {
            // Vulkan leaves `OpSRem` undefined for negative operands.
            Some(Op::SRem) => {
                let quotient = self.op(Op::SDiv, ty, &[left, right]);
                let multiple = self.op(Op::IMul, ty, &[quotient, right]);
                self.op(Op::ISub, ty, &[left, multiple])
            }
            Some(op) => self.op(op, result, &[left, right]),
            None => {
                self.poison(result, format!("{operator:?} does not apply to a {}", self.program.spell(ty)))
            }
        }
    }

    /// The negative of a number.
    pub fn negate(&mut self, value: impl Into<Value>) -> Value {
        self.unary(value.into(), Op::SNegate, (Lane::Float, Op::FNegate))
    }

    /// The opposite of a boolean, or the complement of an integer.
    pub fn not(&mut self, value: impl Into<Value>) -> Value {
        self.unary(value.into(), Op::Not, (Lane::Bool, Op::LogicalNot))
    }

    fn unary(&mut self, value: Value, on_integers: Op, (other, on_other): (Lane, Op)) -> Value {
        let ty = self.type_of(value);
        let is_other = Lane::of(self.cx, ty).is_some_and(|(lane, _)| lane == other);
        self.op(if is_other { on_other } else { on_integers }, ty, &[value])
    }

    /// Converts a number or a boolean, or each lane of a vector, as a cast does in C.
    pub fn cast(&mut self, value: impl Into<Value>, to: Type) -> Value {
        let (cx, value) = (self.cx, value.into());
        let from = self.type_of(value);
        let lanes =
            Lane::of(cx, from).zip(Lane::of(cx, to)).filter(|_| cx.part_count(from) == cx.part_count(to));
        let Some(((source, source_width), (target, width))) = lanes else {
            return self.poison(
                to,
                format!("a {} cannot be cast to a {}", self.program.spell(from), self.program.spell(to)),
            );
        };
        let op = match (source, target) {
            _ if from == to => return value,
            (_, Lane::Bool) => return self.binary(Operator::Ne, value, cx.null(from)),
            (Lane::Bool, _) => {
                let number = self.convert(value, cx.with_lanes_of(to, cx.u32_type()));
                return self.cast(number, to);
            }
            (Lane::Float, Lane::Float) => Op::FConvert,
            (Lane::Float, Lane::Signed) => Op::ConvertFToS,
            (Lane::Float, Lane::Unsigned) => Op::ConvertFToU,
            (Lane::Signed, Lane::Float) => Op::ConvertSToF,
            (Lane::Unsigned, Lane::Float) => Op::ConvertUToF,
            _ if source_width == width => Op::Bitcast,
            (Lane::Signed, _) => Op::SConvert,
            (Lane::Unsigned, Lane::Unsigned) => Op::UConvert,
            // The result of `OpUConvert` must be unsigned.
            (Lane::Unsigned, Lane::Signed) => {
                let resized = self.cast(value, cx.with_lanes_of(to, cx.int_type(width, false)));
                return self.cast(resized, to);
            }
        };
        self.op(op, to, &[value])
    }

    /// One of two values of any one type.
    pub fn select(
        &mut self,
        condition: impl Into<Value>,
        if_true: impl Into<Value>,
        if_false: impl Into<Value>,
    ) -> Value {
        let (condition, if_true) = (condition.into(), if_true.into());
        let ty = self.type_of(if_true);
        let if_false = self.expect("the second choice", if_false.into(), ty);
        let is_whole = self.cx.part(ty, 0).is_some() && self.type_of(condition) == self.cx.bool_type();
        if !is_whole || self.program.module.version >= spirel_ir::Version(1, 4) {
            return self.op(Op::Select, ty, &[condition, if_true, if_false]);
        }
        // Before SPIR-V 1.4, `OpSelect` takes no composite with a single condition.
        let (condition, if_true) = (self.own(condition), self.own(if_true));
        let chosen = self.emit(|b| {
            b.if_else(condition, Some(ty), |_, truth| Some(if truth { if_true } else { if_false }))
        });
        chosen.unwrap_or(if_true)
    }

    /// A struct, array, matrix or vector from its parts.
    pub fn construct(&mut self, ty: Type, parts: &[Value]) -> Value {
        self.op(Op::CompositeConstruct, ty, parts)
    }

    /// One part of a struct, array, matrix or vector.
    pub fn extract(&mut self, composite: impl Into<Value>, index: u32) -> Value {
        let composite = composite.into();
        let ty = self.type_of(composite);
        match self.cx.part(ty, index) {
            Some(part) => self.instruction(
                Op::CompositeExtract,
                Some(part),
                &[composite.into(), Operand::Literal(index)],
            ),
            None => self.poison(ty, format!("a {} has no part {index}", self.program.spell(ty))),
        }
    }
}
