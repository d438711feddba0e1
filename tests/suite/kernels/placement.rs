//! Where arguments go, at the boundaries between the placements.

use anyhow::Result;
use spirel::ir::spirv::{Decoration, StorageClass};
use spirel::ir::{ArgumentPlacement, KernelSettings};
use spirel::kernel::Place;
use spirel::{Context, Features, Reflection, Target};
use spirel_testkit::{Buffer, KernelArg, KernelJob};

use super::{FULLY_LEGALIZED, Judge, Prepared};

const KERNEL: &str = "spirel 1\ncapability Kernel, Addresses, Int8, Int16\nmemory_model Physical32, OpenCL\n";

/// A kernel `kN` that takes `N` bytes by value and writes the last of them.
fn taking(bytes: u32) -> String {
    format!(
        "entry_point Kernel, @k{bytes}, \"k{bytes}\"
         fn @k{bytes}(%out: *CrossWorkgroup u32, %data: *Function [u8; {bytes}] #[FuncParamAttr(ByVal)]) {{
           %last: *Function u8 = InBoundsAccessChain %data, {}u32
           %byte: u8 = Load %last
           %word: u32 = UConvert %byte
           Store %out, %word
           Return
         }}\n",
        bytes - 1
    )
}

fn launch(entry: &str, args: Vec<KernelArg>) -> KernelJob {
    KernelJob { entry: entry.into(), groups: [1; 3], local_size: [1; 3], args, ..KernelJob::default() }
}

fn output(words: &[u32]) -> KernelArg {
    KernelArg::Buffer(Buffer::storage(0, vec![0; words.len()]).expecting(words))
}

fn value(bytes: impl Into<String>) -> KernelArg {
    KernelArg::Value { bytes: bytes.into() }
}

/// Runs kernels of these sizes from one module, and returns where the bytes of each went.
fn places(sizes: &[u32], kernel: KernelSettings, judge: Judge) -> Result<Vec<Place>> {
    let (cx, text) =
        (Context::new(), KERNEL.to_owned() + &sizes.iter().map(|&size| taking(size)).collect::<String>());
    let prepared = Prepared::from_text(&cx, &text, &Target { kernel, ..Target::default() }, judge)?;
    for size in sizes {
        prepared.check(&launch(
            &format!("k{size}"),
            vec![output(&[0x2a]), value("11".repeat(*size as usize - 1) + "2a")],
        ))?;
    }
    Ok(prepared.reflection.entry_points.iter().map(|entry| entry.args[1].place).collect())
}

fn check_boundaries(judge: Judge) -> Result<()> {
    let (set, binding, offset) = (0, 1, 0);
    let expected = [
        Place::PodPushConstant { offset, size: 128 },
        Place::PodUniform { set, binding, offset, size: 129 },
        Place::PodUniform { set, binding, offset, size: 16384 },
        Place::PodStorage { set, binding, offset, size: 16385 },
    ];
    assert_eq!(places(&[128, 129, 16384, 16385], KernelSettings::default(), judge)?, expected);
    Ok(())
}

