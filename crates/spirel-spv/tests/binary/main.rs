//! Lowering and lifting, on modules written word by word.

mod malformed;
mod rspirv_forms;
mod trips;

use spirel_grammar::{HEADER_WORDS, RawInst, Signature};
use spirel_ir::spirv::MAGIC_NUMBER;
use spirel_ir::{Context, Op};
use spirel_spv::{lift, lower};

const BOUND: u32 = 10_000;

/// A memory model, then `void` as 1, `fn()` as 2, `u32` as 3, `bool` as 4, seven as 5 and `true` as 6.
const START: &str = "MemoryModel 0 1; TypeVoid 1; TypeFunction 2 1; TypeInt 3 32 0; TypeBool 4; Constant 3 5 7; ConstantTrue 4 6";

/// A module with most things that have a form of their own in the IR. It has no line on a function.
const VARIED: &str = "Capability 1; Capability 11; ExtInstImport 30 'GLSL.std.450; MemoryModel 0 1;
    EntryPoint 5 20 'main 14; ExecutionMode 20 17 1 1 1; String 31 'a.comp; Source 2 450 31 'text;
    Name 20 'main; Name 24 'counter; MemberName 8 0 'next; ModuleProcessed 'tool;
    Decorate 12 1 3; MemberDecorate 8 0 35 0; Decorate 26 0;
    TypeVoid 1; TypeFunction 2 1; TypeInt 3 64 0; TypeBool 4; Constant 3 5 7 1; ConstantTrue 4 6;
    TypeForwardPointer 7 5349; TypeStruct 8 7; TypePointer 7 5349 8; TypeStruct 9 3; TypeStruct 10 3;
    SpecConstant 3 12 1 0; SpecConstantOp 3 11 128 12 5; TypePointer 13 6 3; Variable 13 14 6;
    Function 1 20 0 2; Label 21; Branch 22;
    Label 22; Phi 3 24 5 21 26 23; LoopMerge 25 23 8 4; BranchConditional 6 23 25 3 1;
    Label 23; Line 31 9 2; ExtInst 3 26 30 38 24 11; Store 14 26 2 8; Branch 22;
    Label 25; SelectionMerge 27 1; Switch 24 27 0 1 28; Label 28; Branch 27; Label 27; Return; FunctionEnd";

/// The words of instructions that semicolons separate. An operand is a number or a `'string`.
fn assemble(source: &str) -> Vec<u32> {
    let mut words = vec![MAGIC_NUMBER, 0x1_0500, 0, BOUND, 0];
    for mut tokens in source.split(';').map(str::split_whitespace) {
        let Some(name) = tokens.next() else { continue };
        let signature = Signature::all().iter().find(|it| it.grammar.opname == name).expect(name);
        let operands: Vec<u32> = tokens.flat_map(operand_words).collect();
        words.extend(encode(signature.op, &operands));
    }
    words
}

fn operand_words(token: &str) -> Vec<u32> {
    let Some(text) = token.strip_prefix('\'') else { return vec![token.parse().expect(token)] };
    let padded = [text.as_bytes(), &[0; 4]].concat();
    padded.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn encode(op: Op, operands: &[u32]) -> Vec<u32> {
    [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat()
}

/// [`START`], then function 10 with a body that starts in block 11.
fn in_function(body: &str) -> String {
    format!("{START}; Function 1 10 0 2; Label 11; {body}; FunctionEnd")
}

fn instructions(words: &[u32]) -> impl Iterator<Item = RawInst<'_>> {
    let mut rest = &words[HEADER_WORDS..];
    std::iter::from_fn(move || RawInst::first(rest).inspect(|inst| rest = &rest[inst.word_count()..]))
}

/// The operands of each instruction with an opcode.
fn all(words: &[u32], op: Op) -> Vec<&[u32]> {
    instructions(words).filter(|inst| inst.opcode == op as u16).map(|inst| inst.words).collect()
}

fn trip_in(cx: &Context, words: &[u32]) -> Vec<u32> {
    lift(cx, &lower(cx, words).unwrap()).unwrap()
}

fn trip(words: &[u32]) -> Vec<u32> {
    trip_in(&Context::new(), words)
}
