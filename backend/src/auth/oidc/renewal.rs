//! Asks the provider, now and then, whether it still vouches for a session's user.
//!
//! A refresh token may be good for one use, and a second use may revoke the session. So one request
//! claims the renewal in the stored session, and stores the new token before it does anything else.

use super::{
    Oidc,
    fault::{Endpoint, Fault},
};
use crate::{
    auth::{
        AuthError, Identity, Result,
        sessions::{Session, Setback, Stored},
    },
    k8s::CallError,
};
use pooldeck_shared::time::Seconds;
use std::{sync::Arc, time::Duration};
use tokio::time::{sleep, timeout};

const CLAIM: Seconds = 30;
/// The refresh token must not be in flight when the claim runs out.
const REFRESH_LIMIT: Duration = Duration::from_secs(25);
/// After a failure the provider is left alone for this long, or for its `Retry-After`.
const SHORTEST_PAUSE: Seconds = 2;
const LONGEST_PAUSE: Seconds = 30;
/// How long a request waits for a renewal that it can do without, and for one that it cannot.
const SHORT_WAIT: Duration = Duration::from_secs(2);
const LONG_WAIT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(250);
/// How long a new refresh token is held in memory for a cluster that does not take it.
const STORING_LIMIT: Seconds = 300;

enum Renewal {
    Done(Identity),
    Ended,
    /// Another request has claimed it.
    Elsewhere,
}

impl Oidc {
    /// The session's user, after a renewal if one is due. `None` if that ended the session.
    pub(super) async fn confirm(
        self: &Arc<Self>,
        id: &str,
        stored: Stored,
    ) -> Result<Option<Identity>> {
        let settings = &self.provider.settings;
        let old = stored.session.clone();
        let due = old.checked.saturating_add(settings.recheck_seconds);
        if old.refresh_token.is_none() || self.clock.now() < due {
            return Ok(Some(old.identity));
        }
        let is_believed = self.clock.now() < due.saturating_add(settings.outage_seconds);
        let renewing = async {
            match self.start_renewal(id, stored).await? {
                Renewal::Elsewhere if !is_believed => self.follow_renewal(id, &old).await,
                renewal => Ok(renewal),
            }
        };
        let renewal = timeout(if is_believed { SHORT_WAIT } else { LONG_WAIT }, renewing).await;
        match renewal {
            Ok(Ok(Renewal::Done(identity))) => Ok(Some(identity)),
            Ok(Ok(Renewal::Ended)) => Ok(None),
            _ if is_believed => Ok(Some(old.identity)),
            Ok(Err(error)) => Err(error),
            _ => Err(paused("The identity provider has not answered yet.")),
        }
    }

    async fn start_renewal(self: &Arc<Self>, id: &str, stored: Stored) -> Result<Renewal> {
        if let Some(setback) = self.standing_setback(&stored.session) {
            return Err(paused(&setback.why));
        }
        if stored.session.renewing > self.clock.now() {
            return Ok(Renewal::Elsewhere);
        }
        let oidc = self.clone();
        let id = id.to_owned();
        // In its own task, so that it outlives a request that is dropped.
        let task = self.renewals.spawn(async move { oidc.renew(&id, stored).await });
        task.await.unwrap_or(Ok(Renewal::Elsewhere))
    }

    async fn follow_renewal(&self, id: &str, old: &Session) -> Result<Renewal> {
        loop {
            sleep(POLL).await;
            let Some(Stored { session, .. }) = self.sessions.read(id).await? else {
                return Ok(Renewal::Ended);
            };
            if session.checked != old.checked {
                return Ok(Renewal::Done(session.identity));
            }
            if let Some(setback) = self.standing_setback(&session) {
                return Err(paused(&setback.why));
            }
        }
    }

