//! Modules from the builder that move a random type through every storage class.

use anyhow::{Context as _, Result};
use spirel::front::{Buffer, Place, Program};
use spirel::ir::spirv::{ExecutionModel, StorageClass};
use spirel::ir::{LayoutRules, Type, TypeKind, Version};
use spirel::{Context, Features, Module, Target, Vulkan, spv};
use spirel_testkit::{self as testkit, Device, Job, validate};

use super::leaves::{Leaf, leaves};
use super::random::{Allowed, Record};
use crate::batch::check_all;

const TARGETS: [(Vulkan, &str); 3] = [Vulkan::NAMES[0], Vulkan::NAMES[1], Vulkan::NAMES[3]];

/// Checks `count` types at each of SPIR-V 1.0, 1.3 and 1.6, as built and as legalized.
pub(super) fn check(count: u64) -> Result<()> {
    let cases: Vec<_> = (0..3 * count).map(|seed| (seed, TARGETS[seed as usize % 3])).collect();
    check_all(
        &cases,
        |(seed, (_, name))| format!("seed {seed}, {name}"),
        |&(seed, (vulkan, name))| {
            let (cx, target) = (&Context::new(), Target { vulkan: Some(vulkan), ..Target::default() });
            let flags = format!("--target-env {name}");
            judge(cx, every_class(cx, seed, &target)?, &target, &flags, None)?;
            let target = Target { features: Features::SCALAR_BLOCK_LAYOUT, ..target };
            let (module, job) = relay(cx, seed, &target)?;
            judge(cx, module, &target, &(flags + " --scalar-block-layout"), Some(&job))
        },
    )
}

fn judge(cx: &Context, mut module: Module, target: &Target, flags: &str, job: Option<&Job>) -> Result<()> {
    let built = spv::lift(cx, &module)?;
    let valid_and_right = |words: &[u32]| {
        validate(words, flags)?;
        job.map_or(Ok(()), |job| job.check(&Device::shared()?.dispatch(words, job)?))
    };
    valid_and_right(&built).context("as built")?;
    spirel::legalize(cx, &mut module, target).context("legalize")?;
    valid_and_right(&spv::lift(cx, &module)?).context("as legalized")
}

fn version_of(target: &Target) -> Version {
    target.vulkan.map_or(Version(1, 0), Vulkan::newest_spirv)
}

/// Adds an entry point that copies from the first place of each pair to the second.
fn copying(cx: &Context, program: &mut Program<'_>, model: ExecutionModel, pairs: &[(Place, Place)]) {
    let name = format!("{model:?}");
    let func = program.function(&name, cx.void_type(), &[], |f, _| {
        for &(from, to) in pairs {
            let value = f.load(from);
            f.store(to, value);
        }
    });
    program.entry_point(model, &name, func);
}

