//! Items as Slack, a webhook and Alertmanager take them.

use super::{InboxItem, InboxKind};
use crate::{
    model::{HIDDEN_WORKLOAD, Level},
    text::{at_most, count, count_verb, printable},
    time::{MINUTE, Seconds, timestamp},
    withheld::WITHHELD,
};
use serde_json::{Value, json};
use std::cmp::Reverse;

/// Slack takes 50 blocks of 3,000 characters, and nobody reads that many.
const MOST_IN_SLACK: usize = 10;
/// Escaped, it is at most five times as long.
const LONGEST_TEXT: usize = 550;
/// Alertmanager resolves an alert that has not been sent again by then.
const ALERT_LASTS: Seconds = 5 * MINUTE;

/// An item as it was announced. It is stored, and is a webhook's format: names stay.
#[apply(wire!)]
pub struct Notification {
    pub id: String,
    pub kind: InboxKind,
    pub level: Level,
    pub cluster: Option<String>,
    pub pool: Option<String>,
    pub teams: Vec<String>,
    pub title: String,
    pub detail: String,
    pub verdict: Option<String>,
    pub runs: Vec<String>,
    pub nodes: Vec<String>,
    #[serde(default)]
    pub reach: usize,
    pub since: Seconds,
    /// Of the item's page.
    pub url: String,
    /// How it has ended: "Resolved", or "Acknowledged by ada".
    pub resolution: Option<String>,
}

/// Text that no chat takes for a mention or a link, also after another program has passed it on.
fn defused(text: &str) -> String {
    let word = |word: &str| {
        let is_mention =
            word.trim_start_matches(|it: char| it != '@' && !it.is_alphanumeric()).starts_with('@');
        let word = if is_mention { word.replace('@', "＠") } else { word.to_owned() };
        word.replace('<', "‹")
            .replace('>', "›")
            .replace("://", "∶//")
            .replace("](", "] (")
            .replace("www.", "www․")
    };
    let whole = Vec::from_iter(printable(text).split(' ').map(word)).join(" ");
    match whole.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", &whole[..end]),
        None => whole,
    }
}

/// A channel has no permissions, so what is hidden from it is not put down to those.
fn for_a_channel(text: &str) -> String {
    let text = text.replace(&format!(" {WITHHELD}."), "").replace(WITHHELD, "");
    defused(&match text.strip_prefix(HIDDEN_WORKLOAD) {
        Some(rest) => format!("Running work{rest}"),
        None => text.replace(HIDDEN_WORKLOAD, "running work"),
    })
}

impl Notification {
    /// `site` is Pooldeck's own address.
    pub fn of(item: &InboxItem, site: &str, now: Seconds) -> Self {
        let InboxItem { id, kind, level, cluster, pool, teams, runs, nodes, .. } = item.clone();
        Self {
            url: format!("{site}/inbox/{id}"),
            title: for_a_channel(&item.title),
            detail: for_a_channel(&item.detail),
            verdict: item.verdict.as_deref().map(for_a_channel),
            since: item.since.unwrap_or(now),
            reach: item.reach,
            resolution: None,
            id,
            kind,
            level,
            cluster,
            pool,
            teams,
            runs: runs.iter().map(|run| defused(run)).collect(),
            nodes,
        }
    }

    pub fn test(user: &str, site: &str, now: Seconds) -> Self {
        let item = InboxItem::of_destination("", "", now);
        let title = defused(&format!("{user} sent a test from Pooldeck"));
        let detail = "Nothing is wrong.".into();
        let (id, url) = (format!("test-{now}"), format!("{site}/inbox"));
        Self { id, url, title, detail, level: Level::Info, ..Self::of(&item, site, now) }
    }

    pub fn ended(self, acknowledged_by: Option<&str>) -> Self {
        let how = match acknowledged_by {
            Some(user) => defused(&format!("Acknowledged by {user}")),
            None if self.kind == InboxKind::Incident => "Acknowledged".into(),
            None => "Resolved".into(),
        };
        Self { resolution: Some(how), ..self }
    }

