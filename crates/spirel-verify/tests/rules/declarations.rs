//! Types, constants, variables and calls.

use spirel_ir::Context;
use spirel_verify::{Promises, check_input};

use crate::{keeps, parse, refused};

#[test]
fn types_must_be_well_formed() {
    for (ty, expected) in [
        ("Int<24, 0>", "24 bits wide"),
        ("Float<8>", "needs an encoding"),
        ("Vector<f32, 5>", "5 lanes"),
        ("Vector<f32x2, 2>", "must be scalars"),
        ("Matrix<u32x2, 2>", "must be float vectors"),
        ("Matrix<f32x2, 7>", "7 columns"),
        ("[void; 2]", "cannot hold a void"),
        ("Array<u32, 1.5f32>", "must be an integer"),
        ("Array<u32, undef<u32>>", "must be an integer"),
        ("Array<u32, -1i32>", "negative length"),
        ("{[u32], u32}", "only the last member"),
        ("{u32} #[member(3) Offset(0)]", "nothing that Offset could decorate"),
        ("u8 #[Volatile]", "cannot be decorated"),
        ("u8 #[CPacked]", "nothing that CPacked could decorate"),
        ("fn(void) -> u32", "no value is a void"),
        ("SampledImage<u32>", "not of the number and kind"),
    ] {
        refused(&format!("type $T = {ty}\n"), expected);
    }
}

#[test]
fn constants_must_match_their_types() {
    for (constant, expected) in [
        ("u32 = ConstantTrue", "truth value"),
        ("u32x2 = ConstantComposite 1u32", "1 parts do not make"),
        ("[u32; 1] = ConstantComposite 1u32, 2u32", "2 parts do not make"),
        ("u32x2 = ConstantComposite 1u32, 2f32", "has type f32"),
        ("{u32, f32} = ConstantCompositeReplicateEXT 1u32", "has type u32"),
        ("[u32] = ConstantNull", "no value is"),
        ("u32 = SpecConstantOp IAdd, 1u32, 1u64", "cannot have type u64"),
    ] {
        refused(&format!("const @c: {constant}\n"), expected);
    }
}

#[test]
fn variables_must_have_storage_of_the_right_class() {
    refused("var @v: *Function u32\n", "only they");
    refused("fn @f() {\nvar %v: *Private u32\nReturn\n}\n", "only they");
    refused("var @v: *Private u32\nglobal @g: u32 = Load @v\n", "must be in a function");
    refused("var @v: *Generic u32\n", "Generic class");
    refused("var @v: *Private [u32]\n", "no value is");
    refused("var @v: *Private u32 = 1f32\n", "the initializer has type f32");
    refused("entry_point GLCompute, @f, \"main\"\nfn @f()\n", "has no body");
}

#[test]
fn calls_and_returns_must_match_signatures() {
    let callee = "fn @g(%x: u32) -> u32 {\nReturnValue %x\n}\n";
    for (call, expected) in [
        ("%0: u32 = FunctionCall @g", "takes 1 arguments"),
        ("%0: u32 = FunctionCall @g, 1f32", "an argument has type f32"),
        ("%0: f32 = FunctionCall @g, 1u32", "the result has type f32"),
    ] {
        refused(&format!("{callee}fn @f() {{\n{call}\nReturn\n}}\n"), expected);
    }
    refused("entry_point GLCompute, @f, \"f\"\nfn @f() -> u32 {\nReturnValue 0\n}\n", "returns a value");
    refused("fn @f() -> u32 {\nReturn\n}\n", "returns u32");
    refused("fn @f() {\nReturnValue 1u32\n}\n", "returns void");
    refused("fn @f() -> u32 {\nReturnValue true\n}\n", "has type bool");
}

#[test]
fn recursion_and_function_pointers_matter_only_where_they_are_reached() {
    let functions = r#"
fn @main() {
  FunctionCall @walk
  Return
}
fn @walk() {
  FunctionCall @walk at "tree.rs":7:9
  %0: u64 = Bitcast @main at 8:1
  Return
}
"#;
    keeps(Promises::empty(), functions);
    let cx = Context::new();
    let module = parse(&cx, &format!("entry_point GLCompute, @main, \"main\"{functions}"));
    let [recursion, pointer] = &check_input(&cx, &module).unwrap_err().0[..] else { panic!("two faults") };
    assert_eq!(recursion.to_string().split(" (").next(), Some("tree.rs:7: this call to `walk` is recursive"));
    assert_eq!(recursion.call_path, ["main", "walk"]);
    assert!(pointer.to_string().starts_with("tree.rs:8: function pointers are not supported"));
}
