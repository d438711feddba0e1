//! Each set of rules against a compiler that has it: every scalar must lie at the same offset.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;
use spirel::front::Program;
use spirel::ir::spirv::Decoration;
use spirel::ir::{Attrs, LayoutRules, Version};
use spirel::{Context, Target, spv};
use spirel_testkit::{VULKAN, compile_glsl, read_words};

use super::leaves::{Leaf, RUNTIME_ELEMENTS, leaves};
use super::random::{Allowed, Record, Scalar, Shape};

const TYPES_PER_SOURCE: usize = 50;

#[derive(Clone, Copy, Debug)]
enum Compiler<'a> {
    Glslang,
    C,
    Slang(&'a Path),
}

/// Compares `count` types for each set of rules. Without `slangc`, the sets that need it are left out.
pub(super) fn compare(count: u64, slangc: Option<&Path>) -> Result<()> {
    use LayoutRules::{C, ConstantBuffer, Natural, Std140, Std430};
    let mut pairs = vec![
        (Std140, Compiler::Glslang),
        (Std430, Compiler::Glslang),
        (LayoutRules::Scalar, Compiler::Glslang),
        (C, Compiler::C),
    ];
    pairs.extend(
        slangc
            .iter()
            .flat_map(|path| [Natural, C, ConstantBuffer].map(|rules| (rules, Compiler::Slang(path)))),
    );
    let mut differing = 0;
    for (set, (rules, compiler)) in (0..).zip(pairs) {
        let allowed = Allowed { unsized_tail: !matches!(compiler, Compiler::Slang(_)), ..Allowed::SIZED };
        let mut records: Vec<Record> =
            (0..count).map(|seed| Record::random(set * count + seed, allowed)).collect();
        // A last member shows where the one before it ends, and slangc drops a buffer of pointers alone.
        for record in records.iter_mut().filter(|_| rules == ConstantBuffer) {
            record.members.push((Shape::Scalar(Scalar::Bool), false));
        }
        let sources = records.par_chunks(TYPES_PER_SOURCE).progress();
        let wrong = sources
            .map(|records| differences(records, rules, compiler))
            .collect::<Result<Vec<_>>>()?
            .concat();
        println!("{rules:?} and {compiler:?}: {} of {count} types agree", records.len() - wrong.len());
        wrong.iter().min_by_key(|it| it.len()).inspect(|smallest| println!("{smallest}"));
        differing += wrong.len();
    }
    ensure!(differing == 0, "{differing} types differ");
    Ok(())
}

fn differences(records: &[Record], rules: LayoutRules, compiler: Compiler<'_>) -> Result<Vec<String>> {
    let theirs = match compiler {
        Compiler::Glslang => buffers(&compile_glsl(&glsl(records, rules), "comp", VULKAN)?)?,
        Compiler::C => run_c(records)?,
        Compiler::Slang(slangc) => buffers(&compile_slang(slangc, records, rules)?)?,
    };
    ensure!(
        theirs.len() == records.len(),
        "the compiler laid out {} of {} types",
        theirs.len(),
        records.len()
    );
    let cx = &Context::new();
    let mut program = Program::new(cx, Version(1, 5), &Target::default());
    let mut wrong = Vec::new();
    for (record, mut theirs) in records.iter().zip(theirs) {
        let mut ty = record.describe(cx, &mut program);
        if matches!(compiler, Compiler::Slang(_)) && rules != LayoutRules::ConstantBuffer {
            ty = cx.array(ty, None, Attrs::NONE);
        }
        let mut ours = leaves(cx, program.block(ty, rules))?;
        // Only glslang keeps every matrix a matrix; as an array of rows it lists its scalars in another order.
        if !matches!(compiler, Compiler::Glslang) {
            ours.sort_unstable();
            theirs.sort_unstable();
        }
        if ours != theirs {
            wrong.push(format!(
                "{}ours {ours:?}\ntheirs {theirs:?}",
                declarations(record.nested(), slang_member)
            ));
        }
    }
    Ok(wrong)
}

/// The scalars of each bound buffer, by binding.
fn buffers(words: &[u32]) -> Result<Vec<Vec<Leaf>>> {
    let cx = &Context::new();
    let module = spv::lower(cx, words)?;
    let bound = |global| {
        let data: &spirel::ir::GlobalData = &module.globals[global];
        Some((cx.attr_number(data.attrs, Decoration::Binding)?, data.variable(cx)?.pointee))
    };
    let mut blocks: Vec<_> = module.live_globals().filter_map(bound).collect();
    blocks.sort_unstable();
    blocks.iter().map(|&(_, block)| leaves(cx, block)).collect()
}

