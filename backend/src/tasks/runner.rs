//! Carries a cluster's tasks on, for as long as this process leads them.

use super::{Post, Tasks};
use crate::{
    background::{Driver, Loop, Stage},
    database::{DatabaseError, Duty, Fence, Leadership, StoredTask, Writer},
};
use pooldeck_shared::{
    tasks::{Facts, LATEST_SENDING, Message, Step, Task},
    text::count,
    time::{HOUR, MINUTE, Seconds, span},
};
use std::{collections::BTreeSet, sync::Arc, time::Duration};

const ROUND: Duration = Duration::from_millis(500);
/// Well inside the silence after which another process takes over.
const TEND_EVERY: Seconds = 3;
pub const LONGEST_UNTENDED: Seconds = 10 * MINUTE;
/// A failover of the database is shorter, and costs no pause that a person has to lift.
const BRIEF_OUTAGE: Seconds = MINUTE;
const NOTE_REQUESTS_EVERY: Seconds = MINUTE;
const RESTORED: &str = "The database has been restored from a backup, so someone may have stopped this \
    task since. Review what is left to go on.";

/// What one cluster's rounds remember.
#[derive(Default)]
struct Runner {
    leadership: Option<Leadership>,
    tended_at: Seconds,
    /// A round could not use the database, and the tasks have not been judged since.
    had_trouble: bool,
    /// Which database it was when the term began.
    home: String,
}

impl Tasks {
    pub fn add_loops(self: &Arc<Self>, driver: &mut Driver) {
        for (place, post) in self.posts.iter().enumerate() {
            let name = format!("Running the tasks of {}", post.cluster.name());
            let running =
                Loop::new(name, (self.clone(), Runner::default()), move |mut state| async move {
                    let (tasks, runner) = &mut *state;
                    tasks.round(&tasks.posts[place], runner).await;
                    Some(ROUND)
                });
            driver.add(Stage::Tasks, running);
            driver.add(Stage::Tasks, self.schedules_loop(place));
        }
    }

    /// The database's trouble is kept by the database, and shown with each task.
    async fn round(self: &Arc<Self>, post: &Post, runner: &mut Runner) {
        let led = match self.refresh_with_requests(post).await {
            Some(open) => self.lead(post, runner, &open).await.is_ok(),
            None => false,
        };
        runner.had_trouble |= !led;
    }

    /// The open tasks, with the latest requests of those whom they act as.
    async fn refresh_with_requests(&self, post: &Post) -> Option<Arc<Vec<StoredTask>>> {
        let open = self.refresh(post.cluster.name()).await?;
        match self.store_requests().await.ok()? {
            true => self.refresh(post.cluster.name()).await,
            false => Some(open),
        }
    }

