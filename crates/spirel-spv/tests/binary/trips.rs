//! What a trip through the IR keeps.

use spirel_grammar::{ExtTable, MAX_INST_WORDS, OperandKind, OperandSource, Placement, Signature, enumerant};
use spirel_ir::{Context, Op};
use spirel_spv::{lift, lift_to_bytes, lower, lower_bytes};

use crate::{BOUND, START, VARIED, all, assemble, encode, in_function, instructions, trip, trip_in};

#[test]
fn a_trip_keeps_each_instruction_and_a_second_changes_nothing() {
    let shapes = |words: &[u32]| {
        let mut shapes: Vec<_> = instructions(words).map(|inst| (inst.opcode, inst.words.len())).collect();
        shapes.sort_unstable();
        shapes
    };
    let words = assemble(VARIED);
    let once = trip(&words);
    assert_eq!(once[..3], words[..3]);
    assert_eq!(shapes(&once), shapes(&words));
    assert_eq!(trip(&once), once);
}

#[test]
fn byte_order_alignment_and_padding_make_no_difference() {
    let (cx, words) = (Context::new(), assemble(VARIED));
    let expected: Vec<u8> = trip(&words).into_iter().flat_map(u32::to_le_bytes).collect();
    for to_bytes in [u32::to_le_bytes, u32::to_be_bytes] {
        for (shift, padding) in [(0, 0), (1, 0), (0, 3), (0, 64), (2, 5)] {
            let mut bytes = vec![0xff; shift];
            bytes.extend(words.iter().copied().flat_map(to_bytes).chain(vec![0; padding]));
            let module = lower_bytes(&cx, &bytes[shift..]).unwrap();
            assert_eq!(lift_to_bytes(&cx, &module).unwrap(), expected);
        }
    }
}

#[test]
fn a_last_operand_of_zero_is_no_padding() {
    let words = assemble(&format!("{START}; Constant 3 7 0"));
    assert_eq!(all(&trip(&[&words, &[0; 2][..]].concat()), Op::Constant)[1][2], 0);
}

#[test]
fn ids_may_be_as_large_as_a_word_allows() {
    let with_id = |id| {
        let mut words = assemble(&format!("{START}; Decorate {id} 2; TypeStruct {id} 3; Undef {id} 8"));
        words[3] = id + 1;
        trip(&words)
    };
    assert_eq!(with_id(u32::MAX - 1), with_id(9));
}

#[test]
fn a_used_context_gives_the_same_words_as_a_fresh_one() {
    let sources = [
        VARIED.into(),
        in_function("Return"),
        format!("{START}; TypeStruct 7 3; TypeStruct 8 3; SpecConstant 3 9 1; SpecConstant 3 10 1"),
        format!("String 9 'text; String 8 'a.comp; {START}; TypeForwardPointer 7 5349; TypePointer 7 5349 4"),
    ];
    let cx = Context::new();
    // Enough to take later handles past any table that is dense for low ones.
    (0..5_000).for_each(|number| _ = (cx.u32(number), cx.str(number.to_string())));
    let first = lower(&cx, &assemble(VARIED)).unwrap();
    for words in sources.iter().rev().chain(&sources).map(|source| assemble(source)) {
        assert_eq!(trip_in(&cx, &words), trip(&words));
    }
    assert_eq!(lift(&cx, &first).unwrap(), trip(&assemble(VARIED)));
}

#[test]
fn only_equal_plain_constants_become_one() {
    let twins = "TypeStruct 7 3; TypeStruct 8 3; SpecConstant 3 9 1; SpecConstant 3 10 1; Constant 3 11 7";
    let words = trip(&assemble(&format!("{START}; {twins}")));
    assert_eq!([Op::TypeStruct, Op::SpecConstant, Op::Constant].map(|op| all(&words, op).len()), [2, 2, 1]);
}

#[test]
fn an_instruction_between_functions_stays_before_its_uses() {
    let words = trip(&assemble(&format!(
        "ExtInstImport 7 'NonSemantic.Test; {}; ExtInst 1 8 7 0 10;
        Function 1 20 0 2; Label 21; ExtInst 1 22 7 1 8; Return; FunctionEnd; ExtInst 1 9 7 2 20",
        in_function("Return")
    )));
    assert_eq!(all(&words, Op::ExtInst).iter().map(|it| it[3]).collect::<Vec<_>>(), [0, 1, 2]);
    assert_eq!(trip(&words), words);
}

