//! Turns a job's resources into descriptor sets and a pipeline layout.

use std::collections::BTreeMap;

use anyhow::Result;
use ash::vk;

use super::Scope;
use super::resources::{BoundBuffer, BoundImage, sampler};
use crate::{BufferKind, ImageKind, Job, Outcome};

const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL;

/// Everything that a job binds.
pub(super) struct Bindings<'a> {
    pub(super) layout: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSet>,
    push: &'a [u8],
    buffers: Vec<BoundBuffer<'a>>,
    /// A bare sampler has no image.
    images: Vec<Option<BoundImage<'a>>>,
}

/// The descriptors of one binding.
#[derive(Default)]
struct Slot {
    kind: vk::DescriptorType,
    buffers: Vec<vk::DescriptorBufferInfo>,
    images: Vec<vk::DescriptorImageInfo>,
}

#[derive(Default)]
struct Sets(Vec<BTreeMap<u32, Slot>>);

impl<'a> Bindings<'a> {
    pub(super) fn new(scope: &'a Scope<'_>, job: &'a Job) -> Result<Self> {
        let (mut sets, mut buffers, mut images) = (Sets::default(), Vec::new(), Vec::new());
        for buffer in &job.buffers {
            let bound = BoundBuffer::new(scope, &buffer.data)?;
            let memory: &BoundBuffer<'_> = buffer.same_as.map_or(&bound, |first| &buffers[first]);
            let descriptor = vk::DescriptorBufferInfo::default().buffer(memory.raw).range(vk::WHOLE_SIZE);
            sets.slot(buffer.set, buffer.binding, buffer_type(buffer.kind)).buffers.push(descriptor);
            buffers.push(bound);
        }
        for image in &job.images {
            let bound =
                (image.kind != ImageKind::Sampler).then(|| BoundImage::new(scope, image)).transpose()?;
            sets.slot(image.set, image.binding, image_type(image.kind)).images.push(
                vk::DescriptorImageInfo {
                    sampler: sampler(scope, image.repeat)?,
                    image_view: bound.as_ref().map(|bound| bound.view).unwrap_or_default(),
                    image_layout: vk::ImageLayout::GENERAL,
                },
            );
            images.push(bound);
        }
        let (layouts, sets): (Vec<_>, _) =
            sets.0.iter().map(|set| descriptor_set(scope, set)).collect::<Result<_>>()?;

        let push: &[u8] = bytemuck::cast_slice(&job.push);
        let range = vk::PushConstantRange::default().stage_flags(STAGES).size(push.len() as u32);
        let range = Some(range).filter(|range| range.size > 0);
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(range.as_slice());
        let layout =
            scope.create(ash::Device::create_pipeline_layout, &info, ash::Device::destroy_pipeline_layout)?;
        Ok(Self { layout, sets, push, buffers, images })
    }

    pub(super) fn upload(&self, scope: &Scope<'_>) -> Result<()> {
        self.buffers.iter().for_each(BoundBuffer::upload);
        self.images.iter().flatten().try_for_each(|image| image.upload(scope))
    }

    pub(super) fn download(&self, scope: &Scope<'_>) -> Result<Outcome> {
        let texels =
            |image: &Option<BoundImage<'_>>| image.as_ref().map_or(Ok(Vec::new()), |it| it.download(scope));
        Ok(Outcome {
            buffers: self.buffers.iter().map(BoundBuffer::download).collect(),
            images: self.images.iter().map(texels).collect::<Result<_>>()?,
            pixels: Vec::new(),
        })
    }

    pub(super) fn bind(
        &self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
    ) {
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &self.sets, &[]);
            }
            if !self.push.is_empty() {
                device.cmd_push_constants(commands, self.layout, STAGES, 0, self.push);
            }
        }
    }
}

impl Sets {
    fn slot(&mut self, set: u32, binding: u32, kind: vk::DescriptorType) -> &mut Slot {
        self.0.resize_with(self.0.len().max(set as usize + 1), BTreeMap::new);
        self.0[set as usize].entry(binding).or_insert_with(|| Slot { kind, ..Slot::default() })
    }
}

impl Slot {
    fn count(&self) -> u32 {
        (self.buffers.len() + self.images.len()) as u32
    }
}

fn descriptor_set(
    scope: &Scope<'_>,
    slots: &BTreeMap<u32, Slot>,
) -> Result<(vk::DescriptorSetLayout, vk::DescriptorSet)> {
    let (mut bindings, mut sizes) = (Vec::new(), Vec::new());
    for (&binding, slot) in slots {
        let declared = vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(STAGES);
        bindings.push(declared.descriptor_type(slot.kind).descriptor_count(slot.count()));
        sizes.push(vk::DescriptorPoolSize { ty: slot.kind, descriptor_count: slot.count() });
    }
    let layouts = [scope.create(
        ash::Device::create_descriptor_set_layout,
        &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
        ash::Device::destroy_descriptor_set_layout,
    )?];
    let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
    let pool =
        scope.create(ash::Device::create_descriptor_pool, &pool, ash::Device::destroy_descriptor_pool)?;
    let wanted = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
    let set = unsafe { scope.device.raw.allocate_descriptor_sets(&wanted)? }[0];
    for (&binding, slot) in slots {
        let write =
            vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).descriptor_type(slot.kind);
        let write = write.buffer_info(&slot.buffers).image_info(&slot.images).descriptor_count(slot.count());
        unsafe { scope.device.raw.update_descriptor_sets(&[write], &[]) };
    }
    Ok((layouts[0], set))
}

fn buffer_type(kind: BufferKind) -> vk::DescriptorType {
    match kind {
        BufferKind::Storage => vk::DescriptorType::STORAGE_BUFFER,
        BufferKind::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
    }
}

fn image_type(kind: ImageKind) -> vk::DescriptorType {
    match kind {
        ImageKind::Sampled => vk::DescriptorType::SAMPLED_IMAGE,
        ImageKind::Storage => vk::DescriptorType::STORAGE_IMAGE,
        ImageKind::Sampler => vk::DescriptorType::SAMPLER,
        ImageKind::Combined => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
    }
}
