//! Where in the source an instruction came from.

use std::ops::Index;

use crate::{Const, Context, Handle, Str, handle};

handle! {
    /// An interned [`Location`].
    pub struct Loc;
}

/// The debug markers in effect on an instruction. Lifting emits a marker wherever they change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// From `OpLine`.
    pub line: Option<Line>,
    /// A `DebugLine`, interned as an `OpExtInst` constant.
    pub debug_line: Option<Const>,
    /// A `DebugScope`, interned as an `OpExtInst` constant.
    pub debug_scope: Option<Const>,
}

/// The operands of an `OpLine`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    /// The name of the source file.
    pub file: Str,
    /// The line, counted from 1.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Context {
    /// Interns a location. One with no markers is none.
    pub fn loc(&self, location: Location) -> Option<Loc> {
        (location != Location::default())
            .then(|| Loc::new(self.locations.intern(location, |known| *known == location, || location)))
    }

    /// The markers of an instruction's location.
    #[inline]
    pub fn location(&self, loc: Option<Loc>) -> Location {
        loc.map(|loc| self[loc]).unwrap_or_default()
    }
}

impl Index<Loc> for Context {
    type Output = Location;

    fn index(&self, loc: Loc) -> &Location {
        self.locations.get(loc.index())
    }
}
