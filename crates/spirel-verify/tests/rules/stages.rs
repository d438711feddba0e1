//! What the stages promise about pointers.

use spirel_verify::Promises;

use crate::{breaks, in_main, keeps};

const UNTYPED: &str = r#"entry_point GLCompute, @main, "main"
qvar @whole: *Private f32
fn @main() {
  %0: *Private f32 = qptr.typed @whole
  %1: f32 = glsl.Modf 1.5f32, %0
  Return
}
"#;

#[test]
fn the_qptr_form_has_no_typed_pointers_of_its_own() {
    keeps(Promises::UNTYPED, UNTYPED);
    breaks(Promises::UNTYPED, &in_main("Return"), "a typed pointer is left");
    breaks(
        Promises::UNTYPED,
        &UNTYPED.replace("@main()", "@main(%p: {*Function u32})"),
        "a typed pointer is left",
    );
}

#[test]
fn lifted_code_has_no_qptr_and_exact_types() {
    breaks(Promises::TYPED, UNTYPED, "a qptr operation is left");
    breaks(Promises::TYPED, &in_main("%0: bool = PtrEqual null<qptr>, null<qptr>\nReturn"), "a qptr is left");
    breaks(Promises::TYPED, &in_main("%0: *Generic u32 = CopyObject %word\nReturn"), "not Generic pointer");
}
