//! Passes that reshape control flow.

mod inline;

pub use inline::inline_calls;
