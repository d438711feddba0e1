//! The speed of legalized code on the device, beside the same program in idiomatic GLSL from `twins/`.

use std::iter::repeat_with;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result};
use fastrand::Rng;
use spirel::{Context, Target};
use spirel_testkit::{
    Buffer, Device, Job, KernelArg, KernelJob, VULKAN, find_modules, load_module, validate,
};

use crate::measure::{RUNS, Table, root};

/// Floats may be summed in another order, or fused.
const TOLERANCE: f64 = 1e-3;

/// A program's large input. For a shader, it starts from the small job of its test.
enum Launch {
    Shader(fn(&mut Job, &mut Rng)),
    Kernel(fn(&mut Rng) -> KernelJob),
}

const TWINS: [(&str, Launch); 9] = [
    ("program-insertion-sort", Launch::Shader(|job, _| repeat(job, 30_000, &[0, 1, 2]))),
    ("program-bvh-traversal", Launch::Shader(|job, _| repeat(job, 10_000, &[0, 1]))),
    ("program-byte-parser", Launch::Shader(parser_records)),
    ("sha256", Launch::Kernel(sha256)),
    ("matmul_tiled", Launch::Kernel(matmul)),
    ("nbody", Launch::Kernel(nbody)),
    ("histogram", Launch::Kernel(histogram)),
    ("rs_insertion_sort", Launch::Kernel(record_sort)),
    ("rs_zip_dot", Launch::Kernel(zip_dot)),
];

pub(crate) fn run(only: &str) -> Result<()> {
    let programs = find_modules(&["tests/cases", "tests/kernels/samples"].map(|folder| root().join(folder)))?;
    let (mut table, mut ratios) = (Table::new(&["Program", "Spirel ms", "GLSL ms", "Ratio"]), Vec::new());
    for (name, launch) in TWINS.iter().filter(|(name, _)| name.contains(only)) {
        let twin = load_module(root().join(format!("xtask/bench/twins/{name}.comp")))?;
        for path in programs.iter().filter(|path| path.file_prefix().is_some_and(|prefix| prefix == *name)) {
            let [ours, theirs] = contest(path, &twin, launch).context(path.display().to_string())?;
            let [ours, theirs] = [ours, theirs].map(|time| time.as_secs_f64() * 1e3);
            ratios.push(ours / theirs);
            let [ours, theirs, ratio] = [ours, theirs, ours / theirs].map(|figure| format!("{figure:.2}"));
            table.row(&[&path.file_stem().unwrap_or_default().display(), &ours, &theirs, &ratio]);
        }
    }
    table.print();
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("\nThe geometric mean is {mean:.2}, on {}.", Device::shared()?.name());
    Ok(())
}

/// The best times of the legalized program and of its twin, which must agree on the result.
fn contest(path: &Path, twin: &[u32], launch: &Launch) -> Result<[Duration; 2]> {
    let (cx, mut rng, device) = (Context::new(), Rng::with_seed(1), Device::shared()?);
    let mut module = spirel::spv::lower(&cx, &load_module(path)?)?;
    // GLSL has only the device's own math, so the kernels get the same.
    let mut target = Target::default();
    target.kernel.native_math = true;
    let report = spirel::legalize(&cx, &mut module, &target)?;
    let legal = spirel::spv::lift(&cx, &module)?;
    validate(&legal, VULKAN)?;
    let mut job = match launch {
        Launch::Kernel(job) => job(&mut rng).place(&report.reflection.to_json())?,
        Launch::Shader(enlarge) => {
            let mut job = Job::load(path.with_extension("json"))?;
            enlarge(&mut job, &mut rng);
            job
        }
    };
    let twin_job = Job { entry: "main".to_owned(), ..job.clone() };
    for (buffer, words) in job.buffers.iter_mut().zip(device.dispatch(twin, &twin_job)?.buffers) {
        buffer.expect = Some(words);
    }
    job.check(&device.dispatch(&legal, &job)?).context("the twins disagree")?;
    (0..3).try_fold([Duration::MAX; 2], |[ours, theirs], _| {
        Ok([ours.min(device.time(&legal, &job, RUNS)?.1), theirs.min(device.time(twin, &twin_job, RUNS)?.1)])
    })
}

