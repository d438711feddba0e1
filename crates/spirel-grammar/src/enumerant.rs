//! From an operand kind and a number to rspirv's enums and their names.

use bitflags::Flags;
use rspirv::dr;
use rspirv::grammar::OperandKind;

macro_rules! enumerants {
    (masks: $($mask:ident)*; values: $($value:ident)*;) => {
        /// The enumerant or mask that a number stands for, if the grammar knows it.
        pub fn enumerant(kind: OperandKind, number: u32) -> Option<dr::Operand> {
            match kind {
                $(OperandKind::$mask => spirv::$mask::from_bits(number).map(dr::Operand::$mask),)*
                $(OperandKind::$value => spirv::$value::from_u32(number).map(dr::Operand::$value),)*
                _ => None,
            }
        }

        /// The name of an enumerant, or those of a mask's bits joined by `|`.
        pub fn enumerant_name(kind: OperandKind, number: u32) -> Option<String> {
            match kind {
                $(OperandKind::$mask => mask_name::<spirv::$mask>(number),)*
                $(OperandKind::$value => spirv::$value::from_u32(number).map(|known| format!("{known:?}")),)*
                _ => None,
            }
        }

        /// The number for a name that [`enumerant_name`] gives.
        pub fn parse_enumerant(kind: OperandKind, name: &str) -> Option<u32> {
            match kind {
                $(OperandKind::$mask => parse_mask::<spirv::$mask>(name),)*
                $(OperandKind::$value => name.parse::<spirv::$value>().ok().map(|known| known as u32),)*
                _ => None,
            }
        }
    };
}

// rspirv has a type for each kind but no way from the one to the other. A test keeps this whole.
enumerants! {
    masks: ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemorySemantics
        MemoryAccess KernelProfilingInfo RayFlags FragmentShadingRate RawAccessChainOperands
        CooperativeMatrixOperands CooperativeMatrixReduce TensorAddressingOperands
        MatrixMultiplyAccumulateOperands TensorOperands;
    values: SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Dim
        SamplerAddressingMode SamplerFilterMode ImageFormat ImageChannelOrder ImageChannelDataType
        FPRoundingMode FPDenormMode QuantizationModes FPOperationMode OverflowModes LinkageType
        AccessQualifier HostAccessQualifier FunctionParameterAttribute Decoration BuiltIn Scope
        GroupOperation KernelEnqueueFlags Capability RayQueryIntersection
        RayQueryCommittedIntersectionType RayQueryCandidateIntersectionType PackedVectorFormat
        CooperativeMatrixLayout CooperativeMatrixUse TensorClampMode InitializationModeQualifier
        LoadCacheControl StoreCacheControl NamedMaximumNumberOfRegisters FPEncoding
        CooperativeVectorMatrixLayout ComponentType;
}

fn mask_name<F: Flags<Bits = u32>>(number: u32) -> Option<String> {
    let names: Vec<String> = F::from_bits(number)?.iter_names().map(|(name, _)| camel_case(name)).collect();
    Some(if names.is_empty() { "None".into() } else { names.join("|") })
}

fn parse_mask<F: Flags<Bits = u32>>(names: &str) -> Option<u32> {
    let bit = |name: &str| {
        F::FLAGS.iter().find(|flag| camel_case(flag.name()) == name).map(|flag| flag.value().bits())
    };
    names.split('|').filter(|&name| name != "None").try_fold(0, |mask, name| Some(mask | bit(name)?))
}

/// `MAKE_POINTER_VISIBLE` as `MakePointerVisible`.
fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_owned() + &word[1..].to_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Signature;

    #[test]
    fn every_kind_that_an_instruction_uses_has_names() {
        for operand in Signature::all().iter().flat_map(|signature| signature.operands) {
            let kind = format!("{:?}", operand.kind);
            if !["Id", "Literal", "Pair"].iter().any(|prefix| kind.starts_with(prefix)) {
                let number =
                    (0..8192).find(|&number| enumerant(operand.kind, number).is_some()).expect(&kind);
                let name = enumerant_name(operand.kind, number).unwrap();
                assert_eq!(parse_enumerant(operand.kind, &name), Some(number), "{kind}");
            }
        }
    }

    #[test]
    fn masks_are_spelled_as_in_the_specification() {
        assert_eq!(enumerant_name(OperandKind::MemoryAccess, 0x22).unwrap(), "Aligned|NonPrivatePointer");
        assert_eq!(parse_enumerant(OperandKind::MemoryAccess, "Aligned|NonPrivatePointer"), Some(0x22));
    }
}
