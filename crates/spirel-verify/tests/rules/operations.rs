//! The types of operations, and the values that they may use.

use spirel_ir::Context;
use spirel_verify::{Promises, check_input};

use crate::{in_main, keeps, parse, refused};

#[track_caller]
fn each_is_refused(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(line, expected)| refused(&in_main(&format!("{line}\nReturn")), expected));
}

#[test]
fn arithmetic() {
    each_is_refused(&[
        ("%0: u32 = IAdd %n, %x", "operand cannot have type f32"),
        ("%0: u32 = IAdd %n, 1u64", "operand cannot have type u64"),
        ("%0: u32 = IAdd %n, %word", "operand cannot have type Function pointer"),
        ("%0: f32 = IMul %n, %n", "result cannot have type f32"),
        ("%0: u64 = ShiftLeftLogical %n, %n", "operand cannot have type u32"),
        ("%0: bool = ULessThan %n, 1u8", "operand cannot have type u8"),
        ("%0: bool = FOrdEqual %v, %v", "operand cannot have type f32x2"),
        ("%0: bool = LogicalNot %n", "operand cannot have type u32"),
        ("%0: u32 = ConvertPtrToU %n", "operand cannot have type u32"),
        ("%0: u64 = Bitcast %n", "cannot be cast"),
        ("%0: u32x3 = Bitcast %word", "cannot be cast"),
        ("%0: f32 = Bitcast %word", "cannot be cast"),
        ("%0: u32 = Select %n, %n, %n", "the condition"),
        ("%0: u32 = Select %b, %n, %x", "has type f32"),
        ("%0: f32 = Dot %v, f32", "not a value"),
        ("%0: u32 = opencl.acosh %n", "acosh cannot give a u32"),
        ("%0: f32 = opencl.fmax %x, %v", "fmax cannot take a f32x2"),
        ("%0: f32x2 = opencl.vloadn %n, %n, 2", "vloadn cannot take a u32"),
        ("%0: u32 = CopyObject %x", "has type f32"),
        ("%0: u32 = SampledImage %n, %n", "an image and a sampler"),
    ]);
}

#[test]
fn composites() {
    each_is_refused(&[
        ("%0: f32 = CompositeExtract %v, 2", "no part 2"),
        ("%0: f32 = CompositeExtract %v, 0, 0", "no part 0"),
        ("%0: u32 = CompositeExtract %v, 0", "the result has type u32"),
        ("%0: f32x2 = CompositeInsert %n, %v, 0", "the part has type u32"),
        ("%0: f32x4 = CompositeConstruct %v, %x", "3 lanes"),
        ("%0: f32x2 = CompositeConstruct %v, %x", "has type f32x2"),
        ("%0: {u32, f32} = CompositeConstruct %n", "1 parts"),
        ("%0: f32x2 = VectorShuffle %v, %v, 0, 4", "a lane that its operands lack"),
        ("%0: f32x2 = VectorShuffle %v, %v, 0", "one index for each lane"),
        ("%0: f32 = VectorExtractDynamic %v, %x", "the index"),
        ("%0: [u32; 2] = CopyLogical null<[u32; 3]>", "different lengths"),
    ]);
}

