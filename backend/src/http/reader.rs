//! One user's place in one topic, and the frames that bring them up to date.
//!
//! A reader is compared with the latest view when it is ready for more, so a slow one holds no
//! queue and delays nobody.

use super::{
    App,
    failure::{Failure, Result},
    follower::{USUAL_PACE, changed, follow, latest},
    info::info,
    metrics::OpenStream,
    topics::{Asked, NodeFilter, Rows, Topic},
};
use crate::{
    auth::{Actor, Credentials},
    cluster::{Item, Items, View, differences},
    tasks::TaskError,
};
use pooldeck_shared::api::{ClusterInfo, Followed, Frame, HEARTBEAT, TaskList, splices};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use std::{collections::VecDeque, sync::Arc, time::Duration};
use tokio::{sync::watch, time::Instant};

/// Small enough that reading one frame never blocks a page noticeably.
const ROWS_PER_FRAME: usize = 250;

pub struct Reader {
    app: Arc<App>,
    /// As they were last admitted.
    actor: watch::Sender<Actor>,
    credentials: Credentials,
    topic: Topic,
    filter: NodeFilter,
    views: watch::Receiver<Arc<View>>,
    info: Option<watch::Receiver<Option<Arc<ClusterInfo>>>>,
    asked: Option<watch::Receiver<Option<Value>>>,
    sent_info: Option<Arc<ClusterInfo>>,
    sent: Option<(Rows, Instant)>,
    /// Only for a reader that asked for splices.
    last_with_rows: String,
    /// The rest of one change. Its rows are shared with the view until their frame is taken.
    outbox: VecDeque<Frame<Arc<RawValue>>>,
    beat: Instant,
    _open: OpenStream,
}

impl Reader {
    pub fn open(
        app: Arc<App>,
        actor: Actor,
        credentials: Credentials,
        topic: Topic,
        filter: NodeFilter,
    ) -> Result<Self> {
        let views = actor.cluster.views.subscribe();
        let actor = watch::Sender::new(actor);
        let mut reader = Self {
            views,
            info: topic.info.then(|| follow_info(app.clone(), &actor)),
            asked: topic.asked().map(|asked| follow_row(app.clone(), &actor, asked)),
            sent_info: None,
            _open: app.metrics.open_stream(),
            beat: Instant::now() + Duration::from_secs(HEARTBEAT as u64),
            sent: None,
            last_with_rows: String::new(),
            outbox: VecDeque::new(),
            app,
            actor,
            credentials,
            topic,
            filter,
        };
        reader.compare(false)?;
        Ok(reader)
    }

    /// `None` once the user's session or access has ended.
    pub async fn next(&mut self) -> Option<String> {
        while self.outbox.is_empty() {
            tokio::select! {
                biased;
                () = tokio::time::sleep_until(self.beat) => {}
                () = changed(&mut self.info) => {}
                () = changed(&mut self.asked) => {}
                changed = self.views.changed() => {
                    changed.ok()?;
                    let due = self.sent.as_ref().map(|(_, at)| *at + self.topic.pace());
                    let due = due.filter(|due| *due > Instant::now());
                    futures::future::OptionFuture::from(due.map(tokio::time::sleep_until)).await;
                }
            }
            let is_beat = self.beat <= Instant::now();
            if is_beat {
                // Unboxed, its tens of kilobytes would be part of every waiting stream.
                Box::pin(self.admit_again()).await?;
                self.beat = Instant::now() + Duration::from_secs(HEARTBEAT as u64);
            }
            self.compare(is_beat).ok()?;
        }
        let frame = self.outbox.pop_front()?;
        self.text_of(&frame)
    }

    async fn admit_again(&self) -> Option<()> {
        let identity = self.app.identify(&self.credentials).await.ok()?;
        let cluster = self.actor.borrow().cluster.clone();
        let actor = self.app.access.admit(identity, cluster.name()).await.ok()?;
        self.actor.send_replace(actor);
        Some(())
    }

    fn text_of(&mut self, frame: &Frame<Arc<RawValue>>) -> Option<String> {
        let text = serde_json::to_string(frame).ok()?;
        if !self.topic.splices || frame.put.is_empty() {
            return Some(text);
        }
        let spliced = json!({ "splices": splices(&self.last_with_rows, &text) });
        self.last_with_rows = text;
        Some(spliced.to_string())
    }

