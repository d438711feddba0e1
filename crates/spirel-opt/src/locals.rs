//! Taking private variables out of memory, or apart.

mod addresses;
mod contents;
mod copies;
mod holder;
mod parts;
mod promote;
mod slots;
mod split;
mod ssa;
mod transfer;
mod usage;
mod words;

pub(crate) use parts::is_declared_part;
pub(crate) use promote::promote;
pub(crate) use split::split;
