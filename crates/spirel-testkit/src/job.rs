//! One run of a shader: what is bound, and what it should hold afterwards. This is also the JSON case format.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The inputs and expected results of one dispatch or draw.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Job {
    /// What the case shows.
    pub about: String,
    /// The entry point; of the fragment shader in a draw. `main` by default.
    pub entry: String,
    /// The number of workgroups. One by default.
    pub groups: [u32; 3],
    /// Buffers that repeat a set and binding form a descriptor array, in this order.
    pub buffers: Vec<Buffer>,
    /// Images and samplers, which form arrays in the same way.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The push constants, from offset 0.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub push: Vec<u32>,
    /// The values of 32-bit specialization constants, by id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub spec: BTreeMap<u32, u32>,
}

/// A bound buffer.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Buffer {
    /// The descriptor set.
    pub set: u32,
    /// The binding in that set.
    pub binding: u32,
    /// The descriptor type.
    pub kind: BufferKind,
    /// The words before the run.
    pub data: Vec<u32>,
    /// The words after it, if they are to be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Vec<u32>>,
    /// Compares words as `f32`, to this relative error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// On a device, binds the memory of this earlier one of [`Job::buffers`] in place of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_as: Option<usize>,
}

/// The descriptor type of a [`Buffer`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BufferKind {
    /// A storage buffer.
    #[default]
    Storage,
    /// A uniform buffer.
    Uniform,
}

/// A bound two-dimensional image of four 32-bit channels, a sampler, or both.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    /// The descriptor set.
    pub set: u32,
    /// The binding in that set.
    pub binding: u32,
    /// The descriptor type.
    pub kind: ImageKind,
    /// The type of the channels.
    pub texel: Texel,
    /// Width and height.
    pub size: [u32; 2],
    /// Whether the sampler repeats the image instead of clamping to its edge. It takes the nearest texel.
    pub repeat: bool,
    /// Four words a texel, row by row.
    pub data: Vec<u32>,
    /// The words after the run, if they are to be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Vec<u32>>,
}

/// The descriptor type of an [`Image`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ImageKind {
    /// A sampled image.
    #[default]
    Sampled,
    /// A storage image.
    Storage,
    /// A sampler, with no size or data.
    Sampler,
    /// A combined image and sampler.
    Combined,
}

/// The type of an image's channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Texel {
    /// `rgba32f`.
    #[default]
    Float,
    /// `rgba32ui`.
    Uint,
}

/// What a run left behind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The words of each of [`Job::buffers`].
    pub buffers: Vec<Vec<u32>>,
    /// The words of each of [`Job::images`].
    pub images: Vec<Vec<u32>>,
    /// The render target of a draw, four words a pixel.
    pub pixels: Vec<u32>,
}

impl Default for Job {
    fn default() -> Self {
        Self {
            about: String::new(),
            entry: "main".to_owned(),
            groups: [1; 3],
            buffers: Vec::new(),
            images: Vec::new(),
            push: Vec::new(),
            spec: BTreeMap::new(),
        }
    }
}

impl Job {
    /// Reads a case file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        load_json(path.as_ref())
    }

    /// Compares a run with the expectations. The error lists the first words that differ.
    pub fn check(&self, outcome: &Outcome) -> Result<()> {
        ensure!(
            (outcome.buffers.len(), outcome.images.len()) == (self.buffers.len(), self.images.len()),
            "the outcome has other resources than the job"
        );
        for (buffer, got) in self.buffers.iter().zip(&outcome.buffers) {
            compare(got, buffer.expect.as_deref(), buffer.tolerance)
                .with_context(|| format!("the buffer at set {}, binding {}", buffer.set, buffer.binding))?;
        }
        for (image, got) in self.images.iter().zip(&outcome.images) {
            compare(got, image.expect.as_deref(), None)
                .with_context(|| format!("the image at set {}, binding {}", image.set, image.binding))?;
        }
        Ok(())
    }
}

impl Buffer {
    /// A storage buffer in set 0.
    pub fn storage(binding: u32, data: impl Into<Vec<u32>>) -> Self {
        Self { binding, data: data.into(), ..Self::default() }
    }

    /// A uniform buffer in set 0.
    pub fn uniform(binding: u32, data: impl Into<Vec<u32>>) -> Self {
        Self { kind: BufferKind::Uniform, ..Self::storage(binding, data) }
    }

    /// Sets the words that the run should leave.
    #[must_use]
    pub fn expecting(self, words: impl Into<Vec<u32>>) -> Self {
        Self { expect: Some(words.into()), ..self }
    }
}

pub(crate) fn load_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}

fn compare(got: &[u32], want: Option<&[u32]>, tolerance: Option<f64>) -> Result<()> {
    let Some(want) = want else { return Ok(()) };
    ensure!(got.len() == want.len(), "it holds {} words, not {}", got.len(), want.len());
    let wrong: Vec<_> = (0..got.len()).filter(|&at| !same(got[at], want[at], tolerance)).collect();
    let describe = |&at: &usize| format!("\n  word {at}: got {:#010x}, want {:#010x}", got[at], want[at]);
    ensure!(
        wrong.is_empty(),
        "{} words differ{}",
        wrong.len(),
        wrong.iter().take(8).map(describe).collect::<String>()
    );
    Ok(())
}

fn same(got: u32, want: u32, tolerance: Option<f64>) -> bool {
    let [x, y] = [got, want].map(|bits| f64::from(f32::from_bits(bits)));
    let close = |tolerance| (x - y).is_finite() && (x - y).abs() <= tolerance * x.abs().max(y.abs());
    got == want || tolerance.is_some_and(|tolerance| close(tolerance) || (x.is_nan() && y.is_nan()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_compare_exactly_unless_a_tolerance_is_given() {
        let bits = f32::to_bits;
        assert!(!same(bits(1.0), bits(1.000_001), None));
        assert!(same(bits(1.0), bits(1.000_001), Some(1e-5)));
        assert!(!same(bits(1.0), bits(1.001), Some(1e-5)));
        assert!(!same(bits(1.0), bits(f32::INFINITY), Some(1e-5)));
    }

    #[test]
    fn a_mismatch_names_its_word() {
        let job = Job { buffers: vec![Buffer::storage(3, [0, 0]).expecting([1, 2])], ..Job::default() };
        let error = job.check(&Outcome { buffers: vec![vec![1, 7]], ..Outcome::default() }).unwrap_err();
        assert!(format!("{error:#}").ends_with("word 1: got 0x00000007, want 0x00000002"));
    }
}
