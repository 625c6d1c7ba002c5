//! Lists one kind of object and then watches it, for ever.
//!
//! kube's watcher does not say when it has recovered, and the page must know when its data is true
//! again.

use super::{
    Cluster,
    objects::Object,
    own_bug,
    store::{Change, Feed, Store},
};
use crate::{
    background::Loop,
    k8s::{ANY_VERSION, CallError, Collection},
};
use http_body_util::BodyExt;
use kube::client::Body;
use pooldeck_shared::api::{Trouble, TroubleKind};
use serde_json::{Value, value::RawValue};
use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};
use tokio::time::{sleep_until, timeout, timeout_at};

const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// The server ends each watch on time. One that is open this much longer has gone silent.
const OVERDUE: Duration = Duration::from_secs(3);
/// One that ends this much sooner was cut, as by a server that is shutting down.
const EARLY: Duration = Duration::from_millis(500);
/// The first watch after a list is short, to find out soon whether watches get through at all.
const TRIAL_SECONDS: u32 = 1;
/// `kube::core` refuses a longer watch.
const LONGEST_WATCH_SECONDS: u64 = 290;
/// A watch whose first line comes this close to its end was probably held back by a gateway.
const WITH_THE_END: Duration = Duration::from_millis(50);
/// Once can be chance.
const HELD_BACK_TO_BE_SURE: u32 = 2;

type Apply<T> = fn(&mut Store, Change<<T as Object>::Slim>) -> bool;

pub struct Watch<T: Object> {
    cluster: Arc<Cluster>,
    feed: Feed,
    collection: Collection,
    apply: Apply<T>,
    seconds: u32,
    pause: Duration,
    /// The cluster's count of lost connections when this feed last listed.
    losses_at_list: u64,
    /// A watch has run its course since the last failure.
    was_working: bool,
    /// A watch gave headers and then nothing, so headers alone no longer prove anything.
    went_silent: bool,
    /// Watches in a row whose lines all came with their end.
    held_back: u32,
}

enum Next {
    List,
    Watch { version: String, seconds: u32 },
}

#[derive(Debug, thiserror::Error)]
enum WatchError {
    #[error(transparent)]
    Call(#[from] CallError),
    #[error("The watch expired, so everything is being listed again.")]
    Expired,
    #[error("The watch sent what Pooldeck cannot read, so everything is being listed again.")]
    Unreadable(#[from] serde_json::Error),
    #[error("The watch was cut. If a gateway does that, set watchSeconds below its limit.")]
    Cut,
    #[error(
        "The watch began and then gave no answer in time. Check your network or VPN, and that \
         no gateway holds back streams."
    )]
    Silent,
}

impl WatchError {
    /// The server that answers next may have been restored to an older state. A watch that
    /// resumes there hears nothing, and reports no error.
    fn is_lost_connection(&self) -> bool {
        match self {
            Self::Call(error) => error.is_outage(),
            Self::Cut | Self::Silent => true,
            Self::Expired | Self::Unreadable(_) => false,
        }
    }

    fn trouble(&self, feed: Feed) -> Trouble {
        let (kind, title) = match self {
            Self::Call(error) if error.code() == Some(404) && feed == Feed::Pools => {
                return CallError::NoCrd.trouble();
            }
            Self::Call(error) => return error.trouble(),
            Self::Silent => (TroubleKind::Unreachable, "The API server cannot be reached"),
            _ => (TroubleKind::Overloaded, "Catching up"),
        };
        Trouble { kind, title: title.into(), detail: self.to_string() }
    }
}

#[derive(serde::Deserialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: LineKind,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(serde::Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum LineKind {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

impl<T: Object> Watch<T> {
    pub fn start(cluster: &Arc<Cluster>, feed: Feed, collection: Collection, apply: Apply<T>) {
        let name = format!("Watching the {feed:?} of {}", cluster.name());
        // Its one round never ends, so after a panic it begins with a list.
        let watching = Loop::new(name, cluster.clone(), move |cluster| {
            Self::new(&cluster, feed, collection.clone(), apply).run()
        });
        let cluster = cluster.clone();
        let mark_stale = move || _ = cluster.update(|store| store.report(feed, Some(own_bug())));
        watching.on_panic(mark_stale).spawn();
    }

    fn new(cluster: &Arc<Cluster>, feed: Feed, collection: Collection, apply: Apply<T>) -> Self {
        Self {
            cluster: cluster.clone(),
            feed,
            collection,
            apply,
            seconds: cluster.watch_seconds.min(LONGEST_WATCH_SECONDS) as u32,
            pause: FIRST_PAUSE,
            losses_at_list: 0,
            was_working: false,
            went_silent: false,
            held_back: 0,
        }
    }

