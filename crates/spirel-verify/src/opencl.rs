//! The types of the instructions of `OpenCL.std`, which the kernel stage expands.

use spirel_ir::spirv::OpenclStd100Op as Cl;
use spirel_ir::{Operand, Type};

use crate::checker::{Check, Checker, MISSHAPEN, ensure};
use crate::types::Class;

/// What the result or an operand must be. Lanes are counted by the first vector or scalar among them.
#[derive(Clone, Copy)]
enum Slot {
    /// Floats, integers or either: all in such slots have one width and as many lanes.
    Floats,
    Ints,
    Numbers,
    /// Integers of any width, with as many lanes.
    OtherInts,
    /// Numbers of that width, with any number of lanes or with one.
    AnyVector,
    OneFloat,
    Index,
    Pointer,
    Void,
}

/// The result, then the operands. The last slot repeats, since the grammar has fixed their number.
fn slots(op: Cl) -> &'static [Slot] {
    use Slot::{AnyVector, Floats, Index, Ints, Numbers, OneFloat, OtherInts, Pointer, Void};
    match op {
        Cl::fract | Cl::frexp | Cl::lgamma_r | Cl::modf | Cl::sincos => &[Floats, Floats, Pointer],
        Cl::remquo => &[Floats, Floats, Floats, Pointer],
        Cl::ldexp | Cl::pown | Cl::rootn => &[Floats, Floats, OtherInts],
        Cl::ilogb => &[OtherInts, Floats],
        Cl::nan => &[Floats, OtherInts],
        Cl::distance | Cl::length | Cl::fast_distance | Cl::fast_length => &[OneFloat, Floats],
        Cl::u_upsample | Cl::s_upsample => &[OtherInts, Ints],
        Cl::vloadn => &[AnyVector, Index, Pointer],
        Cl::vstoren => &[Void, AnyVector, Index, Pointer],
        Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn => &[Floats, Index, Pointer],
        Cl::vstore_half | Cl::vstore_half_r | Cl::vstore_halfn | Cl::vstore_halfn_r => {
            &[Void, Floats, Index, Pointer]
        }
        Cl::vstorea_halfn | Cl::vstorea_halfn_r => &[Void, Floats, Index, Pointer],
        Cl::shuffle => &[Numbers, AnyVector, OtherInts],
        Cl::shuffle2 => &[Numbers, AnyVector, AnyVector, OtherInts],
        Cl::prefetch => &[Void, Pointer, Index],
        Cl::bitselect => &[Numbers],
        Cl::select => &[Numbers, Numbers, Numbers, OtherInts],
        _ if op as u32 <= Cl::fast_normalize as u32 => &[Floats],
        _ => &[Ints],
    }
}

impl Checker<'_> {
    pub(crate) fn opencl(&mut self, op: u32, result: Type, operands: &[Operand]) -> Check {
        let Some(op) = Cl::from_u32(op).filter(|&op| op != Cl::printf) else { return Ok(()) };
        let slots = slots(op);
        let (mut lanes, mut element) = (None, None);
        let mut types = smallvec::SmallVec::<[Type; 4]>::from_slice(&[result]);
        for value in operands.iter().filter_map(|operand| operand.value()) {
            types.push(self.type_of(value)?);
        }
        ensure!(types.len() >= slots.len().max(2), "{MISSHAPEN}");
        for (position, ty) in types.into_iter().enumerate() {
            let shape = self.shape(ty)?;
            let mut has_lanes = || *lanes.get_or_insert(shape.lanes) == shape.lanes;
            let mut is_alike =
                || *element.get_or_insert((shape.class, shape.width)) == (shape.class, shape.width);
            let fits = match slots[position.min(slots.len() - 1)] {
                Slot::Floats => shape.class == Class::Float && has_lanes() && is_alike(),
                Slot::Ints => shape.class == Class::Int && has_lanes() && is_alike(),
                Slot::Numbers => shape.is_number() && has_lanes() && is_alike(),
                Slot::OtherInts => shape.class == Class::Int && has_lanes(),
                Slot::AnyVector => shape.is_number() && shape.lanes > 1 && is_alike(),
                Slot::OneFloat => shape.is_scalar(Class::Float) && is_alike(),
                Slot::Index => shape.is_scalar(Class::Int),
                Slot::Pointer => shape.is_pointer(),
                Slot::Void => shape.class == Class::NoData,
            };
            ensure!(
                fits,
                "{op:?} cannot {} a {}",
                if position == 0 { "give" } else { "take" },
                self.name(ty)
            );
        }
        ensure!(op != Cl::cross || matches!(lanes, Some(3 | 4)), "cross takes three or four lanes");
        Ok(())
    }
}
