//! Rows that follow a stream.

use crate::{api, clock::Clock, glue};
use leptos::prelude::*;
use pooldeck_shared::{
    api::{
        ClusterInfo, Followed, Frame, NodeDetail, NodeRow, PoolDetail, PoolRow, Problem, Sources,
    },
    workloads::fuzzball::Target,
};
use serde::de::DeserializeOwned;
use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};
use wasm_bindgen::closure::Closure;

pub trait Row: DeserializeOwned + PartialEq + Send + Sync + 'static {
    fn key(&self) -> String;
}

impl Row for PoolRow {
    fn key(&self) -> String {
        self.pool.key()
    }
}

impl Row for PoolDetail {
    fn key(&self) -> String {
        self.row.key()
    }
}

impl Row for NodeRow {
    fn key(&self) -> String {
        self.name.clone()
    }
}

impl Row for NodeDetail {
    fn key(&self) -> String {
        self.row.key()
    }
}

impl Row for Target {
    fn key(&self) -> String {
        Target::key(self)
    }
}

/// The one row of a topic that only says when to ask again.
impl Row for String {
    fn key(&self) -> String {
        "mark".into()
    }
}

impl<T: DeserializeOwned + PartialEq + Send + Sync + 'static> Row for Followed<T> {
    fn key(&self) -> String {
        "mark".into()
    }
}

#[derive(Clone, PartialEq)]
pub enum Link {
    Opening,
    Open,
    /// With the backend's refusal, if it gave one.
    Lost(Option<Box<Problem>>),
}

impl Link {
    /// Why the user is not let in, if that is why there is no stream.
    pub fn forbidden(&self) -> Option<&Problem> {
        let Self::Lost(Some(problem)) = self else { return None };
        (problem.status == 403).then_some(problem)
    }
}

pub struct Live<T: 'static> {
    pub rows: RwSignal<BTreeMap<String, Arc<T>>>,
    pub sources: RwSignal<Sources>,
    pub link: RwSignal<Link>,
    /// On a stream that asked for it.
    pub(super) info: RwSignal<ClusterInfo>,
}

impl<T> Clone for Live<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Live<T> {}

/// A stream's next message, or its loss with the backend's refusal, if it gave one.
pub(super) type Received<M> = Result<M, Option<Box<Problem>>>;

/// Listens to `path` for as long as the component lives, starting again when the path changes.
pub(super) fn subscribe<M: DeserializeOwned>(
    path: impl Fn() -> String + Send + Sync + 'static,
    hear: impl FnMut(Received<M>) + 'static,
) {
    let clock = Clock::get();
    let path = Memo::new(move |_| path());
    let hear = Rc::new(RefCell::new(hear));
    let subscription = StoredValue::new_local(None);
    Effect::new(move || {
        let hear = hear.clone();
        let listener = Closure::new(move |kind: String, text: String| {
            if kind != "frame" {
                return hear.borrow_mut()(Err(api::refusal(&text)));
            }
            match serde_json::from_str(&text) {
                Ok(message) => hear.borrow_mut()(Ok(message)),
                Err(_) => clock.outdated.set(true),
            }
        });
        subscription.set_value(Some(glue::Subscription {
            stop: glue::open_stream(&api::sign_in::as_page_user(path.get()), &listener),
            _callback: listener,
        }));
    });
}

impl<T: Row> Live<T> {
    /// Follows `path` for as long as the component lives, starting again when the path changes.
    pub fn open(path: impl Fn() -> String + Send + Sync + 'static) -> Self {
        let live = Self::unfed();
        let clock = Clock::get();
        let mut pending = Vec::new();
        subscribe(path, move |received| match received {
            Ok(frame) => live.receive(frame, &mut pending, clock),
            Err(problem) => live.lose(problem),
        });
        live
    }

    pub(super) fn unfed() -> Self {
        Self {
            rows: RwSignal::default(),
            sources: RwSignal::default(),
            link: RwSignal::new(Link::Opening),
            info: RwSignal::default(),
        }
    }

    pub(super) fn lose(self, problem: Option<Box<Problem>>) {
        self.set_link(Link::Lost(problem));
    }

    fn set_link(self, link: Link) {
        if self.link.try_with_untracked(|old| *old != link) == Some(true) {
            if link.forbidden().is_some() {
                // What may no longer be seen is not kept as the last that was seen.
                self.sources.set(Sources::default());
                self.rows.update(BTreeMap::clear);
            }
            self.link.set(link);
        }
    }

    /// A change that spans frames is shown only when it is whole.
    pub(super) fn receive(self, frame: Frame<T>, pending: &mut Vec<Frame<T>>, clock: Clock) {
        clock.adjust_to(frame.now);
        // Only a stream's first frame names the build. What an earlier stream began is dropped.
        if frame.build.is_some() {
            pending.clear();
            if frame.build != glue::build() {
                clock.outdated.set(true);
            }
        }
        let is_whole = !frame.more;
        pending.push(frame);
        if is_whole {
            for frame in pending.drain(..) {
                self.apply(frame);
            }
        }
    }

    fn apply(self, frame: Frame<T>) {
        // A stream's first frame starts the full list.
        let is_first = frame.build.is_some();
        if is_first || !frame.put.is_empty() || !frame.remove.is_empty() {
            self.rows.update(|rows| {
                if is_first {
                    rows.clear();
                }
                for key in &frame.remove {
                    rows.remove(key);
                }
                rows.extend(frame.put.into_iter().map(|row| (row.key(), row.into())));
            });
        }
        if let Some(sources) = frame.sources {
            self.sources.set(sources);
        }
        if let Some(info) = frame.info {
            self.info.set(info);
        }
        self.set_link(Link::Open);
    }

    /// Only then does a pool that it lacks not exist.
    pub fn has_live_pools(self) -> bool {
        self.link.get() == Link::Open && self.sources.read().pools.is_live()
    }

    pub fn row(self, key: String) -> Memo<Option<Arc<T>>> {
        Memo::new(move |_| self.rows.with(|rows| rows.get(&key).cloned()))
    }

    /// For a topic that has one row.
    pub fn only(self) -> Memo<Option<Arc<T>>> {
        Memo::new(move |_| self.rows.with(|rows| rows.values().next().cloned()))
    }
}
