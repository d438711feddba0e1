//! The layout cache: looking layouts up, and reading them.

use std::ops::Index;

use rustc_hash::FxHashMap;
use spirel_ir::{Context, LayoutSettings, MatrixLayout, SparseTable, Table, Type};

use crate::{Field, FieldRange, Layout, LayoutData, LayoutError, Shape, rules::round_up};

/// The layouts of types under one set of settings, each computed once.
///
/// Layout decorations win over the rules, in any storage class.
#[derive(Clone, Debug)]
pub struct Layouts<'cx> {
    pub(crate) cx: &'cx Context,
    pub(crate) settings: LayoutSettings,
    pub(crate) follows_decorations: bool,
    pub(crate) decorated: SparseTable<Layout, Type>,
    nodes: Table<Layout, LayoutData>,
    pool: Vec<Field>,
    bare: SparseTable<Type, Layout>,
    with_matrix: FxHashMap<(Type, MatrixLayout), Layout>,
}

impl<'cx> Layouts<'cx> {
    /// An empty cache, which allocates nothing.
    #[inline]
    pub fn new(cx: &'cx Context, settings: LayoutSettings) -> Self {
        let (decorated, nodes, pool, bare, with_matrix) = Default::default();
        Self { cx, settings, follows_decorations: true, decorated, nodes, pool, bare, with_matrix }
    }

    /// An empty cache that goes by the rules alone: it ignores offsets and strides, but not `RowMajor`.
    pub fn by_rules(cx: &'cx Context, settings: LayoutSettings) -> Self {
        Self { follows_decorations: false, ..Self::new(cx, settings) }
    }

    /// The context.
    #[inline]
    pub fn cx(&self) -> &'cx Context {
        self.cx
    }

    /// How it lays out what no decoration places.
    #[inline]
    pub fn settings(&self) -> LayoutSettings {
        self.settings
    }

    /// The layout of a type. `matrix` is what the enclosing member says of a matrix or an array of
    /// matrices; with a vector, a row-major one gives the layout of a column.
    #[inline]
    pub fn of(&mut self, ty: Type, matrix: Option<MatrixLayout>) -> Result<Layout, LayoutError> {
        match matrix {
            None => self.bare.get(ty).map_or_else(|| self.add_bare(ty), Ok),
            Some(matrix) => self.of_matrix(ty, matrix),
        }
    }

    fn add_bare(&mut self, ty: Type) -> Result<Layout, LayoutError> {
        let layout = self.add(ty, None)?;
        self.bare.insert(ty, layout);
        Ok(layout)
    }

    fn of_matrix(&mut self, ty: Type, matrix: MatrixLayout) -> Result<Layout, LayoutError> {
        if !self.is_changed_by(ty, matrix)? {
            return self.of(ty, None);
        }
        if let Some(&known) = self.with_matrix.get(&(ty, matrix)) {
            return Ok(known);
        }
        let layout = self.add(ty, Some(matrix))?;
        self.with_matrix.insert((ty, matrix), layout);
        Ok(layout)
    }

    fn add(&mut self, ty: Type, matrix: Option<MatrixLayout>) -> Result<Layout, LayoutError> {
        // One allocation then serves a typical module.
        const TYPICAL_NODES: usize = 16;
        let data = self.compute(ty, matrix)?;
        if self.nodes.is_empty() {
            self.nodes = Table::with_capacity(TYPICAL_NODES);
        }
        Ok(self.nodes.push(LayoutData { matrix, ..data }))
    }

    /// Pools the fields of a struct, with a sorted copy if they are out of order.
    pub(crate) fn add_fields(&mut self, fields: &[Field]) -> FieldRange {
        const TYPICAL_FIELDS: usize = 32;
        let by_member = self.pool.len();
        self.pool.reserve(TYPICAL_FIELDS.saturating_sub(by_member));
        self.pool.extend_from_slice(fields);
        let mut by_offset = by_member;
        if !fields.is_sorted_by_key(|field| field.offset) {
            by_offset = self.pool.len();
            self.pool.extend_from_slice(fields);
            self.pool[by_offset..].sort_by_key(|field| field.offset);
        }
        FieldRange { by_member: by_member as u32, by_offset: by_offset as u32, len: fields.len() as u32 }
    }

    /// The fields of a struct in member order. Anything else has none.
    #[inline]
    pub fn fields(&self, layout: Layout) -> &[Field] {
        let range = self.field_range(layout);
        &self.pool[range.by_member as usize..][..range.len as usize]
    }

    /// The fields of a struct by offset, and in member order where offsets are equal.
    #[inline]
    pub fn fields_by_offset(&self, layout: Layout) -> &[Field] {
        self.sorted(self.field_range(layout))
    }

    #[inline]
    pub(crate) fn sorted(&self, range: FieldRange) -> &[Field] {
        &self.pool[range.by_offset as usize..][..range.len as usize]
    }

    #[inline]
    fn field_range(&self, layout: Layout) -> FieldRange {
        if let Shape::Struct { fields } = self[layout].shape { fields } else { FieldRange::default() }
    }

    /// The bytes that a pointer to it steps by, if the pointer's type has no `ArrayStride`.
    #[inline]
    pub fn stride(&self, layout: Layout) -> u32 {
        round_up(self[layout].reserved, self[layout].align).try_into().unwrap_or(self[layout].reserved)
    }
}

impl Index<Layout> for Layouts<'_> {
    type Output = LayoutData;

    #[inline]
    fn index(&self, layout: Layout) -> &LayoutData {
        &self.nodes[layout]
    }
}
