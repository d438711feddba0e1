//! Interning, folding, editing and the call graph, as a pass meets them.

use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{
    Attr, Attrs, Builder, CallGraph, Context, Edge, Function, Module, Op, Operand, Traits, Value, Version,
    fold,
};

#[test]
fn strings_keep_their_bytes_at_every_length() {
    let cx = Context::new();
    for length in 0..40 {
        let bytes = vec![0xff; length];
        let string = cx.str(&bytes);
        assert_eq!(cx[string], bytes);
        assert_eq!(cx.str_from_words(&cx.str_words(string).collect::<Vec<_>>()), string);
    }
    assert_eq!(cx.str("cut\0off"), cx.str("cut"));
}

#[test]
fn decorations_are_a_set() {
    let cx = Context::new();
    let offset = |member: usize| Attr::number(Decoration::Offset, 4 * member as u32).on_member(member);
    let block = || Attr::flag(Decoration::Block);
    let attrs = cx.attrs([offset(2), block(), offset(0), block()]);
    assert_eq!(attrs, cx.attrs([offset(0), offset(2), block()]));
    assert!(cx.has_attr(attrs, Decoration::Block) && !cx.has_attr(attrs, Decoration::Offset));
    assert_eq!([1, 2].map(|member| cx.member_attrs(attrs, member)), [&[][..], &[offset(2)]]);
    assert_eq!(cx.filter_attrs(attrs, |_| false), Attrs::NONE);
}

#[test]
fn a_definition_stays_in_place_while_the_context_grows() {
    let cx = Context::new();
    let first = &cx[cx.u32(0)];
    let constants: Vec<_> = (0..10_000).map(|number| cx.u32(number)).collect();
    assert!(std::ptr::eq(first, &cx[constants[0]]));
    assert!(
        (0..)
            .zip(constants)
            .all(|(number, it)| cx.u32(number) == it && cx.as_uint(it) == Some(number.into()))
    );
}

#[test]
fn traits_reach_through_aggregates_but_not_through_pointers() {
    let cx = Context::new();
    let length = cx.intern_const(Op::SpecConstant, cx.u32_type(), &[Operand::Literal(4)], Attrs::NONE, 0);
    let record = cx.struct_type([cx.array(cx.bool_type(), Some(length), Attrs::NONE)], Attrs::NONE);
    assert_eq!(cx[record].traits(), Traits::BOOL | Traits::SPECIALIZED);
    assert_eq!(cx[cx.pointer(StorageClass::Private, record)].traits(), Traits::LOGICAL_POINTER);
    assert_eq!(cx[cx.pointer(StorageClass::PhysicalStorageBuffer, record)].traits(), Traits::empty());
    assert_eq!(cx.as_uint(length), None);
}

#[test]
fn folding_agrees_with_rust_on_bytes() {
    type Reference = fn(u8, u8) -> Option<u8>;
    let references: [(Op, Reference); 10] = [
        (Op::IAdd, |a, b| Some(a.wrapping_add(b))),
        (Op::ISub, |a, b| Some(a.wrapping_sub(b))),
        (Op::IMul, |a, b| Some(a.wrapping_mul(b))),
        (Op::UDiv, u8::checked_div),
        (Op::UMod, u8::checked_rem),
        (Op::SDiv, |a, b| (b != 0).then(|| (a as i8).wrapping_div(b as i8) as u8)),
        (Op::SRem, |a, b| (b != 0).then(|| (a as i8).wrapping_rem(b as i8) as u8)),
        (Op::ShiftLeftLogical, |a, b| a.checked_shl(b.into())),
        (Op::ShiftRightLogical, |a, b| a.checked_shr(b.into())),
        (Op::ShiftRightArithmetic, |a, b| Some((a as i8).checked_shr(b.into())? as u8)),
    ];
    let (cx, bytes) = (Context::new(), [0, 1, 3, 7, 8, 127, 128, 200, 255]);
    for ty in [false, true].map(|signed| cx.int_type(8, signed)) {
        let byte = |number: u8| Value::from(cx.scalar(ty, number.into()));
        for (a, b) in bytes.iter().flat_map(|&a| bytes.map(|b| (a, b))) {
            let folded = |op, ty| fold::binary(&cx, op, ty, byte(a), byte(b));
            for (op, reference) in references {
                assert_eq!(folded(op, ty), reference(a, b).map(byte), "{op:?} {a} {b}");
            }
            for (op, truth) in [(Op::ULessThan, a < b), (Op::SLessThan, (a as i8) < b as i8)] {
                assert_eq!(folded(op, cx.bool_type()), Some(cx.bool(truth).into()), "{op:?} {a} {b}");
            }
        }
    }
}

#[test]
fn a_sweep_follows_long_chains_and_drops_parameters_with_their_arguments() {
    let (cx, mut module) = (Context::new(), Module::new(Version(1, 5)));
    let ty = cx.u32_type();
    let func = module.add_func(Function::define(&cx, ty, &[]));
    let mut b = Builder::new(&cx, &mut module, func);
    let (entry, exit, seven) = (b.block(), b.add_block(), b.u32(7));
    let [dropped, kept] = [(); 2].map(|()| b.function_mut().add_block_param(exit, ty));
    let chain: Vec<_> = (0..100_000).map(|_| b.emit(Op::Undef, Some(ty), &[])).collect();
    b.jump(Edge::new(exit, [b.u32(1), chain[0].into()]));
    b.go_to(exit, None);
    b.ret(Some(dropped.into()));
    b.replace(dropped, chain[0].into());
    let next = chain[1..].iter().map(|&inst| inst.into()).chain([seven]);
    chain.iter().zip(next).for_each(|(&inst, next)| b.replace(inst, next));
    let function = b.function_mut();
    function.sweep();
    assert_eq!(function.insts(entry).count(), 0);
    assert_eq!(function[exit].params[..], [kept]);
    assert_eq!(function.uses().collect::<Vec<_>>(), [seven, seven]);
}

#[test]
fn the_call_graph_orders_callees_first_and_finds_recursion() {
    let (cx, mut module) = (Context::new(), Module::new(Version(1, 5)));
    let [main, left, right, leaf, unused] =
        [(); 5].map(|()| module.add_func(Function::define(&cx, cx.void_type(), &[])));
    for (caller, callee) in
        [(main, left), (main, right), (left, leaf), (right, leaf), (leaf, left), (unused, main)]
    {
        Builder::new(&cx, &mut module, caller).call(callee, &[]);
    }
    let graph = CallGraph::from_roots(&module, [main]);
    assert_eq!(graph.postorder(), [leaf, left, right, main]);
    assert_eq!(graph.path_to(leaf), [main, left, leaf]);
    assert!(matches!(graph.recursive_calls(), [site] if (site.caller, site.callee) == (leaf, left)));
    assert!(!graph.reaches(unused));
}
