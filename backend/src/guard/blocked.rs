//! The blocked changes: listing them, reviewing one, releasing it, and seeing that it is over.

use super::{
    Guard, GuardError, Post,
    request::{judged_part, with_judged_part},
};
use crate::{
    auth::{Actor, AuthError},
    changes::{ChangeError, clip},
    cluster::{Cluster, View, Visibility},
    database::{Blocked, DatabaseError},
};
use pooldeck_shared::{
    guard::{
        BlockedChange, BlockedReview, BlockedState, Objection, Release, ReleaseRequest, Released,
    },
    manifest::{self, clean},
    model::{Pool, pool_key},
    review::{Consent, Impact, gate},
    time::{DAY, Seconds},
};
use serde_json::Value;

type Result<T> = std::result::Result<T, GuardError>;

const MOST_FOLLOWED: usize = 200;
const MOST_LISTED: usize = 50;
const LISTED_FOR: Seconds = 7 * DAY;
/// A pool that the view lacks this long after a try is gone, and not just new.
const WATCH_LAG: Seconds = 3;

const NOT_AN_ADMIN: &str = "Only an admin can release or dismiss a blocked change.";
const IS_OVER: &str = "There is nothing to release: the pool has that spec by now, or is gone, or \
    the change was dismissed.";

fn is_over_in(view: &View, blocked: &Blocked, now: Seconds) -> bool {
    let refusal = &blocked.refusal;
    let known = view.pools.get(&pool_key(refusal.namespace.as_deref(), &refusal.pool));
    let has_caught_up = view.sources().pools.is_live() && now - blocked.at > WATCH_LAG;
    match known.filter(|known| known.pool().uid == refusal.uid) {
        Some(known) => {
            // A new schedule does not count as a generation.
            let is_later = known.pool().generation > refusal.generation || has_caught_up;
            known.pool().deleting
                || (is_later && judged_part(&known.stored.manifest) == refusal.spec)
        }
        None => has_caught_up,
    }
}

fn shown(blocked: &Blocked, now: Seconds) -> BlockedChange {
    let Blocked { id, at, tries, is_open, refusal, release } = blocked.clone();
    let state = match &release {
        _ if !is_open => BlockedState::Over,
        Some(release) if release.stands(tries, now) => BlockedState::Released,
        _ => BlockedState::Blocked,
    };
    BlockedChange {
        id,
        pool: refusal.pool,
        namespace: refusal.namespace,
        user: refusal.user,
        is_delete: refusal.spec.is_null(),
        fields: refusal.fields,
        state,
        tries,
        at,
        objection: refusal.objection,
        is_dry_run: refusal.is_dry_run,
        released: release.map(|Release { by, until, .. }| Released { by, until }),
    }
}

fn is_visible(blocked: &Blocked, visibility: &Visibility) -> bool {
    visibility.pools.includes(blocked.refusal.namespace.as_deref(), &blocked.refusal.pool)
}

impl Guard {
    /// This is also what spends a release, once the watch shows the write.
    pub(super) async fn read_blocked(&self, post: &Post) -> std::result::Result<(), DatabaseError> {
        let cluster_id = self.database.cluster_id(&post.cluster).await;
        let all = self.database.open_blocked(&cluster_id, MOST_FOLLOWED).await?;
        let (view, now) = (post.cluster.view(), post.cluster.now());
        let (over, open): (Vec<_>, _) = all.into_iter().partition(|it| is_over_in(&view, it, now));
        for blocked in over {
            self.database.close_blocked(&cluster_id, &blocked).await?;
        }
        *post.blocked.lock() = open;
        Ok(())
    }

    /// As last read. It never waits for the database.
    pub fn listed(&self, cluster: &Cluster, visibility: &Visibility) -> Vec<BlockedChange> {
        let (all, now) = (self.post_of(cluster).blocked.lock(), cluster.now());
        let wanted =
            all.iter().filter(|it| now - it.at <= LISTED_FOR && is_visible(it, visibility));
        wanted.take(MOST_LISTED).map(|blocked| shown(blocked, now)).collect()
    }

    pub async fn list(&self, actor: &Actor) -> Result<Vec<BlockedChange>> {
        self.read_blocked(self.post_of(&actor.cluster)).await.map_err(self.failure())?;
        Ok(self.listed(&actor.cluster, &actor.visibility))
    }

    async fn find(&self, actor: &Actor, id: &str) -> Result<Blocked> {
        let cluster_id = self.database.cluster_id(&actor.cluster).await;
        let blocked = self.database.blocked(&cluster_id, id).await.map_err(self.failure())?;
        blocked.filter(|blocked| is_visible(blocked, &actor.visibility)).ok_or(GuardError::NotFound)
    }

