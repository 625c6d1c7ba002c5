//! A time in which nothing may remove Nodes or end work.

use crate::time::{Seconds, in_words, parse_timestamp};
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Freeze {
    #[serde(deserialize_with = "time")]
    pub from: Seconds,
    #[serde(deserialize_with = "time")]
    pub to: Seconds,
    pub reason: String,
    /// Each is `POOL` or `CLUSTER/POOL`. Without any it covers all.
    #[serde(default)]
    pub pools: Vec<String>,
}

fn time<'de, D: Deserializer<'de>>(source: D) -> Result<Seconds, D::Error> {
    let advice = "write a time with its offset, such as 2027-03-01T00:00:00Z";
    parse_timestamp(&String::deserialize(source)?).ok_or_else(|| D::Error::custom(advice))
}

impl Freeze {
    pub fn is_on(&self, time: Seconds) -> bool {
        (self.from..self.to).contains(&time)
    }

    pub fn covers(&self, cluster: &str, pool: &str) -> bool {
        let names = |entry: &String| entry == pool || *entry == format!("{cluster}/{pool}");
        self.pools.is_empty() || self.pools.iter().any(names)
    }

    pub fn notice(&self) -> String {
        format!(
            "A freeze is on until {}: {}.",
            in_words(self.to),
            self.reason.trim_end_matches('.')
        )
    }
}
