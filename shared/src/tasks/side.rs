//! One pool whose target a task changes.

use super::{
    Facts, LATEST_LANDING, MOST_TRIES, Message, Resize, Stage, Step,
    crew::Crew,
    kind::{News, Turn},
    member::{Lens, Member},
    step::place,
};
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

    /// The Nodes that go together: each alone, or a rack's.
    pub fn pieces<'a>(scene: &Scene<'a>) -> Vec<Vec<&'a Host>> {
        match scene.racks() {
            Some(_) => scene.hosts_by_rack().into_values().collect(),
            None => scene.hosts.iter().map(|host| vec![host]).collect(),
        }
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
    /// The target before the task.
    pub before: i64,
    /// The same, or where an undo began; the one that the task has set so far; the one that it wants.
    pub start: i64,
    pub target: i64,
    pub goal: i64,
    /// How many Nodes it lacked before the task, and how many it had when it was last seen.
    pub lacked: i64,
    pub present: Option<i64>,
    /// When its target last changed.
    pub since: Seconds,
    /// The `schedulingPriority` that the task sets, and the one that it found.
    pub priority: Option<i32>,
    old_priority: Option<i32>,
    /// Idle Nodes that are cordoned so that they stay idle until they go.
    pub leaving: Crew,
    /// A target that was sent, and when.
    asked: Option<(i64, Seconds)>,
    /// The pool's, when that was sent.
    #[serde(default)]
    generation: Option<i64>,
    /// The API server has said that it took that.
    #[serde(default)]
    is_answered: bool,
    misses: u8,
}

impl Side {
    pub fn new(cluster: Option<&str>, scene: &Scene, change: i64) -> Self {
        let (target, present) = (scene.pool.spec.target(), Size::of(scene).present);
        Self {
            cluster: cluster.map(String::from),
            pool: scene.pool.key(),
            uid: scene.pool.uid.clone(),
            in_racks: scene.pool.spec.target_racks.is_some(),
            before: target,
            start: target,
            target,
            goal: target + change,
            lacked: (target - present).max(0),
            present: Some(present),
            since: scene.now,
            priority: None,
            old_priority: None,
            leaving: Crew { cluster: cluster.map(String::from), members: Vec::new() },
            asked: None,
            generation: None,
            is_answered: false,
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

    /// The priority is set with the first new target. An undo puts it back, unless someone has
    /// changed it since.
    pub fn resize(&self, to: i64, turn: &Turn) -> Step {
        let restores = turn.is_undoing && self.has_own_priority(turn);
        let is_first = !turn.is_undoing && self.target == self.before;
        Step::Resize(Resize {
            cluster: self.cluster.clone(),
            pool: self.pool.clone(),
            uid: self.uid.clone(),
            from: self.target,
            to,
            in_racks: self.in_racks,
            priority: if restores { self.old_priority } else { self.priority.filter(|_| is_first) },
            drops_priority: restores && self.old_priority.is_none(),
        })
    }

    fn has_own_priority(&self, turn: &Turn) -> bool {
        let live = self.scene(turn.facts).and_then(|scene| scene.pool.spec.priority);
        self.priority.is_some() && live == self.priority && self.target != self.before
    }

    /// All that is left of its change, as one step.
    pub fn rest(&self, turn: &Turn) -> Option<Step> {
        (self.target != self.goal).then(|| self.resize(self.goal, turn))
    }

    fn is_subject_of(&self, resize: &Resize) -> bool {
        self.cluster == resize.cluster && self.uid == resize.uid
    }

    /// A cordon is taken to be of Nodes that are to leave.
    pub fn note_asked(&mut self, step: &Step, turn: &Turn) {
        let Some(scene) = self.scene(turn.facts) else { return };
        if let Step::Resize(resize) = step
            && self.is_subject_of(resize)
        {
            (self.asked, self.is_answered) = (Some((resize.to, turn.now)), false);
            self.generation = Some(scene.pool.generation);
            if !turn.is_undoing && resize.priority.is_some() {
                self.old_priority = scene.pool.spec.priority;
            }
        }
        if step.stage() == Some(Stage::Cordoning) && step.cluster() == self.cluster.as_deref() {
            let chosen = scene.nodes().filter(|node| step.nodes().contains(&node.name.to_string()));
            for node in chosen {
                self.leaving.members.retain(|member| *member.name != *node.name);
                self.leaving.members.push(Member::new(node, turn.now));
            }
        }
        self.leaving.note_asked(step, turn);
    }

    pub fn note_unsent(&mut self, step: &Step, nodes: &[String], now: Seconds) {
        if matches!(step, Step::Resize(resize) if self.is_subject_of(resize)) {
            self.asked = None;
        }
        self.leaving.note_unsent(step, nodes, now);
    }

    pub fn note_taken(&mut self) {
        self.is_answered = self.is_asked();
    }

    pub fn follow(&mut self, turn: &Turn) -> Vec<News> {
        let Some(scene) = self.scene(turn.facts) else {
            return vec![News::Fatal(Message::new("A pool that it works on has been deleted."))];
        };
        self.present = Some(Size::of(&scene).present);
        let lens = Lens { stays_out: true, may_leave: true, ..Lens::default() };
        // What becomes of such a Node only decides whether it is counted on to go.
        self.leaving.follow(lens, turn);
        let is_marked = |it: &Member| {
            scene.nodes().any(|node| *node.name == *it.name && turn.mandate.has_marked(node))
        };
        self.leaving.members.retain(|member| member.stage.is_in_hand() || is_marked(member));
        Vec::from_iter(self.follow_target(&scene, turn.now).map(News::Obstacle))
    }

    fn follow_target(&mut self, scene: &Scene, now: Seconds) -> Option<Message> {
        let live = scene.pool.spec.target();
        // Someone may have changed it again at once. Without an answer, the nearer is the likelier.
        let has_landed = |(asked, at): &mut (i64, Seconds)| {
            if live == self.target {
                // Two writes that leave it as it was: the task's, and one that has put it back.
                let has_two_writes =
                    self.generation.is_some_and(|it| scene.pool.generation >= it + 2);
                return has_two_writes && now - *at > LATEST_LANDING;
            }
            // The only write since may be another's, who has asked for the same.
            let is_anothers = scene.pool.has_foreign_target
                && self.generation.is_some_and(|it| scene.pool.generation == it + 1);
            self.is_answered || !is_anothers && live.abs_diff(*asked) < live.abs_diff(self.target)
        };
        if let Some((asked, _)) = self.asked.take_if(has_landed) {
            (self.target, self.since, self.misses) = (asked, now, 0);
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
    pub fn rebase(&mut self, facts: &Facts) {
        let shift = self.scene(facts).map_or(0, |scene| scene.pool.spec.target() - self.target);
        if shift != 0 {
            self.asked = None;
        }
        self.target += shift;
        for number in [&mut self.before, &mut self.start, &mut self.goal] {
            *number = (*number + shift).max(0);
        }
        self.since = facts.now;
    }

    /// Heads back to where it began.
    pub fn reverse(&mut self) {
        (self.start, self.goal) = (self.target, self.before);
    }

    pub fn undo_in_words(&self, turn: &Turn) -> Vec<String> {
        let (place, mut lines) = (self.place(), self.leaving.undo_in_words(turn));
        if self.target != self.before {
            lines.push(format!(
                "Set the target of {place} back from {} to {}.",
                self.target, self.before
            ));
        }
        lines.extend(self.has_own_priority(turn).then(|| match self.old_priority {
            Some(value) => format!("Set its schedulingPriority back to {value}."),
            None => "Remove its schedulingPriority.".into(),
        }));
        lines
    }
}
