//! The layout validator against spirv-val, on valid blocks with a few numbers changed.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use indicatif::ParallelProgressIterator;
use rayon::prelude::*;
use spirel::front::{Program, declare_requirements};
use spirel::ir::spirv::{Decoration, MemoryAccess, StorageClass};
use spirel::ir::{Attr, Builder, LayoutRules, Op, Operand, Operands, Type, Variable};
use spirel::layout::{Finding, Rule, check_layouts};
use spirel::{Context, Features, Module, Target, Vulkan, spv};
use spirel_testkit::validate;

use super::random::{Allowed, Record};

const FLAGS: [(Features, &str); 4] = [
    (Features::RELAXED_BLOCK_LAYOUT, " --relax-block-layout"),
    (Features::UNIFORM_STANDARD_LAYOUT, " --uniform-buffer-standard-layout"),
    (Features::SCALAR_BLOCK_LAYOUT, " --scalar-block-layout"),
    (Features::WORKGROUP_SCALAR_LAYOUT, " --workgroup-scalar-block-layout"),
];

/// Fails if the validator accepts what spirv-val rejects, or is stricter in a way not documented.
pub(super) fn compare(count: u64) -> Result<()> {
    let verdicts: Vec<_> =
        (0..count as usize).into_par_iter().progress().map(|seed| judge(seed as u64)).collect();
    let mut tally = BTreeMap::<&str, u32>::new();
    for (seed, verdict) in verdicts.iter().enumerate() {
        match verdict {
            Ok(kind) => *tally.entry(kind).or_default() += 1,
            Err(error) => println!("seed {seed}: {error:#}"),
        }
    }
    tally.iter().for_each(|(kind, count)| println!("{count:6}  {kind}"));
    let failed = verdicts.iter().filter(|verdict| verdict.is_err()).count();
    ensure!(failed == 0, "{failed} of {count} blocks were judged wrongly");
    Ok(())
}

fn judge(seed: u64) -> Result<&'static str> {
    let (cx, rng) = (&Context::new(), &mut Rng::with_seed(!seed));
    let (vulkan, name) = Vulkan::NAMES[rng.usize(..Vulkan::NAMES.len())];
    let chosen: Vec<_> = FLAGS.into_iter().filter(|_| rng.u32(..4) == 0).collect();
    let features =
        chosen.iter().map(|&(feature, _)| feature).chain([Features::WORKGROUP_EXPLICIT_LAYOUT]).collect();
    let flags = chosen.iter().fold(format!("--target-env {name}"), |flags, (_, flag)| flags + flag);
    let (module, block) = random_module(cx, rng, seed, vulkan)?;
    let findings =
        check_layouts(cx, &module, &Target { vulkan: Some(vulkan), features, ..Target::default() });
    match (findings.first(), validate(&spv::lift(cx, &module)?, &flags)) {
        (None, Ok(())) => Ok("both accept"),
        (None, Err(complaint)) => Err(complaint.context("only spirv-val rejects it")),
        (Some(_), Err(complaint)) => {
            let is_about_layout =
                ["layout rules", "at larger offsets"].iter().any(|it| complaint.to_string().contains(it));
            ensure!(is_about_layout, "not about layout: {complaint}");
            Ok("both reject")
        }
        (Some(_), Ok(())) => {
            findings.iter().try_fold("", |_, finding| documented_difference(cx, block, finding))
        }
    }
}

/// Which row of the table in docs/layouts.md explains a finding that spirv-val does not share.
fn documented_difference(cx: &Context, block: Type, finding: &Finding) -> Result<&'static str> {
    let (owner, member) = locate(cx, block, &finding.path);
    let is_earlier = |&(other, _): &(usize, Type)| {
        (offset_of(cx, owner, other), other) < (offset_of(cx, owner, member), member)
    };
    let mut earlier = cx.parts(owner).enumerate().filter(is_earlier).map(|(_, ty)| ty);
    let after_matrix = earlier.clone().any(|ty| cx[ty].op == Op::TypeMatrix);
    let row = match finding.rule {
        Rule::StrideSize { decoration: Decoration::MatrixStride, .. } => {
            Some("stricter: a matrix's vectors overlap")
        }
        Rule::StrideSize { .. } => cx.parts(owner).nth(member).and_then(|ty| measured_short(cx, ty)),
        Rule::Padding { .. } if after_matrix => Some("stricter: padding after a matrix"),
        Rule::Overlap { .. } | Rule::Padding { .. } => earlier.find_map(|ty| measured_short(cx, ty)),
        _ => None,
    };
    row.with_context(|| format!("only check-layout rejects it: {finding}"))
}

