//! Calls to `GLSL.std.450`, and the types that its functions of numbers take.

use rspirv::grammar::GLSL_STD_450_INSTRUCTION_TABLE;
use spirel_ir::spirv::GlslStd450Op as Glsl;
use spirel_ir::{Context, ExtSet, Op, Operand, Type, TypeKind, Value};

use crate::Body;

impl Body<'_, '_> {
    /// Calls a function of `GLSL.std.450`.
    pub fn glsl(&mut self, function: Glsl, ty: Type, args: &[Value]) -> Value {
        let arity =
            GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(function as u32).map_or(0, |it| it.operands.len());
        if args.len() != arity {
            return self.poison(ty, format!("{function:?} takes {arity} arguments, not {}", args.len()));
        }
        for &arg in args {
            let found = self.type_of(arg);
            if !fits(self.cx, function, ty, found) {
                let (result, found) = (self.program.spell(ty), self.program.spell(found));
                return self.poison(ty, format!("{function:?} does not make a {result} from a {found}"));
            }
        }
        let head = [Operand::ExtSet(ExtSet::GLSL), Operand::Literal(function as u32)];
        let operands: Vec<Operand> = head.into_iter().chain(args.iter().map(|&arg| arg.into())).collect();
        self.instruction(Op::ExtInst, Some(ty), &operands)
    }
}

/// Whether a function can have this result and this argument. Those whose arguments differ from
/// each other, or are packed or matrices, are not checked.
fn fits(cx: &Context, function: Glsl, result: Type, arg: Type) -> bool {
    use Glsl::*;
    let is_float_within =
        |most| matches!(cx.kind(cx.lane_type(result)), TypeKind::Float { width } if width <= most);
    let integers = |ty| Some((cx.int_width(cx.lane_type(ty))?, cx.part_count(ty)));
    match function {
        SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb | FindSMsb | FindUMsb => {
            integers(result).is_some() && integers(arg) == integers(result)
        }
        Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Sqrt | InverseSqrt | FMin
        | FMax | FClamp | FMix | Step | SmoothStep | Fma | Cross | Normalize | FaceForward | Reflect
        | NMin | NMax | NClamp => is_float_within(64) && arg == result,
        Length | Distance => is_float_within(64) && cx.lane_type(arg) == result,
        _ if (Radians as u32..=Log2 as u32).contains(&(function as u32)) => {
            is_float_within(32) && arg == result
        }
        _ => true,
    }
}
