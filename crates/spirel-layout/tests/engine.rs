//! The layout engine on types whose layouts are known from the specifications.

use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Attr, Attrs, Context, LayoutRules, LayoutSettings, MatrixLayout, Op, Operand, Type};
use spirel_layout::{Count, LayoutData, Layouts, Reason, Shape, strip};

fn array(cx: &Context, element: Type, count: u32) -> Type {
    cx.array(element, Some(cx.u32(count)), Attrs::NONE)
}

fn specialized(cx: &Context, element: Type) -> Type {
    let length = cx.intern_const(Op::SpecConstant, cx.u32_type(), &[Operand::Literal(2)], Attrs::NONE, 0);
    cx.array(element, Some(length), Attrs::NONE)
}

fn plain(cx: &Context, members: &[Type]) -> Type {
    cx.struct_type(members.iter().copied(), Attrs::NONE)
}

fn placed(cx: &Context, members: &[(Type, u32)]) -> Type {
    let offset = |(member, &(_, offset))| Attr::number(Decoration::Offset, offset).on_member(member);
    cx.struct_type(members.iter().map(|&(ty, _)| ty), cx.attrs(members.iter().enumerate().map(offset)))
}

fn lay_out(cx: &Context, rules: LayoutRules, ty: Type) -> (LayoutData, Vec<u32>) {
    let mut layouts = Layouts::new(cx, LayoutSettings { rules, ..LayoutSettings::default() });
    let layout = layouts.of(ty, None).unwrap();
    (layouts[layout], layouts.fields(layout).iter().map(|field| field.offset).collect())
}

#[test]
fn each_rule_set_places_a_float_after_a_composite() {
    use LayoutRules::{C, ConstantBuffer, Natural, OpenCl, Scalar, Std140, Std430};
    let cx = &Context::new();
    let float = cx.float_type(32);
    let [float2, float3] = [2, 3].map(|lanes| cx.vector(float, lanes));
    for (ty, expected) in [
        (float3, [12, 12, 12, 12, 12, 12, 16]),
        (array(cx, float, 2), [8, 8, 8, 8, 32, 20, 8]),
        (array(cx, float3, 2), [24, 24, 24, 32, 32, 28, 32]),
        (cx.matrix(float2, 2), [16, 16, 16, 16, 32, 24, 16]),
        (cx.matrix(float3, 3), [36, 36, 36, 48, 48, 44, 48]),
        (plain(cx, &[cx.float_type(64), float]), [12, 12, 16, 16, 16, 12, 16]),
        (plain(cx, &[]), [0; 7]),
    ] {
        let offsets = [Scalar, Natural, C, Std430, Std140, ConstantBuffer, OpenCl]
            .map(|rules| lay_out(cx, rules, plain(cx, &[ty, float])).1[1]);
        assert_eq!(offsets, expected, "{}", spirel_layout::describe(cx, ty));
    }
}

#[test]
fn explicit_offsets_win_and_are_sorted() {
    let cx = &Context::new();
    let ty = placed(cx, &[(cx.u32_type(), 8), (cx.int_type(64, false), 0)]);
    let mut layouts = Layouts::new(cx, LayoutSettings::default());
    let layout = layouts.of(ty, None).unwrap();
    assert_eq!(layouts.fields_by_offset(layout).iter().map(|it| it.member).collect::<Vec<_>>(), [1, 0]);
    assert_eq!((layouts[layout].size, layouts[layout].extent, layouts[layout].dense), (16, 12, false));
    assert_eq!(
        strip(cx, array(cx, ty, 2)),
        array(cx, plain(cx, &[cx.u32_type(), cx.int_type(64, false)]), 2)
    );
}

#[test]
fn a_packed_struct_has_no_padding() {
    let cx = &Context::new();
    let ty = cx.struct_type([cx.bool_type(), cx.u32_type()], cx.attrs([Attr::flag(Decoration::CPacked)]));
    let (data, offsets) = lay_out(cx, LayoutRules::OpenCl, ty);
    assert_eq!((data.size, data.align, data.dense, offsets), (5, 1, true, vec![0, 1]));
}

