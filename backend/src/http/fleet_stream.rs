//! The pools of several clusters on one stream.
//!
//! A browser delays WebSockets that open together by up to five seconds, and gives a host only six
//! streams of server-sent events. Each cluster has its own reader, so a dead one delays no other.

use super::{
    App,
    failure::{Failure, Result},
    reader::Reader,
    stream::{Upgrade, respond},
    topics::{NodeFilter, Topic},
};
use crate::auth::{Credentials, Identity};
use axum::{
    Extension,
    extract::{RawQuery, State},
    response::Response,
};
use futures::{Stream, StreamExt, stream};
use pooldeck_shared::api::{FleetFrame, HEARTBEAT};
use serde_json::value::RawValue;
use std::{collections::BTreeSet, sync::Arc, time::Duration};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};

const MOST_CLUSTERS: usize = 200;
/// The page adds up all clusters again for each batch, so batches are at least this far apart.
const PACE: Duration = Duration::from_millis(100);
/// How long the first message of a batch waits for those of the other clusters.
const GATHER: Duration = Duration::from_millis(10);
const ASK_AGAIN: Duration = Duration::from_secs(3);
/// Two missed heartbeats.
const SILENCE: Duration = Duration::from_secs(2 * HEARTBEAT as u64);

type Message = FleetFrame<Box<RawValue>>;

/// The frames of each named cluster's pools, as server-sent events or over a WebSocket.
#[utoipa::path(
    get,
    path = "/api/v1/fleet/stream",
    operation_id = "stream_fleet",
    params(("cluster" = Vec<String>, Query, description = "Once for each cluster.")),
    responses((status = 200, content_type = "text/event-stream")),
)]
pub async fn stream(
    State(app): State<Arc<App>>,
    Extension(credentials): Extension<Credentials>,
    RawQuery(query): RawQuery,
    upgrade: Upgrade,
) -> Result<Response> {
    let query = query.unwrap_or_default();
    let pairs = url::form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key == "cluster");
    let clusters: BTreeSet<String> = pairs.map(|(_, name)| name.into()).collect();
    if !(1..=MOST_CLUSTERS).contains(&clusters.len()) {
        let advice = format!("Name 1 to {MOST_CLUSTERS} clusters, as in ?cluster=a&cluster=b.");
        return Err(Failure::BadRequest(advice));
    }
    // Room for each cluster's rows and its info.
    let (sender, messages) = mpsc::channel(2 * clusters.len());
    for cluster in clusters {
        let (app, credentials) = (app.clone(), credentials.clone());
        let part = Part { app, credentials, cluster, reader: None, next_try: None };
        tokio::spawn(part.feed(sender.clone()));
    }
    Ok(respond(&app, upgrade, in_batches(messages)))
}

/// Whatever is ready goes together, and all but the last of it says that there is more.
fn in_batches(messages: mpsc::Receiver<Option<Message>>) -> impl Stream<Item = String> {
    let batches = stream::unfold((messages, Instant::now()), async |(mut messages, due)| {
        let mut batch = vec![messages.recv().await?];
        sleep_until(due.max(Instant::now() + GATHER)).await;
        batch.extend(std::iter::from_fn(|| messages.try_recv().ok()).take(2 * MOST_CLUSTERS));
        let mut batch: Vec<Message> = batch.into_iter().collect::<Option<_>>()?;
        batch.iter_mut().rev().skip(1).for_each(|message| message.more = true);
        Some((stream::iter(batch), (messages, Instant::now() + PACE)))
    });
    batches.flatten().filter_map(async |message| serde_json::to_string(&message).ok())
}

/// One cluster's part of the stream.
struct Part {
    app: Arc<App>,
    credentials: Credentials,
    cluster: String,
    reader: Option<Reader>,
    next_try: Option<Instant>,
}

impl Part {
    /// It runs in a task of its own, so that a client that stops reading leaves no lock held.
    async fn feed(mut self, sender: mpsc::Sender<Option<Message>>) {
        let feeding = async {
            loop {
                let message = self.next().await;
                let has_ended = message.is_none();
                if sender.send(message).await.is_err() || has_ended {
                    break;
                }
            }
        };
        tokio::select! {
            () = feeding => {}
            () = sender.closed() => {}
        }
    }

    /// `None` once the user's session has ended.
    async fn next(&mut self) -> Option<Message> {
        let mut message = Message::new(&self.cluster);
        let mut reader = match self.reader.take() {
            Some(reader) => reader,
            None => {
                // Boxed, because these are large and seldom needed.
                let identity = Box::pin(self.identity_when_due()).await?;
                match Box::pin(self.open(identity)).await {
                    Ok(reader) => reader,
                    Err(failure) => {
                        message.problem = Some(failure.problem().into());
                        return Some(message);
                    }
                }
            }
        };
        if let Ok(Some(frame)) = timeout(SILENCE, reader.next()).await {
            message.frame = RawValue::from_string(frame).ok();
            self.reader = Some(reader);
        }
        Some(message)
    }

    async fn identity_when_due(&mut self) -> Option<Identity> {
        if let Some(due) = self.next_try {
            sleep_until(due).await;
        }
        self.app.identify(&self.credentials).await.ok()
    }

    async fn open(&mut self, identity: Identity) -> Result<Reader> {
        self.next_try = Some(Instant::now() + ASK_AGAIN);
        let actor = self.app.access.admit(identity, &self.cluster).await?;
        let (app, credentials) = (self.app.clone(), self.credentials.clone());
        Reader::open(app, actor, credentials, Topic::POOLS_WITH_INFO, NodeFilter::default())
    }
}
