//! How a pool follows its schedule. It is no task: it has no end, and needs nobody to resume it after
//! a restart. Its cordons carry a mandate like a task's, so the cluster shows which are its own.

use super::{LATEST_LANDING, Resize, Step, side::Size};
use crate::{
    fit::nodes_wanted,
    manifest::{Path, writer_of, written_at},
    model::{Due, Freeze, Host, Scene, Schedule, ScheduleState, manager, protected_from_schedules},
    record::writer::{TARGET, is_known_writer, name_of},
    review::maintenance::{Mandate, NodeAction},
    text::{count, count_verb},
    time::{MINUTE, Seconds},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MOST_UNDOS: u8 = 2;
const AFTER_REFUSAL: Seconds = 10 * MINUTE;
const AFTER_SETBACK: Seconds = 20;

/// What one round knows of one pool. Its pools, Nodes and Pods are live.
pub struct Circumstances<'a> {
    pub scene: Scene<'a>,
    /// It may not be readable.
    pub annotation: Option<&'a str>,
    pub due: Option<Due>,
    /// The pool with its `managedFields`.
    pub owners: &'a Value,
    pub mandate: Mandate,
    pub is_protected: bool,
    pub freeze: Option<&'a Freeze>,
    /// An open task works on its Nodes, or sets its target.
    pub is_worked_on: bool,
    pub is_resized: bool,
    pub knows_queues: bool,
}

/// It is stored as JSON: a field keeps its name, and a new one needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    pub state: ScheduleState,
    pub text: String,
    schedule: Option<Schedule>,
    due: Option<Due>,
    /// The pool's target as last seen or set, and its generation then.
    target: i64,
    generation: i64,
    /// The target that this step found, if the step has changed it.
    found: Option<i64>,
    /// A target that was sent, and when.
    asked: Option<(i64, Seconds)>,
    undos: u8,
    overridden_by: Option<String>,
    stopped_by: Option<String>,
    /// After a step that failed: when to try again, and how it stands until then.
    retry: Option<(Seconds, ScheduleState, String)>,
    /// Otherwise its cordons do not wait for that.
    failed_to_uncordon: bool,
}

/// A step, or else why there is none.
type Move = Result<Step, (ScheduleState, String)>;

fn waiting(why: impl Into<String>) -> Move {
    Err((ScheduleState::Waiting, why.into()))
}

impl Progress {
    /// Gives at most one step. The caller stores the progress before it sends that.
    pub fn advance(&mut self, now: &Circumstances) -> Option<Step> {
        let scene = &now.scene;
        if scene.pool.generation < self.generation || !self.has_settled(scene) {
            return None;
        }
        self.follow(now);
        let is_resting = self.retry.as_ref().is_some_and(|(at, ..)| scene.now < *at);
        let wanted = match self.retry.clone() {
            Some((_, state, why)) if is_resting => Err((state, why)),
            _ => self.next_move(now),
        };
        match wanted {
            Ok(step) => {
                if let Step::Resize(resize) = &step {
                    self.asked = Some((resize.to, scene.now));
                }
                Some(step)
            }
            Err(standing) => {
                (self.state, self.text) = standing;
                let is_shrinking = Size::of(scene).present > scene.pool.spec.target();
                let spare = now.marked().filter(|host| !(is_shrinking && host.is_empty()));
                let may_try = !is_resting || !self.failed_to_uncordon;
                step_on(NodeAction::Uncordon, spare).filter(|_| may_try)
            }
        }
    }

    /// Whether it is known what became of a target that got no answer.
    fn has_settled(&mut self, scene: &Scene) -> bool {
        let Some((asked, at)) = self.asked else { return true };
        match scene.pool.spec.target() {
            live if live == asked => self.note_landed(scene.pool.generation),
            live if live == self.target && scene.now - at <= LATEST_LANDING => return false,
            _ => self.asked = None,
        }
        true
    }

    fn follow(&mut self, now: &Circumstances) {
        let pool = now.scene.pool;
        let (live, was_followed) = (pool.spec.target(), self.due.is_some());
        let target = [Path::parse(TARGET)];
        let (writer, written_at) =
            (writer_of(now.owners, &target), written_at(now.owners, &target));
        if self.schedule != pool.spec.schedule {
            self.schedule = pool.spec.schedule.clone();
            (self.stopped_by, self.retry, self.undos) = (None, None, 0);
        }
        let mut stands = was_followed;
        if self.due != now.due {
            self.due = now.due;
            (self.found, self.overridden_by, self.retry, self.undos) = (None, None, None, 0);
            // Nobody may have been watching when the step came.
            stands &= written_at.zip(now.due).is_some_and(|(at, due)| at > due.at);
        }
        if live != self.target && stands {
            let name = name_of(writer.as_deref());
            let is_person = is_known_writer(&name) && !manager::is_tool(&name);
            if self.found == Some(live) && !is_person {
                self.undos += 1;
                self.stopped_by = (self.undos >= MOST_UNDOS).then_some(name);
            } else {
                self.overridden_by = Some(name);
            }
        }
        (self.target, self.generation) = (live, pool.generation);
    }