    async fn run(mut self) -> Option<Duration> {
        let mut next = Next::List;
        loop {
            let on_delay = |waiting: CallError| self.report(Some(waiting.trouble()));
            self.cluster.connection.await_credential(on_delay).await;
            let started = Instant::now();
            let result = match &mut next {
                Next::List => self.relist().await,
                Next::Watch { version, seconds } => self.follow(version, *seconds).await,
            };
            next = match result {
                Ok(next) => next,
                Err(error) => self.recover(next, error, started).await,
            };
        }
    }

    /// Reports the failure, waits, and says where to go on.
    async fn recover(&mut self, failed: Next, error: WatchError, started: Instant) -> Next {
        if let WatchError::Call(CallError::Waiting(_)) = error {
            self.report(Some(error.trouble(self.feed)));
            return failed;
        }
        if std::mem::take(&mut self.was_working) && error.is_lost_connection() {
            self.cluster.lost_connections.fetch_add(1, Ordering::Relaxed);
        }
        self.went_silent |= matches!(error, WatchError::Silent);
        let (is_routine, needs_new_client, asked_to_wait) = match &error {
            WatchError::Call(error) => (false, error.is_transport(), error.retry_after()),
            WatchError::Silent => (false, true, Duration::ZERO),
            _ => (self.pause == FIRST_PAUSE, false, Duration::ZERO),
        };
        if needs_new_client {
            self.cluster.connection.reconnect(started);
        }
        // Kueue may be removed, or out of bounds. What was read of it would grow stale for good.
        let code = if let WatchError::Call(error) = &error { error.code() } else { None };
        let is_shut_out = self.feed.is_kueues() && matches!(code, Some(403 | 404));
        if is_shut_out {
            self.cluster.update(|store| (self.apply)(store, Change::All(Vec::new())));
        }
        if is_shut_out && code == Some(404) {
            self.report(None);
        } else if !is_routine {
            self.report(Some(error.trouble(self.feed)));
        }
        let pause = asked_to_wait + self.pause.mul_f64(0.5 + fastrand::f64() / 2.0);
        let usual = Instant::now() + pause;
        let next_sign_in = self.cluster.connection.next_sign_in();
        sleep_until(next_sign_in.map_or(usual, |due| due.min(usual)).into()).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);

