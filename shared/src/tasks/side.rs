//! One pool whose target a task changes.

use super::{Facts, LATEST_LANDING, MOST_TRIES, Message, Resize, step::place};
use crate::{
    cks::NODES_PER_RACK,
    model::{Host, Scene},
    time::Seconds,
};
use serde::{Deserialize, Serialize};

/// A pool's size in Nodes. A rack counts as 18, however many it has.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// Without prefill's replacements.
    pub present: i64,
    pub booting: i64,
    /// Healthy, and without work.
    pub idle: i64,
    /// What comes and goes in one piece.
    pub unit: i64,
}

impl Size {
    pub fn of(scene: &Scene) -> Self {
        let booting = scene.pool.status.booting;
        let is_idle = |host: &Host| scene.pods_known && host.is_idle();
        let Some(racks) = scene.racks() else {
            let overlap = scene.pool.overlap(scene.present());
            let idle = scene.hosts.iter().filter(|host| is_idle(host)).count() as i64;
            // A replacement is idle until the faulty Node's work moves onto it.
            let idle = (idle - overlap).max(0);
            return Self { present: scene.present() - overlap, booting, idle, unit: 1 };
        };
        let by_rack = scene.hosts_by_rack();
        let idle = by_rack.values().filter(|rack| rack.iter().all(|host| is_idle(host))).count();
        let [present, idle] = [racks.present, idle as i64].map(|racks| racks * NODES_PER_RACK);
        Self { present, booting, idle, unit: NODES_PER_RACK }
    }

    /// Rounded down to what can be moved.
    pub fn whole(self, nodes: i64) -> i64 {
        nodes.max(0) / self.unit * self.unit
    }
}

/// Why a task cannot set this pool's target.
pub(super) fn obstacle(scene: &Scene) -> Option<&'static str> {
    match scene.pool {
        pool if pool.spec.autoscaling => Some("The autoscaler owns its target."),
        pool if pool.is_rejected() => Some("CKS has rejected its spec."),
        pool if pool.is_control_plane() => Some("The pool belongs to CoreWeave."),
        _ if !scene.nodes_known || !scene.pods_known => Some("Its Nodes or Pods are unknown."),
        _ => None,
    }
}

/// The same, for lowering it.
pub(super) fn obstacle_to_giving(scene: &Scene) -> Option<&'static str> {
    let is_short = Size::of(scene).present < scene.pool.spec.target();
    obstacle(scene)
        .or(is_short.then_some("It is below its target, so lowering that frees nothing."))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Side {
    pub cluster: Option<String>,
    pub pool: String,
    pub uid: String,
    pub in_racks: bool,
    /// The target before the task, the one that the task has set so far, and the one that it wants.
    pub start: i64,
    pub target: i64,
    pub goal: i64,
    /// How many Nodes it lacked before the task.
    pub lacked: i64,
    /// When its target last changed.
    pub since: Seconds,
    pub priority: Option<i32>,
    pub old_priority: i32,
    /// A target that was sent, and when.
    asked: Option<(i64, Seconds)>,
    misses: u8,
}

impl Side {
    pub fn new(cluster: Option<&str>, scene: &Scene, change: i64) -> Self {
        let target = scene.pool.spec.target();
        Self {
            cluster: cluster.map(String::from),
            pool: scene.pool.key(),
            uid: scene.pool.uid.clone(),
            in_racks: scene.pool.spec.target_racks.is_some(),
            start: target,
            target,
            goal: target + change,
            lacked: (target - Size::of(scene).present).max(0),
            since: scene.now,
            priority: None,
            old_priority: 0,
            asked: None,
            misses: 0,
        }
    }

    pub fn place(&self) -> String {
        place(&self.pool, self.cluster.as_deref())
    }

    pub fn scene<'a>(&self, facts: &Facts<'a>) -> Option<Scene<'a>> {
        facts.pool(self.cluster.as_deref(), &self.uid)
    }

    pub fn gives(&self) -> bool {
        self.goal < self.start
    }

    pub fn is_asked(&self) -> bool {
        self.asked.is_some()
    }

    pub fn resize(&self, to: i64) -> Resize {
        Resize {
            cluster: self.cluster.clone(),
            pool: self.pool.clone(),
            uid: self.uid.clone(),
            from: self.target,
            to,
            in_racks: self.in_racks,
            priority: self.priority,
        }
    }

    pub fn is_subject_of(&self, resize: &Resize) -> bool {
        self.cluster == resize.cluster && self.uid == resize.uid
    }

    pub fn note_asked(&mut self, asked: Option<(i64, Seconds)>) {
        self.asked = asked;
    }

    /// Follows the cluster. What it gives is a reason to pause.
    pub fn follow(&mut self, scene: &Scene, now: Seconds) -> Option<Message> {
        let live = scene.pool.spec.target();
        if self.asked.is_some_and(|(target, _)| target == live) {
            (self.target, self.since) = (live, now);
            (self.asked, self.misses) = (None, 0);
        }
        if live != self.target {
            let detail =
                format!("{} has {live}, where the task left {}.", self.place(), self.target);
            return Some(Message::new("Someone else has changed a pool's target.").with(detail));
        }
        if let Some(why) = obstacle(scene).filter(|_| self.target != self.goal) {
            let detail = format!("{}: {why}", self.place());
            return Some(Message::new("A pool can no longer be resized.").with(detail));
        }
        if self.asked.take_if(|(_, at)| now - *at > LATEST_LANDING).is_some() {
            self.misses = (self.misses + 1) % MOST_TRIES;
            let text = format!(
                "The task changed a pool's target {MOST_TRIES} times, and the cluster \
                    still does not show it."
            );
            return (self.misses == 0).then(|| Message::new(text).with(self.place()));
        }
        None
    }

    /// Accepts what someone else has made of the target. The task's own change stays the same size.
    pub fn rebase(&mut self, scene: &Scene, now: Seconds) {
        let shift = scene.pool.spec.target() - self.target;
        if shift != 0 {
            self.asked = None;
        }
        self.target += shift;
        self.start = (self.start + shift).max(0);
        self.goal = (self.goal + shift).max(0);
        self.since = now;
    }

    /// Heads back to where it began.
    pub fn reverse(&mut self, now: Seconds) {
        (self.start, self.goal) = (self.target, self.start);
        self.priority = self.priority.map(|_| self.old_priority);
        self.since = now;
    }
}
