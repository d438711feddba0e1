//! SPIR-V assembly without the boilerplate, so that a test shows only what it is about.

use std::collections::{BTreeMap, HashMap, HashSet};

/// Expands shorthand into assembly for SPIR-V 1.4 or later.
///
/// Each instruction has its own line, and moves to its section of the module. Without a memory model the module
/// is logical, and without an entry point `%main` is a compute shader of four invocations.
///
/// These ids declare themselves, and their capabilities, when first used:
///
/// | Id | Meaning |
/// |---|---|
/// | `%void`, `%bool`, `%u8` to `%u64`, `%i8` to `%i64`, `%f16` to `%f64` | Scalar types |
/// | `%f32x4`, `%array8_T`, `%Private_T` | A vector, an array, a pointer in any storage class |
/// | `%7`, `%0xff`, `%u8_7`, `%i32_m7`, `%true`, `%false`, `%null_T` | Constants: `u32` by default, `m` for minus |
/// | `%input`, `%output` | Storage buffers of `u32`, at bindings 0 and 1 of set 0 |
///
/// | Line | Meaning |
/// |---|---|
/// | `%f = Fn %result %a:%type ...` | Opens a function and its block `%f_entry` |
/// | `End`, `End %value` | Returns, and closes the function |
/// | `%i = Invocation` | The global invocation's `x` |
/// | `%x = In %index`, `Out %index %value` | Reads `%input`, writes `%output` |
pub fn expand(shorthand: &str) -> String {
    let lines = || shorthand.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
    let declared = lines().filter_map(|line| Some(line.split_once(" = ")?.0.to_owned())).collect();
    let mut module = Module { declared, ..Module::default() };
    module.emit("OpCapability Shader");
    lines().for_each(|line| module.line(line));
    if !module.sections.contains_key(&Section::MemoryModel) {
        module.emit("OpMemoryModel Logical GLSL450");
    }
    if !module.sections.contains_key(&Section::EntryPoints) {
        module.emit(&format!("OpEntryPoint GLCompute %main \"main\" {}", module.variables.join(" ")));
        module.emit("OpExecutionMode %main LocalSize 4 1 1");
    }
    module.sections.into_values().collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    Modes,
    Sources,
    Names,
    Decorations,
    Globals,
    Functions,
}

const STORAGE_CLASSES: &str = "Function Private Workgroup StorageBuffer Uniform UniformConstant PushConstant \
    Input Output Generic Image TaskPayloadWorkgroupEXT RayPayloadKHR IncomingRayPayloadKHR HitAttributeKHR \
    CallableDataKHR IncomingCallableDataKHR ShaderRecordBufferKHR";

/// Ids that stand for whole declarations.
const FIXTURES: [(&str, &str); 8] = [
    ("void", "%void = OpTypeVoid"),
    ("bool", "%bool = OpTypeBool"),
    ("true", "%true = OpConstantTrue %bool"),
    ("false", "%false = OpConstantFalse %bool"),
    (
        "Words",
        "%words = OpTypeRuntimeArray %u32\nOpDecorate %words ArrayStride 4
         %Words = OpTypeStruct %words\nOpDecorate %Words Block\nOpMemberDecorate %Words 0 Offset 0",
    ),
    (
        "input",
        "%input = OpVariable %StorageBuffer_Words StorageBuffer
         OpDecorate %input DescriptorSet 0\nOpDecorate %input Binding 0",
    ),
    (
        "output",
        "%output = OpVariable %StorageBuffer_Words StorageBuffer
         OpDecorate %output DescriptorSet 0\nOpDecorate %output Binding 1",
    ),
    (
        "invocation",
        "%invocation = OpVariable %Input_u32x3 Input\nOpDecorate %invocation BuiltIn GlobalInvocationId",
    ),
];

#[derive(Default)]
struct Module {
    sections: BTreeMap<Section, String>,
    declared: HashSet<String>,
    signatures: HashMap<String, usize>,
    variables: Vec<String>,
    in_function: bool,
    temporaries: usize,
}

