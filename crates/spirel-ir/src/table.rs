//! Typed handles, and the tables that they index.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

/// A small number that names one entry of a table. Declare one with [`handle!`](crate::handle).
pub trait Handle: Copy + Eq + Hash {
    /// The handle of the entry at `index`.
    fn new(index: usize) -> Self;
    /// The position of the entry in its table.
    fn index(self) -> usize;
}

/// Declares a [`Handle`] whose `Option` takes four bytes.
#[macro_export]
macro_rules! handle {
    ($(#[$meta:meta])* $vis:vis struct $name:ident;) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $vis struct $name(::std::num::NonZeroU32);

        impl $crate::Handle for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(::std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                write!(f, "{}#{}", stringify!($name), $crate::Handle::index(*self))
            }
        }
    };
}

/// A vector that hands out a handle for each entry.
#[derive(Clone, Debug)]
pub struct Table<K, V>(Vec<V>, PhantomData<K>);

/// One fact for each entry of some [`Table`].
pub type SideTable<K, V> = Table<K, V>;

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<K: Handle, V> Table<K, V> {
    /// An empty table with room for `capacity` entries.
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity), PhantomData)
    }

    /// A table of `len` copies of `value`.
    pub fn filled(len: usize, value: V) -> Self
    where
        V: Clone,
    {
        Self(vec![value; len], PhantomData)
    }

    /// Makes it a table of `len` copies of `value`, in the memory that it has.
    pub fn refill(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.0.clear();
        self.0.resize(len, value);
    }

    /// Appends an entry.
    #[inline]
    pub fn push(&mut self, value: V) -> K {
        self.0.push(value);
        K::new(self.0.len() - 1)
    }

    /// Drops all but the first `len` entries.
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// Moves the entries of another table to the end. Their handles grow by the old length.
    pub fn append(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The entry for `key`, unless the key is newer than the table.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.0.get(key.index())
    }

    /// The entry for `key`, after growing the table with default values to hold it.
    #[inline]
    pub fn entry(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        if key.index() >= self.0.len() {
            self.0.resize_with(key.index() + 1, V::default);
        }
        &mut self[key]
    }

    /// Every handle, in order.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + use<K, V> {
        (0..self.0.len()).map(K::new)
    }

    /// Every entry with its handle.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.0.iter().enumerate().map(|(index, value)| (K::new(index), value))
    }

    /// Every entry.
    pub fn values(&self) -> &[V] {
        &self.0
    }

    /// Every entry, for changing.
    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.0
    }
}

impl<K: Handle, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: Handle, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.index()]
    }
}

/// A map from interned handles whose size does not depend on the age of the
/// [`Context`](crate::Context): low handles index a vector, which grows with use, and the rest are hashed.
#[derive(Clone, Debug)]
pub struct SparseTable<K, V> {
    low: Vec<Option<V>>,
    high: FxHashMap<K, V>,
    inserts: usize,
}

impl<K, V> Default for SparseTable<K, V> {
    fn default() -> Self {
        Self { low: Vec::new(), high: FxHashMap::default(), inserts: 0 }
    }
}

impl<K: Handle, V: Copy> SparseTable<K, V> {
    const LOW: usize = 1024;
    /// The handles that each insertion adds to the low ones. A large hash table misses the cache.
    const LOW_PER_INSERT: usize = 16;

    /// The value for `key`.
    #[inline]
    pub fn get(&self, key: K) -> Option<V> {
        match self.low.get(key.index()) {
            Some(&value) => value,
            None if self.high.is_empty() => None,
            None => self.high.get(&key).copied(),
        }
    }

    /// Sets the value for `key` and returns the old one.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        self.inserts += 1;
        match self.low.get_mut(key.index()) {
            Some(slot) => slot.replace(value),
            None => self.insert_beyond(key, value),
        }
    }

    fn insert_beyond(&mut self, key: K, value: V) -> Option<V> {
        if key.index() >= Self::LOW + Self::LOW_PER_INSERT * self.inserts {
            return self.high.insert(key, value);
        }
        self.low.resize((key.index() + 1).next_power_of_two().max(128), None);
        let len = self.low.len();
        for (key, value) in self.high.extract_if(|key, _| key.index() < len) {
            self.low[key.index()] = Some(value);
        }
        self.low[key.index()].replace(value)
    }
}

/// Lets `owner[handle]` index one of the owner's tables.
macro_rules! index_field {
    ($owner:ty, $field:ident: $key:ty => $value:ty) => {
        impl std::ops::Index<$key> for $owner {
            type Output = $value;

            #[inline]
            fn index(&self, key: $key) -> &$value {
                &self.$field[key]
            }
        }

        impl std::ops::IndexMut<$key> for $owner {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $value {
                &mut self.$field[key]
            }
        }
    };
}

pub(crate) use index_field;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;

    #[test]
    fn a_sparse_table_agrees_with_a_map_as_it_grows() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut table, mut map) = (SparseTable::default(), FxHashMap::default());
        for value in 0..20_000 {
            let [key, other] = [(); 2].map(|()| Type::new(rng.usize(..50_000)));
            assert_eq!(table.insert(key, value), map.insert(key, value));
            assert_eq!(table.get(other), map.get(&other).copied());
        }
        assert!(table.high.is_empty());
    }
}
