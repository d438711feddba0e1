//! Linking: what is joined, what is reported, and agreement with `spirv-link`.

use anyhow::{Result, ensure};
use spirel::ir::{Op, Version};
use spirel::link::{Input, Options, link};
use spirel::verify::{Promises, verify};
use spirel::{Context, Diagnostics, Module, spv, text};
use spirel_testkit::{Buffer, Device, Job, link_modules, validate};

const MAIN: &str = include_str!("../link/main.spirel");
const LIBRARY: &str = include_str!("../link/library.spirel");
const HEAD: &str = "spirel 1\ncapability Shader, Linkage\n";

const PROGRAM: Options = Options { library: false, strip: false };
const AS_LIBRARY: Options = Options { library: true, strip: false };

/// Links texts that are called `a`, `b` and so on.
fn linked(cx: &Context, texts: &[&str], options: Options) -> Result<Module, Diagnostics> {
    let input = |(text, name): (&&str, char)| Input {
        name: name.into(),
        module: text::parse(cx, "test", text).unwrap(),
    };
    let module = link(cx, texts.iter().zip('a'..).map(input), options)?;
    verify(cx, &module, Promises::TYPED).unwrap();
    Ok(spv::lower(cx, &spv::lift(cx, &module).unwrap()).unwrap())
}

fn faults(texts: &[&str]) -> Vec<String> {
    linked(&Context::new(), texts, PROGRAM).unwrap_err().0.into_iter().map(|fault| fault.message).collect()
}

fn job() -> Job {
    Job { buffers: vec![Buffer::storage(0, [0; 4]).expecting([1000, 1028, 1056, 1084])], ..Job::default() }
}

fn interpret(cx: &Context, module: &Module) -> Result<()> {
    job().check(&spirel_interp::run(cx, module, &job(), &Default::default())?)
}

#[test]
fn imports_resolve_in_either_order_and_through_a_library() -> Result<()> {
    let cx = Context::new();
    let partial = text::print(&cx, &linked(&cx, &[MAIN], AS_LIBRARY)?);
    for texts in [[MAIN, LIBRARY], [LIBRARY, MAIN], [&partial, LIBRARY]] {
        let module = linked(&cx, &texts, PROGRAM)?;
        assert_eq!((module.func_order.len(), module.capabilities.len()), (4, 1));
        assert_eq!(module.entry_points[0].interface.len(), 4);
        interpret(&cx, &module)?;
    }
    Ok(())
}

#[test]
fn stripping_keeps_only_what_entry_points_and_kept_exports_reach() -> Result<()> {
    let cx = Context::new();
    let count = |library| {
        linked(&cx, &[MAIN, LIBRARY], Options { library, strip: true }).map(|it| it.func_order.len())
    };
    assert_eq!((count(false)?, count(true)?), (3, 4));
    Ok(())
}

#[test]
fn every_bad_symbol_is_reported_by_name() {
    let other = format!(
        "{HEAD}fn @mix(%0: {{u32, f32}}) -> u32 #[LinkageAttributes(\"mix\", Export)] {{\nReturnValue 0\n}}\n"
    );
    assert_eq!(
        faults(&[MAIN, &other, &other]),
        [
            "`scale` is imported by a, but nothing exports it",
            "`mix` has different types in b and a",
            "`mix` is exported by both b and c",
        ]
    );
    let note = &linked(&Context::new(), &[MAIN, &other], AS_LIBRARY).unwrap_err().0[0].notes[0];
    assert_eq!(note, "one has `f32` where the other has `u32`");
}

#[test]
fn modules_that_cannot_be_one_are_refused() {
    assert_eq!(faults(&[MAIN, MAIN, LIBRARY]), ["the GLCompute entry point `main` is in both a and b"]);
    assert!(faults(&[LIBRARY])[0].contains("no entry point"));
    assert!(
        faults(&[MAIN, LIBRARY, &format!("{HEAD}memory_model Logical, Vulkan\n")])[0]
            .contains("models differ")
    );
    let old = format!("{HEAD}spirv 1.0\ntype $Old = {{u32 #[Offset(0)]}} #[BufferBlock]\n");
    assert!(faults(&[MAIN, LIBRARY, &old])[0].starts_with("c uses BufferBlock"));
}

#[test]
fn the_newest_version_wins_and_shared_variables_are_listed_once() -> Result<()> {
    let cx = Context::new();
    let reader = LIBRARY
        .replace("spirv 1.5", "spirv 1.6")
        .replace("var @bias", "var @id: *Input u32x3 #[BuiltIn(GlobalInvocationId)]\nvar @bias")
        .replace("  %bias", "  %ids: u32x3 = Load @id\n  %bias");
    let module = linked(&cx, &[MAIN, &reader], PROGRAM)?;
    assert_eq!((module.version, module.entry_points[0].interface.len()), (Version(1, 6), 4));
    interpret(&cx, &module)
}

/// A list whose links come round to the same type after `period` nodes, and a function that takes one.
fn list(period: usize, value: &str, linkage: &str, body: &str) -> String {
    let forward = (0..period).map(|at| format!("type $P{at} = forward PhysicalStorageBuffer\n"));
    let node = |at| {
        format!(
            "type $N{at} = {{$P{}, {value}}} #[distinct({at})]\npointee $P{at} = $N{at}\n",
            (at + 1) % period
        )
    };
    let types: String = forward.chain((0..period).map(node)).collect();
    format!("{HEAD}{types}fn @walk(%0: $P0) #[LinkageAttributes(\"walk\", {linkage})] {body}\n")
}

