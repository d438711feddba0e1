//! The library's two trips, as a user makes them.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use spirel::{Context, Target};

use crate::measure::{Input, Trip, megabytes_per_second, race};

pub(crate) fn round_trip(words: &[u32]) -> Result<Vec<u32>> {
    let cx = Context::new();
    Ok(spirel::spv::lift(&cx, &spirel::spv::lower(&cx, words)?)?)
}

pub(crate) fn legalize(words: &[u32]) -> Result<Vec<u32>> {
    let cx = Context::new();
    let mut module = spirel::spv::lower(&cx, words)?;
    spirel::legalize(&cx, &mut module, &Target::default())?;
    Ok(spirel::spv::lift(&cx, &module)?)
}

/// Makes one trip over and over and does nothing else, for a profiler to watch.
pub(crate) fn repeat(trip: Trip, inputs: &[Input]) -> Result<()> {
    inputs.iter().try_for_each(|input| input.run(trip).map(drop))?;
    let (start, mut best) = (Instant::now(), Duration::MAX);
    while start.elapsed() < Duration::from_secs(3) {
        best = best.min(race([&|| inputs.iter().for_each(|input| drop(black_box(trip(&input.words))))])[0]);
    }
    println!("{:.0} MB/s", megabytes_per_second(inputs.iter().map(Input::bytes).sum(), best));
    Ok(())
}
