//! Conversion to and from `rspirv::dr::Module`.

use rspirv::binary::Assemble;
use rspirv::dr;
use spirel_ir::{Context, Op};
use spirel_spv::{LiftError, lift, lift_to_rspirv, lower, lower_rspirv};

use crate::{START, VARIED, assemble, trip};

fn converted(source: &str) -> Result<dr::Module, LiftError> {
    let cx = Context::new();
    lift_to_rspirv(&cx, &lower(&cx, &assemble(source)).unwrap())
}

#[test]
fn a_lifted_module_is_what_rspirv_reads_from_the_words() {
    let words = trip(&assemble(VARIED));
    let (ours, theirs) = (converted(VARIED).unwrap(), dr::load_words(&words).unwrap());
    assert_eq!(ours.all_inst_iter().collect::<Vec<_>>(), theirs.all_inst_iter().collect::<Vec<_>>());
    assert_eq!(ours.assemble(), words);
}

#[test]
fn a_loaded_module_lowers_as_its_words_do() {
    let (cx, words) = (Context::new(), assemble(VARIED));
    let module = lower_rspirv(&cx, &dr::load_words(&words).unwrap()).unwrap();
    // rspirv's loader puts its own generator in the header.
    assert_eq!(lift(&cx, &module).unwrap()[3..], trip(&words)[3..]);
}

#[test]
fn no_function_gets_the_line_of_another() {
    let function = |id| format!("Line 7 {id} 0; Function 1 {id} 0 2; Label {}; Return; FunctionEnd;", id + 1);
    let module = converted(&format!("String 7 'a.comp; {START}; {} {}", function(10), function(20))).unwrap();
    let lines = module.types_global_values.iter().filter(|inst| inst.class.opcode == Op::Line);
    assert_eq!(lines.map(|line| line.operands[1].unwrap_literal_bit32()).collect::<Vec<_>>(), [10]);
}

#[test]
fn what_rspirv_cannot_hold_is_refused() {
    for (source, op) in [("Name 1 255", Op::Name), ("TypeInt 7 128 0; Constant 7 8 1 2 3 4", Op::Constant)] {
        assert_eq!(converted(&format!("{START}; {source}")).err(), Some(LiftError::NoRspirvForm(op)));
    }
}