impl Module {
    fn line(&mut self, line: &str) {
        self.temporaries += 1;
        let temporary = format!("%_{}", self.temporaries);
        let word =
            |buffer, index| format!("{temporary} = OpAccessChain %StorageBuffer_u32 {buffer} %0 {index}");
        let expansion = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [id, "=", "Fn", result, ref parameters @ ..] => self.function(id, result, parameters),
            ["End"] => "OpReturn\nOpFunctionEnd".to_owned(),
            ["End", value] => format!("OpReturnValue {value}\nOpFunctionEnd"),
            [id, "=", "Invocation"] => {
                format!(
                    "{temporary} = OpLoad %u32x3 %invocation\n{id} = OpCompositeExtract %u32 {temporary} 0"
                )
            }
            [id, "=", "In", index] => format!("{}\n{id} = OpLoad %u32 {temporary}", word("%input", index)),
            ["Out", index, value] => format!("{}\nOpStore {temporary} {value}", word("%output", index)),
            _ => line.to_owned(),
        };
        self.emit(&expansion);
    }

    fn function(&mut self, id: &str, result: &str, parameters: &[&str]) -> String {
        let parameters =
            || parameters.iter().map(|it| it.split_once(':').expect("a parameter is %name:%type"));
        let signature = parameters().fold(result.to_owned(), |signature, (_, ty)| signature + " " + ty);
        let count = self.signatures.len();
        let number = *self.signatures.entry(signature.clone()).or_insert(count);
        if number == count {
            self.emit(&format!("%_fn{number} = OpTypeFunction {signature}"));
        }
        let parameters: String =
            parameters().map(|(name, ty)| format!("{name} = OpFunctionParameter {ty}\n")).collect();
        format!("{id} = OpFunction {result} None %_fn{number}\n{parameters}{id}_entry = OpLabel")
    }

    fn emit(&mut self, lines: &str) {
        for line in lines.lines().map(str::trim) {
            let (result, rest) =
                line.split_once(" = ").filter(|_| line.starts_with('%')).unwrap_or(("", line));
            for id in rest.split_whitespace() {
                if let Some(declaration) =
                    id.strip_prefix('%').filter(|_| !self.declared.contains(id)).and_then(declare)
                {
                    self.declared.insert(id.to_owned());
                    self.emit(&declaration);
                }
            }
            let op = rest.split_whitespace().next().unwrap_or_default();
            let section = self.section(op, rest);
            if section == Section::Globals && matches!(op, "OpVariable" | "OpUntypedVariableKHR") {
                self.variables.push(result.to_owned());
            }
            self.in_function = op == "OpFunction" || (self.in_function && op != "OpFunctionEnd");
            self.sections.entry(section).or_default().extend([line, "\n"]);
        }
    }

    fn section(&self, op: &str, instruction: &str) -> Section {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| op.starts_with(prefix));
        match op {
            "OpCapability" => Section::Capabilities,
            "OpExtension" => Section::Extensions,
            "OpExtInstImport" => Section::Imports,
            "OpMemoryModel" => Section::MemoryModel,
            "OpEntryPoint" => Section::EntryPoints,
            "OpString" | "OpSource" => Section::Sources,
            "OpName" | "OpMemberName" => Section::Names,
            "OpVariable" | "OpUntypedVariableKHR"
                if instruction.split_whitespace().nth(2) != Some("Function") =>
            {
                Section::Globals
            }
            _ if starts(&["OpExecutionMode"]) => Section::Modes,
            _ if starts(&["OpDecorate", "OpMemberDecorate"]) => Section::Decorations,
            _ if starts(&["OpType", "OpConstant", "OpSpecConstant"]) => Section::Globals,
            _ if op == "OpFunction" || self.in_function => Section::Functions,
            _ => Section::Globals,
        }
    }
}

/// The lines that declare an id, if its name says what it is.
fn declare(name: &str) -> Option<String> {
    if let Some((_, lines)) = FIXTURES.iter().find(|(fixture, _)| *fixture == name) {
        return Some((*lines).to_owned());
    }
    let is_number = |text: &str| text.trim_start_matches('m').starts_with(|c: char| c.is_ascii_digit());
    let instruction = match name.split_once('_') {
        None if name.starts_with(|c: char| c.is_ascii_digit()) => format!("OpConstant %u32 {name}"),
        None => match name.split_once('x') {
            Some((lane, lanes)) if scalar(lane).is_some() => format!("OpTypeVector %{lane} {lanes}"),
            _ => scalar(name)?,
        },
        Some(("null", ty)) => format!("OpConstantNull %{ty}"),
        Some((ty, value)) if scalar(ty).is_some() && is_number(value) => {
            format!("OpConstant %{ty} {}", value.replace('m', "-"))
        }
        Some((class, pointee)) if STORAGE_CLASSES.split(' ').any(|it| it == class) => {
            format!("OpTypePointer {class} %{pointee}")
        }
        Some((array, element)) => {
            format!(
                "OpTypeArray %{element} %{}",
                array.strip_prefix("array").filter(|length| is_number(length))?
            )
        }
    };
    Some(format!("%{name} = {instruction}"))
}

fn scalar(name: &str) -> Option<String> {
    let (kind, bits) =
        name.split_at_checked(1).filter(|(_, bits)| matches!(*bits, "8" | "16" | "32" | "64"))?;
    let (family, signedness) = match kind {
        "u" => ("Int", "0"),
        "i" => ("Int", "1"),
        "f" => ("Float", ""),
        _ => return None,
    };
    let capability = if bits == "32" { String::new() } else { format!("\nOpCapability {family}{bits}") };
    Some(format!("OpType{family} {bits} {signedness}{capability}"))
}