    fn standing_setback<'a>(&self, session: &'a Session) -> Option<&'a Setback> {
        session.setback.as_ref().filter(|setback| setback.until > self.clock.now())
    }

    async fn renew(&self, id: &str, stored: Stored) -> Result<Renewal> {
        let claim =
            Session { renewing: self.clock.now() + CLAIM, setback: None, ..stored.session.clone() };
        let mut stored = match self.sessions.replace(id, &stored, &claim).await {
            Ok(Some(claimed)) => claimed,
            Err(error) if error.code() == Some(409) => return Ok(Renewal::Elsewhere),
            Err(error) if error.code() != Some(404) => return Err(error.into()),
            _ => return Ok(Renewal::Ended),
        };
        let token = claim.refresh_token.as_deref().unwrap_or_default();
        let too_slow = Fault::Unreachable(Endpoint::Token, "no answer in time".into());
        let refreshed = timeout(REFRESH_LIMIT, self.provider.refresh(token)).await;
        let tokens = match refreshed.unwrap_or(Err(too_slow)) {
            Ok(tokens) => tokens,
            Err(fault) => return self.fail(id, stored, &fault).await,
        };
        let checked = self.clock.now();
        if let refresh_token @ Some(_) = tokens.refresh_token() {
            let rotated = Session { refresh_token, renewing: checked + CLAIM, ..claim.clone() };
            match self.store(id, stored, &rotated).await? {
                Some(newer) => stored = newer,
                None => return Ok(Renewal::Elsewhere),
            }
        }
        let identity = match self.provider.reread(&tokens, &claim.subject, &claim.identity).await {
            Ok(identity) => identity,
            Err(fault) => return self.fail(id, stored, &fault).await,
        };
        let renewed = Session { identity, checked, renewing: 0, ..stored.session.clone() };
        Ok(match self.store(id, stored, &renewed).await? {
            Some(_) => Renewal::Done(renewed.identity),
            None => Renewal::Elsewhere,
        })
    }

    async fn fail(&self, id: &str, stored: Stored, fault: &Fault) -> Result<Renewal> {
        let user = &stored.session.identity.user;
        if fault.disowns_the_user() {
            let why = match fault.rejection().and_then(|rejection| rejection.words.clone()) {
                Some(words) => words,
                None => self.explain(fault).to_string(),
            };
            tracing::info!(user, "the identity provider has ended a session: {why}");
            if let Err(error) = self.sessions.end(id).await {
                tracing::warn!(user, "that session was not deleted: {error}");
            }
            return Ok(Renewal::Ended);
        }
        let why = self.explain(fault).to_string();
        tracing::warn!(user, "a session was not renewed, and is kept: {why}");
        let asked = fault.rejection().and_then(|rejection| rejection.retry_after);
        let until = self.clock.now() + asked.unwrap_or(0).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let error = paused(&why);
        let setback = Some(Setback { until, why });
        let session = Session { renewing: 0, setback, ..stored.session.clone() };
        self.store(id, stored, &session).await?;
        Err(error)
    }

    /// Writes through a cluster's passing fault. `None` if the session has ended meanwhile, or has
    /// got a newer refresh token than ours.
    async fn store(
        &self,
        id: &str,
        mut over: Stored,
        session: &Session,
    ) -> Result<Option<Stored>, CallError> {
        let ours = [over.session.refresh_token.clone(), session.refresh_token.clone()];
        let deadline = self.clock.now() + STORING_LIMIT;
        loop {
            let error = match self.sessions.replace(id, &over, session).await {
                Ok(stored) => return Ok(stored),
                Err(error) => error,
            };
            match self.sessions.read(id).await {
                Ok(Some(latest)) if ours.contains(&latest.session.refresh_token) => over = latest,
                Ok(_) => return Ok(None),
                Err(_) => {}
            }
            if self.clock.now() >= deadline {
                tracing::warn!(user = session.identity.user, "a renewal was not stored: {error}");
                return Err(error);
            }
            sleep(POLL).await;
        }
    }
}

fn paused(why: &str) -> AuthError {
    AuthError::Provider(format!(
        "You are still signed in, but Pooldeck can do nothing for you until the identity provider \
         confirms your session again. oidc.outageSeconds sets how long it goes on without that.\n\
         {}",
        why.replace('`', "")
    ))
}
