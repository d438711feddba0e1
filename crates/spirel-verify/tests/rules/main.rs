//! Each rule of the verifier fires on a small module, and what legalization mends is accepted.

mod constructs;
mod declarations;
mod handles;
mod operations;
mod stages;

use spirel_ir::{Context, Diagnostics, Module};
use spirel_verify::{Promises, check_input, verify};

const PREAMBLE: &str = "spirel 1\ncapability Shader\n";

fn parse(cx: &Context, text: &str) -> Module {
    spirel_text::parse(cx, "test", format!("{PREAMBLE}{text}"))
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// A module whose entry point has this body, and values of several types to use in it.
fn in_main(body: &str) -> String {
    let variables = "var %word: *Function u32\nvar %pair: *Function {u32, f32}";
    format!(
        "entry_point GLCompute, @main, \"main\"\nfn @main(%b: bool, %n: u32, %x: f32, %v: f32x2) {{\n{variables}\n{body}\n}}\n"
    )
}

#[track_caller]
fn assert_reports(outcome: Result<(), Diagnostics>, expected: &str, subject: &str) {
    match outcome {
        Ok(()) => panic!("accepted, though {expected}:\n{subject}"),
        Err(found) => {
            assert!(found.0[0].message.contains(expected), "`{found}`, not `{expected}`:\n{subject}")
        }
    }
}

/// Checks that `check_input` refuses a module, first of all for the expected reason.
#[track_caller]
fn refused(text: &str, expected: &str) {
    let cx = Context::new();
    assert_reports(check_input(&cx, &parse(&cx, text)), expected, text);
}

/// Checks that a module is well formed, but breaks a promise.
#[track_caller]
fn breaks(promises: Promises, text: &str, expected: &str) {
    keeps(Promises::empty(), text);
    let cx = Context::new();
    assert_reports(verify(&cx, &parse(&cx, text), promises), expected, text);
}

#[track_caller]
fn keeps(promises: Promises, text: &str) {
    let cx = Context::new();
    verify(&cx, &parse(&cx, text), promises).unwrap_or_else(|error| panic!("{error}\n{text}"));
}