    fn next_move(&self, now: &Circumstances) -> Move {
        let (scene, live) = (&now.scene, self.target);
        if let Some(why) = now.refusal() {
            return Err((ScheduleState::Refused, why));
        }
        if let Some(who) = &self.stopped_by {
            let why = format!("{who} undid its step twice, so it no longer sets the target.");
            return Err((ScheduleState::Stopped, why));
        }
        let Some(Due { target_nodes: goal, .. }) = self.due else {
            return Err((ScheduleState::Following, "None of its steps has come yet.".into()));
        };
        if live == goal {
            let text = format!("The target is {goal}, as its latest step says.");
            return Err((ScheduleState::Following, text));
        }
        if let Some(who) = &self.overridden_by {
            let text = format!(
                "Someone set the target to {live} ({who}). That stands until the next step."
            );
            return Err((ScheduleState::Overridden, text));
        }
        if now.is_resized || (now.is_worked_on && goal < live) {
            return waiting(format!("It heads for {goal} once the task on this pool has ended."));
        }
        if scene.pool.is_rejected() {
            return waiting("CKS has rejected the pool's spec, and acts on no target.");
        }
        if goal > live { Ok(now.resize(goal)) } else { now.shrink(goal) }
    }

    /// The API server has taken the target that was asked for.
    pub fn note_landed(&mut self, generation: i64) {
        if let Some((asked, _)) = self.asked.take() {
            self.found.get_or_insert(self.target);
            (self.target, self.generation, self.retry) = (asked, generation, None);
        }
    }

    /// The step is known not to have been taken. A failure that `may_pass` needs nobody.
    pub fn note_failure(&mut self, step: &Step, why: &str, may_pass: bool, now: Seconds) {
        self.failed_to_uncordon = matches!(step, Step::Nodes { action: NodeAction::Uncordon, .. });
        let (pause, state) = match may_pass {
            true => (AFTER_SETBACK, ScheduleState::Waiting),
            false => (AFTER_REFUSAL, ScheduleState::Refused),
        };
        (self.state, self.text) = (state, format!("Its step failed, and is tried again. {why}"));
        (self.asked, self.retry) = (None, Some((now + pause, state, self.text.clone())));
    }
}

fn step_on<'a>(action: NodeAction, hosts: impl Iterator<Item = &'a Host>) -> Option<Step> {
    let nodes = Vec::from_iter(hosts.map(|host| host.node.name.to_string()));
    (!nodes.is_empty()).then_some(Step::Nodes { cluster: None, action, nodes })
}

impl<'a> Circumstances<'a> {
    /// The Nodes that have its cordon.
    pub fn marked(&self) -> impl Iterator<Item = &'a Host> {
        self.scene.hosts.iter().filter(|host| self.mandate.has_marked(&host.node))
    }

    fn refusal(&self) -> Option<String> {
        let pool = self.scene.pool;
        let Some(text) = self.annotation else { return Some("It has been removed.".into()) };
        let Some(schedule) = &pool.spec.schedule else {
            return Schedule::parse(text).map_or_else(Some, |schedule| schedule.fault());
        };
        let obstacle = Schedule::obstacle(&pool.spec, self.scene.racks().is_some());
        obstacle
            .or(pool.is_control_plane().then_some("The pool belongs to CoreWeave."))
            .map(String::from)
            .or(self.is_protected.then(|| protected_from_schedules(&pool.name)))
            .or_else(|| schedule.fault())
    }

    fn resize(&self, to: i64) -> Step {
        let pool = self.scene.pool;
        Step::Resize(Resize {
            cluster: None,
            pool: pool.key(),
            uid: pool.uid.clone(),
            from: pool.spec.target(),
            to,
            in_racks: false,
            priority: None,
            drops_priority: false,
        })
    }

    fn shrink(&self, goal: i64) -> Move {
        let (scene, size) = (&self.scene, Size::of(&self.scene));
        let live = scene.pool.spec.target();
        if let Some(freeze) = self.freeze {
            return waiting(format!("{} It gives up no Node until then.", freeze.notice()));
        }
        if size.present > live {
            return waiting("CKS is removing the Nodes that it has given up.");
        }
        if !self.knows_queues {
            return waiting("What waits in Kueue cannot be read, so it gives up no Node.");
        }
        let is_ready = |host: &&Host| host.node.cordoned && host.is_empty();
        let ready = self.marked().filter(is_ready).count() as i64;
        let (in_use, wanted) = (size.present - size.idle - ready, nodes_wanted(scene));
        let to = in_use.saturating_add(wanted).clamp(goal, live);
        if to == live {
            let kept = match wanted.min(live - in_use) {
                ..=0 => String::new(),
                kept => format!(" It keeps {} for work that waits.", count(kept, "Node")),
            };
            let in_use = match in_use {
                0 => String::new(),
                nodes => {
                    format!(" {} busy or out of service.", count_verb(nodes, "Node", "is", "are"))
                }
            };
            return waiting(format!("It heads for {goal} as Nodes fall idle.{in_use}{kept}"));
        }
        let leaving = size.present - to;
        if leaving > 0 && scene.hosts.iter().any(|host| host.has_work() && !host.is_active()) {
            return waiting(
                "A Node has interruptible work, which CKS takes for idle and could end. It gives up no \
                 Node until that has finished.",
            );
        }
        if !scene.pool.spec.prefer_idle || leaving <= ready {
            return Ok(self.resize(to));
        }
        // A `PreferIdle` pool takes busy Nodes if it has too few idle ones, so those that are to go
        // are cordoned first.
        let idle =
            scene.hosts.iter().filter(|it| it.is_idle() && !self.mandate.has_marked(&it.node));
        let cordon = step_on(NodeAction::Cordon, idle.take((leaving - ready) as usize));
        cordon.map_or_else(|| waiting("It waits for its cordons to show."), Ok)
    }
}