    /// Takes it off the list, and withdraws its release. Another try opens it again.
    pub async fn dismiss(&self, actor: &Actor, id: &str, dry_run: bool) -> Result<BlockedChange> {
        let blocked = self.find(actor, id).await?;
        if !actor.is_admin() {
            return Err(ChangeError::from(AuthError::Forbidden(NOT_AN_ADMIN.into())).into());
        }
        if !dry_run {
            let cluster_id = self.database.cluster_id(&actor.cluster).await;
            self.database.dismiss_blocked(&cluster_id, id).await.map_err(self.failure())?;
        }
        Ok(shown(&Blocked { is_open: blocked.is_open && dry_run, ..blocked }, actor.cluster.now()))
    }

    /// What it would do now, with what stands between this user and its release.
    pub async fn review(&self, actor: &Actor, id: &str) -> Result<BlockedReview> {
        let (cluster, now) = (&actor.cluster, actor.cluster.now());
        let blocked = self.find(actor, id).await?;
        let (mut change, refusal) = (shown(&blocked, now), &blocked.refusal);
        let live = cluster.fresh_pool(refusal.namespace.as_deref(), &refusal.pool).await;
        let is_ahead = |live: &Value| {
            let pool = Pool::of(live);
            pool.uid == refusal.uid && !pool.deleting && judged_part(live) != refusal.spec
        };
        let Some(live) =
            live.map_err(ChangeError::from)?.filter(|it| blocked.is_open && is_ahead(it))
        else {
            change.state = BlockedState::Over;
            return Ok(BlockedReview { change, diff: String::new(), impact: None });
        };
        let (before, mut after, mut diff) = (clean(&live), Value::Null, String::new());
        if !change.is_delete {
            after = with_judged_part(before.clone(), &refusal.spec);
            let text = |side| manifest::write(&actor.visibility.manifest(side, &Value::Null));
            diff = manifest::unified_diff(&refusal.pool, &text(&before), &text(&after));
        }
        let mut impact = self.engine.review_outside(actor, &live, &after).await;
        let case = self.case(self.post_of(cluster), &refusal.pool, &impact);
        let is_protected = case.objection() == Some(Objection::Protected);
        let protection = case.refusal(&refusal.pool, None).filter(|_| is_protected);
        let freeze = case.freeze.map(|it| format!("{} Going past it needs a reason.", it.notice()));
        (impact.refusal, impact.needs_reason) = (protection, freeze);
        impact.denial = (!actor.is_admin()).then(|| NOT_AN_ADMIN.into());
        Ok(BlockedReview { change, diff, impact: Some(impact) })
    }

    /// It writes to no cluster, so read-only is no obstacle.
    pub async fn release(
        &self,
        actor: &Actor,
        id: &str,
        request: &ReleaseRequest,
    ) -> Result<BlockedReview> {
        let mut review = self.review(actor, id).await?;
        let over = || ChangeError::Refused(IS_OVER.into());
        let (change, impact) = (&mut review.change, review.impact.as_ref().ok_or_else(over)?);
        check(impact, &change.pool, request)?;
        let mut ceiling = impact.outline();
        if change.objection == Objection::Unjudged {
            // The guard may never have the time for it, and the admin has judged it instead.
            ceiling.effects.extend(Impact::unjudged().outline().effects);
        }
        let release = Release {
            by: actor.identity.user.clone(),
            until: actor.cluster.now() + Release::LASTS,
            ceiling,
            passes_freeze: impact.needs_reason.is_some(),
            reason: request.reason.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(clip),
            tries: change.tries,
        };
        let cluster_id = self.database.cluster_id(&actor.cluster).await;
        if !self.database.release(&cluster_id, id, &release).await.map_err(self.failure())? {
            return Err(over().into());
        }
        change.state = BlockedState::Released;
        change.released = Some(Released { by: release.by, until: release.until });
        Ok(review)
    }
}

fn check(
    impact: &Impact,
    word: &str,
    request: &ReleaseRequest,
) -> std::result::Result<(), ChangeError> {
    if let Some(why) = &impact.denial {
        return Err(AuthError::Forbidden(why.clone()).into());
    }
    if let Some(why) = &impact.refusal {
        return Err(ChangeError::Protected(why.clone()));
    }
    let has_reason = request.reason.as_deref().is_some_and(|reason| !reason.trim().is_empty());
    if let Some(why) = impact.needs_reason.as_ref().filter(|_| !has_reason) {
        return Err(ChangeError::BadInput(why.clone()));
    }
    let consent =
        Consent { confirm: request.confirm.as_deref(), reviewed: request.reviewed.as_ref() };
    let unnamed = || format!("A release needs the pool's name. Confirm it with \"{word}\".");
    let objection = gate(impact, word, consent).objection(word);
    match objection.or_else(|| (consent.confirm != Some(word)).then(unnamed)) {
        Some(objection) => Err(ChangeError::Unconfirmed {
            objection,
            impact: impact.clone().into(),
            word: word.into(),
        }),
        None => Ok(()),
    }
}
