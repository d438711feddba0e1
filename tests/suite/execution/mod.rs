//! Illegal programs, legalized for several targets and run on the device.
//!
//! Programs are in the shorthand of [`spirel_testkit::expand`], and each test works out its own expected words.

mod addresses;
mod bytes;
mod calls;
mod debug_info;
mod handles;
mod stages;
mod stored_pointers;
mod untyped;

use anyhow::{Context as _, Result, ensure};
use spirel::{Context, Features, Target};
use spirel_interp::Options;
use spirel_testkit::{Buffer, Device, Job, VULKAN, assemble, disassemble, expand, validate};

/// What `%output` holds before a run.
const UNWRITTEN: u32 = 0xcdcd_cdcd;

/// The targets that choose differently between the ways to legalize.
pub(crate) fn targets() -> [(&'static str, Target); 3] {
    let narrow = Features::STORAGE_BUFFER_8BIT | Features::STORAGE_BUFFER_16BIT;
    [
        ("the default target", Target::default()),
        ("8- and 16-bit storage", Target { features: narrow, ..Target::default() }),
        ("a single view", Target { single_view: true, ..Target::default() }),
    ]
}

/// Legalizes a module, and has the validator confirm it.
pub(crate) fn legalize(words: &[u32], target: &Target) -> Result<Vec<u32>> {
    let cx = Context::new();
    let mut module = spirel::spv::lower(&cx, words)?;
    spirel::legalize(&cx, &mut module, target)?;
    let legal = spirel::spv::lift(&cx, &module)?;
    validate(&legal, VULKAN).context("the output is invalid")?;
    if *target == Target::default() {
        let (before, after) = (disassemble(words)?, disassemble(&legal)?);
        let added =
            after.lines().find(|line| line.contains("OpCapability") && !before.lines().any(|it| it == *line));
        ensure!(added.is_none(), "the output adds {}", added.unwrap_or_default().trim());
    }
    Ok(legal)
}

/// Legalizes a module for each target, and hands each result to `check`.
pub(crate) fn for_each_target(words: &[u32], check: impl Fn(&[u32]) -> Result<()>) -> Result<()> {
    targets()
        .iter()
        .try_for_each(|(name, target)| legalize(words, target).and_then(|it| check(&it)).context(*name))
}

/// Runs a legal module on the device, and in the interpreter, which takes liberties that this device does not.
pub(crate) fn dispatch(words: &[u32], job: &Job) -> Result<()> {
    job.check(&Device::shared()?.dispatch(words, job)?).context("on the device")?;
    interpret(words, job, &Options::adversarial()).context("in the interpreter")
}

/// The interpreter has no images, and keeps too much state for each byte to take on large buffers.
fn interpret(words: &[u32], job: &Job, options: &Options) -> Result<()> {
    if !job.images.is_empty() || job.buffers.iter().any(|buffer| buffer.data.len() > 1 << 20) {
        return Ok(());
    }
    let cx = Context::new();
    job.check(&spirel_interp::run(&cx, &spirel::spv::lower(&cx, words)?, job, options)?)
}

fn program(shorthand: &str) -> Result<Vec<u32>> {
    assemble(&expand(shorthand), VULKAN).context("the test does not assemble")
}

fn run(shorthand: &str, job: &Job) -> Result<()> {
    let words = program(shorthand)?;
    interpret(&words, job, &Options::default()).context("before legalization")?;
    for_each_target(&words, |words| dispatch(words, job))
}

/// One workgroup that must leave `%input` alone and fill `%output` like this.
fn job(input: &[u32], output: impl IntoIterator<Item = u32>) -> Job {
    let output: Vec<_> = output.into_iter().collect();
    let buffers = vec![
        Buffer::storage(0, input).expecting(input),
        Buffer::storage(1, vec![UNWRITTEN; output.len()]).expecting(output),
    ];
    Job { buffers, ..Job::default() }
}

/// Words in which no two of the first 256 bytes are equal.
fn pattern(count: usize) -> Vec<u32> {
    words_of(&(0..4 * count).map(|at| (at * 167 + 13) as u8).collect::<Vec<_>>())
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// The word at any byte offset.
fn word_at(words: &[u32], offset: usize) -> u32 {
    words_of(&bytes_of(words)[offset..offset + 4])[0]
}
