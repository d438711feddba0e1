//! Removing what cannot affect a result.

mod insts;
mod items;
mod write_only;

use spirel_ir::{Context, Module};

pub(crate) use insts::remove_dead_insts;
pub(crate) use items::keep_used_items;
pub use items::remove_unused_items;
pub(crate) use write_only::{private_variables, remove_unread_stores, strike};

/// Removes dead instructions, block parameters and local variables from every function, stores to
/// variables that nothing reads, and then what [`remove_unused_items`] does.
pub fn remove_dead_code(cx: &Context, module: &mut Module) {
    let funcs = module.func_order.clone();
    funcs.iter().for_each(|&func| _ = remove_dead_insts(&mut module[func]));
    remove_unread_stores(cx, module, &funcs);
    remove_unused_items(cx, module);
}
