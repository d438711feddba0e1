//! What the host must know to launch a kernel.

use serde::{Deserialize, Serialize};

/// Where the arguments of a module's kernels went, and what the module needs of a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reflection {
    /// The version of this format: [`Self::VERSION`].
    pub version: u32,
    /// The entry points in the module's order, or none if no entry function had a parameter.
    pub entry_points: Vec<EntryPoint>,
    /// The program-scope variables that some kernel may change.
    pub globals: Vec<GlobalBuffer>,
    /// The specialization constant that `get_work_dim` returns, if it is called. Its default is 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_dim_spec_id: Option<u32>,
    /// The device features to enable, by their names in Vulkan, in alphabetical order.
    pub features: Vec<String>,
}

/// One kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name of the entry point.
    pub name: String,
    /// The arguments, in the order of the parameters.
    pub args: Vec<Argument>,
    /// The bytes of the push-constant range or the buffer that holds the by-value arguments.
    pub pod_size: u32,
    /// The work-group size that the kernel declares.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workgroup_size: Option<[u32; 3]>,
    /// The specialization constants that the host must set to the work-group size, declared or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workgroup_size_spec_ids: Option<[u32; 3]>,
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// Its position among the parameters.
    pub ordinal: u32,
    /// The name of the parameter, if the module has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// How it is passed.
    #[serde(flatten)]
    pub place: Place,
}

/// How an argument is passed. One passed by value is `size` bytes in C layout, at `offset` in its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the fields are described with the type and its variants")]
pub enum Place {
    /// A pointer to global or constant memory, as a storage buffer.
    Buffer { set: u32, binding: u32 },
    /// A pointer to local memory. The host sets the specialization constant to the bytes that it
    /// wants divided by `element_size`, rounded up.
    Local { spec_id: u32, element_size: u32 },
    /// By value, in push constants.
    PodPushConstant { offset: u32, size: u32 },
    /// By value, in a uniform buffer.
    PodUniform { set: u32, binding: u32, offset: u32, size: u32 },
    /// By value, in a storage buffer.
    PodStorage { set: u32, binding: u32, offset: u32, size: u32 },
}

/// A storage buffer that the host makes once for the module, and binds for all its kernels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GlobalBuffer {
    /// The name of the variable, if the module has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The descriptor set.
    pub set: u32,
    /// The binding.
    pub binding: u32,
    /// The bytes of the buffer, a multiple of four.
    pub size: u32,
    /// The words that it starts with. The rest start as zero.
    pub data: Vec<u32>,
}

impl Reflection {
    /// The version of the format. It changes when a field goes or changes its meaning, not when one is added.
    pub const VERSION: u32 = 1;

    /// The entry point of this name.
    pub fn entry_point(&self, name: &str) -> Option<&EntryPoint> {
        self.entry_points.iter().find(|entry| entry.name == name)
    }

    /// The reflection as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }
}

impl Default for Reflection {
    fn default() -> Self {
        let (entry_points, globals, features) = Default::default();
        Self { version: Self::VERSION, entry_points, globals, work_dim_spec_id: None, features }
    }
}