    fn severity(&self) -> &'static str {
        match self.level {
            Level::Critical => "critical",
            Level::Warning => "warning",
            Level::Info => "info",
        }
    }

    fn headline(&self) -> String {
        let place =
            Vec::from_iter(self.pool.iter().chain(&self.cluster).map(String::as_str)).join(" in ");
        let place = if place.is_empty() { place } else { defused(&format!(" ({place})")) };
        let label = self.resolution.clone().unwrap_or_else(|| format!("{:?}", self.level));
        format!("{label}: {}{place}", self.title)
    }

    fn body(&self) -> String {
        let listed = |what: &str, names: &[String]| {
            let names = at_most(3, names.iter().cloned()).join(", ");
            (!names.is_empty()).then(|| defused(&format!("{what}: {names}.")))
        };
        let lines = [
            Some(self.detail.clone()),
            self.verdict.clone(),
            listed("Runs", &self.runs),
            listed("Nodes", &self.nodes),
        ];
        Vec::from_iter(lines.into_iter().flatten()).join("\n")
    }
}

/// All that one destination is told at one time.
pub struct Message<'a> {
    /// The same when it is sent again.
    pub id: &'a str,
    pub notifications: Vec<&'a Notification>,
    pub site: &'a str,
}

impl Message<'_> {
    fn worst_first(&self) -> Vec<&Notification> {
        let mut all = self.notifications.clone();
        all.sort_by_key(|it| {
            (it.resolution.is_some(), it.level, it.kind, Reverse(it.reach), it.since)
        });
        all
    }

    fn summary(&self) -> String {
        let all = self.worst_first();
        let ended = all.iter().filter(|it| it.resolution.is_some()).count();
        let first = all.first().map(|it| it.headline()).unwrap_or_default();
        match (all.len() - ended, ended) {
            _ if all.len() == 1 => first,
            (0, ended) => format!("{} no longer need attention. {first}", count(ended, "thing")),
            (1, ended) => format!(
                "{first}. {} attention.",
                count_verb(ended, "other thing", "no longer needs", "no longer need")
            ),
            (open, _) => format!("{} need attention. {first}", count(open, "thing")),
        }
    }

    /// Only Pooldeck's own links are markup. All else is plain text, and escaped as Slack asks.
    pub fn for_slack(&self) -> Value {
        let escaped = |text: &str| text.replace('&', "&amp;");
        let plain = |text: String| {
            let text: String = escaped(&text).chars().take(2900).collect();
            json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } })
        };
        let link = |url: &str, words: &str| {
            let link =
                json!({ "type": "mrkdwn", "text": format!("<{url}|{words}>"), "verbatim": true });
            json!({ "type": "context", "elements": [link] })
        };
        let (all, mut blocks) = (self.worst_first(), Vec::new());
        for each in all.iter().take(MOST_IN_SLACK) {
            let body = if each.resolution.is_none() { each.body() } else { String::new() };
            blocks.push(plain(format!("{}\n{body}", each.headline()).trim_end().into()));
            blocks.push(link(&each.url, "Open in Pooldeck"));
        }
        if all.len() > MOST_IN_SLACK {
            let more = format!("And {} more, in the inbox", all.len() - MOST_IN_SLACK);
            blocks.push(link(&format!("{}/inbox", self.site), &more));
        }
        json!({ "text": escaped(&self.summary()), "blocks": blocks, "mrkdwn": false, "unfurl_links": false })
    }

    pub fn for_webhook(&self) -> Value {
        json!({ "id": self.id, "text": self.summary(), "notifications": self.worst_first() })
    }

    /// For its API v2. An alert's labels are its identity, so what can change is an annotation.
    pub fn for_alertmanager(&self, now: Seconds) -> Value {
        let alert = |it: &&Notification| {
            let kind: &str = it.kind.into();
            let labels = [
                ("alertname", Some(format!("Pooldeck{:?}", it.kind))),
                ("severity", Some(it.severity().into())),
                ("kind", Some(kind.into())),
                ("item", Some(it.id.clone())),
                ("cluster", it.cluster.clone()),
                ("pool", it.pool.clone()),
                ("team", it.teams.first().cloned()),
            ];
            let labels =
                labels.into_iter().filter_map(|(name, value)| Some((name, defused(&value?))));
            let ends = if it.resolution.is_some() { now } else { now + ALERT_LASTS };
            json!({
                "labels": Value::from_iter(labels),
                "annotations": { "summary": it.title, "description": it.body(), "url": it.url },
                "startsAt": timestamp(it.since.min(now - 1)),
                "endsAt": timestamp(ends),
                "generatorURL": it.url,
            })
        };
        self.notifications.iter().map(alert).collect()
    }
}
