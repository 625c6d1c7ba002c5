//! What stands between a plan and its write: protection, a freeze, the cap on cost, a reason, and consent.

use super::{
    ChangeError, Engine, Outcome, Result, Submission,
    entry::{Entry, Intent},
    plan::{Plan, PlannedWrite},
};
use crate::auth::Actor;
use pooldeck_shared::{
    model::{Freeze, Pool, protected_from_schedules, protection_notice},
    review::{self, Code, Commitment, Consent, Verdict, added_by, over_cap},
    time::DAY,
};
use serde_json::Value;

/// A plan that may be sent. Only `pass` can make one, and `send` takes nothing else.
pub struct Cleared(Plan);

impl Cleared {
    pub fn plan(&self) -> &Plan {
        &self.0
    }
}

pub async fn pass(
    engine: &Engine,
    actor: &Actor,
    mut plan: Plan,
    submission: &Submission,
) -> Result<Cleared> {
    check_settings(engine, actor, &mut plan).await?;
    let has_reason = submission.reason.as_deref().is_some_and(|reason| !reason.trim().is_empty());
    if let Some(why) = need_of_reason(engine, actor, &plan).filter(|_| !has_reason) {
        return Err(ChangeError::BadInput(why));
    }
    let (confirm, reviewed) = (submission.confirm.as_deref(), submission.reviewed.as_ref());
    // A task was confirmed as a whole, and its review is the ceiling for each of its steps.
    let verdict = match (&actor.mandate, reviewed) {
        (Some(_), Some(ceiling)) if plan.impact.exceeds(ceiling) => Verdict::ConsequencesChanged,
        (Some(_), Some(_)) => Verdict::Pass,
        _ => review::gate(&plan.impact, &plan.word, Consent { confirm, reviewed }),
    };
    if let Some(objection) = verdict.objection(&plan.word) {
        let Plan { impact, word, .. } = plan;
        return Err(ChangeError::Unconfirmed { objection, impact: impact.into(), word });
    }
    match plan.obstacle.take() {
        Some(obstacle) => Err(obstacle),
        None => Ok(Cleared(plan)),
    }
}

/// Notes in a review what the gate would say. A pool's review is never refused, since the change
/// may go through Git instead.
pub async fn foretell(engine: &Engine, actor: &Actor, mut plan: Plan) -> Result<Plan> {
    let verdict = check_settings(engine, actor, &mut plan).await;
    if !matches!(
        plan.write,
        PlannedWrite::Create(_) | PlannedWrite::Edit { .. } | PlannedWrite::Delete { .. }
    ) {
        plan.impact.needs_reason = need_of_reason(engine, actor, &plan);
        return verdict.map(|()| plan);
    }
    engine.add_outlook(actor, &mut plan).await;
    plan.impact.refusal = verdict.err().map(|refusal| refusal.to_string());
    plan.impact.needs_reason = need_of_reason(engine, actor, &plan);
    Ok(plan)
}

/// It also notes in the plan how much room the cap leaves.
async fn check_settings(engine: &Engine, actor: &Actor, plan: &mut Plan) -> Result<()> {
    if let PlannedWrite::Create(change) | PlannedWrite::Edit { change, .. } = &plan.write
        && plan.impact.has(Code::Schedule)
        && actor.protects(&change.address.name)
    {
        return Err(ChangeError::Protected(protected_from_schedules(&change.address.name)));
    }
    if let Some(pool) = plan.harmed_pools.iter().find(|pool| actor.protects(pool)) {
        return Err(ChangeError::Protected(protection_notice(pool)));
    }
    if let Some(freeze) = freeze_on(engine, actor, plan).filter(|_| !actor.is_admin()) {
        let why =
            format!("{} Only an admin can remove Nodes or end work meanwhile.", freeze.notice());
        return Err(ChangeError::Protected(why));
    }
    let (PlannedWrite::Create(change) | PlannedWrite::Edit { change, .. }) = &plan.write else {
        return Ok(());
    };
    let (Some(cap), Some(commitment)) = (actor.monthly_cap(), plan.impact.commits) else {
        return Ok(());
    };
    let entries = engine.journal.pool_entries_since(engine.clock.now() - DAY).await;
    let entries = entries.map_err(|error| {
        ChangeError::OverCap(format!(
            "{} So your changes of the last day cannot be counted against your limit. Propose the \
             change in Git, or ask an admin to make it.",
            engine.database.explain(&error)
        ))
    })?;
    let own = entries.iter().filter(|entry| entry.note.user.as_ref() == Some(&actor.identity.user));
    let earlier: Vec<_> = own.filter_map(|entry| commitment_of(engine, entry)).collect();
    let earlier: Vec<_> = earlier.iter().map(|(pool, step)| (pool.as_str(), *step)).collect();
    let pool = format!("{} {}", change.address.key(), actor.cluster.name());
    plan.impact.room = Some((cap - added_by(&earlier)).max(0.0));
    over_cap(cap, &earlier, (&pool, commitment))
        .map_or(Ok(()), |why| Err(ChangeError::OverCap(why)))
}

/// A growth counts unless it is known not to have landed, and a shrink only if it is known to have.
fn commitment_of(engine: &Engine, entry: &Entry) -> Option<(String, Commitment)> {
    let Intent::Pool(intent) = &entry.intent else { return None };
    let before = intent.seen.as_ref().map_or(&Value::Null, |seen| &seen.manifest);
    let after = intent.after.as_ref().unwrap_or(&Value::Null);
    let step = Commitment::of(before, after, &engine.prices);
    let counts = match entry.outcome {
        Some(Outcome::Done) => true,
        None | Some(Outcome::Unknown) => step.nodes > 0,
        Some(_) => false,
    };
    let cluster = entry.note.cluster.as_deref().unwrap_or_default();
    counts.then(|| (format!("{} {cluster}", intent.address.key()), step))
}

/// A task or a schedule keeps to freezes by itself, since it waits where a person is refused.
fn freeze_on<'a>(engine: &'a Engine, actor: &Actor, plan: &Plan) -> Option<&'a Freeze> {
    let is_harmed = |freeze: &Freeze| {
        let covers = |pool: &String| freeze.covers(actor.cluster.name(), pool);
        plan.harmed_pools.iter().any(covers) || (freeze.pools.is_empty() && plan.impact.harms())
    };
    let mut freezes = engine.settings.freezes.iter().filter(|_| actor.mandate.is_none());
    freezes.find(|freeze| freeze.is_on(engine.clock.now()) && is_harmed(freeze))
}

fn need_of_reason(engine: &Engine, actor: &Actor, plan: &Plan) -> Option<String> {
    if let Some(freeze) = freeze_on(engine, actor, plan) {
        return Some(format!("{} Going past it needs a reason.", freeze.notice()));
    }
    let is_managed = match &plan.write {
        PlannedWrite::Create(_) => false,
        PlannedWrite::Edit { live, .. } | PlannedWrite::Delete { live, .. } => {
            Pool::of(live).manager.is_some()
        }
        PlannedWrite::Nodes(_)
        | PlannedWrite::Cwic(_)
        | PlannedWrite::Evict(_)
        | PlannedWrite::Mark { .. }
        | PlannedWrite::SetAside { .. } => return None,
    };
    let lives_in_git = is_managed || engine.settings.repository_of(actor.cluster.name()).is_some();
    let limits = &engine.settings.limits;
    if limits.emergency_only && lives_in_git {
        let why = "This pool is changed through Git. A direct write is for emergencies, and needs \
                   a reason.";
        return Some(why.into());
    }
    limits.require_reason.then(|| "Every change of a pool needs a reason here.".into())
}
