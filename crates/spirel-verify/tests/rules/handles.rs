//! The invariants that no text can break, but a pass can.

use spirel_ir::{Block, Context, Function, Handle, Inst, Module, Op};
use spirel_verify::{Promises, verify};

use crate::{assert_reports, parse};

const TEXT: &str = "var @counter: *Private u32
fn @main(%n: u32) {
  var %local: *Function u32
  %0: u32 = Load @counter
  FunctionCall @helper
  Branch ^next(%0)
^next(%1: u32):
  Return
}
fn @helper() {
  Return
}
";

#[track_caller]
fn after(damage: impl FnOnce(&mut Module), expected: &str) {
    let cx = Context::new();
    let mut module = parse(&cx, TEXT);
    damage(&mut module);
    assert_reports(verify(&cx, &module, Promises::empty()), expected, TEXT);
}

/// Damages `main`, given its entry block and its load.
#[track_caller]
fn after_editing(damage: impl FnOnce(&mut Function, Block, Inst), expected: &str) {
    let edit = |module: &mut Module| {
        let function = &mut module.funcs[module.func_order[0]];
        let entry = function.entry().unwrap();
        damage(function, entry, function.next_inst(entry, None).unwrap());
    };
    after(edit, expected);
}

#[test]
fn nothing_refers_to_what_is_gone() {
    after(|module| module.decls.clear(), "a global is used that the module has dropped");
    after(|module| module.func_order.truncate(1), "a function is used that the module has dropped");
    after(|module| module.func_order.push(module.func_order[0]), "listed twice");
    after_editing(|function, _, load| function.remove(load), "a removed or forwarded value");
    after_editing(|function, _, _| function.remove(function.variables[0]), "needs a sweep");
    after_editing(|function, entry, _| function.set_block_order(&[entry]), "a block that the function lacks");
    after_editing(
        |function, _, load| function.operands_mut(load)[0] = Inst::new(99).into(),
        "another function",
    );
}

#[test]
fn each_instruction_has_one_proper_place() {
    after_editing(|function, _, _| _ = function.create(Op::Nop, None, &[]), "in no block");
    after_editing(|function, _, _| function.variables.push(function.variables[0]), "placed twice");
    after_editing(|function, _, load| function.rewrite(load, Op::Phi, &[]), "cannot be in this part");
    after_editing(|function, _, load| function.rewrite(load, Op::Load, &[]), "not of the number and kind");
    after_editing(|function, _, _| function.params.clear(), "has 0 parameters");
    after_editing(|function, entry, _| function[entry].terminator = None, "no terminator");
}

#[test]
fn edges_match_their_terminators_and_targets() {
    after_editing(|function, entry, _| function[entry].edges[0].args.clear(), "0 arguments for 1 parameters");
    after_editing(|function, entry, _| function[entry].edges.clear(), "names no edge");
    let repeat = |function: &mut Function, entry: Block, _| {
        let edge = function[entry].edges[0].clone();
        function[entry].edges.push(edge);
    };
    after_editing(repeat, "two edges to one target");
}
