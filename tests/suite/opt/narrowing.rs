//! Loops at the edge of what narrowing can prove. Most run too long to be told apart by running them.

use anyhow::Result;
use spirel::ir::spirv::Capability;
use spirel::{Context, opt, text};

/// Whether a loop needs `Int64` in the end. It is entered if `guard` holds of `%n`, which has 32 bits.
fn needs_int64(guard: &str, start: &str, step: i64, test: &str) -> Result<bool> {
    let source = format!(
        "{header}fn @main() {{
          %word: *StorageBuffer u32 = AccessChain @data, 0u32, 0u32
          %narrow: u32 = Load %word
          %n: u64 = UConvert %narrow
          %enters: bool = {guard}
          BranchConditional %enters, ^head({start}), ^end
        ^head(%i: u64):
          %item: *StorageBuffer u32 = AccessChain @data, 0u32, %i
          Store %item, 1u32
          %next: u64 = IAdd %i, {step}u64
          %repeats: bool = {test}
          BranchConditional %repeats, ^head(%next), ^end
        ^end:
          Return
        }}",
        header = super::arithmetic::HEADER,
        step = step as u64,
    );
    let cx = Context::new();
    let mut module = text::parse(&cx, "loop", &source)?;
    opt::narrow_integers(&cx, &mut module);
    opt::drop_unused_widths(&cx, &mut module);
    Ok(module.has_capability(Capability::Int64))
}

const NOT_ZERO: &str = "INotEqual %narrow, 0u32";
const ANY: &str = "INotEqual %narrow, 7u32";

#[test]
fn a_counter_that_stays_in_32_bits_is_narrowed() -> Result<()> {
    assert!(!needs_int64(ANY, "0u64", 1, "ULessThan %next, %n")?);
    assert!(!needs_int64(NOT_ZERO, "0u64", 1, "INotEqual %next, %n")?);
    assert!(!needs_int64(NOT_ZERO, "%n", -1, "INotEqual %next, 0u64")?);
    assert!(!needs_int64(ANY, "0u64", 12, "INotEqual %next, 36u64")?);
    Ok(())
}

#[test]
fn a_counter_that_can_leave_32_bits_stays_wide() -> Result<()> {
    assert!(needs_int64(ANY, "0u64", 2, "ULessThan %next, %n")?);
    assert!(needs_int64(ANY, "0u64", 1, "INotEqual %next, %n")?);
    assert!(needs_int64(NOT_ZERO, "0u64", 2, "INotEqual %next, %n")?);
    assert!(needs_int64(ANY, "%n", -1, "INotEqual %next, 0u64")?);
    assert!(needs_int64(NOT_ZERO, "%n", -2, "INotEqual %next, 0u64")?);
    assert!(needs_int64(ANY, "0u64", 12, "INotEqual %next, 40u64")?);
    Ok(())
}
