//! Reads the flight recorder, for one reader: incidents, events, a run's story, and reliability.

use super::{RecentAttempts, Record, RecordError, Result};
use crate::{
    auth::Actor,
    database::{Harms, Outages},
};
use pooldeck_shared::{
    api::ticket::ticket_for_run,
    model::namespace_of,
    record::{
        Acknowledged, Acknowledgement, Attempt, Event, Events, Fleet, Found, FoundNode,
        HarmfulChange, Incident, Incidents, NodeAttempts, Outage, Reader, Reliability, RunRecord,
        RunStory, Stalls, Weighed,
        ledger::{By, Period},
    },
    text::matches_words,
};
use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

const MOST_FOUND: usize = 50;
/// Of the runs that have a search's longest word, so many are held against its other words.
const MOST_SIFTED: usize = 2000;

impl Record {
    async fn outages(&self, actor: &Actor, wanted: Outages<'_>) -> Result<Vec<Outage>> {
        let cluster = self.cluster_id(actor).await;
        self.database.outages(&cluster, wanted).await.map_err(self.failure())
    }

    async fn harms(&self, actor: &Actor, wanted: Harms<'_>) -> Result<Vec<HarmfulChange>> {
        self.database.harms(&self.cluster_id(actor).await, wanted).await.map_err(self.failure())
    }

    async fn shown_outages(&self, actor: &Actor, wanted: Outages<'_>) -> Result<Vec<Outage>> {
        let outages = self.outages(actor, wanted).await?;
        Ok(outages.into_iter().map(|outage| outage.seen_by(&actor.visibility)).collect())
    }

    pub async fn incidents(
        &self,
        actor: &Actor,
        before: Option<&str>,
        most: usize,
    ) -> Result<Incidents> {
        let mut outages = self.outages(actor, Outages::OfIncidents { before, most }).await?;
        let mut changes = self.harms(actor, Harms::Latest { before, most }).await?;
        let ids = outages.iter().flat_map(|each| each.incident.clone());
        let ids = BTreeSet::from_iter(ids.chain(changes.iter().map(|each| each.harm.id.clone())));
        let next = ids.into_iter().nth_back(most - 1);
        outages.retain(|outage| outage.incident >= next);
        changes.retain(|change| Some(&change.harm.id) >= next.as_ref());
        Ok(Incidents { incidents: Incident::all(outages, changes, &actor.visibility), next })
    }

    pub async fn acknowledge(
        &self,
        actor: &Actor,
        id: &str,
        request: &Acknowledgement,
    ) -> Result<Incident> {
        let shown = async || {
            let outages = self.outages(actor, Outages::OfIncident(id)).await?;
            let changes = self.harms(actor, Harms::One(id)).await?;
            let incident = Incident::all(outages, changes, &actor.visibility).pop();
            let missing = || RecordError::NotFound("There is no such incident.".into());
            incident.filter(|incident| !incident.is_hidden()).ok_or_else(missing)
        };
        let incident = shown().await?;
        actor.may_acknowledge(&incident.pool)?;
        if request.dry_run {
            return Ok(incident);
        }
        let latest = request.latest.as_deref();
        let cluster = self.cluster_id(actor).await;
        let by = Acknowledged { at: self.clock.now(), user: actor.identity.user.clone() };
        let stored = if incident.change.is_some() {
            let extent = latest.unwrap_or(&incident.latest).parse().unwrap_or(0);
            self.database.acknowledge_harm(&cluster, id, extent, &by).await
        } else {
            self.database.acknowledge(&cluster, id, latest, &by).await
        };
        stored.map_err(self.failure())?;
        if let Some(post) = self.post_of(&actor.cluster) {
            self.refresh_incidents(post).await;
        }
        shown().await
    }

    pub async fn reopen(&self, actor: &Actor, incident: &Incident) -> Result<()> {
        actor.may_acknowledge(&incident.pool)?;
        let cluster = self.cluster_id(actor).await;
        self.database.reopen_incident(&cluster, &incident.id).await.map_err(self.failure())?;
        if let Some(post) = self.post_of(&actor.cluster) {
            self.refresh_incidents(post).await;
        }
        Ok(())
    }

    /// `subject` is a pool's key and a Node's name.
    pub async fn events(
        &self,
        actor: &Actor,
        subject: (Option<&str>, Option<&str>),
        before: Option<&str>,
        most: usize,
    ) -> Result<Events> {
        let cluster = self.cluster_id(actor).await;
        let events = self.database.events(&cluster, subject, before, most);
        let events = events.await.map_err(self.failure())?;
        let next = events.get(most - 1).map(|last| last.id.clone());
        let shown = events.into_iter().filter_map(|event| event.seen_by(&actor.visibility));
        Ok(Events { events: shown.collect(), next })
    }

