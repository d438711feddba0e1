//! The common instructions of `GLSL.std.450`.

use spirel_ir::spirv::GlslStd450Op as Glsl;
use spirel_ir::{Op, Operand, Type};

use crate::evaluate::lanewise;
use crate::float::{self, decode, encode};
use crate::machine::Machine;
use crate::scalar::{Data, Scalar, recut};
use crate::{Run, unsupported};

impl Machine<'_> {
    pub(crate) fn glsl(&mut self, number: u32, ty: Type, operands: &[Operand]) -> Run<Data> {
        let Some(op) = Glsl::from_u32(number) else { return unsupported(number) };
        let args = self.values(operands.iter().filter_map(|operand| operand.value()))?;
        let each = |op, args: &[Data]| lanewise(args, |lanes| Ok(apply(op, lanes)?.depending_on(lanes)));
        match (op, &args[..]) {
            (Glsl::Modf | Glsl::ModfStruct, [number, out @ ..]) => {
                let whole = each(Glsl::Trunc, &args[..1])?;
                let parts = [number.clone(), whole.clone()];
                let mut fraction = lanewise(&parts, |lanes| float::apply(Op::FSub, lanes[0].width, lanes))?;
                match out {
                    [ptr] => self.store(ptr[0], ty, &whole)?,
                    _ => fraction.extend(whole),
                }
                Ok(fraction)
            }
            (Glsl::Length, [vector]) => each(Glsl::Sqrt, &[float::product(Op::Dot, vector, vector, None)?]),
            (Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32, [data]) => Ok(recut(data, self.lane_width(ty)?)),
            _ => each(op, &args),
        }
    }
}

fn apply(op: Glsl, args: &[Scalar]) -> Run<Scalar> {
    if let Some(bits) = on_integers(op, args) {
        return Ok(Scalar::new(args[0].width, bits));
    }
    let numbers = args.iter().map(|&arg| decode(arg)).collect::<Run<Vec<_>>>()?;
    encode(args[0].width, on_floats(op, &numbers).map_or_else(|| unsupported(op), Ok)?)
}

fn on_integers(op: Glsl, args: &[Scalar]) -> Option<u64> {
    let highest = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    Some(match (op, args) {
        (Glsl::SAbs, [a]) => a.signed().unsigned_abs(),
        (Glsl::SSign, [a]) => a.signed().signum() as u64,
        (Glsl::FindILsb, [a]) => highest(a.bits & a.bits.wrapping_neg()),
        (Glsl::FindUMsb, [a]) => highest(a.bits),
        (Glsl::FindSMsb, [a]) => highest(a.signed().max(!a.signed()) as u64),
        (Glsl::UMin, [a, b]) => a.bits.min(b.bits),
        (Glsl::UMax, [a, b]) => a.bits.max(b.bits),
        (Glsl::SMin, [a, b]) => a.signed().min(b.signed()) as u64,
        (Glsl::SMax, [a, b]) => a.signed().max(b.signed()) as u64,
        (Glsl::UClamp, [a, low, high]) => a.bits.max(low.bits).min(high.bits),
        (Glsl::SClamp, [a, low, high]) => a.signed().max(low.signed()).min(high.signed()) as u64,
        _ => return None,
    })
}

fn on_floats(op: Glsl, args: &[f64]) -> Option<f64> {
    Some(match (op, args) {
        (Glsl::FAbs, [a]) => a.abs(),
        (Glsl::FSign, &[a]) => f64::from(i8::from(a > 0.0) - i8::from(a < 0.0)),
        (Glsl::Floor, [a]) => a.floor(),
        (Glsl::Ceil, [a]) => a.ceil(),
        (Glsl::Trunc, [a]) => a.trunc(),
        (Glsl::Round | Glsl::RoundEven, [a]) => a.round_ties_even(),
        (Glsl::Fract, [a]) => a - a.floor(),
        (Glsl::Sqrt, [a]) => a.sqrt(),
        (Glsl::InverseSqrt, [a]) => a.sqrt().recip(),
        (Glsl::Sin, [a]) => a.sin(),
        (Glsl::Cos, [a]) => a.cos(),
        (Glsl::Tan, [a]) => a.tan(),
        (Glsl::Exp, [a]) => a.exp(),
        (Glsl::Exp2, [a]) => a.exp2(),
        (Glsl::Log, [a]) => a.ln(),
        (Glsl::Log2, [a]) => a.log2(),
        (Glsl::Pow, &[a, b]) => a.powf(b),
        (Glsl::Atan2, &[a, b]) => a.atan2(b),
        (Glsl::Step, [edge, a]) => f64::from(a >= edge),
        (Glsl::FMin | Glsl::NMin, &[a, b]) => a.min(b),
        (Glsl::FMax | Glsl::NMax, &[a, b]) => a.max(b),
        (Glsl::FClamp | Glsl::NClamp, &[a, low, high]) => a.max(low).min(high),
        (Glsl::FMix, [a, b, weight]) => a * (1.0 - weight) + b * weight,
        (Glsl::Fma, &[a, b, c]) => a.mul_add(b, c),
        _ => return None,
    })
}