    /// Queues what differs from what was last sent; with `always`, an empty frame if nothing does.
    fn compare(&mut self, always: bool) -> Result<()> {
        self.views.mark_unchanged();
        let sent = self.sent.as_ref().map(|(rows, _)| rows);
        let now = self.topic.read(&self.filter, &self.actor.borrow(), latest(&self.asked), sent)?;
        let nothing = Items::new();
        let (put, mut remove) = difference(sent.map_or(&nothing, |sent| &sent.items), &now.items);
        let mut build = sent.is_none().then(|| self.app.assets.build());
        let has_news = sent.is_none_or(|sent| sent.sources != now.sources);
        let mut news = has_news.then(|| now.sources.clone());
        let is_sent = |it: &_| self.sent_info.as_ref().is_some_and(|sent| Arc::ptr_eq(sent, it));
        let new_info = latest(&self.info).filter(|it| !is_sent(it));
        let mut info = new_info.as_deref().cloned();
        self.sent_info = new_info.or(self.sent_info.take());
        let wanted = always || news.is_some() || info.is_some() || !remove.is_empty();
        let frames = put.len().div_ceil(ROWS_PER_FRAME).max(wanted.into());
        for index in 0..frames {
            let items = put.iter().skip(index * ROWS_PER_FRAME).take(ROWS_PER_FRAME);
            let rows = items.map(|item| item.json.clone()).collect();
            let frame = Frame {
                build: build.take(),
                sources: news.take(),
                info: info.take(),
                remove: std::mem::take(&mut remove),
                more: index + 1 < frames,
                now: self.app.clock.now(),
                put: rows,
            };
            self.outbox.push_back(frame);
        }
        self.sent = Some((now, Instant::now()));
        Ok(())
    }
}

fn follow_info(
    app: Arc<App>,
    actor: &watch::Sender<Actor>,
) -> watch::Receiver<Option<Arc<ClusterInfo>>> {
    follow(actor.subscribe(), USUAL_PACE, move |actor| {
        let app = app.clone();
        async move { Arc::new(info(&app, &actor, None).await) }
    })
}

fn follow_row(
    app: Arc<App>,
    actor: &watch::Sender<Actor>,
    asked: Asked,
) -> watch::Receiver<Option<Value>> {
    fn row<T: Serialize>(answer: std::result::Result<T, TaskError>) -> Value {
        json!(answer.map_or_else(
            |error| Followed::Problem(Failure::from(error).problem().into()),
            Followed::Answer
        ))
    }
    // Someone is watching it work.
    let pace = if matches!(asked, Asked::Task(_)) { USUAL_PACE / 2 } else { USUAL_PACE };
    follow(actor.subscribe(), pace, move |actor| {
        let (app, asked) = (app.clone(), asked.clone());
        async move {
            match asked {
                Asked::HistoryMark => json!(app.record.history_mark(&actor).await),
                Asked::Tasks => row(app.tasks.list(&actor).await.map(|tasks| TaskList { tasks })),
                Asked::Task(id) => row(app.tasks.detail(&actor, &id).await),
            }
        }
    })
}

/// The rows that are new or changed, and the keys that are gone.
fn difference<'a>(old: &'a Items, new: &'a Items) -> (Vec<&'a Item>, Vec<String>) {
    let (mut put, mut remove) = (Vec::new(), Vec::new());
    for (key, _, item) in differences(old, new) {
        match item {
            Some(item) => put.push(item),
            None => remove.push(key.to_string()),
        }
    }
    (put, remove)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_waiting_stream_holds_little_memory() {
        fn size_of_result<A, R>(_: fn(A) -> R) -> usize {
            size_of::<R>()
        }
        let size = size_of::<Reader>() + size_of_result(Reader::next);
        assert!(size < 4096, "{size} bytes");
    }

    #[test]
    fn only_what_differs_is_sent() {
        let items = |rows: &[(&str, u8)]| -> Items {
            rows.iter().map(|row| (row.0, Item::new(&format!("{}{}", row.0, row.1)))).collect()
        };
        let old = items(&[("a", 1), ("b", 1), ("c", 1), ("e", 1)]);
        let new = items(&[("b", 1), ("c", 2), ("d", 1)]);
        let (put, remove) = difference(&old, &new);
        assert_eq!(Vec::from_iter(put.iter().map(|item| item.json.get())), ["\"c2\"", "\"d1\""]);
        assert_eq!(remove, ["a", "e"]);
    }
}
