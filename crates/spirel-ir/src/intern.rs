//! An append-only set whose entries stay in place, so that it can grow through `&self`.

use std::cell::{OnceCell, RefCell};
use std::hash::{BuildHasher, Hash};

use elsa::FrozenVec;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Entries are allocated this many at a time: few enough for the allocator to serve from its cache.
const CHUNK: usize = 16;

/// The index starts with room for a typical module.
const FIRST_CAPACITY: usize = 56;

pub(crate) struct Interner<T> {
    chunks: FrozenVec<Box<[OnceCell<T>; CHUNK]>>,
    index: RefCell<HashTable<Slot>>,
}

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    position: u32,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { chunks: FrozenVec::new(), index: RefCell::default() }
    }
}

impl<T> Interner<T> {
    /// The position of the entry that `matches`, made first if there is none. Equal entries must
    /// have equal keys, and `make` must not intern.
    #[inline]
    pub(crate) fn intern(
        &self,
        key: impl Hash,
        matches: impl Fn(&T) -> bool,
        make: impl FnOnce() -> T,
    ) -> usize {
        let hash = FxBuildHasher.hash_one(key) as u32;
        let mut index = self.index.borrow_mut();
        let is_match = |slot: &Slot| slot.hash == hash && matches(self.get(slot.position as usize));
        if let Some(slot) = index.find(widen(hash), is_match) {
            return slot.position as usize;
        }
        let position = index.len();
        if position.is_multiple_of(CHUNK) {
            self.chunks.push(Box::new([const { OnceCell::new() }; CHUNK]));
            index.reserve(FIRST_CAPACITY.saturating_sub(position), |slot| widen(slot.hash));
        }
        self.chunks[position / CHUNK][position % CHUNK]
            .set(make())
            .unwrap_or_else(|_| unreachable!("a position is filled once"));
        index.insert_unique(widen(hash), Slot { hash, position: position as u32 }, |slot| widen(slot.hash));
        position
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> &T {
        self.chunks[position / CHUNK][position % CHUNK].get().expect("a handle from another context")
    }

    pub(crate) fn len(&self) -> usize {
        self.index.borrow().len()
    }
}

/// The table takes its bucket from the low bits and its tag from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
