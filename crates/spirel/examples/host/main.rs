//! Launches an OpenCL C kernel on Vulkan, placing each argument where the reflection says.
//!
//! `smooth.spv` is what clang makes of `smooth.cl`. A `Job` holds what goes into a pipeline layout,
//! its descriptor sets and a `VkSpecializationInfo`, and `Device::dispatch` makes the Vulkan calls.

use anyhow::{Context as _, Result, bail, ensure};
use spirel::kernel::Place;
use spirel::{Context, Reflection, Target, spv};
use spirel_testkit::{Buffer, BufferKind, Device, Job};

/// An argument, as `clSetKernelArg` would take it.
enum Argument<'a> {
    Buffer(&'a [u32]),
    Local { bytes: u32 },
    Value(&'a [u8]),
}

fn main() -> Result<()> {
    println!("{:?}", smooth(&[0.0, 0.0, 8.0, 0.0, 4.0, 4.0, 0.0, 0.0], &Target::default())?);
    Ok(())
}

fn smooth(input: &[f32], target: &Target) -> Result<Vec<f32>> {
    let cx = Context::new();
    let mut module = spv::lower_bytes(&cx, include_bytes!("smooth.spv"))?;
    let reflection = spirel::legalize(&cx, &mut module, target)?.reflection;
    let shader = spv::lift(&cx, &module)?;

    let arguments = [
        Argument::Buffer(bytemuck::cast_slice(input)),
        Argument::Buffer(&vec![0; input.len()]),
        Argument::Local { bytes: 4 * 4 },
        Argument::Value(bytemuck::cast_slice(&[0.5f32, 0.25])),
    ];
    let job = launch(&reflection, "smooth", &arguments, [input.len() as u32 / 4, 1, 1], [4, 1, 1])?;
    let outcome = Device::shared()?.dispatch(&shader, &job)?;
    Ok(bytemuck::cast_slice(&outcome.buffers[1]).to_vec())
}

/// Everything that one launch of any kernel binds.
fn launch(
    reflection: &Reflection,
    name: &str,
    arguments: &[Argument<'_>],
    groups: [u32; 3],
    size: [u32; 3],
) -> Result<Job> {
    let kernel = reflection.entry_point(name).context("no such kernel")?;
    ensure!(kernel.args.len() == arguments.len(), "the kernel takes {} arguments", kernel.args.len());
    ensure!(
        kernel.workgroup_size.is_none_or(|declared| declared == size),
        "the kernel declares another size"
    );
    let mut job = Job { entry: name.into(), groups, ..Job::default() };
    job.spec.extend(kernel.workgroup_size_spec_ids.into_iter().flatten().zip(size));

    let (mut values, mut holder) = (vec![0u32; kernel.pod_size as usize / 4], None);
    for (parameter, argument) in kernel.args.iter().zip(arguments) {
        let (offset, bytes) = match (parameter.place, argument) {
            (Place::Buffer { set, binding }, Argument::Buffer(words)) => {
                job.buffers.push(Buffer { set, ..Buffer::storage(binding, *words) });
                continue;
            }
            (Place::Local { spec_id, element_size }, Argument::Local { bytes }) => {
                job.spec.insert(spec_id, bytes.div_ceil(element_size));
                continue;
            }
            (Place::PodPushConstant { offset, .. }, Argument::Value(bytes)) => (offset, bytes),
            (Place::PodUniform { set, binding, offset, .. }, Argument::Value(bytes)) => {
                holder = Some(Buffer { set, binding, kind: BufferKind::Uniform, ..Buffer::default() });
                (offset, bytes)
            }
            (Place::PodStorage { set, binding, offset, .. }, Argument::Value(bytes)) => {
                holder = Some(Buffer { set, binding, kind: BufferKind::Storage, ..Buffer::default() });
                (offset, bytes)
            }
            _ => bail!("argument {} is of another kind", parameter.ordinal),
        };
        bytemuck::cast_slice_mut(&mut values)[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }
    match holder {
        Some(buffer) => job.buffers.push(Buffer { data: values, ..buffer }),
        None => job.push = values,
    }
    Ok(job)
}

#[test]
#[ignore = "needs a Vulkan device"]
fn the_result_is_the_same_wherever_the_weights_go() -> Result<()> {
    for (placement, _) in spirel::ir::ArgumentPlacement::NAMES {
        let mut target = Target::default();
        target.kernel.placement = Some(placement);
        let smoothed = smooth(&[0.0, 0.0, 8.0, 0.0, 4.0, 4.0, 0.0, 0.0], &target)?;
        assert_eq!(smoothed, [0.0, 2.0, 4.0, 2.0, 4.0, 3.0, 1.0, 0.0]);
    }
    Ok(())
}
