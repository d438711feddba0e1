//! Validation of blocks whose verdicts the Vulkan specification gives.

use spirel_ir::spirv::Decoration::{self, ArrayStride, ColMajor, MatrixStride, Offset, RowMajor};
use spirel_ir::spirv::StorageClass::{self, Private, PushConstant, StorageBuffer, Uniform, Workgroup};
use spirel_ir::{
    Attr, Attrs, Context, Features, LayoutRules, LayoutSettings, Module, Target, Type, Variable, Version,
    Vulkan,
};
use spirel_layout::{Layouts, Rule, block_findings, check_layouts, tables};

fn placed(cx: &Context, members: &[(Type, u32)]) -> Type {
    let offset = |(member, &(_, offset))| Attr::number(Offset, offset).on_member(member);
    cx.struct_type(members.iter().map(|&(ty, _)| ty), cx.attrs(members.iter().enumerate().map(offset)))
}

fn with(cx: &Context, ty: Type, attr: Attr) -> Type {
    cx.redecorate(ty, cx.with_attr(cx[ty].attrs, attr))
}

fn array(cx: &Context, element: Type, count: u32, stride: u32) -> Type {
    cx.array(element, Some(cx.u32(count)), cx.attrs([Attr::number(ArrayStride, stride)]))
}

fn messages(
    cx: &Context,
    block: Type,
    class: StorageClass,
    vulkan: Vulkan,
    features: Features,
) -> Vec<String> {
    let target = Target { vulkan: Some(vulkan), features, ..Target::default() };
    block_findings(cx, block, class, &target).iter().map(ToString::to_string).collect()
}

fn on_1_1(cx: &Context, block: Type, class: StorageClass) -> Vec<String> {
    messages(cx, block, class, Vulkan::V1_1, Features::empty())
}

fn module_with(cx: &Context, version: Version, class: StorageClass, ty: Type) -> Module {
    let mut module = Module::new(version);
    let global = module.add_global(Variable::new(cx, class, ty).typed(Attrs::NONE));
    module.add_name(global, cx.str("it"));
    module
}

#[test]
fn a_vector_is_relaxed_from_vulkan_1_1_but_never_straddles() {
    let cx = &Context::new();
    let float = cx.float_type(32);
    let at = |offset| placed(cx, &[(float, 0), (cx.vector(float, 3), offset)]);
    assert_eq!(on_1_1(cx, at(4), StorageBuffer), [""; 0]);
    assert_eq!(
        messages(cx, at(4), StorageBuffer, Vulkan::V1_0, Features::empty()),
        ["`block.1` in StorageBuffer memory: offset 4 is not a multiple of its alignment, 16; \
          the nearest valid offset is 16; the feature relaxedBlockLayout would allow it"]
    );
    assert_eq!(
        on_1_1(cx, at(8), StorageBuffer),
        ["`block.1` in StorageBuffer memory: at offset 8, which is 8 in the block, the vector straddles a \
          16-byte boundary; the nearest valid offset is 4; the feature scalarBlockLayout would allow it"]
    );
}

#[test]
fn straddling_counts_from_the_block_for_every_element() {
    let cx = &Context::new();
    let float = cx.float_type(32);
    let inner = placed(cx, &[(float, 0), (cx.vector(float, 2), 4)]);
    assert_eq!(on_1_1(cx, placed(cx, &[(array(cx, inner, 9, 16), 0)]), StorageBuffer), [""; 0]);
    let found = on_1_1(cx, placed(cx, &[(array(cx, inner, 9, 24), 0)]), StorageBuffer);
    assert!(
        matches!(&found[..], [it] if it.contains("`block.0[1].1`") && it.contains("28 in the block")),
        "{found:?}"
    );
}

#[test]
fn only_uniform_blocks_take_the_extended_alignment() {
    let cx = &Context::new();
    let float = cx.float_type(32);
    let block = placed(cx, &[(array(cx, float, 2, 16), 0), (float, 20)]);
    assert_eq!(on_1_1(cx, block, PushConstant), [""; 0]);
    assert_eq!(on_1_1(cx, with(cx, block, Attr::flag(Decoration::BufferBlock)), Uniform), [""; 0]);
    assert_eq!(
        on_1_1(cx, block, Uniform),
        [
            "`block.1` in Uniform memory: offset 20 is in the padding after a struct, array or matrix, which ends \
          at 32; the nearest valid offset is 32; the feature uniformBufferStandardLayout would allow it"
        ]
    );
}

