//! The values of constants and of the instructions that do not transfer control.

use std::ops::Range;

use spirel_ir::spirv::Decoration;
use spirel_ir::{Const, ExtSet, Op, Opcode, Operand, Traits, Type, Value, ValueKind, View};

use crate::layout::Parts;
use crate::machine::Machine;
use crate::scalar::{Data, Scalar, recut};
use crate::{Run, float, integer, unsupported};

impl Machine<'_> {
    pub(crate) fn value(&mut self, value: Value) -> Run<Data> {
        match value.kind() {
            ValueKind::Inst(inst) => Ok(Data::from_slice(&self.frame().values[inst])),
            ValueKind::Const(constant) => self.constant(constant),
            ValueKind::Global(global) => self.global(global).map(|object| [self.start_of(object)].into()),
            ValueKind::Func(_) => unsupported("a function pointer"),
        }
    }

    pub(crate) fn values(&mut self, values: impl Iterator<Item = Value>) -> Run<Vec<Data>> {
        values.map(|value| self.value(value)).collect()
    }

    pub(crate) fn scalar(&mut self, value: Value) -> Run<Scalar> {
        match self.value(value)?[..] {
            [only] => Ok(only),
            _ => unsupported("a composite, or a value not yet computed, as a scalar"),
        }
    }

    pub(crate) fn type_of(&self, value: Value) -> Type {
        let func = self.current.frames.last().map_or(self.module.func_order[0], |frame| frame.func);
        self.module.type_of(self.cx, &self.module[func], value)
    }

    fn constant(&mut self, constant: Const) -> Run<Data> {
        if let Some(data) = self.constants.get(&constant) {
            return Ok(Data::from_slice(data));
        }
        let def = &self.cx[constant];
        let id = self.cx.attr_number(def.attrs, Decoration::SpecId);
        let data = match id.and_then(|id| self.job.spec.get(&id)) {
            Some(&word) => match self.lane_width(self.cx.const_type(constant))? {
                1 => [Scalar::bool(word != 0)].into(),
                width => [Scalar::new(width, word.into())].into(),
            },
            None => self.evaluate(def.op, def.ty, &def.operands)?,
        };
        // The address of a private variable differs between invocations.
        if !def.holds(Traits::MODULE_ITEM) {
            self.constants.insert(constant, data.clone());
        }
        Ok(data)
    }

    /// The result of an instruction or constant, which is empty if it has none.
    pub(crate) fn evaluate(&mut self, op: Opcode, ty: Option<Type>, operands: &[Operand]) -> Run<Data> {
        let view = View::of(op, operands);
        let Some(ty) = ty else { return self.perform(op, view).map(|()| Data::new()) };
        if let Some(scalar) = self.address(view, ty)? {
            return Ok([scalar].into());
        }
        match (view, op) {
            (View::Load { ptr, memory }, _) => {
                self.aligned(ptr, ty, memory).and_then(|ptr| self.load(ptr, ty))
            }
            (View::Atomic { op, ptr, rest }, _) => self.atomic(op, ptr, rest, ty),
            (View::Ext { set: ExtSet::GLSL, op, args }, _) => self.glsl(op, ty, args),
            (View::Ext { set, .. }, _)
                if set.is_debug_info() || set.name(self.cx).starts_with("NonSemantic.") =>
            {
                Ok(Data::new())
            }
            (View::Extract { composite, path }, _) => {
                let range = self.part_range(self.type_of(composite), path)?;
                Ok(Data::from_slice(&self.value(composite)?[range]))
            }
            (View::Insert { part, composite, path }, _) => {
                let (range, mut data) = (self.part_range(ty, path)?, self.value(composite)?);
                data[range].copy_from_slice(&self.value(part)?);
                Ok(data)
            }
            (_, Opcode::Spv(op)) => self.compute(op, ty, operands),
            _ => unsupported(op),
        }
    }

    /// Operations whose result depends only on the scalars of their operands.
    fn compute(&mut self, op: Op, ty: Type, operands: &[Operand]) -> Run<Data> {
        let args = self.values(operands.iter().filter_map(|operand| operand.value()))?;
        let literals = operands.iter().filter_map(|operand| operand.literal());
        Ok(match (op, &args[..]) {
            (Op::SpecConstantOp, _) => match literals.take(1).find_map(Op::from_u32) {
                Some(op) => self.evaluate(op.into(), Some(ty), &operands[1..])?,
                None => return unsupported(op),
            },
            (Op::Constant | Op::SpecConstant, _) => {
                [Scalar::new(self.lane_width(ty)?, Operand::number(operands).unwrap_or(0))].into()
            }
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => [Scalar::bool(true)].into(),
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => [Scalar::bool(false)].into(),
            (Op::ConstantNull, _) => self.filled(ty, |width| Scalar::new(width, 0))?,
            (Op::Undef, _) => self.filled(ty, Scalar::unknown)?,
            (Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite, _) => {
                args.into_iter().flatten().collect()
            }
            (Op::CopyObject | Op::CopyLogical | Op::ExpectKHR, [data, ..]) => data.clone(),
            (Op::PtrCastToGeneric | Op::GenericCastToPtr, [ptr]) => ptr.clone(),
            (Op::Bitcast, [data]) => recut(data, self.lane_width(ty)?),
            (Op::Select, [condition, if_true, if_false]) => select(condition, if_true, if_false),
            (Op::VectorShuffle, [first, second]) => {
                let lane = |index: u32| first.iter().chain(second).nth(index as usize).copied();
                literals.map(|index| lane(index).unwrap_or(Scalar::unknown(first[0].width))).collect()
            }
            (Op::VectorExtractDynamic, [vector, index]) => {
                let lane = vector.get(index[0].bits as usize).copied();
                [lane.unwrap_or(Scalar::unknown(vector[0].width)).depending_on(index)].into()
            }
            (Op::VectorInsertDynamic, [vector, lane, index]) => {
                let pick = |(at, &old)| if at == index[0].bits { lane[0] } else { old }.depending_on(index);
                (0..).zip(vector).map(pick).collect()
            }
            (Op::Any, [lanes]) => {
                [Scalar::bool(lanes.iter().any(|it| it.bits != 0)).depending_on(lanes)].into()
            }
            (Op::All, [lanes]) => {
                [Scalar::bool(lanes.iter().all(|it| it.bits != 0)).depending_on(lanes)].into()
            }
            (Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended, [left, right]) => {
                integer::extended(op, left, right)
            }
            (
                Op::Dot | Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix,
                [left, right],
            ) => {
                let rows = self.cx.part(ty, 0).and_then(|column| self.cx.part_count(column));
                float::product(op, left, right, rows)?
            }
            _ => {
                let width = self.lane_width(ty)?;
                lanewise(&args, |lanes| match integer::apply(op, width, lanes)? {
                    Some(result) => Ok(result),
                    None => float::apply(op, width, lanes),
                })?
            }
        })
    }

    fn filled(&mut self, ty: Type, scalar: fn(u8) -> Scalar) -> Run<Data> {
        Ok(self.leaves((ty, None))?.iter().map(|leaf| scalar(leaf.width)).collect())
    }

    /// Where the part that `path` names lies among the scalars of a `ty`.
    fn part_range(&mut self, ty: Type, path: &[Operand]) -> Run<Range<usize>> {
        let (mut start, mut layout) = (0, self.layout((ty, None))?);
        for index in path.iter().filter_map(|step| Some(step.literal()? as usize)) {
            layout = match layout.parts {
                Parts::Repeated { element, count, .. } if Some(index as u64) < count => {
                    let element = self.layout(element)?;
                    start += index * element.scalars;
                    element
                }
                Parts::Members(ref members) if index < members.len() => {
                    for &(_, earlier) in &members[..index] {
                        start += self.layout(earlier)?.scalars;
                    }
                    self.layout(members[index].1)?
                }
                _ => return unsupported("a path that leaves its composite"),
            };
        }
        Ok(start..start + layout.scalars)
    }
}

/// Applies `apply` to each lane of the arguments. A scalar argument stands for all lanes.
pub(crate) fn lanewise(args: &[Data], apply: impl Fn(&[Scalar]) -> Run<Scalar>) -> Run<Data> {
    if args.is_empty() || args.iter().any(Data::is_empty) {
        return unsupported("an operation without computed operands");
    }
    let lane = |index: usize| {
        let lanes: smallvec::SmallVec<[Scalar; 4]> = args.iter().map(|arg| arg[index % arg.len()]).collect();
        apply(&lanes)
    };
    (0..args.iter().map(Data::len).max().unwrap_or(0)).map(lane).collect()
}

fn select(condition: &[Scalar], if_true: &[Scalar], if_false: &[Scalar]) -> Data {
    let pick =
        |((condition, &a), &b): ((&Scalar, &Scalar), &Scalar)| match (condition.is_known(), condition.bits) {
            (true, 0) => b,
            (true, _) => a,
            (false, _) => Scalar::partial(a.width, a.bits, a.undefined | b.undefined | (a.bits ^ b.bits)),
        };
    condition.iter().cycle().zip(if_true).zip(if_false).map(pick).collect()
}
