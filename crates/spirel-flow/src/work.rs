//! Counts the steps of every loop whose cost is not plainly linear, so that tests need no timer.

#[cfg(test)]
thread_local!(pub(crate) static STEPS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

/// Records some steps. Outside tests it does nothing.
#[inline]
pub(crate) fn count(_steps: usize) {
    #[cfg(test)]
    STEPS.set(STEPS.get() + _steps);
}