        // A list would add to the load of a server that only refused. Pools are few, and their
        // scope may have changed with their CRD.
        let was_refused = matches!(&error, WatchError::Call(error) if !error.is_outage());
        if was_refused && self.feed != Feed::Pools && !is_shut_out { failed } else { Next::List }
    }

    fn report(&self, trouble: Option<Trouble>) {
        let changed = self.cluster.update(|store| store.report(self.feed, trouble.clone()));
        let cluster = self.cluster.name();
        let is_said_elsewhere = |trouble: &Trouble| {
            trouble.is_waiting()
                || (trouble.kind == TroubleKind::Credentials && self.feed != Feed::Pools)
        };
        match trouble {
            // A line from each feed would bury a plugin's prompt.
            Some(trouble) if is_said_elsewhere(&trouble) => {}
            Some(Trouble { title, detail, .. }) if changed => {
                tracing::warn!(cluster, feed = ?self.feed, "{title}. {detail}");
            }
            None if changed && self.feed == Feed::Pools => {
                tracing::info!(cluster, "watching Node Pools");
            }
            _ => {}
        }
    }

    /// Something came through the watch.
    fn report_flowing(&mut self) {
        self.went_silent = false;
        if self.held_back < HELD_BACK_TO_BE_SURE {
            return self.report(None);
        }
        let detail = "Something between Pooldeck and the API server holds each watch back until \
            it ends. Turn off response buffering in that gateway.";
        self.report(Some(Trouble {
            kind: TroubleKind::Overloaded,
            title: "Changes arrive late".into(),
            detail: detail.into(),
        }));
    }

    async fn relist(&mut self) -> Result<Next, WatchError> {
        self.losses_at_list = self.cluster.lost_connections.load(Ordering::Relaxed);
        let cluster = self.cluster.clone();
        let feed = self.feed;
        if feed.is_kueues() && self.pause > FIRST_PAUSE {
            // A role of an earlier release may list and not watch, which would list for ever.
            cluster.connection.send(&self.collection.watch(ANY_VERSION, TRIAL_SECONDS)).await?;
        }
        let (objects, version) = {
            let mut listing = std::pin::pin!(self.list());
            match timeout(Duration::from_secs(1), &mut listing).await {
                Ok(listed) => listed?,
                Err(_) => {
                    let behind = Some(WatchError::Expired.trouble(feed));
                    cluster
                        .update(|store| store.source(feed).is_live() && store.report(feed, behind));
                    listing.await?
                }
            }
        };
        cluster.update(|store| (self.apply)(store, Change::All(objects)));
        Ok(Next::Watch { version, seconds: TRIAL_SECONDS })
    }

    async fn list(&mut self) -> Result<(Vec<T::Slim>, String), CallError> {
        let connection = &self.cluster.connection;
        let slim = |object: T| object.slim_with_team(&self.cluster.team_label);
        if let Some(transcode) = T::PROTOBUF {
            // A cache can be behind what was seen before, so only a first list may come from one.
            // The record keeps the Nodes across a start, so for them no list is the first.
            let is_first = !self.cluster.store.lock().source(self.feed).has_data();
            let may_lag = is_first && self.feed == Feed::Pods;
            // Only a watch of all Pods is told how one has ended. A list needs none that have.
            let unfinished = (self.feed == Feed::Pods).then(Collection::unfinished_pods);
            let collection = unfinished.as_ref().unwrap_or(&self.collection);
            let listed = connection.list_in_protobuf(collection, transcode, may_lag, slim);
            return listed.await.map(|listed| (listed.items, listed.version));
        }
        let mut home = None;
        if self.feed == Feed::Pools {
            if self.cluster.is_namespaced().await? {
                home = Some(connection.namespace()?);
            }
            self.cluster.update(|store| std::mem::replace(&mut store.home, home.clone()) != home);
            self.collection = Collection::pools(None);
        }
        let listed = match connection.list(&self.collection, None, slim).await {
            // A tenant may see the pools of their own namespace only.
            Err(error) if error.code() == Some(403) && home.is_some() => {
                self.collection = Collection::pools(home.as_deref());
                connection.list(&self.collection, None, slim).await?
            }
            listed => listed?,
        };
        Ok((listed.items, listed.version))
    }

    async fn follow(&mut self, version: &mut String, seconds: u32) -> Result<Next, WatchError> {
        if self.cluster.lost_connections.load(Ordering::Relaxed) != self.losses_at_list {
            return Ok(Next::List);
        }
        let length = Duration::from_secs(seconds.into());
        let started = Instant::now();
        let call = self.collection.watch(version, seconds).within(length + OVERDUE);
        let body = match self.cluster.connection.send(&call).await {
            Err(error) if error.code() == Some(410) => return Err(WatchError::Expired),
            response => response?.into_body(),
        };
        if !self.went_silent {
            self.report_flowing();
        }
        let deadline = Instant::now() + length + OVERDUE;
        let first_line = self.read(body, version, deadline).await?;
        if started.elapsed() + EARLY < length {
            return Err(WatchError::Cut);
        }
        match first_line {
            Some(at) if at.elapsed() > WITH_THE_END => self.held_back = 0,
            Some(_) if seconds == self.seconds => self.held_back += 1,
            _ => {}
        }
        self.report_flowing();
        self.was_working = true;
        self.pause = FIRST_PAUSE;
        Ok(Next::Watch { version: version.clone(), seconds: self.seconds })
    }

    /// Applies the watch's lines until it ends, and says when the first came.
    async fn read(
        &mut self,
        mut body: Body,
        version: &mut String,
        deadline: Instant,
    ) -> Result<Option<Instant>, WatchError> {
        let mut first_line = None;
        let mut buffer = Vec::new();
        loop {
            let frame = timeout_at(deadline.into(), body.frame()).await;
            let Some(frame) = frame.map_err(|_| WatchError::Silent)? else {
                return Ok(first_line);
            };
            let Ok(data) = frame.map_err(CallError::from)?.into_data() else { continue };
            let buffered = buffer.len();
            buffer.extend_from_slice(&data);
            let Some(last_newline) = data.iter().rposition(|byte| *byte == b'\n') else { continue };
            let whole = buffered + last_newline + 1;
            for line in buffer[..whole].split(|byte| *byte == b'\n') {
                if !line.is_empty() {
                    self.take(line, version)?;
                }
            }
            buffer.drain(..whole);
            if first_line.is_none() {
                first_line = Some(Instant::now());
                self.report_flowing();
            }
        }
    }

    fn take(&self, line: &[u8], version: &mut String) -> Result<(), WatchError> {
        let Line { kind, object } = serde_json::from_slice(line)?;
        if kind == LineKind::Error {
            return Err(refusal(serde_json::from_str(object.get())?));
        }
        let object: T = serde_json::from_str(object.get())?;
        object.version().clone_into(version);
        let slim = || object.slim_with_team(&self.cluster.team_label);
        let change = match kind {
            LineKind::Added | LineKind::Modified => Change::Put(slim()),
            LineKind::Deleted => Change::Delete(slim()),
            LineKind::Bookmark | LineKind::Error => return Ok(()),
        };
        self.cluster.update(|store| (self.apply)(store, change));
        Ok(())
    }
}

fn refusal(status: Value) -> WatchError {
    let code = status["code"].as_u64().unwrap_or(500) as u16;
    let is_ahead = status["details"]["causes"][0]["reason"] == "ResourceVersionTooLarge";
    if code == 410 || is_ahead {
        return WatchError::Expired;
    }
    CallError::Status { code, status, retry_after: None }.into()
}