/// Why spirv-val may take a struct, or an array of them, to end before it does.
fn measured_short(cx: &Context, ty: Type) -> Option<&'static str> {
    let ty = cx.innermost(ty);
    let (last, tail) = cx.parts(ty).enumerate().last()?;
    if (0..last).any(|member| offset_of(cx, ty, member) > offset_of(cx, ty, last)) {
        Some("stricter: a struct's members are out of order")
    } else if cx[cx.innermost(tail)].op == Op::TypeMatrix {
        Some("stricter: a struct ends in a matrix")
    } else {
        measured_short(cx, tail)
    }
}

fn offset_of(cx: &Context, ty: Type, member: usize) -> Option<u32> {
    cx.member_attrs(cx[ty].attrs, member).iter().find(|attr| attr.decoration == Decoration::Offset)?.literal()
}

/// The struct and the member that a path such as `it.1[0].2` ends in.
fn locate(cx: &Context, block: Type, path: &str) -> (Type, usize) {
    let mut members = path.split('.').skip(1).filter_map(|step| step.split('[').next()?.parse().ok());
    let first = (block, members.next().unwrap_or(0));
    members.fold(first, |(owner, member), next| {
        (cx.innermost(cx.parts(owner).nth(member).unwrap_or(owner)), next)
    })
}

fn random_module(cx: &Context, rng: &mut Rng, seed: u64, vulkan: Vulkan) -> Result<(Module, Type)> {
    use StorageClass::{PhysicalStorageBuffer, PushConstant, StorageBuffer, Uniform, Workgroup};
    let (class, kind) = match rng.u32(..7) {
        0 if vulkan <= Vulkan::V1_1 => (Uniform, Decoration::BufferBlock),
        1 if vulkan >= Vulkan::V1_2 => (Workgroup, Decoration::Block),
        0..=3 => (Uniform, Decoration::Block),
        other => {
            ([StorageBuffer, PushConstant, PhysicalStorageBuffer][other as usize - 4], Decoration::Block)
        }
    };
    let mut program = Program::new(cx, vulkan.newest_spirv(), &Target::default());
    let main = program.function("main", cx.void_type(), &[], |_, _| {});
    program.compute_entry("main", main, [1; 3]);
    let allowed = Allowed { unsized_tail: class == StorageBuffer, ..Allowed::SIZED };
    let plain = Record::random(seed, allowed).describe(cx, &mut program);
    let rules = [
        LayoutRules::Std140,
        LayoutRules::Std140,
        LayoutRules::Std430,
        LayoutRules::Scalar,
        LayoutRules::ConstantBuffer,
    ];
    let mut block = program.laid_out(plain, rules[rng.usize(..rules.len())]);
    for _ in 0..rng.u32(1..=2) {
        block = change_a_number(cx, rng, block);
    }
    block = cx.redecorate(block, cx.with_attr(cx[block].attrs, Attr::flag(kind)));

    let mut module = program.finish()?;
    let is_bound = matches!(class, Uniform | StorageBuffer);
    let attrs = cx.attrs(
        [Decoration::DescriptorSet, Decoration::Binding]
            .map(|it| Attr::number(it, 0))
            .into_iter()
            .filter(|_| is_bound),
    );
    if class == PhysicalStorageBuffer {
        // spirv-val looks only at the physical memory that is accessed.
        let b = &mut Builder::new(cx, &mut module, main);
        let pointer = b.op(
            Op::ConvertUToPtr,
            cx.pointer(class, block),
            &[cx.scalar(cx.int_type(64, false), 256).into()],
        );
        b.load(block, pointer, &[MemoryAccess::ALIGNED.bits(), 256].map(Operand::Literal));
    } else {
        module.add_global(Variable::new(cx, class, block).typed(attrs));
    }
    module.names.clear();
    module.add_name(block, cx.str("it"));
    declare_requirements(cx, &mut module)?;
    Ok((module, block))
}

/// Changes one offset or stride, in the type itself or somewhere inside it.
fn change_a_number(cx: &Context, rng: &mut Rng, ty: Type) -> Type {
    let def = &cx[ty];
    let (mut operands, mut attrs) = (Operands::from_slice(&def.operands), cx[def.attrs].to_vec());
    let is_decorated =
        |operand: &&mut Operand| operand.ty().is_some_and(|part| !cx[cx[part].attrs].is_empty());
    let inner: Vec<_> = operands.iter_mut().filter(is_decorated).collect();
    if let Some(Operand::Type(part)) = rng.choice(inner).filter(|_| rng.bool()) {
        *part = change_a_number(cx, rng, *part);
    } else if let Some(Operand::Literal(number)) =
        rng.choice(attrs.iter_mut().flat_map(|it| &mut it.args).collect::<Vec<_>>())
    {
        let step = rng.u32(1..=3) << rng.u32(..6);
        *number = match rng.u32(..8) {
            0 => *number + 1024,
            1..=3 => number.saturating_sub(step),
            _ => *number + step,
        };
    }
    cx.intern_type(def.op, &operands, cx.attrs(attrs), def.ordinal)
}