#[test]
fn the_columns_of_a_row_major_matrix_interleave() {
    let cx = &Context::new();
    let column = cx.vector(cx.float_type(32), 3);
    let (ty, rows) = (cx.matrix(column, 2), MatrixLayout { stride: 16, row_major: true });
    let mut layouts = Layouts::new(cx, LayoutSettings::default());
    let (matrix, element) = (layouts.of(ty, Some(rows)).unwrap(), layouts.of(column, Some(rows)).unwrap());
    assert_eq!(layouts[matrix].shape, Shape::Sequence { element, stride: 4, count: Count::Fixed(2) });
    assert!(matches!(layouts[element].shape, Shape::Sequence { stride: 16, .. }));
    assert_eq!((layouts[matrix].size, layouts[element].size, layouts[element].matrix), (40, 36, Some(rows)));
    for ty in [ty, column, array(cx, ty, 3)] {
        assert_eq!(layouts.of(ty, Some(MatrixLayout { stride: 12, row_major: false })), layouts.of(ty, None));
    }
}

#[test]
fn a_specialized_length_is_made_up_only_where_something_follows() {
    let cx = &Context::new();
    let (word, open) = (cx.u32_type(), specialized(cx, cx.u32_type()));
    let summary = |ty| {
        let (data, offsets) = lay_out(cx, LayoutRules::C, ty);
        (data.size, data.is_unsized, data.nominal, offsets)
    };
    assert_eq!(summary(plain(cx, &[word, open])), (4, true, false, vec![0, 4]));
    assert_eq!(summary(plain(cx, &[open, word])), (4100, false, true, vec![0, 4096]));
    assert_eq!(summary(placed(cx, &[(open, 0), (word, 8)])), (12, false, false, vec![0, 8]));
    assert_eq!(summary(array(cx, open, 2)), (8192, false, true, vec![]));
    let deep = (0..6).fold(open, |inner, _| specialized(cx, inner));
    assert!(summary(plain(cx, &[deep, deep, word])).2);
}

#[test]
fn descriptor_arrays_have_a_layout_whatever_their_total() {
    let cx = &Context::new();
    let block =
        cx.struct_type([array(cx, cx.u32_type(), 1 << 20)], cx.attrs([Attr::flag(Decoration::Block)]));
    assert!(lay_out(cx, LayoutRules::C, array(cx, block, 1 << 20)).0.nominal);
}

#[test]
fn errors_name_the_type() {
    let cx = &Context::new();
    let mut layouts = Layouts::new(cx, LayoutSettings::default());
    let error = layouts.of(plain(cx, &[array(cx, cx.u32_type(), 1 << 30)]), None).unwrap_err();
    assert_eq!(error.to_string(), "`u32[1073741824]` has no layout: it takes 4 GiB or more");
    let tail = cx.array(cx.u32_type(), None, Attrs::NONE);
    assert_eq!(layouts.of(plain(cx, &[tail, tail]), None).unwrap_err().reason, Reason::UnsizedMember);
    assert_eq!(layouts.of(cx.void_type(), None).unwrap_err().reason, Reason::NotData);
}

#[test]
fn doubling_types_are_laid_out_once_each() {
    let cx = &Context::new();
    let doubled = |leaf, levels| (0..levels).fold(leaf, |ty, _| plain(cx, &[ty, ty]));
    let pointer = cx.pointer(StorageClass::PhysicalStorageBuffer, cx.u32_type());
    assert_eq!(lay_out(cx, LayoutRules::C, doubled(pointer, 28)).0.size, 1 << 31);
    assert_eq!(lay_out(cx, LayoutRules::C, doubled(plain(cx, &[]), 500)).0.size, 0);
}