/// Multiplies the invocations, and the buffers that are indexed by invocation.
fn repeat(job: &mut Job, times: u32, buffers: &[usize]) {
    job.groups[0] *= times;
    buffers
        .iter()
        .for_each(|&index| job.buffers[index].data = job.buffers[index].data.repeat(times as usize));
}

/// Records of 24 bytes: words, varints and names in any order, then an end marker.
fn parser_records(job: &mut Job, rng: &mut Rng) {
    repeat(job, 10_000, &[0, 1]);
    for record in bytemuck::cast_slice_mut::<_, u8>(&mut job.buffers[0].data).chunks_mut(24) {
        let field = |_| match rng.u8(..3) {
            0 => vec![1, rng.u8(..), rng.u8(..), rng.u8(..), rng.u8(..)],
            1 => vec![2, rng.u8(128..), rng.u8(..128)],
            _ => vec![3, 3, rng.u8(..), rng.u8(..), rng.u8(..)],
        };
        let mut bytes: Vec<_> = (0..4).flat_map(field).collect();
        bytes.resize(record.len(), 0);
        record.copy_from_slice(&bytes);
    }
}

fn kernel(groups: [u32; 2], local_size: [u32; 2], args: Vec<KernelArg>) -> KernelJob {
    let [groups, local_size] = [groups, local_size].map(|[x, y]| [x, y, 1]);
    KernelJob { entry: "k".to_owned(), groups, local_size, args, ..KernelJob::default() }
}

fn words(count: usize, word: impl FnMut() -> u32) -> KernelArg {
    KernelArg::Buffer(Buffer::storage(0, repeat_with(word).take(count).collect::<Vec<_>>()))
}

fn floats(count: usize, rng: &mut Rng) -> KernelArg {
    let data: Vec<_> = repeat_with(|| (1.0 + rng.f32()).to_bits()).take(count).collect();
    KernelArg::Buffer(Buffer { tolerance: Some(TOLERANCE), ..Buffer::storage(0, data) })
}

fn value(bits: u32) -> KernelArg {
    KernelArg::Value { bytes: format!("{:08x}", bits.swap_bytes()) }
}

fn sha256(rng: &mut Rng) -> KernelJob {
    let count = 1 << 14;
    kernel(
        [256, 1],
        [64, 1],
        vec![words(14, || rng.u32(..)), words(count, || rng.u32(..56)), words(8 * count, || 0)],
    )
}

fn matmul(rng: &mut Rng) -> KernelJob {
    let cells = 128 * 128;
    kernel([32, 32], [4, 4], vec![floats(cells, rng), floats(cells, rng), floats(cells, rng), value(128)])
}

fn nbody(rng: &mut Rng) -> KernelJob {
    let [dt, softening] = [1e-4f32, 0.5].map(|float| value(float.to_bits()));
    kernel([32, 1], [64, 1], vec![floats(4 * 2048, rng), floats(4 * 2048, rng), dt, softening, value(2048)])
}

fn histogram(rng: &mut Rng) -> KernelJob {
    kernel([256, 1], [8, 1], vec![words(1 << 18, || rng.u32(..)), words(8, || 0), value(1 << 20)])
}

fn record_sort(rng: &mut Rng) -> KernelJob {
    kernel([64, 1], [64, 1], vec![words(4096 * 32 * 3, || rng.u32(..) & 0xffff_0003), value(32)])
}

fn zip_dot(rng: &mut Rng) -> KernelJob {
    let scale = value(0.75f32.to_bits());
    kernel(
        [64, 1],
        [64, 1],
        vec![floats(4096 * 256, rng), floats(256, rng), floats(4096, rng), value(256), scale],
    )
}
