//! Links modules: joins them, makes equal types one, and resolves imports against exports.

mod casts;
mod header;
mod join;
mod order;
mod pointers;
mod symbols;

use spirel_ir::{Context, Diagnostics, Faults, Module, Site};

/// One module to link.
#[derive(Clone, Debug)]
pub struct Input {
    /// What diagnostics call it, such as its path.
    pub name: String,
    /// The module, in the context that [`link`] is given.
    pub module: Module,
}

/// What [`link`] makes. The default is a finished program, with all its code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Make a library that can be linked again: exports stay, and imports may be left unresolved.
    pub library: bool,
    /// Remove the functions, variables and types that no entry point, or export of a library, reaches.
    pub strip: bool,
}

/// Links modules into one, and reports every duplicate, missing and mismatched symbol.
pub fn link(
    cx: &Context,
    inputs: impl IntoIterator<Item = Input>,
    options: Options,
) -> Result<Module, Diagnostics> {
    let mut inputs: Vec<Input> = inputs.into_iter().collect();
    let mut faults = Faults::default();
    let mut module = header::merge(cx, &mut inputs, &mut faults)?;
    let origins = join::join(cx, &mut module, inputs);
    symbols::resolve(cx, &mut module, &origins, options, &mut faults);
    order::settle(cx, &mut module, &mut faults);
    if module.entry_points.is_empty() && !options.library {
        faults.report(Site::Module, "there is no entry point, and the output is not to be a library");
    }
    faults.check(cx, &module)?;
    if options.strip {
        spirel_verify::check_input(cx, &module)?;
        spirel_opt::remove_unused_items(cx, &mut module);
    }
    module.update_interfaces(cx);
    Ok(module)
}
