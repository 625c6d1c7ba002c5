//! Answers one admission request.
//!
//! The API server lets a write pass whose answer comes too late. So every step has a time limit,
//! and together they stay under the webhook's `timeoutSeconds`.

use super::{
    Guard, Post,
    request::{Answer, Request, Write, judged_part, result_of},
};
use crate::{
    changes::Note,
    database::{Admission, Refusal},
    digest::digest,
    k8s::path_segment,
};
use futures::FutureExt;
use pooldeck_shared::{
    guard::{BlockedChange, Case, Objection, cause, verdict, warnings},
    manifest::clean,
    model::Host,
    record::fingerprint,
    review::{Impact, ReviewScene, only_grows_or_relabels, relabelled},
    text::printable,
    time::in_words,
};
use serde_json::json;
use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};
use tokio::time::{Instant, timeout, timeout_at};

/// From the request's arrival. Two uses of the database can follow.
const TIME_TO_JUDGE: Duration = Duration::from_secs(6);
const TIME_FOR_DATABASE: Duration = Duration::from_millis(1500);
/// Beyond this many, the history does not get their users.
const MOST_UNSAVED: usize = 1000;
const ID_LENGTH: usize = 12;

impl Guard {
    pub async fn answer(self: &Arc<Self>, place: usize, request: &Request) -> Answer {
        let (post, deadline) = (&self.posts[place], Instant::now() + TIME_TO_JUDGE);
        if let Some(answer) = self.answer_probe(post, request).await {
            return answer;
        }
        if request.is_of_a_review() {
            return Answer::SILENT;
        }
        let is_exempt = self.own.exempt.cover(&request.user_info.username);
        let write = timeout_at(deadline, request.write(&post.cluster)).await.ok().flatten();
        let answer = match &write {
            _ if is_exempt => Answer::SILENT,
            Some(write) => self.judge(post, request, write, deadline).await,
            None if request.scales_down() => self.answer_blind(post, request.pool_name()),
            None => Answer::SILENT,
        };
        *post.counts.lock().entry(answer.outcome()).or_default() += 1;
        if let Some(write) = write.filter(|write| !request.dry_run && !write.pool.deleting) {
            let mut note = request.note(&post.cluster, &write);
            if let Answer::Released(_, release) = &answer {
                note.reason = Some(release.clone());
            }
            match &answer {
                Answer::Refused(why) => self.engine.log_outside_refusal(&note, why).await,
                _ => self.note_admission(place, request, &write, &note).await,
            }
        }
        answer
    }

    async fn judge(
        &self,
        post: &Post,
        request: &Request,
        write: &Write,
        deadline: Instant,
    ) -> Answer {
        let (cluster, Write { pool, live, after }) = (&post.cluster, write);
        if pool.deleting || judged_part(live) == judged_part(after) {
            return Answer::SILENT;
        }
        let view = cluster.view();
        let scene = view.scene_of(pool);
        // A growth, or a label that nothing minds, ends nothing whatever runs. It need not wait for a
        // fresh look.
        let is_mild = live.is_null()
            || (!after.is_null()
                && !pool.is_rejected()
                && only_grows_or_relabels(live, after)
                && cluster.nothing_minds(&relabelled(live, after)).await);
        let quick = is_mild.then(|| {
            let before = Some(clean(live)).filter(|before| !before.is_null()).map(|mut before| {
                before["spec"]["nodeLabels"] = after["spec"]["nodeLabels"].clone();
                before
            });
            Impact::of_edit(&ReviewScene::of_scene(&scene), before.as_ref(), after)
        });
        if quick.as_ref().is_some_and(|impact| !impact.harms() && !impact.asks_for_name()) {
            return Answer::SILENT;
        }
        let is_own = async {
            self.engine.is_sending(&self.database.cluster_id(cluster).await, live, after).await
        };
        if timeout(TIME_FOR_DATABASE, is_own).await == Ok(true) {
            return Answer::SILENT;
        }
        let review = async {
            let actor = self.access.requester(cluster, &request.user_info, scene.hosts).await;
            self.engine.review_outside(&actor, live, after).await
        };
        let impact = match quick.filter(|_| live.is_null()) {
            Some(of_creation) => of_creation,
            None => {
                // A bug in the review must not pass for an absent guard.
                let review = AssertUnwindSafe(Box::pin(review)).catch_unwind();
                let reviewed = timeout_at(deadline, review).await.ok().and_then(Result::ok);
                reviewed.unwrap_or_else(Impact::unjudged)
            }
        };
        self.rule(post, request, write, &impact, scene.hosts).await
    }

    pub(super) fn case<'a>(&'a self, post: &Post, pool: &str, impact: &'a Impact) -> Case<'a> {
        let cluster = &post.cluster;
        Case {
            mode: self.own.mode,
            impact,
            is_protected: self.settings.guarded_pools(Some(cluster.name())).contains(pool),
            freeze: self.settings.freeze_on(cluster.name(), pool, cluster.now()),
        }
    }

