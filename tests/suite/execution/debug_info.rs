//! Names and debug info survive legalization, and change no result.

use anyhow::{Result, ensure};
use spirel_testkit::disassemble;

use super::{dispatch, for_each_target, job, program};

const SOURCE: &str = r#"
    OpExtension "SPV_KHR_non_semantic_info"
    %debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
    %file = OpString "halves.rs"
    %text = OpString "fn main() {}"
    %type_name = OpString "u32"
    %main_name = OpString "main"
    %local_name = OpString "scratch"
    %global_name = OpString "totals"
    OpSource Unknown 0 %file
    OpName %main "main"
    OpName %high_half "high_half"
    OpName %output "results"
    %totals = OpVariable %Private_array4_f32 Private
    %source = OpExtInst %void %debug DebugSource %file %text
    %unit = OpExtInst %void %debug DebugCompilationUnit %1 %4 %source %0
    %word_type = OpExtInst %void %debug DebugTypeBasic %type_name %32 %6 %0
    %main_type = OpExtInst %void %debug DebugTypeFunction %0 %void
    %scope = OpExtInst %void %debug DebugFunction %main_name %main_type %source %1 %1 %unit %main_name %0 %1
    %variable = OpExtInst %void %debug DebugLocalVariable %local_name %word_type %source %1 %1 %scope %0
    %global = OpExtInst %void %debug DebugGlobalVariable %global_name %word_type %source %1 %1 %unit %global_name %totals %0
    %plain = OpExtInst %void %debug DebugExpression

    %high_half = Fn %u32 %word:%Generic_u32
        OpLine %file 31 5
        %halves = OpBitcast %Generic_u16 %word
        %high = OpPtrAccessChain %Generic_u16 %halves %1
        %half = OpLoad %u16 %high
        %wide = OpUConvert %u32 %half
    End %wide

    %main = Fn %void
        %scratch = OpVariable %Function_u32 Function
        %defined = OpExtInst %void %debug DebugFunctionDefinition %scope %main
        %entered = OpExtInst %void %debug DebugScope %scope
        %declared = OpExtInst %void %debug DebugDeclare %variable %scratch %plain
        %line = OpExtInst %void %debug DebugLine %source %1 %1 %2 %9
        %i = Invocation
        %value = In %i
        %near = OpBitcast %Generic_u32 %scratch
        %element = OpAccessChain %Generic_f32 %totals %i
        %far = OpBitcast %Generic_u32 %element
        %low = OpULessThan %bool %i %2
        %chosen = OpSelect %Generic_u32 %low %near %far
        %watched = OpExtInst %void %debug DebugValue %variable %chosen %plain
        OpStore %chosen %value
        %result = OpFunctionCall %u32 %high_half %chosen
        Out %i %result
    End"#;

#[test]
#[ignore = "needs SPIRV-Tools and lavapipe"]
fn debug_info_describes_variables_that_are_retyped() -> Result<()> {
    let kept = ["\"results\"", "halves.rs", " 31 5", "DebugLine", "DebugScope", "DebugFunctionDefinition"];
    for_each_target(&program(SOURCE)?, |words| {
        let text = disassemble(words)?;
        for kept in kept {
            ensure!(text.contains(kept), "{kept} was lost");
        }
        dispatch(words, &job(&[1 << 16, 2 << 16, 3 << 16, 4 << 16], [1, 2, 3, 4]))
    })
}
