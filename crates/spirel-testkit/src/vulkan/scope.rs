//! Owns the Vulkan objects of one job, and submits its commands.

use std::cell::RefCell;
use std::sync::PoisonError;
use std::time::Duration;

use anyhow::{Context, Result};
use ash::prelude::VkResult;
use ash::vk;
use cpu_time::ProcessTime;

use super::Device;

const TIMEOUT: Duration = Duration::from_secs(120);

type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

/// Destroys what it owns when dropped, newest first.
pub(super) struct Scope<'a> {
    pub(super) device: &'a Device,
    cleanup: RefCell<Vec<Box<dyn FnOnce() + 'a>>>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(device: &'a Device) -> Self {
        Self { device, cleanup: RefCell::default() }
    }

    /// Creates an object with one function of the device, to be destroyed with another.
    pub(super) fn create<I, T: Copy + 'a>(
        &self,
        create: unsafe fn(&ash::Device, &I, Option<&vk::AllocationCallbacks<'_>>) -> VkResult<T>,
        info: &I,
        destroy: Destroy<T>,
    ) -> Result<T> {
        Ok(self.own(unsafe { create(&self.device.raw, info, None)? }, destroy))
    }

    pub(super) fn own<T: Copy + 'a>(&self, object: T, destroy: Destroy<T>) -> T {
        let device = &self.device.raw;
        self.cleanup.borrow_mut().push(Box::new(move || unsafe { destroy(device, object, None) }));
        object
    }

    pub(super) fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        properties: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let suits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1
                && self.device.memory.memory_types[index as usize].property_flags.contains(properties)
        };
        let index = (0..self.device.memory.memory_type_count).find(suits).context("no suitable memory")?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        self.create(ash::Device::allocate_memory, &info, ash::Device::free_memory)
    }

    /// Runs the recorded commands, makes their writes visible to all that follows, and says what processor time they took.
    pub(super) fn submit(&self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> Result<Duration> {
        let device = &self.device.raw;
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(self.device.family);
        let pool = self.create(ash::Device::create_command_pool, &pool, ash::Device::destroy_command_pool)?;
        let fence =
            self.create(ash::Device::create_fence, &Default::default(), ash::Device::destroy_fence)?;
        let one = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS | vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)];
        unsafe {
            let commands = device.allocate_command_buffers(&one)?;
            device.begin_command_buffer(commands[0], &Default::default())?;
            record(device, commands[0]);
            device.cmd_pipeline_barrier2(
                commands[0],
                &vk::DependencyInfo::default().memory_barriers(&barriers),
            );
            device.end_command_buffer(commands[0])?;

            let queue = self.device.queue.lock().unwrap_or_else(PoisonError::into_inner);
            let start = ProcessTime::now();
            device.queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&commands)], fence)?;
            let finished = device.wait_for_fences(&[fence], true, TIMEOUT.as_nanos() as u64);
            // Objects that the device may still be using must not be destroyed.
            finished
                .inspect_err(|_| self.cleanup.borrow_mut().clear())
                .context("the device did not finish")?;
            Ok(start.elapsed())
        }
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.cleanup.take().into_iter().rev().for_each(|destroy| destroy());
    }
}
