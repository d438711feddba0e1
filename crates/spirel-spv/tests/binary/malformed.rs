//! Each reason for refusing a module, with the place that it names.

use spirel_grammar::{OperandKind, Signature};
use spirel_ir::{Context, Edge, Function, MAX_DEPTH, Module, Op, Opcode, Operand, Type, Version};
use spirel_spv::Malformed::*;
use spirel_spv::{LiftError, LowerError, MAX_WORDS, Malformed, lift, lower, lower_bytes};

use crate::{BOUND, START, VARIED, assemble, in_function};

fn refusal(words: &[u32]) -> (usize, Option<Op>, Malformed) {
    let LowerError { offset, op, reason } = lower(&Context::new(), words).expect_err("it should be refused");
    (offset, op, reason)
}

/// Checks that the instruction marked with `!` is blamed.
fn check(source: &str, reason: Malformed) {
    let offset = assemble(source.split_once('!').unwrap().0).len();
    let words = assemble(&source.replace('!', ""));
    let op = Signature::of(words[offset] & 0xffff).map(|signature| signature.op);
    assert_eq!(refusal(&words), (offset, op, reason), "{source}");
}

#[test]
fn headers() {
    let words = assemble(START);
    assert_eq!(refusal(&[]), (0, None, Empty));
    assert_eq!(refusal(&words[1..]), (0, None, Magic));
    assert_eq!(refusal(&words[..4]), (0, None, CutShort));
    assert_eq!(refusal(&words[..5]), (5, None, NoMemoryModel));
    assert_eq!(refusal(&[words[0], 0x1_0700, 0, 1, 0]), (1, None, Malformed::Version(1, 7)));
    // Zeroed pages that are never touched take no memory.
    assert_eq!(refusal(&vec![0; MAX_WORDS + 1]), (0, None, TooLarge));
}

#[test]
fn framing() {
    let start = assemble(START);
    let after_start = |words: &[u32]| refusal(&[&start, words].concat());
    let end = start.len();
    assert_eq!(after_start(&[Op::Name as u32]), (end, None, ZeroLength));
    assert_eq!(after_start(&[0, 1 << 16]), (end, None, ZeroLength));
    assert_eq!(after_start(&[3 << 16 | Op::Name as u32, 1]), (end, Some(Op::Name), CutShort));
    assert_eq!(after_start(&[1 << 16 | 0xfff0]), (end, None, UnknownOpcode(0xfff0)));
}

#[test]
fn bytes_that_are_no_whole_words() {
    let words = assemble(START);
    let bytes = [bytemuck::cast_slice(&words), &[1u8][..]].concat();
    for (bytes, offset) in [(&bytes[..], words.len()), (&bytes[..3], 0)] {
        let error = lower_bytes(&Context::new(), bytes).unwrap_err();
        assert_eq!(error, LowerError { offset, op: None, reason: CutShort });
    }
}

#[test]
fn declarations() {
    for (source, reason) in [
        ("!Capability 99999", UnknownEnumerant(OperandKind::Capability, 99_999)),
        ("!TypeForwardPointer 7 99999", UnknownEnumerant(OperandKind::StorageClass, 99_999)),
        ("!TypeInt", MissingOperand),
        ("!TypeInt 7 16", MissingOperand),
        ("!TypeSampler 7 0", ExtraOperand),
        ("String 7 'a; !Line 7 1 1 1", ExtraOperand),
        ("String 7 'a; !NoLine 7 1 1", ExtraOperand),
        ("!Name 1 4294967295", UnterminatedString),
        ("!TypeSampler 0", IdOutOfBounds(0)),
        (&format!("!TypeSampler {BOUND}"), IdOutOfBounds(BOUND)),
        ("!TypeSampler 3", Redefined(3)),
        ("!TypeRuntimeArray 7 7", Undefined(7)),
        ("!Name 7 'a", Undefined(7)),
        ("!Decorate 7 0", Undefined(7)),
        ("!Undef 5 7", NotAType(5)),
        ("!Line 5 1 1", WrongKind(5)),
        ("!EntryPoint 5 5 'main", WrongKind(5)),
        ("!Return", Misplaced),
        ("!MemoryModel 0 3", Misplaced),
        ("Source 2 450; !SourceContinued 'a", Misplaced),
        ("String 7 'a; Source 2 450 7 'b; SourceExtension 'c; !SourceContinued 'd", Misplaced),
        ("TypeForwardPointer 7 5349; !TypePointer 7 6 3", ForwardPointer),
        ("!Function 3 10 0 2; FunctionEnd", FunctionType),
        ("!Function 1 10 0 2; Label 11; Return", UnterminatedFunction),
        (
            "Function 1 10 0 2; Label 11; Return; FunctionEnd; Function 1 12 0 2; Label 13; !Branch 11; FunctionEnd",
            NotABlock(11),
        ),
    ] {
        check(&format!("{START}; {source}"), reason);
    }
    let open = assemble(&format!("{START}; TypeForwardPointer 7 5349"));
    assert_eq!(refusal(&open), (open.len(), None, ForwardPointer));
}

