//! Where else a pool or a Node can be looked at: CoreWeave's pages, and a team's own.

use crate::{cks::label, model::Node};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const CONSOLE: &str = "https://console.coreweave.com/zones/{zone}/clusters/{cksCluster}/node-pools";
/// Their query parameters are not documented, so these open the dashboards unfiltered.
const GRAFANA: &str = "https://cks-grafana.coreweave.com/d";
const POOLS_DASHBOARD: &str =
    "7d7027d7-5f6d-4687-b566-6f8bd001d994/nodepools-and-cluster-autoscaler";
const NODE_DASHBOARD: &str = "ddbdicm9sw7c5x/node-details";
const SLURM_DASHBOARD: &str = "slurm-job-metrics/slurm-job-metrics";

const PLACEHOLDERS: [&str; 5] = ["cluster", "cksCluster", "zone", "pool", "node"];

#[apply(wire!)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub title: String,
    /// In the settings it may hold placeholders. With `{node}` it is a Node's link, else a pool's.
    pub url: String,
}

/// What the links are about.
#[derive(Clone, Copy, Default)]
pub struct Subject<'a> {
    /// Pooldeck's name for it.
    pub cluster: &'a str,
    pub zone: Option<&'a str>,
    pub pool: Option<&'a str>,
    pub node: Option<&'a str>,
    /// Any Node of the cluster, whose label has CoreWeave's name for the cluster.
    pub any_node: Option<&'a Node>,
    pub runs_slurm: bool,
}

impl Link {
    fn new(title: &str, url: impl Into<String>) -> Self {
        Self { title: title.into(), url: url.into() }
    }

    /// What is wrong with it as a setting.
    pub fn fault(&self) -> Option<String> {
        if !["https://", "http://"].iter().any(|scheme| self.url.starts_with(scheme)) {
            return Some("its url must start with https:// or http://".into());
        }
        if self.title.trim().is_empty() {
            return Some("it needs a title".into());
        }
        let unknown = self.placeholders().find(|name| !PLACEHOLDERS.contains(name))?;
        Some(format!("{{{unknown}}} is not known. Use one of: {}", PLACEHOLDERS.join(", ")))
    }

    /// Other braces, such as those of JSON in a query, are not placeholders.
    fn placeholders(&self) -> impl Iterator<Item = &str> {
        let names = self.url.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        names.filter(|name| !name.is_empty() && name.chars().all(|each| each.is_ascii_alphabetic()))
    }

    /// `None` if a placeholder's value is not known.
    fn filled(&self, subject: &Subject) -> Option<Self> {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
        let mut url = self.url.clone();
        for name in self.placeholders() {
            let value = match name {
                "cluster" => subject.cluster,
                "cksCluster" => subject.any_node?.filled_label(label::CLUSTER)?,
                "zone" => subject.zone?,
                "pool" => subject.pool?,
                _ => subject.node?,
            };
            let escaped = utf8_percent_encode(value, ESCAPED).to_string();
            url = url.replace(&format!("{{{name}}}"), &escaped);
        }
        Some(Self::new(&self.title, url))
    }
}

/// The team's `own` come first.
pub fn links(subject: &Subject, own: &[Link]) -> Vec<Link> {
    let is_for_node = |link: &Link| link.placeholders().any(|name| name == "node");
    let mut all = own.to_vec();
    all.retain(|link| is_for_node(link) == subject.node.is_some());
    all.push(Link::new("CoreWeave's console", CONSOLE));
    all.push(match subject.node {
        Some(_) => Link::new("Grafana: Node details", format!("{GRAFANA}/{NODE_DASHBOARD}")),
        None => Link::new("Grafana: all pools", format!("{GRAFANA}/{POOLS_DASHBOARD}")),
    });
    if subject.runs_slurm {
        all.push(Link::new("Grafana: Slurm jobs", format!("{GRAFANA}/{SLURM_DASHBOARD}")));
    }
    all.iter().filter_map(|link| link.filled(subject)).collect()
}
