//! The organisation's reservations, and the prices that follow from them.

use super::Settings;
use anyhow::{Context, Result, ensure};
use pooldeck_shared::{
    model::{Catalog, Cover, PriceList, Reservation},
    text::group_by,
    time::{DAY, Seconds, parse_timestamp},
};
use serde::Deserialize;

const HIGHEST_RATE: f64 = 1e6;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Reserved {
    instance_type: String,
    nodes: u32,
    hourly: f64,
    holding_hourly: Option<f64>,
    cluster: Option<String>,
    /// Its first day and its last, in UTC.
    starts: Option<String>,
    ends: Option<String>,
}

impl Reserved {
    fn read(&self) -> Result<Reservation> {
        let day = |name: &str, date: &Option<String>| {
            let start = |date: &String| parse_timestamp(&format!("{date}T00:00:00Z"));
            let advice = || format!("{name} takes a date, such as 2027-12-31");
            date.as_ref().map(|date| start(date).with_context(advice)).transpose()
        };
        let (starts, last) = (day("starts", &self.starts)?, day("ends", &self.ends)?);
        ensure!(last.is_none() || starts <= last, "ends must not be before starts");
        for (name, rate) in [("hourly", Some(self.hourly)), ("holdingHourly", self.holding_hourly)]
        {
            let is_rate = rate.is_none_or(|rate| (0.0..HIGHEST_RATE).contains(&rate));
            ensure!(is_rate, "{name} takes dollars per Node-hour, 0 or more");
        }
        Ok(Reservation {
            instance_type: self.instance_type.clone(),
            nodes: self.nodes.into(),
            hourly: self.hourly,
            holding_hourly: self.holding_hourly,
            cluster: self.cluster.clone(),
            starts,
            ends: last.map(|last| last + DAY),
        })
    }
}

impl Settings {
    pub fn reservations(&self) -> Vec<Reservation> {
        self.reservations.iter().filter_map(|reserved| reserved.read().ok()).collect()
    }

    pub(super) fn check_reservations(&self, catalog: &Catalog) -> Result<()> {
        let mut earlier: Vec<Reservation> = Vec::new();
        for (index, reserved) in self.reservations.iter().enumerate() {
            let own =
                reserved.read().map_err(|why| anyhow::anyhow!("reservations[{index}].{why}"))?;
            let name = &own.instance_type;
            ensure!(
                catalog.get(name).is_some(),
                "reservations[{index}]: the instance type {name} is not known. Check its spelling, or \
                 add it to instanceTypes"
            );
            ensure!(
                !earlier.contains(&own),
                "reservations[{index}] repeats {name}. If you have both, give one with the whole count"
            );
            // CoreWeave would fill them as one, and nothing says which cluster gets which.
            let clashes = |other: &Reservation| {
                let begins = own.starts.max(other.starts).unwrap_or(Seconds::MIN);
                (&other.instance_type, other.cluster.is_none()) == (name, own.cluster.is_some())
                    && own.is_in_force(begins)
                    && other.is_in_force(begins)
            };
            ensure!(
                !earlier.iter().any(clashes),
                "reservations[{index}]: {name} is reserved for one cluster and for all at the same \
                 time. Give each a cluster, or none"
            );
            earlier.push(own);
        }
        Ok(())
    }

    pub fn check_reserved_clusters(&self, clusters: &[&str]) -> Result<()> {
        for (index, reserved) in self.reservations.iter().enumerate() {
            let is_known = reserved.cluster.as_deref().is_none_or(|name| clusters.contains(&name));
            ensure!(
                is_known,
                "reservations[{index}].cluster must name one of: {}",
                clusters.join(", ")
            );
        }
        Ok(())
    }

    /// With the reservations that are in force for that cluster, before any other has been counted.
    pub fn prices_in(&self, cluster: &str, catalog: &Catalog, now: Seconds) -> PriceList {
        let mut all = self.reservations();
        all.retain(|it| {
            it.is_in_force(now) && it.cluster.as_ref().is_none_or(|own| own == cluster)
        });
        let mut prices = self.prices(catalog);
        for (name, all) in group_by(all, |reservation| reservation.instance_type.clone()) {
            let cover = Cover::new(all);
            if cover.is_shared() && self.clusters.len() > 1 {
                prices.elsewhere.insert(name.clone(), None);
            }
            prices.covers.insert(name, cover);
        }
        prices
    }
}