/// Spells the declaration of a member that is no array, from its shape, its matrix order and its declarator.
type Spelling = fn(&Shape, bool, &str) -> String;

fn declarations<'a>(records: impl IntoIterator<Item = &'a Record>, spell: Spelling) -> String {
    records
        .into_iter()
        .map(|record| format!("struct {} {{ {}}};\n", record.name, members(record, spell)))
        .collect()
}

fn members(record: &Record, spell: Spelling) -> String {
    let member = |(position, (shape, row_major)): (usize, &(Shape, bool))| {
        let (inner, lengths) = shape.innermost();
        let lengths: String =
            lengths.iter().map(|length| length.map_or("[]".into(), |it| format!("[{it}]"))).collect();
        spell(inner, *row_major, &format!("m{position}{lengths}")) + "; "
    };
    record.members.iter().enumerate().map(member).collect()
}

fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "bool".into(),
        Scalar::Int { width, signed } => format!("{}int{width}_t", if signed { "" } else { "u" }),
        Scalar::Float { width } => format!("float{width}_t"),
    }
}

fn glsl(records: &[Record], rules: LayoutRules) -> String {
    let extensions = [
        "scalar_block_layout",
        "buffer_reference",
        "shader_explicit_arithmetic_types",
        "shader_8bit_storage",
        "shader_16bit_storage",
    ];
    let mut source = "#version 460\n".to_owned();
    source.extend(extensions.map(|name| format!("#extension GL_EXT_{name} : require\n")));
    source += "layout(buffer_reference) buffer Pointer { uint word; };\n";
    let (rules, with_order) =
        (format!("{rules:?}").to_lowercase(), |shape: &Shape, row_major: bool, declarator: &str| {
            format!(
                "layout({}_major) {}",
                if row_major { "row" } else { "column" },
                glsl_member(shape, row_major, declarator)
            )
        });
    for (binding, record) in records.iter().enumerate() {
        source += &declarations(record.nested().into_iter().filter(|it| it.name != record.name), glsl_member);
        let (name, members) = (&record.name, members(record, with_order));
        source += &format!("layout({rules}, binding = {binding}) buffer {name} {{ {members}}} b{binding};\n");
    }
    source + "void main() {}\n"
}

fn glsl_member(shape: &Shape, _: bool, declarator: &str) -> String {
    match *shape {
        Shape::Pointer => format!("Pointer {declarator}"),
        Shape::Vector(Scalar::Bool, lanes) => format!("bvec{lanes} {declarator}"),
        Shape::Vector(Scalar::Int { width, signed }, lanes) => {
            format!("{}{width}vec{lanes} {declarator}", if signed { 'i' } else { 'u' })
        }
        Shape::Vector(Scalar::Float { width }, lanes) => format!("f{width}vec{lanes} {declarator}"),
        Shape::Matrix { width, columns, rows } => format!("f{width}mat{columns}x{rows} {declarator}"),
        _ => named_member(shape, declarator),
    }
}

/// Scalars and structs are spelled alike in all three languages.
fn named_member(shape: &Shape, declarator: &str) -> String {
    match shape {
        Shape::Scalar(scalar) => format!("{} {declarator}", scalar_name(*scalar)),
        Shape::Struct(record) => format!("{} {declarator}", record.name),
        _ => format!("uint32_t* {declarator}"),
    }
}

fn slang_member(shape: &Shape, row_major: bool, declarator: &str) -> String {
    match *shape {
        Shape::Vector(lane, lanes) => format!("vector<{}, {lanes}> {declarator}", scalar_name(lane)),
        // What SPIR-V calls a column, Slang calls a row. It ignores a `row_major` modifier on an array.
        Shape::Matrix { width, columns, rows } => {
            let order = if row_major { "kColumnMajorMatrixLayout" } else { "kRowMajorMatrixLayout" };
            format!("matrix<float{width}_t, {columns}, {rows}, {order}> {declarator}")
        }
        _ => named_member(shape, declarator),
    }
}