    async fn rule(
        &self,
        post: &Post,
        request: &Request,
        write: &Write,
        impact: &Impact,
        hosts: &[Host],
    ) -> Answer {
        let (cluster, pool) = (&post.cluster, &write.pool);
        let (case, now) = (self.case(post, &pool.name, impact), cluster.now());
        let verdict = verdict(impact, hosts, now);
        let Some(objection) = case.objection() else {
            return Answer::Passed(warnings(&case, &pool.name, &verdict));
        };
        let cause = cause(impact).map(|cause| cause + " ").unwrap_or_default();
        let refuse = |more: &str, link| {
            let why = case.refusal(&pool.name, link).unwrap_or_default();
            Answer::Refused(format!("{}: {} {cause}{more}{why}", pool.name, verdict.join(" ")))
        };
        if objection == Objection::Protected {
            return refuse("", None);
        }

        let (user, spec) = (&request.user_info.username, &judged_part(&write.after));
        let result = result_of(&pool.uid, spec);
        let id = &digest(&json!([user, result]).to_string())[..ID_LENGTH];
        let earlier =
            async { self.database.blocked(&self.database.cluster_id(cluster).await, id).await };
        let earlier = timeout(TIME_FOR_DATABASE, earlier).await.ok().and_then(Result::ok).flatten();
        let earlier = earlier.filter(|blocked| blocked.is_open);
        let tries = earlier.as_ref().map_or(0, |blocked| blocked.tries);
        let was_real = earlier.as_ref().is_some_and(|blocked| !blocked.refusal.is_dry_run);
        let release = earlier.and_then(|blocked| blocked.release);
        let more = match release {
            Some(release) if case.is_released_by(&release, tries, now) => {
                let mut verdict = verdict.clone();
                verdict.push(printable(&format!("{} has released it.", release.by)));
                return Answer::Released(warnings(&case, &pool.name, &verdict), release.in_words());
            }
            Some(release) if release.until <= now => {
                format!("Its release ran out on {}. ", in_words(release.until))
            }
            Some(_) => "It has outgrown its release. ".into(),
            None => String::new(),
        };
        let refusal = Refusal {
            user: user.clone(),
            pool: pool.name.clone(),
            namespace: pool.namespace.clone(),
            uid: pool.uid.clone(),
            generation: pool.generation,
            spec: spec.clone(),
            objection,
            fields: BlockedChange::fields_between(&judged_part(&write.live), spec),
            is_dry_run: request.dry_run && !was_real,
        };
        let block = async {
            self.database
                .block(&self.database.cluster_id(cluster).await, [id, &result], now, &refusal)
                .await
        };
        let is_stored = matches!(timeout(TIME_FOR_DATABASE, block).await, Ok(Ok(())));
        let link = format!("{}/c/{}/blocked/{id}", self.site_url, path_segment(cluster.name()));
        refuse(&more, is_stored.then_some(&link))
    }

    /// For a scale-down of a pool that cannot be read. Without its spec, there is nothing to release.
    fn answer_blind(&self, post: &Post, pool: &str) -> Answer {
        let impact = Impact::unjudged();
        let (case, verdict) = (self.case(post, pool, &impact), verdict(&impact, &[], 0));
        match case.refusal(pool, None) {
            Some(why) => Answer::Refused(format!("{pool}: {} {why}", verdict.join(" "))),
            None => Answer::Passed(warnings(&case, pool, &verdict)),
        }
    }

    /// It is stored before the answer, so that its user is known though Pooldeck then dies. A
    /// database that is known to be in trouble is not waited for.
    async fn note_admission(
        self: &Arc<Self>,
        place: usize,
        request: &Request,
        write: &Write,
        note: &Note,
    ) {
        let (cluster, Write { pool, live, after }) = (&self.posts[place].cluster, write);
        let generation = if live.is_null() { 0 } else { pool.generation };
        let at = cluster.now();
        let admission = Admission {
            id: format!("{at:010}-{}", request.uid),
            at,
            pool: pool.key(),
            fingerprint: digest(&fingerprint(&pool.uid, generation, after)),
            starts_from: result_of(&pool.uid, &judged_part(live)),
            user: request.user_info.username.clone(),
            is_exempt: self.own.exempt.cover(&request.user_info.username),
            note: json!(note).to_string(),
        };
        let guard = self.clone();
        let saving = tokio::spawn(async move {
            let post = &guard.posts[place];
            let cluster_id = guard.database.cluster_id(&post.cluster).await;
            if guard.database.add_admission(&cluster_id, &admission).await.is_err() {
                let mut unsaved = post.unsaved.lock();
                let has_room = unsaved.len() < MOST_UNSAVED;
                unsaved.extend(has_room.then_some(admission));
            }
        });
        if self.database.trouble().is_none() {
            let _ = timeout(TIME_FOR_DATABASE, saving).await;
        }
    }
}
