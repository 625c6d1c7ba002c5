//! Where the inbox's items are sent, and which.

use anyhow::{Result, bail, ensure};
use pooldeck_shared::{
    inbox::{InboxItem, InboxKind},
    manifest::validate::is_object_name,
    model::Level,
};
use serde::Deserialize;
use std::path::PathBuf;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Route {
    name: Option<String>,
    pub slack_url_file: Option<PathBuf>,
    pub webhook_url_file: Option<PathBuf>,
    pub alertmanager_url: Option<String>,
    pub token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    /// The mildest that is sent.
    level: Option<Level>,
    teams: Option<Vec<String>>,
    kinds: Option<Vec<InboxKind>>,
    clusters: Option<Vec<String>>,
    #[serde(default)]
    pub hide_runs: bool,
}

impl Route {
    pub fn kind(&self) -> &'static str {
        match (&self.slack_url_file, &self.webhook_url_file) {
            (Some(_), _) => "slack",
            (_, Some(_)) => "webhook",
            _ => "alertmanager",
        }
    }

    pub fn takes(&self, item: &InboxItem) -> bool {
        let is_here =
            |names: &Vec<String>| item.cluster.as_ref().is_none_or(|it| names.contains(it));
        // Nobody knows whose work is in a cluster that cannot be seen.
        let is_theirs = |teams: &Vec<String>| {
            item.kind == InboxKind::Cluster || item.teams.iter().any(|it| teams.contains(it))
        };
        self.level.is_none_or(|mildest| item.level <= mildest)
            && self.teams.as_ref().is_none_or(is_theirs)
            && self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&item.kind))
            && self.clusters.as_ref().is_none_or(is_here)
    }
}

/// One without a name is called by its kind, and from the second of a kind on also by a number.
pub fn names_of(routes: &[Route]) -> Vec<String> {
    let name = |(place, route): (usize, &Route)| {
        let unnamed =
            routes[..place].iter().filter(|it| it.name.is_none() && it.kind() == route.kind());
        route.name.clone().unwrap_or_else(|| match unnamed.count() {
            0 => route.kind().into(),
            earlier => format!("{}-{}", route.kind(), earlier + 1),
        })
    };
    routes.iter().enumerate().map(name).collect()
}

pub(super) fn check(routes: &[Route]) -> Result<()> {
    let names = names_of(routes);
    for (index, (route, name)) in routes.iter().zip(&names).enumerate() {
        let ways = [
            route.slack_url_file.is_some(),
            route.webhook_url_file.is_some(),
            route.alertmanager_url.is_some(),
        ];
        if ways.into_iter().filter(|is_given| *is_given).count() != 1 {
            bail!(
                "notifications[{index}] takes one of slackUrlFile, webhookUrlFile and alertmanagerUrl"
            );
        }
        let is_own = is_object_name(name) && !names[..index].contains(name);
        ensure!(is_own, "notifications[{index}] needs a name of its own, such as ml-on-call");
        let lengths = [
            route.teams.as_ref().map(Vec::len),
            route.kinds.as_ref().map(Vec::len),
            route.clusters.as_ref().map(Vec::len),
        ];
        ensure!(
            !lengths.contains(&Some(0)),
            "notifications[{index}] has an empty list, so it would get nothing. Leave the list out to get all"
        );
    }
    Ok(())
}
