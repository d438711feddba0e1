//! What the interpreter must notice, since an oracle that accepts everything proves nothing.

use spirel_interp::{Fault, Options, run};
use spirel_ir::Context;
use spirel_testkit::{Buffer, Job};

/// Two invocations, and a buffer of two words that `%first` and `%second` point to.
const START: &str = r#"
spirel 1
spirv 1.5
capability Shader, Int8
memory_model Logical, GLSL450
entry_point GLCompute, @main, "main"
execution_mode @main, LocalSize(2, 1, 1)

type $Words = { [u32, stride 4] #[Offset(0)] } #[Block]
var @words: *StorageBuffer $Words #[Binding(0), DescriptorSet(0)]
var @index: *Input u32 #[BuiltIn(LocalInvocationIndex)]
var @pair: *Private [u32; 2]
var @grid: *Private [[u32; 2]; 2]
var @slot: *Private *StorageBuffer u32

fn @main() {
  %id: u32 = Load @index
  %first: *StorageBuffer u32 = AccessChain @words, 0u32, 0u32
  %second: *StorageBuffer u32 = AccessChain @words, 0u32, 1u32
  %cell: *Private u32 = AccessChain @pair, 0u32
"#;

fn verdict(body: &str, options: Options) -> Result<Vec<u32>, Fault> {
    let cx = Context::new();
    let text = format!("{START}{}\nReturn\n}}", body.replace("; %", "\n%").replace("; Store", "\nStore"));
    let module = spirel_text::parse(&cx, "test", text).unwrap_or_else(|faults| panic!("{faults}"));
    let job = Job { buffers: vec![Buffer::storage(0, [0, 0xffc0_0001])], ..Job::default() };
    run(&cx, &module, &job, &options)
        .map(|mut outcome| outcome.buffers.remove(0))
        .map_err(|error| error.fault)
}

fn first_word(body: &str) -> Result<u32, Fault> {
    verdict(body, Options::default()).map(|words| words[0])
}

#[test]
fn an_access_stays_in_its_object() {
    let stepping =
        |count| format!("%p: *StorageBuffer u32 = PtrAccessChain %second, {count}i32; Store %p, 7u32");
    assert_eq!(first_word(&stepping(-1)), Ok(7));
    assert_eq!(first_word(&stepping(1)), Err(Fault::OutOfBounds { offset: 8, size: 4, object_size: 8 }));
    assert_eq!(first_word(&stepping(-2)), Err(Fault::OutOfBounds { offset: -4, size: 4, object_size: 8 }));
}

#[test]
fn an_index_stays_in_its_array() {
    let body = "%p: *Private u32 = AccessChain @grid, 0u32, 2u32; Store %p, 7u32";
    assert_eq!(first_word(body), Err(Fault::Undefined("an access through an index outside its array")));
}

#[test]
fn undefined_bits_may_move_and_be_masked_but_decide_nothing() {
    let half_written = "%byte: *Private u8 = Bitcast %cell; Store %byte, 0x5a_u8; %word: u32 = Load %cell";
    let then = |rest| first_word(&format!("{half_written}; {rest}"));
    assert_eq!(then("%x: u32 = BitwiseAnd %word, 0xff_u32; Store %first, %x"), Ok(0x5a));
    assert_eq!(then("%x: u32 = ShiftLeftLogical %word, 24u32; Store %first, %x"), Ok(0x5a00_0000));
    assert_eq!(then("Store %first, %word"), Err(Fault::Uninitialized("the contents of a buffer")));
    let indexing = "%p: *Private u32 = AccessChain @pair, %word; Store %p, 0u32";
    assert_eq!(then(indexing), Err(Fault::Uninitialized("an address")));
    let branching = "%c: bool = IEqual %word, 0x5a_u32\nBranchConditional %c, ^a, ^b\n^a:\nReturn\n^b:";
    assert_eq!(then(branching), Err(Fault::Uninitialized("a branch")));
}

#[test]
fn a_pointer_copied_as_bytes_keeps_its_object() {
    let copied = "Store @slot, %second\nCopyMemorySized @pair, @slot, 4u32
        %view: *Private *StorageBuffer u32 = Bitcast @pair; %copy: *StorageBuffer u32 = Load %view";
    let stepping = |count| {
        format!("{copied}; %p: *StorageBuffer u32 = PtrAccessChain %copy, {count}i32; Store %p, 7u32")
    };
    assert_eq!(first_word(&stepping(-1)), Ok(7));
    assert!(matches!(first_word(&stepping(2047)), Err(Fault::OutOfBounds { offset: 8192, .. })));
}

#[test]
fn an_adversary_takes_the_bits_of_a_nan() {
    let body =
        "%p: *StorageBuffer f32 = Bitcast %second; %x: f32 = Load %p; %y: u32 = Bitcast %x; Store %first, %y";
    assert_eq!(first_word(body), Ok(0xffc0_0001));
    assert_eq!(verdict(body, Options::adversarial()), Ok(vec![0x7fc0_0000, 0xffc0_0001]));
}

#[test]
fn an_adversary_loses_a_store_to_part_of_a_word() {
    let bit = "%bit: u32 = ShiftLeftLogical 1u32, %id";
    let racy =
        format!("{bit}; %old: u32 = Load %first; %new: u32 = BitwiseOr %old, %bit; Store %first, %new");
    let atomic = format!("{bit}; %old: u32 = AtomicOr %first, Device, None, %bit");
    assert_eq!(first_word(&racy), Ok(3));
    assert_eq!(verdict(&racy, Options::adversarial()).map(|words| words[0]), Ok(2));
    assert_eq!(verdict(&atomic, Options::adversarial()).map(|words| words[0]), Ok(3));
}

#[test]
fn all_invocations_reach_a_barrier_or_none() {
    let body = "%c: bool = IEqual %id, 0u32\nBranchConditional %c, ^a, ^b\n^a:\nReturn\n^b:
        ControlBarrier Workgroup, Workgroup, None";
    assert_eq!(first_word(body), Err(Fault::Undefined("a barrier that only some invocations reach")));
}

#[test]
fn a_loop_without_an_exit_meets_the_step_limit() {
    let options = Options { step_limit: 1000, ..Options::default() };
    assert_eq!(verdict("Branch ^a\n^a:\nBranch ^a\n^b:", options), Err(Fault::StepLimit));
}
