//! Nodes that are paid for ahead, and the order in which CoreWeave fills them.

use crate::{
    text::{count, dollars, group_by},
    time::Seconds,
};

/// Nodes of one type that cost something whether or not they are used.
#[apply(wire!)]
#[derive(Default)]
pub struct Reservation {
    pub instance_type: String,
    pub nodes: i64,
    /// Dollars per Node-hour. Under Flex, only for the Nodes that are there.
    pub hourly: f64,
    /// It makes it Flex: dollars for each reserved Node-hour, used or not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holding_hourly: Option<f64>,
    /// Only this cluster's Nodes count. Without it, those of all do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub starts: Option<Seconds>,
    /// The first moment without it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ends: Option<Seconds>,
}

impl Reservation {
    pub fn is_in_force(&self, time: Seconds) -> bool {
        self.starts.is_none_or(|starts| starts <= time) && self.ends.is_none_or(|ends| time < ends)
    }

    pub fn rate_if_used(&self) -> f64 {
        self.hourly + self.holding_hourly.unwrap_or(0.0)
    }

    pub fn rate_if_unused(&self) -> f64 {
        self.holding_hourly.unwrap_or(self.hourly)
    }

    /// "25 Nodes at $31.50 an hour".
    pub fn in_words(&self) -> String {
        let (nodes, rate) = (count(self.nodes, "Node"), dollars(self.hourly));
        match self.holding_hourly.map(dollars) {
            None => format!("{nodes} at {rate} an hour"),
            Some(holding) => {
                format!("{nodes} of Flex at {holding} an hour, and {rate} more when used")
            }
        }
    }
}

/// The reservations that some Nodes of one type draw on, in the order in which they are filled.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cover(Vec<Reservation>);

/// What some Nodes of one type come to in an hour.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bill {
    /// Dollars, for the reserved Nodes that are there and for those that are not.
    pub used: f64,
    pub unused: f64,
    pub unused_nodes: f64,
    pub on_demand_nodes: f64,
}

impl Bill {
    /// For the Nodes that are there. `None` if some are on demand, at an unknown price.
    pub fn of_nodes(self, on_demand: Option<f64>) -> Option<f64> {
        let beyond =
            if self.on_demand_nodes > 0.0 { on_demand? * self.on_demand_nodes } else { 0.0 };
        Some(self.used + beyond)
    }

    pub fn total(self, on_demand: Option<f64>) -> Option<f64> {
        Some(self.of_nodes(on_demand)? + self.unused)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            used: self.used + other.used,
            unused: self.unused + other.unused,
            unused_nodes: self.unused_nodes + other.unused_nodes,
            on_demand_nodes: self.on_demand_nodes + other.on_demand_nodes,
        }
    }

    /// Of one type in the whole fleet. `present` has each cluster's name and its Nodes.
    pub fn of_fleet(reservations: &[&Reservation], present: &[(&str, f64)], time: Seconds) -> Self {
        let in_force =
            reservations.iter().filter(|it| it.is_in_force(time)).map(|it| (*it).clone());
        let covers = group_by(in_force, |reservation| reservation.cluster.clone());
        let scope =
            |name: &str| Some(name.to_owned()).filter(|it| covers.contains_key(&Some(it.clone())));
        let nodes_in = |wanted: &Option<String>| -> f64 {
            present.iter().filter(|(name, _)| scope(name) == *wanted).map(|(_, nodes)| nodes).sum()
        };
        let uncovered = if covers.contains_key(&None) { 0.0 } else { nodes_in(&None) };
        let bills = covers.iter().map(|(scope, all)| Cover::new(all.clone()).bill(nodes_in(scope)));
        bills.fold(Self { on_demand_nodes: uncovered, ..Self::default() }, Self::plus)
    }
}

impl Cover {
    /// Reserved Nodes are filled first, and then Flex, the cheapest first.
    pub fn new(mut all: Vec<Reservation>) -> Self {
        let is_flex = |it: &Reservation| it.holding_hourly.is_some();
        all.sort_by(|a, b| is_flex(a).cmp(&is_flex(b)).then(a.hourly.total_cmp(&b.hourly)));
        Self(all)
    }

    pub fn reservations(&self) -> &[Reservation] {
        &self.0
    }

    pub fn nodes(&self) -> i64 {
        self.0.iter().map(|reservation| reservation.nodes).sum()
    }

    /// Those that cost no less for being left empty.
    pub fn prepaid_nodes(&self) -> i64 {
        self.0.iter().filter(|it| it.holding_hourly.is_none()).map(|it| it.nodes).sum()
    }

    /// Other clusters draw on it too.
    pub fn is_shared(&self) -> bool {
        self.0.iter().any(|reservation| reservation.cluster.is_none())
    }

    /// The one rule that every figure of cost follows. An hour's average can be a part of a Node.
    pub fn bill(&self, present: f64) -> Bill {
        let mut bill = Bill { on_demand_nodes: present, ..Bill::default() };
        for reservation in &self.0 {
            let used = bill.on_demand_nodes.min(reservation.nodes as f64);
            let unused = reservation.nodes as f64 - used;
            bill.used += used * reservation.rate_if_used();
            bill.unused += unused * reservation.rate_if_unused();
            bill.unused_nodes += unused;
            bill.on_demand_nodes -= used;
        }
        bill
    }

    /// What each of `present` Nodes costs on average, or a first one would.
    pub fn average(&self, present: i64, on_demand: Option<f64>) -> Option<f64> {
        let present = present.max(1) as f64;
        Some(self.bill(present).of_nodes(on_demand)? / present)
    }

    /// What the bill gains when the Nodes go from one number to another.
    pub fn change(&self, from: i64, to: i64, on_demand: Option<f64>) -> Option<f64> {
        let [before, after] = [from, to].map(|nodes| self.bill(nodes as f64));
        let beyond = after.on_demand_nodes - before.on_demand_nodes;
        let beyond = if beyond == 0.0 { 0.0 } else { on_demand? * beyond };
        // Without Flex the two sums are equal, but for their rounding.
        let flex = (after.used + after.unused) - (before.used + before.unused);
        Some(beyond + (flex * 1e6).round() / 1e6 + 0.0)
    }

    /// For showing beside a price that is averaged with it.
    pub fn origin(&self) -> String {
        let all = Vec::from_iter(self.0.iter().map(Reservation::in_words)).join("; then ");
        format!("Your reservation of {all}, and on demand above that")
    }
}
