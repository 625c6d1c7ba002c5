//! CPUs, memory and GPUs, as a Node offers them and a Pod requests them.

use crate::{cks, text::Text};

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
/// A Node offers a number of these, and each Pod takes one.
pub const PODS: &str = "pods";

/// Its names are stored too, with a remembered run.
#[apply(wire!)]
#[derive(Copy, Default, Eq, Hash)]
pub struct Resources {
    pub milli_cpus: i64,
    pub memory: i64,
    pub gpus: i64,
}

impl Resources {
    pub fn combine(self, other: Self, by: fn(i64, i64) -> i64) -> Self {
        Self {
            milli_cpus: by(self.milli_cpus, other.milli_cpus),
            memory: by(self.memory, other.memory),
            gpus: by(self.gpus, other.gpus),
        }
    }

    pub fn total(all: impl Iterator<Item = Self>) -> Self {
        all.fold(Self::default(), |sum, each| sum.combine(each, i64::saturating_add))
    }

    /// `None` for any other resource than these three.
    pub fn get(self, resource: &str) -> Option<i64> {
        match resource {
            CPU => Some(self.milli_cpus),
            MEMORY => Some(self.memory),
            cks::GPU => Some(self.gpus),
            _ => None,
        }
    }
}

/// How much of a resource is in a list of names and amounts.
pub fn amount_in(list: &[(Text, i64)], resource: &str) -> Option<i64> {
    list.iter().find(|(name, _)| *name == resource).map(|(_, amount)| *amount)
}

/// Reads a Kubernetes quantity such as `500m`, `1800Gi` or `1e3`.
pub fn quantity(text: &str) -> Option<f64> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = |suffix: &str| {
        "KMGTPE".find(&suffix[..1].to_ascii_uppercase()).map(|index| index as i32 + 1)
    };
    let scale = match &text[digits.len()..] {
        "" => 1.0,
        "m" => 1e-3,
        "u" => 1e-6,
        "n" => 1e-9,
        suffix if suffix.ends_with('i') => 1024f64.powi(power(suffix)?),
        suffix => 1000f64.powi(power(suffix)?),
    };
    Some(digits.parse::<f64>().ok()? * scale)
}

/// Whether the resource is a MIG slice or a time slice.
pub fn is_gpu_share(resource: &str) -> bool {
    resource.starts_with("nvidia.com/mig-") || resource == "nvidia.com/gpu.shared"
}
