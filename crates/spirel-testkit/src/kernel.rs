//! Cases for kernels, whose arguments are bound where the reflection says.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::job::load_json;
use crate::{Buffer, BufferKind, Job};

/// The arguments and expected results of one kernel launch.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct KernelJob {
    /// What the case shows.
    #[serde(default)]
    pub about: String,
    /// The kernel's name.
    pub entry: String,
    /// The number of work-groups.
    pub groups: [u32; 3],
    /// The work-group size, given as specialization constants.
    pub local_size: [u32; 3],
    /// The arguments, in parameter order.
    pub args: Vec<KernelArg>,
}

/// A kernel argument.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum KernelArg {
    /// Passed by value.
    Value {
        /// Its bytes in hexadecimal, little-endian and in C layout.
        bytes: String,
    },
    /// Local memory.
    Local {
        /// How many bytes.
        local: u32,
    },
    /// The very buffer of an earlier argument.
    Same {
        /// The ordinal of that argument.
        same_as: usize,
    },
    /// A buffer, whose set and binding are ignored.
    Buffer(Buffer),
}

#[derive(Deserialize)]
struct Reflection {
    entry_points: Vec<EntryPoint>,
    #[serde(default)]
    globals: Vec<Global>,
    work_dim_spec_id: Option<u32>,
}

#[derive(Deserialize)]
struct Global {
    set: u32,
    binding: u32,
    size: usize,
    data: Vec<u32>,
}

#[derive(Deserialize)]
struct EntryPoint {
    name: String,
    args: Vec<Place>,
    workgroup_size_spec_ids: Option<[u32; 3]>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Place {
    ordinal: usize,
    kind: String,
    set: u32,
    binding: u32,
    offset: usize,
    size: usize,
    spec_id: u32,
    element_size: u32,
}

impl KernelJob {
    /// Reads a case file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        load_json(path.as_ref())
    }

    /// Binds each argument where `reflection`, the JSON of `spirel legalize --reflect`, places it.
    pub fn place(&self, reflection: &str) -> Result<Job> {
        let reflection: Reflection =
            serde_json::from_str(reflection).context("cannot read the reflection")?;
        let entry = reflection.entry_points.iter().find(|entry| entry.name == self.entry);
        let entry = entry.with_context(|| format!("no reflection for kernel {}", self.entry))?;
        let places = &entry.args;
        let mut job = Job {
            about: self.about.clone(),
            entry: self.entry.clone(),
            groups: self.groups,
            spec: entry
                .workgroup_size_spec_ids
                .unwrap_or([0, 1, 2])
                .into_iter()
                .zip(self.local_size)
                .collect(),
            ..Job::default()
        };
        for (ordinal, arg) in self.args.iter().enumerate() {
            let place = places.iter().find(|place| place.ordinal == ordinal);
            bind(&mut job, arg, place, places).with_context(|| format!("argument {ordinal}"))?;
        }
        for Global { set, binding, size, mut data } in reflection.globals {
            data.resize(size / 4, 0);
            job.buffers.push(Buffer { set, binding, data, ..Buffer::default() });
        }
        let dimensions = (1..=3).rfind(|&count| self.groups[count - 1] * self.local_size[count - 1] > 1);
        job.spec.extend(reflection.work_dim_spec_id.map(|id| (id, dimensions.unwrap_or(1) as u32)));
        Ok(job)
    }
}

fn bind(job: &mut Job, arg: &KernelArg, place: Option<&Place>, places: &[Place]) -> Result<()> {
    let Some(place) = place else {
        let changes =
            matches!(arg, KernelArg::Buffer(Buffer { data, expect: Some(expect), .. }) if data != expect);
        ensure!(!changes, "it is an output, but is not in the reflection");
        return Ok(());
    };
    match (place.kind.as_str(), arg) {
        ("local", KernelArg::Local { local }) => {
            job.spec.insert(place.spec_id, local.div_ceil(place.element_size));
            Ok(())
        }
        ("buffer", KernelArg::Same { same_as }) => {
            let first = places.iter().find(|it| it.ordinal == *same_as).context("its twin has no place")?;
            let same_as =
                job.buffers.iter().position(|it| (it.set, it.binding) == (first.set, first.binding));
            job.buffers.push(Buffer { set: place.set, binding: place.binding, same_as, ..Buffer::default() });
            Ok(())
        }
        ("buffer", KernelArg::Buffer(buffer)) => {
            job.buffers.push(Buffer { set: place.set, binding: place.binding, ..buffer.clone() });
            Ok(())
        }
        ("pod_push_constant", KernelArg::Value { bytes }) => splice(&mut job.push, place, bytes),
        ("pod_uniform", KernelArg::Value { bytes }) => {
            splice(block(job, place, BufferKind::Uniform), place, bytes)
        }
        ("pod_storage", KernelArg::Value { bytes }) => {
            splice(block(job, place, BufferKind::Storage), place, bytes)
        }
        (kind, _) => bail!("it cannot be passed as {kind}"),
    }
}

/// The buffer that gathers the by-value arguments of one binding.
fn block<'a>(job: &'a mut Job, place: &Place, kind: BufferKind) -> &'a mut Vec<u32> {
    let &Place { set, binding, .. } = place;
    let found = job.buffers.iter().position(|buffer| (buffer.set, buffer.binding) == (set, binding));
    let index = found.unwrap_or_else(|| {
        job.buffers.push(Buffer { set, binding, kind, ..Buffer::default() });
        job.buffers.len() - 1
    });
    &mut job.buffers[index].data
}

fn splice(block: &mut Vec<u32>, place: &Place, hex: &str) -> Result<()> {
    ensure!(hex.len() == 2 * place.size, "it has {} bytes, not {}", hex.len() / 2, place.size);
    block.resize(block.len().max((place.offset + place.size).div_ceil(4)), 0);
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(block);
    for (byte, digits) in bytes[place.offset..].iter_mut().zip(hex.as_bytes().chunks(2)) {
        *byte = u8::from_str_radix(str::from_utf8(digits)?, 16)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_where_the_reflection_says() {
        let case = r#"{"entry": "k", "groups": [1, 1, 1], "local_size": [4, 2, 1],
            "args": [{"data": [7]}, {"bytes": "0102"}, {"bytes": "0a000000"}, {"bytes": "ff"}]}"#;
        let reflection = r#"{"entry_points": [{"name": "k", "args": [
            {"ordinal": 0, "kind": "buffer", "set": 0, "binding": 5},
            {"ordinal": 1, "kind": "pod_push_constant", "offset": 6, "size": 2},
            {"ordinal": 2, "kind": "pod_uniform", "set": 1, "binding": 0, "offset": 4, "size": 4}]}]}"#;
        let job = serde_json::from_str::<KernelJob>(case).unwrap().place(reflection).unwrap();
        assert_eq!(job.push, [0, 0x0201_0000]);
        assert_eq!(job.spec, [(0, 4), (1, 2), (2, 1)].into());
        let bound: Vec<_> = job.buffers.iter().map(|b| (b.set, b.binding, b.kind, &b.data[..])).collect();
        assert_eq!(bound, [(0, 5, BufferKind::Storage, &[7][..]), (1, 0, BufferKind::Uniform, &[0, 10])]);
    }
}
