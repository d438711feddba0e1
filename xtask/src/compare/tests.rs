//! The comparer catches planted faults, and lets harmless changes pass.

use anyhow::Result;
use rspirv::spirv::Op;
use spirel_testkit::{VULKAN, assemble, disassemble, expand, find_modules, load_module};

use super::decode::{Operand, decode};
use super::{Agreement, Pointers, compare};
use crate::workspace;

const MODULE: &str = r#"
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %a %b
    OpExecutionMode %main LocalSize 1 1 1
    %file = OpString "file"
    OpName %Pair "Pair"
    OpDecorate %sum RelaxedPrecision
    %void = OpTypeVoid
    %action = OpTypeFunction %void
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %int = OpTypeInt 32 1
    %zero = OpConstant %uint 0
    %one = OpConstant %uint 1
    %two = OpConstant %uint 2
    %signed_one = OpConstant %int 1
    %row = OpTypeArray %uint %two
    %Pair = OpTypeStruct %row %row
    %Unused = OpTypeStruct %row %row
    %p_Pair = OpTypePointer Private %Pair
    %p_row = OpTypePointer Private %row
    %p_uint = OpTypePointer Private %uint
    %a = OpVariable %p_Pair Private
    %b = OpVariable %p_Pair Private
    %main = OpFunction %void None %action
    %entry = OpLabel
    %first = OpAccessChain %p_uint %a %zero %one
    %i = OpLoad %uint %first
    %j = OpLoad %uint %first
    %half = OpAccessChain %p_row %b %one
    %second = OpAccessChain %p_uint %half %i
    %less = OpULessThan %bool %i %j
    OpSelectionMerge %done Flatten
    OpBranchConditional %less %then %else
    %then = OpLabel OpBranch %done
    %else = OpLabel OpBranch %done
    %done = OpLabel
    %picked = OpPhi %uint %i %then %two %else
    OpLine %file 7 1
    %sum = OpIAdd %uint %picked %j
    OpStore %second %sum Volatile
    OpStore %first %zero
    OpReturn
    OpFunctionEnd"#;

/// Whether the edit passes when pointers are kept, and when they are rebuilt.
fn verdicts(from: &str, to: &str) -> Result<[bool; 2]> {
    assert!(MODULE.contains(from), "{from} is not in the module");
    let (before, after) = (assemble(MODULE, VULKAN)?, assemble(&MODULE.replace(from, to), VULKAN)?);
    Ok([Pointers::Kept, Pointers::Rebuilt].map(|pointers| compare(&before, &after, pointers).is_ok()))
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn planted_faults_are_caught() -> Result<()> {
    let faults = [
        ("%a %zero %one", "%a %one %one"),
        ("%a %zero %one", "%a %one %zero"),
        ("%a %zero %one", "%b %zero %one"),
        ("%half %i", "%half %j"),
        ("%b %one", "%b %zero"),
        ("%sum Volatile", "%sum"),
        ("OpStore %first %zero", ""),
        ("OpStore %first %zero", "OpStore %first %zero OpStore %first %zero"),
        (
            "OpStore %second %sum Volatile\n    OpStore %first %zero",
            "OpStore %first %zero OpStore %second %sum Volatile",
        ),
        ("%less %then %else", "%less %else %then"),
        ("%i %then %two %else", "%two %then %i %else"),
        ("%done Flatten", "%done None"),
        ("%file 7 1", "%file 8 1"),
        ("OpString \"file\"", "OpString \"other\""),
        ("OpName %Pair \"Pair\"", ""),
        ("OpDecorate %sum", "OpDecorate %picked"),
        (
            "OpDecorate %sum RelaxedPrecision",
            "OpDecorate %sum RelaxedPrecision OpDecorate %second NonUniform",
        ),
        ("\"main\" %a %b", "\"main\" %a"),
    ];
    for (from, to) in faults {
        assert_eq!(verdicts(from, to)?, [false; 2], "{from} -> {to}");
    }
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn only_rebuilt_pointers_may_be_spelled_differently() -> Result<()> {
    assert_eq!(verdicts("%half %i", "%b %one %i")?, [false, true]);
    assert_eq!(verdicts("%b %one", "%b %signed_one")?, [false, true]);
    assert_eq!(verdicts("%Unused = OpTypeStruct %row %row", "")?, [false, true]);
    assert_eq!(verdicts("%i %then %two %else", "%two %else %i %then")?, [true; 2]);
    assert_eq!(verdicts("\"main\" %a %b", "\"main\" %b %a")?, [true; 2]);
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools and glslang"]
fn the_corpus_equals_itself_renumbered_but_not_with_a_literal_changed() -> Result<()> {
    for path in find_modules(&[workspace::root().join("tests/corpus")])? {
        let words = load_module(&path)?;
        let version = format!("--target-env spv1.{}", words[1] >> 8 & 0xff);
        compare(&words, &assemble(&disassemble(&words)?, &version)?, Pointers::Kept)?;

        let mut end = 5;
        for inst in decode(&words)?.1 {
            end += words[end] as usize >> 16;
            let says_nothing_itself = matches!(inst.op, Op::Line | Op::TypeForwardPointer);
            if matches!(inst.operands.last(), Some(Operand::Literal(_)))
                && !says_nothing_itself
                && end % 7 == 0
            {
                let mut changed = words.clone();
                changed[end - 1] ^= 1;
                assert!(compare(&words, &changed, Pointers::Kept).is_err(), "{}: {inst:?}", path.display());
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_rewritten_callee_must_still_reach_the_same_member() -> Result<()> {
    let module = |body: &str| {
        let callee = "%set = Fn %void %p:%StorageBuffer_u32\nOpStore %p %7\nEnd";
        assemble(&expand(&format!("{callee}\n%main = Fn %void\n%x = In %0\n{body}\nEnd")), VULKAN)
    };
    let before =
        module("%at = OpAccessChain %StorageBuffer_u32 %output %0 %3\n%r = OpFunctionCall %void %set %at")?;
    assert_eq!(compare(&before, &module("Out %3 %7")?, Pointers::Rebuilt)?, Agreement::Accesses);
    for wrong in ["Out %4 %7", "", "Out %3 %7\n%y = In %1"] {
        assert!(compare(&before, &module(wrong)?, Pointers::Rebuilt).is_err(), "{wrong}");
    }
    Ok(())
}
