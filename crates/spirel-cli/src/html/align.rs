//! Lining up successive versions of a text, so that a line keeps its row from column to column.

use std::hash::Hash;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// After this long the diff settles for marking more lines than changed.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// Rows that hold at most one line of each column.
pub(super) struct Alignment {
    rows: Vec<Vec<Option<Cell>>>,
}

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) line: usize,
    /// The column before does not have it.
    pub(super) added: bool,
    /// The column after does not have it.
    pub(super) removed: bool,
}

impl Alignment {
    pub(super) fn of<K: Hash + Ord>(columns: &[Vec<K>]) -> Self {
        let cell = |line| Some(Cell { line, added: false, removed: false });
        let mut rows: Vec<_> =
            (0..columns.first().map_or(0, Vec::len)).map(|line| vec![cell(line)]).collect();
        for (before, pair) in columns.windows(2).enumerate() {
            rows = with_column(rows, before, &pair[0], &pair[1]);
        }
        Self { rows }
    }

    /// What a column has in each row.
    pub(super) fn column(&self, number: usize) -> impl Iterator<Item = Option<Cell>> {
        self.rows.iter().map(move |row| row[number])
    }
}

/// Adds the column `new` to rows whose last column, numbered `before`, is `old`.
fn with_column<K: Hash + Ord>(
    rows: Vec<Vec<Option<Cell>>>,
    before: usize,
    old: &[K],
    new: &[K],
) -> Vec<Vec<Option<Cell>>> {
    let mut partners = vec![None; old.len()];
    for op in capture_diff_slices_deadline(Algorithm::Patience, old, new, Some(Instant::now() + DIFF_TIME)) {
        for (old_line, line) in op.old_range().zip(op.new_range()) {
            partners[old_line] = Some(Cell { line, added: op.tag() != DiffTag::Equal, removed: false });
        }
    }
    let own_row =
        |line| [vec![None; before + 1], vec![Some(Cell { line, added: true, removed: false })]].concat();
    let (mut merged, mut placed) = (Vec::with_capacity(rows.len()), 0);
    for mut row in rows {
        let partner = row[before].and_then(|cell| partners[cell.line]);
        if let Some(cell) = &mut row[before] {
            cell.removed = partner.is_none_or(|partner| partner.added);
        }
        if let Some(partner) = partner {
            merged.extend((placed..partner.line).map(own_row));
            placed = partner.line + 1;
        }
        row.push(partner);
        merged.push(row);
    }
    merged.extend((placed..new.len()).map(own_row));
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_rows_and_changes_are_marked() {
        let columns = ["abc", "axcd", "zacd"].map(|text| text.chars().collect::<Vec<_>>());
        let alignment = Alignment::of(&columns);
        let show = |number: usize| -> String {
            let mark = |on: bool, mark: &'static str| if on { mark } else { "" };
            let cell = |it: Cell| {
                format!("{}{}{}", mark(it.added, "+"), columns[number][it.line], mark(it.removed, "-"))
            };
            alignment.column(number).map(|it| it.map_or(".".into(), cell)).collect()
        };
        assert_eq!([show(0), show(1), show(2)], [".ab-c.", ".a+x-c+d", "+za.cd"]);
    }
}