#[test]
fn groups_are_expanded() {
    let with = |annotations| trip(&assemble(&format!("{annotations}; {START}; TypeStruct 8 3 3")));
    assert_eq!(
        with("Decorate 7 0; DecorationGroup 7; GroupDecorate 7 5; GroupMemberDecorate 7 8 1 8 0"),
        with("Decorate 5 0; MemberDecorate 8 0 0; MemberDecorate 8 1 0")
    );
}

#[test]
fn forward_pointers_close_in_the_order_given() {
    let pointers = || (100..BOUND).step_by(2);
    let opens: String = pointers().map(|id| format!("TypeForwardPointer {id} 5349;")).collect();
    let closes: String =
        pointers().map(|id| format!("TypeStruct {0} {id}; TypePointer {id} 5349 {0};", id + 1)).collect();
    let words = trip(&assemble(&format!("{START}; {opens} {closes}")));
    let column = |op, position: usize| all(&words, op).iter().map(|it| it[position]).collect::<Vec<_>>();
    assert_eq!(column(Op::TypeForwardPointer, 0), column(Op::TypePointer, 0));
    assert_eq!(column(Op::TypeStruct, 1), column(Op::TypePointer, 0));
    assert_eq!(column(Op::TypePointer, 2), column(Op::TypeStruct, 0));
}

#[test]
fn long_source_text_is_split_between_characters() {
    // With three bytes to a character, the end of a full instruction falls inside one.
    let piece = "€".repeat(MAX_INST_WORDS / 3);
    let continued = format!("SourceContinued '{piece};").repeat(9);
    for first in ["", "'", "'a"] {
        let words =
            trip(&assemble(&format!("String 7 'a.comp; Source 2 450 7 {first}; {continued} {START}")));
        let pieces = [vec![&all(&words, Op::Source)[0][3..]], all(&words, Op::SourceContinued)].concat();
        let text = |words: &&[u32]| {
            let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
            String::from_utf8(bytes.collect()).unwrap()
        };
        assert_eq!(pieces.len(), 3);
        assert!(pieces.iter().map(text).collect::<String>() == first.replace('\'', "") + &piece.repeat(9));
        assert!(trip(&words) == words);
    }
}

/// Makes up operands, the optional and repeated ones included.
struct Invented {
    id: u32,
    words: Vec<u32>,
}

impl OperandSource for Invented {
    type Error = (OperandKind, u32);

    fn is_empty(&self) -> bool {
        self.words.len() >= 24
    }

    fn id(&mut self, _: OperandKind) -> Result<(), Self::Error> {
        self.words.push(self.id);
        Ok(())
    }

    fn word(&mut self, kind: OperandKind) -> Result<u32, Self::Error> {
        let word = (1..10_000).chain([0]).find(|&word| enumerant(kind, word).is_some()).unwrap_or(1);
        self.words.push(word);
        Ok(word)
    }

    fn string(&mut self) -> Result<(), Self::Error> {
        self.words.extend([u32::from_le_bytes(*b"text"), 0]);
        Ok(())
    }

    fn number(&mut self) -> Result<(), Self::Error> {
        self.word(OperandKind::LiteralInteger).map(drop)
    }

    fn ext_table(&self) -> Option<ExtTable> {
        None
    }

    fn unknown(&self, kind: OperandKind, value: u32) -> Self::Error {
        (kind, value)
    }
}

#[test]
fn every_ordinary_instruction_of_the_grammar_comes_through() {
    let start = trip(&assemble(&in_function("Return")));
    let &[ty, id, _] = all(&start, Op::Constant)[0] else { panic!("a constant of one word") };
    let (head, tail) = start.split_at(start.len() - 2);
    for signature in Signature::all().iter().filter(|it| it.placement == Placement::Global) {
        let result = [(signature.has_type, ty), (signature.has_result, start[3])];
        let mut source = Invented { id, words: result.iter().filter(|it| it.0).map(|it| it.1).collect() };
        signature.walk(&mut source).unwrap();
        let mut words = [head, &encode(signature.op, &source.words), tail].concat();
        words[3] += u32::from(signature.has_result);
        assert_eq!(trip(&words), words, "{:?}", signature.op);
    }
}