    pub async fn search(&self, actor: &Actor, text: &str) -> Result<Found> {
        let cluster = self.cluster_id(actor).await;
        let visibility = &actor.visibility;
        let places: Vec<Option<&str>> = match visibility.pods.namespaces() {
            Some(namespaces) => namespaces.into_iter().map(Some).collect(),
            None => vec![None],
        };
        let longest = text.split_whitespace().max_by_key(|word| word.len());
        let mut found = Found::default();
        for namespace in places {
            let runs = self.database.runs_like(&cluster, text, namespace, MOST_FOUND);
            let mut runs = runs.await.map_err(self.failure())?;
            // Words that are no phrase may still all be in a name.
            if let Some(word) = longest.filter(|word| runs.is_empty() && *word != text) {
                let alike = self.database.runs_like(&cluster, word, namespace, MOST_SIFTED);
                runs = alike.await.map_err(self.failure())?;
                runs.retain(|run| matches_words(text, &[&run.name]));
            }
            found.runs.extend(runs.into_iter().filter_map(|run| run.seen_by(visibility)));
        }
        found.runs.sort_by_key(|run| Reverse(run.ended.unwrap_or(i64::MAX)));
        found.runs.truncate(MOST_FOUND);
        let nodes = self.database.nodes_like(&cluster, text, MOST_FOUND);
        let nodes: Vec<Event> = nodes.await.map_err(self.failure())?;
        let shown = nodes.into_iter().filter_map(|last| last.seen_by(visibility));
        found.nodes = shown.map(FoundNode::new).collect();
        Ok(found)
    }

    async fn recent_attempts_for(&self, actor: &Actor) -> Arc<RecentAttempts> {
        match self.post_of(&actor.cluster) {
            Some(post) => self.recent_attempts(post).await,
            None => Arc::default(),
        }
    }

    /// Oldest first, and one more than a story shows if there are that many.
    async fn attempts(&self, cluster: &str, name: &str, with: &[&str]) -> Result<Vec<Attempt>> {
        let (most, namespace) =
            (RunStory::MOST_ATTEMPTS + 1, namespace_of(name).unwrap_or_default());
        let mut all =
            self.database.attempts_of(cluster, name, most).await.map_err(self.failure())?;
        for text in with {
            let alike = self.database.attempts_like(cluster, text, namespace, most).await;
            all.extend(alike.map_err(self.failure())?);
        }
        all.retain(|attempt| namespace_of(&attempt.run) == Some(namespace));
        all.sort_by(|a, b| a.key().cmp(&b.key()));
        all.dedup_by(|a, b| a.key() == b.key());
        Ok(all)
    }

    pub async fn node_attempts(&self, actor: &Actor, node: &str) -> NodeAttempts {
        let (recent, now) = (self.recent_attempts_for(actor).await, actor.cluster.now());
        NodeAttempts::of(node, &recent.attempts(), &recent.leads, &actor.visibility, now)
    }

    /// `with` are parts of the names of other runs in its namespace, whose attempts join its own.
    pub async fn run(&self, actor: &Actor, name: &str, with: &[&str]) -> Result<RunStory> {
        let advice =
            if actor.visibility.nodes { "" } else { " To see a run, you also need to list Nodes." };
        let unknown =
            || RecordError::NotFound(format!("No run that you may list has that name.{advice}"));
        if !actor.visibility.sees_run(name) {
            return Err(unknown());
        }
        let now = actor.cluster.now();
        let cluster = self.cluster_id(actor).await;
        let recorded = self.database.run(&cluster, name).await.map_err(self.failure())?;
        let recorded = recorded.and_then(|run| run.seen_by(&actor.visibility));
        let is_recorded = recorded.is_some();
        let losses = self.shown_outages(actor, Outages::OfRun(name)).await?;
        let attempts = self.attempts(&cluster, name, with).await?;
        let recent = self.recent_attempts_for(actor).await;

        let mut story = RunStory::new(recorded.unwrap_or(RunRecord::new(name, now)), losses);
        let (view, waiting) = (actor.view(), actor.waiting_run(name));
        if view.sources().nodes.is_live() && view.pods_known() {
            story = story.with_present(
                &Vec::from_iter(view.hosts()),
                waiting.as_deref(),
                &actor.cluster.view().orphans,
                &view.context.catalog,
            );
        }
        if !is_recorded
            && waiting.is_none()
            && story.losses.is_empty()
            && attempts.iter().all(|attempt| attempt.run != name)
            && story.nodes_now.unwrap_or(0) == 0
        {
            return Err(unknown());
        }
        let weighed = Weighed { attempts: &recent.attempts(), leads: &recent.leads };
        story = story.with_attempts(&attempts, weighed, &actor.visibility, waiting.is_some(), now);
        story = story.with_holds(|name| Some(view.host(name)?.0));
        let zone = actor.cluster.connection.zone();
        story.ticket = ticket_for_run(actor.cluster.name(), zone.as_deref(), &story, now);
        Ok(story)
    }

    pub async fn reliability(&self, actor: &Actor, period: Period) -> Result<Reliability> {
        let (by_pool, watched) =
            self.usage_and_watched(actor, period, By::Pool, &Default::default()).await?;
        let outages = self.shown_outages(actor, Outages::Overlapping(period)).await?;
        let stalls = self.database.stalls(&self.cluster_id(actor).await, period).await;
        let stalls = Stalls::of(stalls.map_err(self.failure())?, &actor.visibility);
        let view = actor.view();
        let nodes_now = view.hosts().map(|(host, _)| &*host.node).collect();
        Ok(Reliability::of(
            &outages,
            &Fleet { by_pool: &by_pool, watched: &watched, nodes_now },
            stalls,
        ))
    }
}
