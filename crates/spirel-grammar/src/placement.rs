//! Which part of a module an instruction belongs in.

use spirv::Op;

use crate::Class;

/// What an instruction is when it stands outside any function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// A capability, an entry point, a name or the like.
    Header,
    /// A decoration.
    Annotation,
    /// A type, or the forward declaration of one.
    Type,
    /// A constant or an undefined value.
    Constant,
    /// `OpLine` or `OpNoLine`.
    Marker,
    /// Anything else, which may also stand in a function.
    Global,
    /// Something that belongs only in a function.
    Body,
}

impl Placement {
    pub(crate) fn of(class: Class, op: Op) -> Self {
        match (class, op) {
            (Class::Annotation, _) => Self::Annotation,
            (Class::Type, _) | (_, Op::TypeForwardPointer) => Self::Type,
            (Class::Constant, _) | (_, Op::Undef) => Self::Constant,
            (_, Op::Line | Op::NoLine) => Self::Marker,
            (_, Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel | Op::Nop) => {
                Self::Header
            }
            (_, Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId | Op::Name | Op::MemberName) => {
                Self::Header
            }
            (
                _,
                Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension | Op::ModuleProcessed,
            ) => Self::Header,
            (Class::Terminator, _) | (_, Op::Label | Op::Phi | Op::LoopMerge | Op::SelectionMerge) => {
                Self::Body
            }
            (_, Op::Function | Op::FunctionParameter | Op::FunctionEnd | Op::FunctionCall) => Self::Body,
            _ => Self::Global,
        }
    }
}