#[test]
fn recursive_types_are_equal_if_they_unfold_alike() -> Result<()> {
    let (cx, export) = (Context::new(), list(1, "u32", "Export", "{\nReturn\n}"));
    for period in 1..4 {
        let module = linked(&cx, &[&list(period, "u32", "Import", ""), &export], AS_LIBRARY)?;
        assert_eq!(text::print(&cx, &module).matches("forward").count(), 1);
    }
    assert!(linked(&cx, &[&list(2, "f32", "Import", ""), &export], AS_LIBRARY).is_err());
    Ok(())
}

#[test]
fn a_logical_copy_between_types_that_became_one_is_a_plain_copy() -> Result<()> {
    let cx = Context::new();
    let text = format!(
        "{HEAD}type $B = {{u32}} #[distinct(1)]\nfn @f(%0: {{u32}}) {{\n%1: $B = CopyLogical %0\nReturn\n}}\n"
    );
    let module = linked(&cx, &[&text], AS_LIBRARY)?;
    assert!(module[module.func_order[0]].all_insts().any(|(_, data)| data.op == Op::CopyObject));
    Ok(())
}

#[test]
fn a_variable_is_declared_before_the_initializers_that_name_it() -> Result<()> {
    let cx = Context::new();
    let import = "var @scale: *Private u32 #[LinkageAttributes(\"scale\", Import)]";
    let module = linked(
        &cx,
        &[&format!("{HEAD}{import}\nvar @alias: *Private *Private u32 = @scale\n"), LIBRARY],
        AS_LIBRARY,
    )?;
    let printed = text::print(&cx, &module);
    assert!(printed.find("var @scale").unwrap() < printed.find("var @alias").unwrap());
    Ok(())
}

#[test]
fn one_input_s_workgroup_size_does_not_resize_another() -> Result<()> {
    let cx = Context::new();
    let sized =
        |op| format!("{LIBRARY}const @size: u32x3 = {op} 1u32, 1u32, 1u32 #[BuiltIn(WorkgroupSize)]\n");
    interpret(&cx, &linked(&cx, &[MAIN, &sized("ConstantComposite")], PROGRAM)?)?;
    let specialized =
        sized("SpecConstantComposite").replace("const @size", "const @x: u32 = SpecConstant 1\nconst @size");
    assert!(
        faults(&[MAIN, &specialized.replace("Composite 1u32", "Composite @x")])[0]
            .contains("workgroup size of b")
    );
    Ok(())
}

#[test]
fn kernels_link_despite_guessed_pointees_and_built_in_imports() -> Result<()> {
    let head = "spirel 1\ncapability Kernel, Addresses, Linkage, Int8\nmemory_model Physical32, OpenCL\n";
    let main = format!(
        r#"{head}entry_point Kernel, @main, "main"
        fn @next(%0: *CrossWorkgroup u8) -> *CrossWorkgroup u8 #[LinkageAttributes("next", Import)]
        fn @inc(%0: *CrossWorkgroup u32) -> u32 #[LinkageAttributes("_Z10atomic_incPU3AS1Vj", Import)]
        fn @main(%bytes: *CrossWorkgroup u8) {{
          %second: *CrossWorkgroup u8 = FunctionCall @next, %bytes
          %word: *CrossWorkgroup u32 = Bitcast %second
          %old: u32 = FunctionCall @inc, %word
          Return
        }}"#
    );
    let library = format!(
        r#"{head}fn @next(%word: *CrossWorkgroup u32) -> *CrossWorkgroup u32 #[LinkageAttributes("next", Export)] {{
          %next: *CrossWorkgroup u32 = PtrAccessChain %word, 1u32
          ReturnValue %next
        }}"#
    );
    let cx = Context::new();
    let mut module = linked(&cx, &[&main, &library], PROGRAM)?;
    spirel::legalize(&cx, &mut module, &Default::default())?;
    let job = Job { buffers: vec![Buffer::storage(0, [5, 7]).expecting([5, 8])], ..Job::default() };
    job.check(&spirel_interp::run(&cx, &module, &job, &Default::default())?)?;
    let other_class = library.replace("CrossWorkgroup", "Workgroup");
    assert_eq!(faults(&[&main, &other_class]), ["`next` has different types in b and a"]);
    Ok(())
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn linked_modules_are_valid_and_compute_what_spirv_link_s_do() -> Result<()> {
    let cx = Context::new();
    // `spirv-link` neither joins copies of a function nor completes an interface.
    let [main, library] = [MAIN, LIBRARY].map(|text| {
        text.replace(" #[LinkageAttributes(\"twice\", LinkOnceODR)]", "")
            .replace("spirv 1.5", "spirv 1.3")
            .replace(", @output, @scale", "")
    });
    let words = |text: &str| anyhow::Ok(spv::lift(&cx, &text::parse(&cx, "test", text)?)?);
    let theirs =
        Device::shared()?.dispatch(&link_modules(&[words(&main)?, words(&library)?], "")?, &job())?;
    job().check(&theirs)?;
    for (texts, strip) in [([&*main, &*library], false), ([MAIN, LIBRARY], false), ([LIBRARY, MAIN], true)] {
        let ours = spv::lift(&cx, &linked(&cx, &texts, Options { strip, ..PROGRAM })?)?;
        validate(&ours, spirel_testkit::VULKAN)?;
        ensure!(Device::shared()?.dispatch(&ours, &job())? == theirs, "the results differ");
    }
    Ok(())
}