fn every_class(cx: &Context, seed: u64, target: &Target) -> Result<Module> {
    let mut program = Program::new(cx, version_of(target), target);
    let ty = Record::random(seed, Allowed::SIZED).describe(cx, &mut program);
    let storage = program.buffer("storage", Buffer::Storage { set: 0, binding: 0 }, ty, LayoutRules::Std430);
    let uniform = program.buffer("uniform", Buffer::Uniform { set: 0, binding: 1 }, ty, LayoutRules::Std140);
    let push = program.buffer("push", Buffer::PushConstant, ty, LayoutRules::Std430);
    let pointer = program.pointer(StorageClass::PhysicalStorageBuffer, ty);
    let address =
        program.buffer("address", Buffer::Uniform { set: 0, binding: 2 }, pointer, LayoutRules::Std140);
    let [private, shared] =
        [StorageClass::Private, StorageClass::Workgroup].map(|class| program.variable("", class, ty, None));
    let main = program.function("main", cx.void_type(), &[], |f, _| {
        let (pointer, local) = (f.load(address), f.local("local", ty));
        let physical = f.deref(pointer);
        for (from, to) in
            [(uniform, private), (push, shared), (shared, local), (local, physical), (physical, storage)]
        {
            let value = f.load(from);
            f.store(to, value);
        }
    });
    program.compute_entry("main", main, [1; 3]);

    let varying = Record::random(seed, Allowed { bytes: false, pointers: false, unsized_tail: false })
        .describe(cx, &mut program);
    let (input, output) = (program.input("input", 0, varying), program.output("output", 0, varying));
    let kept = program.variable("kept", StorageClass::Private, varying, Some(cx.null(varying)));
    copying(cx, &mut program, ExecutionModel::Vertex, &[(kept, output)]);
    copying(cx, &mut program, ExecutionModel::Fragment, &[(input, kept)]);
    if version_of(target) >= Version(1, 4) {
        let record = program.buffer("record", Buffer::ShaderRecord, ty, LayoutRules::Std430);
        let [payload, callable] = [StorageClass::RayPayloadKHR, StorageClass::CallableDataKHR]
            .map(|class| program.variable("", class, ty, None));
        copying(
            cx,
            &mut program,
            ExecutionModel::RayGenerationKHR,
            &[(record, payload), (payload, callable)],
        );
    }
    Ok(program.finish()?)
}

/// A module that carries a value from one layout to another through plain memory, and what it must write.
fn relay(cx: &Context, seed: u64, target: &Target) -> Result<(Module, Job)> {
    const RULES: [LayoutRules; 4] =
        [LayoutRules::Std140, LayoutRules::Std430, LayoutRules::Scalar, LayoutRules::C];
    let mut program = Program::new(cx, version_of(target), target);
    let ty = Record::random(seed, Allowed { pointers: false, ..Allowed::SIZED }).describe(cx, &mut program);
    let rules = [RULES[seed as usize % 4], RULES[seed as usize / 4 % 4]];
    let [from, to] = [0, 1]
        .map(|binding| program.buffer("", Buffer::Storage { set: 0, binding }, ty, rules[binding as usize]));
    let private = program.variable("", StorageClass::Private, ty, None);
    let main = program.function("main", cx.void_type(), &[], |f, _| {
        let value = f.load(from);
        f.store(private, value);
        let value = f.load(private);
        f.store(to, value);
    });
    program.compute_entry("main", main, [1; 3]);
    let [source, expected] =
        rules.map(|rules| leaves(cx, program.block(ty, rules)).map(|it| image(cx, ty, &it)));
    let (source, expected) = (source?, expected?);
    let buffers = vec![
        testkit::Buffer::storage(0, source),
        testkit::Buffer::storage(1, vec![0; expected.len()]).expecting(expected),
    ];
    Ok((program.finish()?, Job { buffers, ..Job::default() }))
}

/// The words of a buffer in which each scalar has a value of its own. No float is a NaN or a denormal.
fn image(cx: &Context, plain: Type, leaves: &[Leaf]) -> Vec<u32> {
    let end = leaves.iter().map(|&(offset, size)| offset + size).max().unwrap_or(0);
    let mut bytes = vec![0; end.next_multiple_of(4) as usize];
    for (position, (&(offset, size), is_bool)) in leaves.iter().zip(booleans(cx, plain)).enumerate() {
        let scalar = &mut bytes[offset as usize..][..size as usize];
        if is_bool {
            scalar[0] = u8::from(position % 3 != 0);
        } else {
            scalar.fill(0x10 + (position % 0x60) as u8);
        }
    }
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// For each scalar of a plain type, whether it is a boolean.
fn booleans(cx: &Context, ty: Type) -> Vec<bool> {
    match cx.part_count(ty) {
        Some(count) => {
            (0..count).filter_map(|index| cx.part(ty, index)).flat_map(|part| booleans(cx, part)).collect()
        }
        None => vec![cx.kind(ty) == TypeKind::Bool],
    }
}