#[test]
fn the_stricter_reading_of_a_matrix_holds() {
    let cx = &Context::new();
    let float = cx.float_type(32);
    let block = |order| {
        let bare = placed(cx, &[(cx.matrix(cx.vector(float, 3), 3), 0), (float, 44)]);
        with(cx, with(cx, bare, Attr::flag(order).on_member(0)), Attr::number(MatrixStride, 16).on_member(0))
    };
    let scalar =
        |order| messages(cx, block(order), StorageBuffer, Vulkan::V1_2, Features::SCALAR_BLOCK_LAYOUT);
    assert!(on_1_1(cx, block(RowMajor), StorageBuffer)[0].contains("in the padding"));
    assert_eq!(scalar(RowMajor), [""; 0]);
    assert!(scalar(ColMajor)[0].contains("overlaps an earlier member, which ends at 48"));
}

#[test]
fn missing_decorations_and_unstorable_members_are_named() {
    let cx = &Context::new();
    let float = cx.float_type(32);
    let rules = |block| -> Vec<Rule> {
        block_findings(cx, block, StorageBuffer, &Target::default()).into_iter().map(|it| it.rule).collect()
    };
    let tail = cx.array(float, None, Attrs::NONE);
    assert_eq!(rules(cx.struct_type([float], Attrs::NONE)), [Rule::Missing(Offset)]);
    assert_eq!(
        rules(placed(cx, &[(tail, 0), (float, 4)])),
        [Rule::RuntimeArrayNotLast, Rule::Missing(ArrayStride)]
    );
    assert_eq!(rules(placed(cx, &[(cx.bool_type(), 0)])), [Rule::NotStorable]);
    assert_eq!(
        rules(placed(cx, &[(cx.matrix(cx.vector(float, 2), 2), 0)])),
        [Rule::MissingMatrixOrder, Rule::Missing(MatrixStride)]
    );
    let block = with(cx, placed(cx, &[(float, 0)]), Attr::flag(Decoration::Block));
    assert_eq!(rules(placed(cx, &[(block, 0)])), [Rule::NestedBlock]);
}

#[test]
fn storage_classes_forbid_or_require_decorations() {
    let cx = &Context::new();
    let inner = placed(cx, &[(cx.u32_type(), 0)]);
    let block = with(cx, inner, Attr::flag(Decoration::Block));
    let found = |minor, class, ty| -> Vec<_> {
        let findings = check_layouts(cx, &module_with(cx, Version(1, minor), class, ty), &Target::default());
        findings.into_iter().map(|it| (it.rule, it.feature)).collect()
    };
    assert_eq!(found(4, Private, inner), []);
    assert_eq!(found(5, Private, inner), [(Rule::ForbiddenDecorations, None)]);
    assert_eq!(found(0, Workgroup, inner), [(Rule::ForbiddenDecorations, None)]);
    assert_eq!(
        found(4, Workgroup, block),
        [(Rule::ForbiddenDecorations, Some(Features::WORKGROUP_EXPLICIT_LAYOUT))]
    );
    assert_eq!(found(3, StorageBuffer, inner), [(Rule::Missing(Decoration::Block), None)]);
    assert_eq!(found(3, StorageBuffer, array(cx, block, 2, 4)), [(Rule::DescriptorArrayStride, None)]);
}

#[test]
fn a_doubling_type_is_decorated_checked_and_listed_once_a_level() {
    let cx = &Context::new();
    let plain = (0..27).fold(cx.vector(cx.u32_type(), 3), |ty, _| cx.struct_type([ty, ty], Attrs::NONE));
    let settings = LayoutSettings { rules: LayoutRules::Std140, ..LayoutSettings::default() };
    let block = with(cx, Layouts::new(cx, settings).decorate(plain).unwrap(), Attr::flag(Decoration::Block));
    let module = module_with(cx, Version(1, 0), Uniform, block);
    assert_eq!(check_layouts(cx, &module, &Target::default()), []);
    let [declared, packed] =
        [None, Some(LayoutRules::Scalar)].map(|rules| tables(cx, &module, rules).unwrap());
    assert_eq!((declared.len(), declared[26].size, packed[26].size), (27, (16 << 27) - 4, 12 << 27));
}