fn compile_slang(slangc: &Path, records: &[Record], rules: LayoutRules) -> Result<Vec<u32>> {
    let mut source = declarations(records.iter().flat_map(Record::nested), slang_member);
    for (binding, Record { name, .. }) in records.iter().enumerate() {
        let buffer = match rules {
            LayoutRules::ConstantBuffer => format!("ConstantBuffer<{name}>"),
            LayoutRules::C => format!("StructuredBuffer<{name}, CDataLayout>"),
            _ => format!("StructuredBuffer<{name}, ScalarDataLayout>"),
        };
        writeln!(source, "[[vk::binding({binding})]] {buffer} b{binding};")?;
    }
    let scratch = tempfile::tempdir()?;
    fs::write(
        scratch.path().join("in.slang"),
        source + "[shader(\"compute\")] [numthreads(1, 1, 1)] void main() {}\n",
    )?;
    let flags = "in.slang -target spirv -O0 -preserve-params -o out.spv".split(' ');
    let packing = (rules == LayoutRules::ConstantBuffer).then_some("-fvk-use-dx-layout");
    output_of(Command::new(slangc).args(flags).args(packing).current_dir(&scratch))?;
    read_words(scratch.path().join("out.spv"))
}

fn c_member(shape: &Shape, row_major: bool, declarator: &str) -> String {
    let (lane, lengths) = c_arrays(shape, row_major);
    let lengths: String = lengths.iter().map(|length| format!("[{length}]")).collect();
    let keyword = if matches!(lane, Shape::Struct(_)) { "struct " } else { "" };
    format!("{keyword}{}{lengths}", named_member(&lane, declarator))
}

/// C has arrays for vectors and matrices: their element, and their lengths.
fn c_arrays(shape: &Shape, row_major: bool) -> (Shape, Vec<u32>) {
    match *shape {
        Shape::Vector(lane, lanes) => (Shape::Scalar(lane), vec![lanes]),
        Shape::Matrix { width, columns, rows } => (
            Shape::Scalar(Scalar::Float { width }),
            if row_major { vec![rows, columns] } else { vec![columns, rows] },
        ),
        _ => (shape.clone(), Vec::new()),
    }
}

/// The designator of each scalar in a struct, such as `.m0[1].m2`.
fn c_designators(record: &Record) -> Vec<String> {
    let mut all = Vec::new();
    for (position, (shape, row_major)) in record.members.iter().enumerate() {
        let (inner, lengths) = shape.innermost();
        let outer = lengths.iter().map(|length| length.unwrap_or(RUNTIME_ELEMENTS));
        let paths = outer.chain(c_arrays(inner, *row_major).1).fold(
            vec![format!(".m{position}")],
            |paths, length| {
                paths
                    .iter()
                    .flat_map(|path| (0..length).map(move |index| format!("{path}[{index}]")))
                    .collect()
            },
        );
        let tails =
            if let Shape::Struct(record) = inner { c_designators(record) } else { vec![String::new()] };
        all.extend(paths.iter().flat_map(|path| tails.iter().map(move |tail| format!("{path}{tail}"))));
    }
    all
}

fn run_c(records: &[Record]) -> Result<Vec<Vec<Leaf>>> {
    let mut source: String =
        ["stdbool", "stddef", "stdint", "stdio"].map(|name| format!("#include <{name}.h>\n")).concat();
    source += "typedef uint16_t float16_t; typedef float float32_t; typedef double float64_t;\n";
    source += "#define LEAF(T, m) printf(\"%zu %zu \", offsetof(struct T, m), sizeof(((struct T*)0)->m));\n";
    source += &declarations(records.iter().flat_map(Record::nested), c_member);
    source += "int main(void) {\n";
    for record in records {
        source.extend(
            c_designators(record).iter().map(|path| format!("LEAF({}, {})\n", record.name, &path[1..])),
        );
        source += "puts(\"\");\n";
    }
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("in.c"), source + "}\n")?;
    output_of(Command::new("cc").args(["in.c", "-o", "out"]).current_dir(&scratch))?;
    let parse = |line: &str| {
        let numbers: Vec<u32> = line.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        Ok(numbers.as_chunks().0.iter().map(|&[offset, size]| (offset, size)).collect())
    };
    output_of(&mut Command::new(scratch.path().join("out")))?.lines().map(parse).collect()
}

fn output_of(command: &mut Command) -> Result<String> {
    let output =
        command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{} ({})", String::from_utf8_lossy(&output.stderr), output.status);
    Ok(String::from_utf8(output.stdout)?)
}
