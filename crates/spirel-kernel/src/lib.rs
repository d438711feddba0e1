//! Kernels for Vulkan: the arguments of entry points become resources, and the Kernel dialect of
//! SPIR-V, as clang and rustc emit it, becomes that of compute shaders.
//!
//! The work is done on the `qptr` form, in which an argument simply becomes a variable. That form
//! does not say what a parameter points to, so [`Kernels::read`] comes before `qptr` lowering and
//! [`Kernels::lower`] after it. The [`Reflection`] tells the host where everything went.

mod arguments;
mod by_value;
mod dialect;
mod expr;
mod features;
mod globals;
mod lanes;
mod library;
mod memory;
mod prune;
mod reflection;
mod signature;
mod types;
mod usage;
mod widths;
mod work_items;

use spirel_ir::spirv::{Capability, ExecutionModel};
use spirel_ir::{Context, Diagnostics, Module, Target};
use spirel_layout::Layouts;

pub use dialect::is_built_in_function;
pub use reflection::{Argument, EntryPoint, GlobalBuffer, Place, Reflection};
use signature::{CopiedParam, Signature};
use usage::Usages;

/// What lowering needs to know of a module's typed form.
#[derive(Clone, Debug, Default)]
pub struct Kernels {
    is_kernel_dialect: bool,
    /// One for each entry point, or none if there is nothing to do.
    signatures: Vec<Signature>,
    copied: Vec<CopiedParam>,
}

impl Kernels {
    /// Reads the parameters of the entry points, and drops from a Kernel module all that they do
    /// not reach. A shader whose entry functions have no parameters is left alone.
    pub fn read(cx: &Context, module: &mut Module) -> Result<Self, Diagnostics> {
        let is_kernel_dialect = module.has_capability(Capability::Kernel)
            || module.entry_points.iter().any(|entry| entry.model == ExecutionModel::Kernel);
        if is_kernel_dialect {
            prune::prune(cx, module)?;
        } else if module.entry_points.iter().all(|entry| module[entry.func].params.is_empty()) {
            return Ok(Self::default());
        }
        let signatures = Signature::of_entry_points(cx, module)?;
        Ok(Self { is_kernel_dialect, signatures, copied: CopiedParam::all(cx, module) })
    }

    /// Whether the module is a shader without arguments, which [`Self::lower`] leaves alone.
    pub fn is_empty(&self) -> bool {
        self.signatures.is_empty()
    }

    /// Makes the module, now in the `qptr` form, a shader whose entry functions have no parameters.
    ///
    /// The features that it needs are left for [`Self::finish`], since later passes change them.
    pub fn lower<'cx>(
        &self,
        cx: &'cx Context,
        module: &mut Module,
        layouts: &mut Layouts<'cx>,
        target: &Target,
    ) -> Result<Reflection, Diagnostics> {
        let mut reflection = Reflection::default();
        if self.is_empty() {
            return Ok(reflection);
        }
        if self.is_kernel_dialect {
            dialect::lower(cx, module, target)?;
        }
        let usages = Usages::of(cx, module);
        let mut spec_ids = work_items::SpecIds::of(cx, module);
        by_value::copy_params(module, layouts, &usages, &self.copied)?;
        let mut resources = arguments::Resources::new(module, layouts, target, &usages);
        for signature in &self.signatures {
            reflection.entry_points.push(resources.place_arguments(signature, &mut spec_ids)?);
        }
        if self.is_kernel_dialect {
            reflection.globals = globals::lower(&mut resources)?;
        }
        let sizes = work_items::set_group_sizes(cx, module, &mut spec_ids, &mut reflection);
        if self.is_kernel_dialect {
            work_items::lower_built_ins(cx, module, &sizes, &mut spec_ids, &mut reflection)?;
            types::lower(cx, module, layouts)?;
        }
        Ok(reflection)
    }

    /// Lists the features that the finished module needs. A kernel first loses the capabilities of
    /// the scalars that it no longer has, as when its `size_t` arithmetic has been narrowed.
    pub fn finish(&self, cx: &Context, module: &mut Module, target: &Target, reflection: &mut Reflection) {
        if self.is_kernel_dialect {
            features::drop_unused_scalars(cx, module);
        }
        if !self.is_empty() {
            reflection.features = features::list(cx, module, target);
        }
    }
}
