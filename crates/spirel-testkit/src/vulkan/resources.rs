//! Buffers and images, and the copies to and from them.

use std::{ptr, slice};

use anyhow::{Result, ensure};
use ash::vk;

use super::Scope;
use crate::{Image, Texel};

const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// A mapped buffer, and the words that it starts with.
pub(super) struct BoundBuffer<'a> {
    pub(super) raw: vk::Buffer,
    mapped: *mut u32,
    initial: &'a [u32],
}

impl<'a> BoundBuffer<'a> {
    pub(super) fn new(scope: &'a Scope<'_>, initial: &'a [u32]) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let device = &scope.device.raw;
        let usage = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size_of_val(initial).max(4) as u64).usage(usage);
        let raw = scope.create(ash::Device::create_buffer, &info, ash::Device::destroy_buffer)?;
        let coherent = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        unsafe {
            let memory = scope.allocate(device.get_buffer_memory_requirements(raw), coherent)?;
            device.bind_buffer_memory(raw, memory, 0)?;
            let mapped = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?.cast();
            Ok(Self { raw, mapped, initial })
        }
    }

    pub(super) fn upload(&self) {
        unsafe { ptr::copy_nonoverlapping(self.initial.as_ptr(), self.mapped, self.initial.len()) }
    }

    pub(super) fn download(&self) -> Vec<u32> {
        unsafe { slice::from_raw_parts(self.mapped, self.initial.len()) }.to_vec()
    }
}

/// An image, and the buffer through which its texels travel.
pub(super) struct BoundImage<'a> {
    pub(super) view: vk::ImageView,
    raw: vk::Image,
    staging: BoundBuffer<'a>,
    copy: vk::BufferImageCopy,
}

impl<'a> BoundImage<'a> {
    pub(super) fn new(scope: &'a Scope<'_>, image: &'a Image) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        let device = &scope.device.raw;
        let [width, height] = image.size;
        let words = image.data.len();
        ensure!(
            words > 0 && words == (4 * width * height) as usize,
            "{words} words are no {width}x{height} image"
        );
        let extent = vk::Extent3D { width, height, depth: 1 };
        let transfer = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format(image.texel))
            .extent(extent)
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::SAMPLED | Usage::STORAGE | Usage::COLOR_ATTACHMENT | transfer);
        let raw = scope.create(ash::Device::create_image, &info, ash::Device::destroy_image)?;
        unsafe {
            let memory = scope.allocate(device.get_image_memory_requirements(raw), Default::default())?;
            device.bind_image_memory(raw, memory, 0)?;
        }
        let view = vk::ImageViewCreateInfo::default()
            .image(raw)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(info.format)
            .subresource_range(WHOLE_IMAGE);
        let layers =
            vk::ImageSubresourceLayers::default().aspect_mask(WHOLE_IMAGE.aspect_mask).layer_count(1);
        Ok(Self {
            view: scope.create(ash::Device::create_image_view, &view, ash::Device::destroy_image_view)?,
            raw,
            staging: BoundBuffer::new(scope, &image.data)?,
            copy: vk::BufferImageCopy::default().image_subresource(layers).image_extent(extent),
        })
    }

    pub(super) fn upload(&self, scope: &Scope<'_>) -> Result<()> {
        self.staging.upload();
        let transition = [vk::ImageMemoryBarrier2::default()
            .image(self.raw)
            .subresource_range(WHOLE_IMAGE)
            .new_layout(LAYOUT)
            .dst_stage_mask(vk::PipelineStageFlags2::COPY)
            .dst_access_mask(vk::AccessFlags2::TRANSFER_WRITE)];
        scope.submit(|device, commands| unsafe {
            device.cmd_pipeline_barrier2(
                commands,
                &vk::DependencyInfo::default().image_memory_barriers(&transition),
            );
            device.cmd_copy_buffer_to_image(commands, self.staging.raw, self.raw, LAYOUT, &[self.copy]);
        })?;
        Ok(())
    }

    pub(super) fn download(&self, scope: &Scope<'_>) -> Result<Vec<u32>> {
        scope.submit(|device, commands| unsafe {
            device.cmd_copy_image_to_buffer(commands, self.raw, LAYOUT, self.staging.raw, &[self.copy]);
        })?;
        Ok(self.staging.download())
    }
}

pub(super) fn sampler(scope: &Scope<'_>, repeat: bool) -> Result<vk::Sampler> {
    let mode = if repeat { vk::SamplerAddressMode::REPEAT } else { vk::SamplerAddressMode::CLAMP_TO_EDGE };
    let info = vk::SamplerCreateInfo::default().address_mode_u(mode).address_mode_v(mode);
    scope.create(ash::Device::create_sampler, &info, ash::Device::destroy_sampler)
}

pub(super) fn format(texel: Texel) -> vk::Format {
    match texel {
        Texel::Float => vk::Format::R32G32B32A32_SFLOAT,
        Texel::Uint => vk::Format::R32G32B32A32_UINT,
    }
}