#[test]
fn each_kernel_of_a_module_takes_the_first_placement_that_fits() -> Result<()> {
    check_boundaries(FULLY_LEGALIZED)
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn each_placement_runs_on_the_device() -> Result<()> {
    check_boundaries(Judge::Device)?;
    check_existing_push_constants(Judge::Device)
}

#[test]
fn the_limits_are_settings() -> Result<()> {
    let settings =
        KernelSettings { max_push_constants: 256, max_uniform_buffer: 512, ..KernelSettings::default() };
    let places = places(&[256, 257, 512, 513], settings, FULLY_LEGALIZED)?;
    use Place::{PodPushConstant, PodStorage, PodUniform};
    assert!(matches!(
        places[..],
        [PodPushConstant { .. }, PodUniform { .. }, PodUniform { .. }, PodStorage { .. }]
    ));
    Ok(())
}

#[test]
fn a_forced_placement_is_taken_or_fails_with_the_reason() -> Result<()> {
    let forced = |placement, size| {
        places(
            &[size],
            KernelSettings { placement: Some(placement), ..KernelSettings::default() },
            FULLY_LEGALIZED,
        )
    };
    assert!(matches!(forced(ArgumentPlacement::Uniform, 4)?[..], [Place::PodUniform { .. }]));
    assert!(matches!(forced(ArgumentPlacement::Storage, 4)?[..], [Place::PodStorage { .. }]));
    let reason = |placement, size| forced(placement, size).expect_err("it cannot fit").to_string();
    assert!(
        reason(ArgumentPlacement::PushConstant, 129)
            .contains("`k129` do not fit in push constants: they end at byte 132, and the limit is 128")
    );
    assert!(reason(ArgumentPlacement::Uniform, 16385).contains("do not fit in a uniform buffer"));
    Ok(())
}

/// A shader with 16 bytes of push constants and binding 0 of its own, and an entry point `kN` for
/// each `N`, which adds its first push constant to the last of `N` words.
fn shader_taking(counts: &[u32]) -> String {
    let entry = |count: &u32| {
        format!(
            "entry_point GLCompute, @k{count}, \"k{count}\", @push
             fn @k{count}(%out: *StorageBuffer u32, %words: [u32; {count}]) {{
               %ptr: *PushConstant u32 = AccessChain @push, 0u32
               %own: u32 = Load %ptr
               %last: u32 = CompositeExtract %words, {}
               %sum: u32 = IAdd %own, %last
               Store %out, %sum
               Return
             }}\n",
            count - 1
        )
    };
    "spirel 1
     capability Shader
     type $Push = { first: u32 #[Offset(0)], last: u32 #[Offset(12)] } #[Block]
     type $Unused = { word: u32 #[Offset(0)] } #[Block]
     var @push: *PushConstant $Push
     var @unused: *Uniform $Unused #[DescriptorSet(0), Binding(0)]\n"
        .to_owned()
        + &counts.iter().map(entry).collect::<String>()
}

fn check_existing_push_constants(judge: Judge) -> Result<()> {
    let fits = |count: u32| Place::PodPushConstant { offset: 16, size: 4 * count };
    let spills = Place::PodUniform { set: 0, binding: 2, offset: 0, size: 116 };
    for (counts, expected) in [
        (&[28][..], &[fits(28)][..]),
        (&[29], &[spills]),
        (&[2, 28, 29, 1], &[fits(2), fits(28), spills, fits(1)]),
    ] {
        let cx = Context::new();
        let prepared = Prepared::from_text(&cx, &shader_taking(counts), &Target::default(), judge)?;
        for ((count, entry), place) in counts.iter().zip(&prepared.reflection.entry_points).zip(expected) {
            assert_eq!(
                [entry.args[0].place, entry.args[1].place],
                [Place::Buffer { set: 0, binding: 1 }, *place]
            );
            let words = "00000000".repeat(*count as usize - 1) + "05000000";
            let mut job = launch(&entry.name, vec![output(&[12]), value(words)])
                .place(&prepared.reflection.to_json())?;
            job.push.resize(32, 0);
            job.push[0] = 7;
            job.check(&prepared.run(&job)?)?;
        }
    }
    Ok(())
}

#[test]
fn arguments_follow_the_push_constants_and_bindings_that_a_shader_has() -> Result<()> {
    check_existing_push_constants(FULLY_LEGALIZED)
}

const NARROW: &str = "entry_point Kernel, @k, \"k\"
    fn @k(%out: *CrossWorkgroup u32, %a: u8, %b: u16, %c: f32x3) {
      %x: u32 = UConvert %a
      %y: u32 = UConvert %b
      %sum: u32 = IAdd %x, %y
      Store %out, %sum
      Return
    }";

#[test]
fn narrow_arguments_keep_their_types_only_if_the_target_stores_them() -> Result<()> {
    let both = Features::PUSH_CONSTANT_8BIT | Features::PUSH_CONSTANT_16BIT;
    for (features, members) in [(Features::empty(), 1), (Features::PUSH_CONSTANT_8BIT, 1), (both, 3)] {
        let (cx, target) = (Context::new(), Target { features, ..Target::default() });
        let prepared = Prepared::from_text(&cx, &(KERNEL.to_owned() + NARROW), &target, FULLY_LEGALIZED)?;
        prepared.check(&launch(
            "k",
            vec![output(&[0x0203]), value("01"), value("0202"), value("00".repeat(16))],
        ))?;
        let mut variables =
            prepared.module.live_globals().filter_map(|global| prepared.module[global].variable(&cx));
        let block = variables.find(|variable| variable.class == StorageClass::PushConstant).expect("a block");
        assert_eq!(cx.part_count(block.pointee), Some(members));
        assert_eq!(prepared.reflection.features.contains(&"storagePushConstant8".into()), features == both);
    }
    Ok(())
}

#[test]
fn buffers_are_aliased_unless_they_are_marked_or_none_is_written() -> Result<()> {
    let aliased = |mark: &str, body: &str| -> Result<usize> {
        let text = format!(
            "{KERNEL}entry_point Kernel, @k, \"k\"
             fn @k(%a: *CrossWorkgroup u32 {mark}, %b: *CrossWorkgroup u32, %c: *CrossWorkgroup u32) {{
               %x: u32 = Load %b\n{body}\nReturn
             }}"
        );
        let cx = Context::new();
        let Prepared { module, .. } = Prepared::from_text(&cx, &text, &Target::default(), FULLY_LEGALIZED)?;
        Ok(module
            .live_globals()
            .filter(|&global| cx.has_attr(module[global].attrs, Decoration::Aliased))
            .count())
    };
    assert_eq!(aliased("", "Store %a, %x")?, 3);
    assert_eq!(aliased("#[FuncParamAttr(NoAlias)]", "Store %c, %x")?, 2);
    assert_eq!(aliased("#[FuncParamAttr(NoAlias)]", "Store %a, %x")?, 0);
    Ok(())
}

#[test]
fn the_work_group_size_takes_other_ids_than_the_module_has() -> Result<()> {
    let text = "entry_point Kernel, @k, \"k\"
        const @own: u32 = SpecConstant 40 #[SpecId(1)]
        const @other: u32 = SpecConstant 0 #[SpecId(4)]
        var @size: *Input u32x3 #[BuiltIn(WorkgroupSize)]
        fn @k(%out: *CrossWorkgroup u32) {
          %size: u32x3 = Load @size
          %depth: u32 = CompositeExtract %size, 2
          %sum: u32 = IAdd %depth, @own
          %old: u32 = AtomicUMax %out, Device, None, %sum
          Return
        }";
    let cx = Context::new();
    let prepared =
        Prepared::from_text(&cx, &(KERNEL.to_owned() + text), &Target::default(), FULLY_LEGALIZED)?;
    assert_eq!(prepared.reflection.entry_points[0].workgroup_size_spec_ids, Some([3, 5, 6]));
    prepared.check(&KernelJob { local_size: [1, 1, 2], ..launch("k", vec![output(&[42])]) })
}

#[test]
fn the_manual_shows_the_reflection_of_its_example() -> Result<()> {
    let manual = include_str!("../../../docs/kernels.md");
    let shown =
        manual.split("```json").nth(1).and_then(|rest| rest.split("```").next()).expect("a JSON block");
    let cx = Context::new();
    let mut module =
        spirel::spv::lower_bytes(&cx, include_bytes!("../../../crates/spirel/examples/host/smooth.spv"))?;
    let reflection = spirel::legalize(&cx, &mut module, &Target::default())?.reflection;
    assert_eq!(serde_json::from_str::<Reflection>(shown)?, reflection);
    Ok(())
}

#[test]
fn the_reflection_has_the_documented_form() -> Result<()> {
    let wide =
        "%wide: u64 = UConvert %y\n%top: u64 = opencl.u_mul_hi %wide, %wide\n%sum: u32 = UConvert %top";
    let text = KERNEL.replace("Int16", "Int16, Int64")
        + &NARROW.replace("%c: f32x3", "%scratch: *Workgroup u32").replace("%sum: u32 = IAdd %x, %y", wide);
    let cx = Context::new();
    let Prepared { reflection, .. } = Prepared::from_text(&cx, &text, &Target::default(), FULLY_LEGALIZED)?;
    let expected = serde_json::json!({
        "version": 1,
        "entry_points": [{
            "name": "k",
            "args": [
                {"ordinal": 0, "name": "out", "kind": "buffer", "set": 0, "binding": 0},
                {"ordinal": 1, "name": "a", "kind": "pod_push_constant", "offset": 0, "size": 1},
                {"ordinal": 2, "name": "b", "kind": "pod_push_constant", "offset": 2, "size": 2},
                {"ordinal": 3, "name": "scratch", "kind": "local", "spec_id": 3, "element_size": 4},
            ],
            "pod_size": 4,
            "workgroup_size_spec_ids": [0, 1, 2],
        }],
        "globals": [],
        "features": ["shaderInt64"],
    });
    assert_eq!(serde_json::from_str::<serde_json::Value>(&reflection.to_json())?, expected);
    assert_eq!(serde_json::from_value::<Reflection>(expected)?, reflection);
    Ok(())
}