    async fn lead(
        self: &Arc<Self>,
        post: &Post,
        runner: &mut Runner,
        open: &[StoredTask],
    ) -> Result<(), DatabaseError> {
        runner.had_trouble &= !open.is_empty();
        let has_gone_back = self.has_gone_back.get_or_try_init(|| self.database.has_gone_back());
        let restored_before = has_gone_back.await?.then_some(self.started);
        if open.is_empty() || self.settings.read_only {
            return Ok(());
        }
        if open.iter().any(|it| self.whole_views(&post.cluster, &it.task).are_loading()) {
            return Ok(());
        }
        let cluster_id = self.database.cluster_id(&post.cluster).await;
        if runner.leadership.as_ref().is_none_or(|held| held.cluster != cluster_id) {
            runner.home = self.database.home().await?;
            runner.leadership = self.database.try_to_lead(Duty::Tasks, &cluster_id).await?;
        }
        let Some(leadership) = runner.leadership.clone() else {
            runner.had_trouble = false;
            return Ok(());
        };
        let mut are_all_saved = true;
        for stored in open {
            let others = open.iter().filter(|other| other.task.id != stored.task.id);
            let taken = others.flat_map(|other| other.task.nodes()).collect();
            let mut next = stored.clone();
            let deadline = self.clock.now() + LATEST_SENDING;
            let is_elsewhere = stored.task.home.as_ref().is_some_and(|home| *home != runner.home);
            let is_old = restored_before.is_some_and(|start| stored.tended <= start);
            if (is_elsewhere || is_old) && stored.task.state.is_going() {
                next.task.pause(Message::new(RESTORED), self.clock.now());
            }
            let step = self.advance(post, &mut next, taken, runner.had_trouble);
            if next.task == stored.task && step.is_none() {
                continue;
            }
            if !self.database.save_task(&next, Writer::Leader(&leadership)).await? {
                are_all_saved = false;
            } else if let Some(step) = step {
                let fence = Fence {
                    leadership: leadership.clone(),
                    task: Some(next.task.id.clone()),
                    deadline,
                };
                self.spawn_step(post, next, step, fence);
            }
        }
        runner.had_trouble &= !are_all_saved;
        let now = self.clock.now();
        // Not before a pause for a long absence is stored, since this wipes out the evidence.
        let is_overdue = open.iter().any(|stored| now - stored.tended > BRIEF_OUTAGE);
        if !are_all_saved && is_overdue {
            runner.leadership = None;
        } else if (now - runner.tended_at).abs() >= TEND_EVERY || !are_all_saved {
            runner.tended_at = now;
            if !self.database.tend_tasks(&leadership).await? {
                runner.leadership = None;
            }
        }
        Ok(())
    }

    fn advance(
        &self,
        post: &Post,
        stored: &mut StoredTask,
        taken: BTreeSet<String>,
        had_trouble: bool,
    ) -> Option<Step> {
        // A step that ends after the views were taken would be judged by what came before it.
        let is_sending = self.sending().contains(&stored.task.id);
        let views = self.whole_views(&post.cluster, &stored.task);
        let facts = Facts { taken, ..views.facts() };
        let now = facts.now;
        if let Some(why) = reason_to_pause(stored, had_trouble, &facts) {
            stored.task.pause(Message::new(why), now);
        }
        let task: &mut Task = &mut stored.task;
        if is_sending {
            return None;
        }
        if let Some(why) = views.staleness() {
            task.pause_for_stale_data(why, now);
            return None;
        }
        task.advance(&facts)
    }

    /// Stores the requests of those whom a task acts as, and says whether there were any.
    async fn store_requests(&self) -> Result<bool, DatabaseError> {
        let now = self.clock.now();
        let open: Vec<_> = self.posts.iter().map(|post| post.open.lock().clone()).collect();
        let mut has_news = false;
        for stored in open.iter().flat_map(|tasks| tasks.iter()) {
            let user = &stored.task.actor;
            let Some((groups, at)) = self.callers.lock().get(user).cloned() else { continue };
            let differs = groups != stored.actor_groups && at >= stored.actor_seen;
            let is_misdated = stored.actor_seen > now + MINUTE && at <= now;
            if differs || is_misdated || at - stored.actor_seen >= NOTE_REQUESTS_EVERY {
                self.database.note_request(user, &groups, at).await?;
                self.callers.lock().retain(|known, request| known != user || request.1 > at);
                has_news = true;
            }
        }
        self.callers.lock().retain(|_, (_, at)| (now - *at).abs() <= LONGEST_UNTENDED);
        Ok(has_news)
    }
}

fn reason_to_pause(stored: &StoredTask, had_trouble: bool, facts: &Facts) -> Option<String> {
    let (task, untended) = (&stored.task, facts.now - stored.tended);
    if !task.state.is_going() {
        None
    } else if had_trouble && untended > BRIEF_OUTAGE {
        Some(format!("The database could not be used for {}.", span(untended)))
    } else if untended > LONGEST_UNTENDED {
        Some(format!("No Pooldeck looked after it for {}.", span(untended)))
    } else if facts.now > task.access_lapses(stored.actor_seen, facts) {
        let hours = count((facts.now - stored.actor_seen) / HOUR, "hour");
        Some(format!("It acts as {}, who has not used Pooldeck for {hours}.", task.actor))
    } else {
        None
    }
}
