//! Compute and graphics pipelines.

use std::ffi::CString;

use anyhow::{Context, Result};
use ash::vk;

use super::resources::format;
use super::{Draw, Scope};
use crate::Job;

pub(super) fn compute(
    scope: &Scope<'_>,
    module: &[u32],
    job: &Job,
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline> {
    let constants = Constants::of(job);
    let specialization = constants.info();
    let shader = Shader::new(scope, module, &job.entry)?;
    let stage = shader.stage(vk::ShaderStageFlags::COMPUTE, &specialization);
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
    own(scope, unsafe { scope.device.raw.create_compute_pipelines(Default::default(), &[info], None) })
}

pub(super) fn graphics(
    scope: &Scope<'_>,
    draw: &Draw<'_>,
    job: &Job,
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline> {
    let constants = Constants::of(job);
    let specialization = constants.info();
    let vertex = Shader::new(scope, draw.vertex.0, draw.vertex.1)?;
    let fragment = Shader::new(scope, draw.fragment, &job.entry)?;
    let stages = [
        vertex.stage(vk::ShaderStageFlags::VERTEX, &specialization),
        fragment.stage(vk::ShaderStageFlags::FRAGMENT, &specialization),
    ];
    let [width, height] = draw.size;
    let viewports = [vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0)];
    let scissors = [vk::Extent2D { width, height }.into()];
    let attachments =
        [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let formats = [format(draw.texel)];

    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly =
        vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
    let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .color_blend_state(&blend)
        .layout(layout)
        .push_next(&mut rendering);
    own(scope, unsafe { scope.device.raw.create_graphics_pipelines(Default::default(), &[info], None) })
}

fn own(
    scope: &Scope<'_>,
    created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
) -> Result<vk::Pipeline> {
    let pipelines = created.map_err(|(_, error)| error).context("the driver refused the pipeline")?;
    Ok(scope.own(pipelines[0], ash::Device::destroy_pipeline))
}

struct Shader {
    module: vk::ShaderModule,
    entry: CString,
}

impl Shader {
    fn new(scope: &Scope<'_>, words: &[u32], entry: &str) -> Result<Self> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        let module =
            scope.create(ash::Device::create_shader_module, &info, ash::Device::destroy_shader_module)?;
        Ok(Self { module, entry: CString::new(entry)? })
    }

    fn stage<'a>(
        &'a self,
        stage: vk::ShaderStageFlags,
        specialization: &'a vk::SpecializationInfo<'a>,
    ) -> vk::PipelineShaderStageCreateInfo<'a> {
        let info = vk::PipelineShaderStageCreateInfo::default().stage(stage);
        info.module(self.module).name(&self.entry).specialization_info(specialization)
    }
}

struct Constants {
    entries: Vec<vk::SpecializationMapEntry>,
    values: Vec<u32>,
}

impl Constants {
    fn of(job: &Job) -> Self {
        let entry = |(&constant_id, index): (&u32, u32)| vk::SpecializationMapEntry {
            constant_id,
            offset: 4 * index,
            size: 4,
        };
        Self {
            entries: job.spec.keys().zip(0..).map(entry).collect(),
            values: job.spec.values().copied().collect(),
        }
    }

    fn info(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.entries).data(bytemuck::cast_slice(&self.values))
    }
}