#[test]
fn memory() {
    each_is_refused(&[
        ("%0: u32 = Load %n", "used as a pointer"),
        ("%0: f32 = Load %word", "has type f32"),
        ("Store %word, %n, MakePointerAvailable, %pair", "a scope must be"),
        ("Store %word, %x", "has type f32"),
        ("CopyMemory %word, %pair", "a part of the copy"),
        ("CopyMemorySized %word, %pair, %x", "the size"),
        ("%0: *Function u32 = AccessChain %pair, %n", "must be a constant"),
        ("%0: *Function u32 = AccessChain %pair, 2u32", "no part 2"),
        ("%0: *Function u32 = AccessChain %pair, 1u32", "what the result points to"),
        ("%0: u32 = AccessChain %pair, 0u32", "must be a pointer"),
        ("%0: *Function u32 = PtrAccessChain %word, %x", "the step"),
        ("%0: u32 = ArrayLength %pair, 1", "not the runtime array"),
        ("%0: f32 = AtomicIAdd %word, Device, None, %x", "cannot work on a f32"),
        ("%0: u32 = AtomicIAdd %word, %x, None, %n", "a scope or semantics"),
        ("%0 = qptr.offset %n, 4", "the pointer has type u32"),
        ("%0 = qptr.index null<qptr>, %x, stride 4", "the index"),
        ("%0: f32 = qptr.diff null<qptr>, null<qptr>, stride 4", "a scalar integer"),
        ("qptr.copy null<qptr>, null<qptr>, {u32}, {u32, u32}", "structs of 1 and 2 members"),
    ]);
}

#[test]
fn what_legalization_mends_is_accepted() {
    let body = "%0: *Function f32x4 = Bitcast %word
        %1: *Generic f32 = AccessChain %pair, 1u32
        %2: *Generic u32 = Select %b, %word, %1
        %3: u64 = ConvertPtrToU %2
        %4: {*Generic u32} = CompositeConstruct %word
        BranchConditional %b, ^a(%word), ^c
        ^a(%p: *Generic u32):
        Branch ^c
        ^c:
        BranchConditional %b, ^a(%2), ^end
        ^end:
        Return";
    keeps(Promises::empty(), &in_main(body));
}

#[test]
fn definitions_must_dominate_their_uses() {
    let uses_other_arm =
        "BranchConditional %b, ^a, ^c\n^a:\n%0: u32 = Not %n\nBranch ^c\n^c:\n%1: u32 = Not %0\nReturn";
    for (body, expected) in [
        ("%0: u32 = Not %1\n%1: u32 = Not %n\nReturn", "before its definition"),
        ("%0: u32 = Not %0\nReturn", "before its definition"),
        (uses_other_arm, "does not dominate"),
        ("Branch ^c\n^a:\nReturn\n^c:\nBranch ^a", "comes before one that dominates it"),
        ("Return\n^a:\n%0: u32 = Not %1\nReturn\n^c:\n%1: u32 = Not %0\nReturn", "computed from itself"),
    ] {
        refused(&in_main(body), expected);
    }
    keeps(
        Promises::empty(),
        &in_main("Return\n^a:\n%0: u32 = Not %1\nReturn\n^c:\n%1: u32 = Not %n\nReturn"),
    );
}

#[test]
fn branches() {
    for (body, expected) in [
        ("BranchConditional %n, ^a, ^a\n^a:\nReturn", "must be a bool"),
        ("Switch %n, ^a, 1: ^a, 1: ^a\n^a:\nReturn", "the same value"),
        ("Branch ^a(%x)\n^a(%0: u32):\nReturn", "has type f32"),
        ("^entry:\nBranch ^entry", "leads to the entry block"),
        ("Branch ^a merge ^a\n^a:\nReturn", "wrong kind of branch"),
        ("Branch ^a\n^a:\nBranchConditional %b, ^a, ^c merge ^a\n^c:\nReturn", "after its header"),
        ("Branch ^a\n^a: loop merge ^c continue ^c\nBranch ^c\n^c:\nReturn", "of two constructs"),
    ] {
        refused(&in_main(body), expected);
    }
}

#[test]
fn independent_faults_are_all_reported() {
    let cx = Context::new();
    let module = parse(&cx, &in_main("%0: f32 = Load %word\n%1: f32 = FNegate %0\nStore %word, %1\nReturn"));
    let faults = check_input(&cx, &module).unwrap_err().0;
    let instructions: Vec<_> = faults.iter().filter_map(|fault| fault.instruction.as_deref()).collect();
    assert_eq!(instructions, ["OpLoad", "OpStore"]);
}
