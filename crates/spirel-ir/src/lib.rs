//! The Spirel IR: SPIR-V's instructions in a form that is cheap to read and to rewrite.
//!
//! A [`Context`] interns what is immutable and compared by identity: [`Type`]s, [`Const`]ants,
//! [`Attrs`], [`Str`]ings and source [`Loc`]ations. A [`Module`] owns what passes change: its
//! [`Global`]s and [`Function`]s. A function is one SSA graph of [`Block`]s with parameters in
//! place of phis, and with merge annotations in place of merge instructions.
//!
//! Every instruction is an [`Opcode`] and a list of [`Operand`]s in SPIR-V's own order, so those
//! that no pass knows come through untouched. Passes read through [`View`]s and write through a
//! [`Builder`].
//!
//! # Invariants
//!
//! - Blocks are ordered with the entry first and each reachable block after its dominator, so one
//!   scan meets a definition before its uses. Unreachable blocks may refer forward.
//! - A block has at most one [`Edge`] to each target, with one argument for each parameter.
//! - No block has both a loop and a selection annotation.
//! - Local variables are in [`Function::variables`], not in a block.
//! - Between passes nothing refers to a removed or forwarded instruction; see [`Function::sweep`].
//! - Types and constants nest at most [`MAX_DEPTH`] deep, so passes may recurse over them.
//! - The number of a handle never decides the order of any output.

mod attr;
mod builder;
mod calls;
mod constant;
mod context;
mod diagnostic;
mod dominators;
pub mod fold;
mod function;
mod graph;
mod incoming;
mod interface;
mod intern;
mod location;
mod memory;
mod module;
mod nesting;
mod opcode;
mod operand;
mod removal;
mod storage;
mod substitute;
mod table;
mod target;
mod types;
mod view;

pub use attr::{Attr, AttrForm, Attrs};
pub use builder::Builder;
pub use calls::{CallGraph, CallSite};
pub use constant::ConstKind;
pub use context::{Const, Context, Def, MAX_DEPTH, Str, Traits, Type};
pub use diagnostic::{Diagnostic, Diagnostics, Faults, Site, SourceSpan};
pub use dominators::Dominators;
pub use function::{
    Block, BlockData, Edge, Function, Inst, InstData, LoopMerge, OperandList, SelectionMerge,
};
pub use graph::{Cfg, Edges};
pub use incoming::{Arrival, Incoming};
pub use location::{Line, Loc, Location};
pub use memory::MemoryOperands;
pub use module::{
    Decl, EntryPoint, ExecutionMode, Func, Global, GlobalData, Module, Name, Source, Variable, Version,
};
pub use nesting::Enclosure;
pub use opcode::{Opcode, signed_steps};
pub use operand::{ExtSet, Operand, Operands, Value, ValueKind, Values};
pub use spirv::{self, Op};
pub use storage::NarrowStorage;
pub use substitute::{Substitute, Substitution};
pub use table::{Handle, SideTable, SparseTable, Table};
pub use target::{ArgumentPlacement, Features, KernelSettings, LayoutRules, LayoutSettings, Target, Vulkan};
pub use types::TypeKind;
pub use view::{Bound, Cases, MatrixLayout, View};
