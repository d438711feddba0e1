//! Runs shaders on a Vulkan device: lavapipe, or whichever driver `VK_DRIVER_FILES` names.
//!
//! Drivers may crash on invalid SPIR-V, so validate a module before running it.

#![allow(unsafe_code, reason = "Vulkan is a C interface, and ash marks each of its calls unsafe")]

mod bindings;
mod device;
mod pipeline;
mod resources;
mod scope;

use std::time::Duration;

use anyhow::{Context, Result};
use ash::vk;

use crate::{Image, Job, Outcome, Texel};
use bindings::Bindings;
pub use device::Device;
use resources::BoundImage;
use scope::Scope;

/// A list of triangles with no vertex buffers, drawn to a target that starts as zeros.
#[derive(Clone, Copy, Debug)]
pub struct Draw<'a> {
    /// The module of the vertex shader, and its entry point.
    pub vertex: (&'a [u32], &'a str),
    /// The module of the fragment shader, whose entry point the job names.
    pub fragment: &'a [u32],
    /// The number of vertices.
    pub vertices: u32,
    /// The target's width and height.
    pub size: [u32; 2],
    /// The type of the target's four channels.
    pub texel: Texel,
}

impl Device {
    /// Runs a compute shader.
    pub fn dispatch(&self, module: &[u32], job: &Job) -> Result<Outcome> {
        Ok(self.time(module, job, 1)?.0)
    }

    /// Runs a compute shader `runs` times on the same inputs, and gives the shortest run.
    ///
    /// The time is that of the process on all cores, which other processes disturb little. It suits lavapipe, and
    /// says nothing about a GPU. Lavapipe compiles the shader during the first run.
    pub fn time(&self, module: &[u32], job: &Job, runs: usize) -> Result<(Outcome, Duration)> {
        let scope = Scope::new(self);
        let bindings = Bindings::new(&scope, job)?;
        let pipeline = pipeline::compute(&scope, module, job, bindings.layout)?;
        let [x, y, z] = job.groups;
        let run = |_| {
            bindings.upload(&scope)?;
            scope.submit(|device, commands| unsafe {
                bindings.bind(device, commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                device.cmd_dispatch(commands, x, y, z);
            })
        };
        let times = (0..runs).map(run).collect::<Result<Vec<_>>>()?;
        Ok((bindings.download(&scope)?, times.into_iter().min().context("no run was asked for")?))
    }

    /// Runs a vertex and a fragment shader, and reads the target back.
    pub fn draw(&self, draw: &Draw<'_>, job: &Job) -> Result<Outcome> {
        let scope = Scope::new(self);
        let bindings = Bindings::new(&scope, job)?;
        let pipeline = pipeline::graphics(&scope, draw, job, bindings.layout)?;
        let [width, height] = draw.size;
        let zeros = vec![0; (4 * width * height) as usize];
        let blank = Image { texel: draw.texel, size: draw.size, data: zeros, ..Image::default() };
        let target = BoundImage::new(&scope, &blank)?;
        bindings.upload(&scope)?;
        target.upload(&scope)?;

        let attachments = [vk::RenderingAttachmentInfo::default()
            .image_view(target.view)
            .image_layout(vk::ImageLayout::GENERAL)];
        let rendering = vk::RenderingInfo::default()
            .render_area(vk::Extent2D { width, height }.into())
            .layer_count(1)
            .color_attachments(&attachments);
        scope.submit(|device, commands| unsafe {
            device.cmd_begin_rendering(commands, &rendering);
            bindings.bind(device, commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            device.cmd_draw(commands, draw.vertices, 1, 0, 0);
            device.cmd_end_rendering(commands);
        })?;
        Ok(Outcome { pixels: target.download(&scope)?, ..bindings.download(&scope)? })
    }
}
