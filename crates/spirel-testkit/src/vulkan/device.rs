//! Opens the device, once for the whole process.

use std::sync::{LazyLock, Mutex};
use std::{env, mem};

use anyhow::{Context, Result, anyhow, ensure};
use ash::vk;

use crate::Tools;

/// A Vulkan 1.3 device with every core feature that it has enabled.
pub struct Device {
    name: String,
    pub(super) raw: ash::Device,
    pub(super) family: u32,
    pub(super) queue: Mutex<vk::Queue>,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    _loader: ash::Entry,
}

impl Device {
    /// The device, which any number of threads may use at once.
    pub fn shared() -> Result<&'static Self> {
        static DEVICE: LazyLock<Result<Device>> =
            LazyLock::new(|| Device::open().context("cannot open a Vulkan device"));
        DEVICE.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// The driver's name for the device.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn open() -> Result<Self> {
        let tools = Tools::get()?;
        let loader = unsafe { ash::Entry::load_from(tools.loader())? };
        let instance = create_instance(&loader, tools)?;
        let gpu =
            *unsafe { instance.enumerate_physical_devices()? }.first().context("the driver has no device")?;
        let properties = unsafe { instance.get_physical_device_properties(gpu) };
        ensure!(properties.api_version >= vk::API_VERSION_1_3, "the device is older than Vulkan 1.3");

        let families = unsafe { instance.get_physical_device_queue_family_properties(gpu) };
        let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let family = families.iter().position(|family| family.queue_flags.contains(needed));
        let family = family.context("no queue both draws and computes")? as u32;
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];

        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13);
        unsafe { instance.get_physical_device_features2(gpu, &mut features) };
        let create = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
        let raw = unsafe { instance.create_device(gpu, &create, None)? };
        Ok(Self {
            name: properties.device_name_as_c_str()?.to_string_lossy().into_owned(),
            queue: Mutex::new(unsafe { raw.get_device_queue(family, 0) }),
            memory: unsafe { instance.get_physical_device_memory_properties(gpu) },
            raw,
            family,
            _loader: loader,
        })
    }
}

/// Hands lavapipe to the loader directly, since a threaded process cannot safely set its own environment.
fn create_instance(loader: &ash::Entry, tools: &Tools) -> Result<ash::Instance> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let create = vk::InstanceCreateInfo::default().application_info(&application);
    if env::var_os("VK_DRIVER_FILES").is_some() {
        return Ok(unsafe { loader.create_instance(&create, None)? });
    }
    let lavapipe = unsafe { libloading::Library::new(tools.lavapipe_library()?)? };
    let entry = unsafe { *lavapipe.get(b"vk_icdGetInstanceProcAddr")? };
    // The device lasts as long as the process, and so must its driver.
    mem::forget(lavapipe);
    let drivers = [vk::DirectDriverLoadingInfoLUNARG::default().pfn_get_instance_proc_addr(entry)];
    let mut list = vk::DirectDriverLoadingListLUNARG::default()
        .mode(vk::DirectDriverLoadingModeLUNARG::EXCLUSIVE)
        .drivers(&drivers);
    let extensions = [vk::LUNARG_DIRECT_DRIVER_LOADING_NAME.as_ptr()];
    Ok(unsafe {
        loader.create_instance(&create.enabled_extension_names(&extensions).push_next(&mut list), None)?
    })
}
