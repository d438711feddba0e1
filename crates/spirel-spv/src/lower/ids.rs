//! What each id of the input stands for.

use rustc_hash::FxHashMap;
use spirel_ir::{Block, Func, Operand, Str, Type, Value};

use crate::Malformed;

#[derive(Clone, Copy, Default)]
pub(super) enum Meaning {
    #[default]
    Undefined,
    Operand(Operand),
    Block(Block),
    DecorationGroup,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) meaning: Meaning,
    /// The function that a local id belongs to.
    pub(super) owner: Option<Func>,
    /// The newest of its decorations in the index's list, counted from one.
    pub(super) last_decoration: u32,
}

/// A vector by id, and a map for any ids far beyond what a module of this size needs.
pub(super) struct Ids {
    bound: u32,
    dense: Vec<Entry>,
    sparse: FxHashMap<u32, Entry>,
    /// The function being lowered, whose local ids may be used.
    pub(super) scope: Option<Func>,
}

impl Ids {
    pub(super) fn new(bound: u32, word_count: usize) -> Self {
        let dense = vec![Entry::default(); (bound as usize).min(word_count)];
        Self { bound, dense, sparse: FxHashMap::default(), scope: None }
    }

    #[inline]
    pub(super) fn get(&self, id: u32) -> &Entry {
        self.dense.get(id as usize).unwrap_or_else(|| self.get_sparse(id))
    }

    #[cold]
    fn get_sparse(&self, id: u32) -> &Entry {
        self.sparse.get(&id).unwrap_or(&Entry {
            meaning: Meaning::Undefined,
            owner: None,
            last_decoration: 0,
        })
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: u32) -> Result<&mut Entry, Malformed> {
        match self.dense.get_mut(id as usize) {
            Some(entry) if id != 0 => Ok(entry),
            _ if id == 0 || id >= self.bound => Err(Malformed::IdOutOfBounds(id)),
            _ => Ok(self.sparse.entry(id).or_default()),
        }
    }

    #[inline]
    pub(super) fn define(&mut self, id: u32, meaning: Meaning, owner: Option<Func>) -> Result<(), Malformed> {
        let entry = self.get_mut(id)?;
        if !matches!(entry.meaning, Meaning::Undefined) {
            return Err(Malformed::Redefined(id));
        }
        (entry.meaning, entry.owner) = (meaning, owner);
        Ok(())
    }

    #[inline]
    pub(super) fn define_global(&mut self, id: u32, operand: impl Into<Operand>) -> Result<(), Malformed> {
        self.define(id, Meaning::Operand(operand.into()), None)
    }

    #[inline]
    pub(super) fn operand(&self, id: u32) -> Result<Operand, Malformed> {
        let entry = self.get(id);
        match entry.meaning {
            Meaning::Operand(operand) if entry.owner.is_none() | (entry.owner == self.scope) => Ok(operand),
            Meaning::Operand(_) | Meaning::Undefined => Err(Malformed::Undefined(id)),
            Meaning::Block(_) | Meaning::DecorationGroup => Err(Malformed::WrongKind(id)),
        }
    }

    #[inline]
    pub(super) fn ty(&self, id: u32) -> Result<Type, Malformed> {
        self.operand(id)?.ty().ok_or(Malformed::NotAType(id))
    }

    #[inline]
    pub(super) fn value(&self, id: u32) -> Result<Value, Malformed> {
        self.operand(id)?.value().ok_or(Malformed::WrongKind(id))
    }

    pub(super) fn func(&self, id: u32) -> Result<Func, Malformed> {
        self.value(id)?.func().ok_or(Malformed::WrongKind(id))
    }

    pub(super) fn string(&self, id: u32) -> Result<Str, Malformed> {
        if let Operand::String(string) = self.operand(id)? {
            Ok(string)
        } else {
            Err(Malformed::WrongKind(id))
        }
    }

    #[inline]
    pub(super) fn block(&self, id: u32) -> Result<Block, Malformed> {
        match *self.get(id) {
            Entry { meaning: Meaning::Block(block), owner, .. } if owner == self.scope => Ok(block),
            _ => Err(Malformed::NotABlock(id)),
        }
    }
}