#[test]
fn bodies() {
    for (body, reason) in [
        ("!Branch 5", NotABlock(5)),
        ("!Branch 11 11", ExtraOperand),
        ("!BranchConditional 6 11 11 1", MissingOperand),
        ("!BranchConditional 6 11 11 1 2 3", ExtraOperand),
        ("Return; !Label 12 0; Return", ExtraOperand),
        ("!Label 12; Return", UnterminatedBlock),
        ("Return; !Return", Misplaced),
        ("!TypeSampler 12; Return", Misplaced),
        ("SelectionMerge 12 0; !SelectionMerge 12 0; Branch 12; Label 12; Return", Misplaced),
        ("!IAdd 3 12 5 11; Return", WrongKind(11)),
        ("!Switch 6 11", WrongKind(6)),
        ("Branch 12; Label 12; !Phi 3 13; Return", PhiMismatch),
        ("Branch 12; Label 12; !Phi 3 13 5 11 5 12; Return", PhiMismatch),
        ("Branch 12; Label 12; !Phi 3 13 5 11 13 11; Return", PhiMismatch),
    ] {
        check(&in_function(body), reason);
    }
}

#[test]
fn types_may_nest_only_so_deep() {
    let last = 100 + u32::from(MAX_DEPTH) - 1;
    let nest: String = (100..last).map(|id| format!("TypeStruct {} {id};", id + 1)).collect();
    check(&format!("{START}; TypeSampler 100; {nest} !TypeStruct 7 {last}"), TooDeep);
}

#[test]
fn groups_may_not_multiply_decorations_without_end() {
    let (decorations, targets) = ("Decorate 7 0;".repeat(500), " 8".repeat(500));
    let source =
        format!("{START}; {decorations} DecorationGroup 7; GroupDecorate 7 {targets}; !TypeStruct 8");
    check(&source, TooManyDecorations);
}

#[test]
fn the_message_names_the_instruction_and_its_offset() {
    let error = lower(&Context::new(), &assemble("MemoryModel 0 1; Undef 1 2")).unwrap_err();
    assert_eq!(error.to_string(), "id %1 is not defined here (OpUndef at word 8)");
}

#[test]
fn whatever_lowers_after_a_cut_or_a_changed_word_lifts_to_something_that_lowers() {
    let words = assemble(VARIED);
    for position in 0..words.len() {
        let changed = |word| [&words[..position], &[word], &words[position + 1..]].concat();
        let replacements = (0..32).chain([u32::MAX, words[position].wrapping_add(1 << 16)]);
        for damaged in replacements.map(changed).chain([words[..position].to_vec()]) {
            let cx = Context::new();
            if let Some(lifted) = lower(&cx, &damaged).ok().and_then(|module| lift(&cx, &module).ok()) {
                assert_eq!(lower(&cx, &lifted).err(), None, "word {position}: {:?}", damaged.get(position));
            }
        }
    }
}

#[test]
fn what_spirv_cannot_spell_is_refused() {
    let cx = Context::new();
    let refusal = |edit: &dyn Fn(&mut Function)| {
        let mut function = Function::define(&cx, cx.void_type(), &[]);
        edit(&mut function);
        let mut module = Module::new(Version(1, 5));
        module.add_func(function);
        lift(&cx, &module).unwrap_err()
    };
    let end = |function: &mut Function, op, operands: &[Operand], edges: &[Edge]| {
        function.set_terminator(function.entry().unwrap(), op, operands, edges.into());
    };
    assert_eq!(refusal(&|_| ()), LiftError::UnterminatedBlock);
    assert_eq!(refusal(&|it| _ = it.add_param(Type::QPTR)), LiftError::NotSpirv(Opcode::TypeQPtr));
    assert_eq!(
        refusal(&|it| end(it, Op::Switch, &vec![Operand::Literal(0); 0xffff], &[])),
        LiftError::TooLong(Op::Switch)
    );
    let return_unplaced = |it: &mut Function| {
        let value = it.create(Op::Undef, Some(cx.u32_type()), &[]);
        end(it, Op::ReturnValue, &[value.into()], &[]);
    };
    assert_eq!(refusal(&return_unplaced), LiftError::Dangling);
}
