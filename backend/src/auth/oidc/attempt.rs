//! One sign-in, from the redirect to the provider until its session is stored.

use super::{
    Account, Oidc, SESSION_COOKIE, SIGNED_OUT_COOKIE, authorize::Challenge, fault::Fault,
    provider::Vouched, rejection::Rejection, removal,
};
use crate::{
    auth::{Credentials, Identity, random_token, sessions::Session},
    digest::digest,
    site::Site,
};
use cookie::Cookie;
use pooldeck_shared::{api::SignInFailure, time::Seconds};
use std::collections::HashMap;

const SIGN_IN_SECONDS: Seconds = 600;

type Result<T> = std::result::Result<T, Box<SignInFailure>>;

/// Carried by the browser, sealed, from the start of a sign-in to its end, which another replica
/// may serve.
#[derive(serde::Serialize, serde::Deserialize)]
struct Attempt {
    challenge: Challenge,
    back_to: String,
    expires: Seconds,
}

/// Someone whom the provider has vouched for, and who has no session yet.
pub struct Arrival {
    vouched: Vouched,
    pub back_to: String,
}

impl Arrival {
    pub fn identity(&self) -> &Identity {
        &self.vouched.identity
    }
}

/// One cookie for each attempt, so that several tabs can sign in at once.
fn attempt_cookie(state: &str, value: String, seconds: Seconds, site: &Site) -> Cookie<'static> {
    let mut cookie = site.cookie(&format!("pooldeck_signin_{}", &digest(state)[..8]), value);
    cookie.set_path(site.path("/auth/callback"));
    cookie.set_max_age(cookie::time::Duration::seconds(seconds));
    cookie
}

/// Makes the browser forget the attempt, however it ended.
pub fn spent_cookie(answer: &HashMap<String, String>, site: &Site) -> Cookie<'static> {
    attempt_cookie(answer.get("state").map_or("", String::as_str), String::new(), 0, site)
}

impl Oidc {
    /// The provider's address, and the cookie that ties its answer to this browser.
    pub async fn begin(
        &self,
        back_to: &str,
        account: Account,
        credentials: &Credentials,
        site: &Site,
    ) -> Result<(String, Cookie<'static>)> {
        // The provider's own session outlives ours, and would let the next person in as the last.
        let has_signed_out = credentials.cookie(SIGNED_OUT_COOKIE).is_some();
        let account = if has_signed_out { Account::Chosen } else { account };
        let challenge = Challenge::random();
        let url = self.provider.begin(&challenge, account).await;
        let url = url.map_err(|fault| self.failure(&fault, back_to))?;
        let state = challenge.state.clone();
        let expires = self.clock.now() + SIGN_IN_SECONDS;
        let attempt = Attempt { challenge, back_to: back_to.into(), expires };
        let sealed = self.sessions.seal.close(&state, &attempt);
        Ok((url, attempt_cookie(&state, sealed, SIGN_IN_SECONDS, site)))
    }

    /// `answer` is the query that the provider sent the browser back with.
    pub async fn finish(
        &self,
        answer: &HashMap<String, String>,
        credentials: &Credentials,
        site: &Site,
    ) -> Result<Arrival> {
        // First, so that no link can put words in the provider's mouth.
        let attempt = self.attempt(answer, credentials, site);
        let Attempt { challenge, back_to, .. } = attempt.map_err(|f| self.failure(&f, "/"))?;
        let field = |name: &str| answer.get(name).map(String::as_str);
        let vouched = match field("code") {
            Some(code) => self.provider.finish(code, &challenge).await,
            None => {
                let rejection = Rejection::new(field("error"), field("error_description"), &[]);
                Err(Fault::Declined(rejection))
            }
        };
        let vouched = vouched.map_err(|fault| self.failure(&fault, &back_to))?;
        Ok(Arrival { vouched, back_to })
    }

    fn attempt(
        &self,
        answer: &HashMap<String, String>,
        credentials: &Credentials,
        site: &Site,
    ) -> std::result::Result<Attempt, Fault> {
        let state = answer.get("state").ok_or(Fault::AttemptLost)?;
        let sealed = credentials.cookie(spent_cookie(answer, site).name());
        let attempt = self.sessions.seal.open(state, &sealed.ok_or(Fault::AttemptLost)?);
        let attempt: Attempt = attempt.ok_or(Fault::AttemptUnreadable)?;
        if attempt.expires > self.clock.now() { Ok(attempt) } else { Err(Fault::AttemptLost) }
    }

    /// Set if the provider withheld the user's groups.
    pub fn overage(&self, arrival: &Arrival) -> Option<Box<SignInFailure>> {
        let fault = Fault::GroupsOverage(arrival.identity().user.clone());
        arrival.vouched.has_groups_overage.then(|| self.failure(&fault, &arrival.back_to))
    }

    /// Stores the session in place of any that the browser had, and gives the cookies to set.
    pub async fn open_session(
        &self,
        arrival: &Arrival,
        credentials: &Credentials,
        site: &Site,
    ) -> Result<[Cookie<'static>; 2]> {
        let Vouched { identity, subject, refresh_token, .. } = &arrival.vouched;
        let settings = &self.provider.settings;
        let lifetime = match refresh_token {
            Some(_) => settings.session_seconds,
            None => settings.session_seconds.min(settings.without_refresh_seconds),
        };
        let session = Session {
            identity: identity.clone(),
            subject: subject.clone(),
            refresh_token: refresh_token.clone(),
            checked: self.clock.now(),
            renewing: 0,
            setback: None,
            expires: self.clock.now() + lifetime,
        };
        let id = random_token();
        if let Err(error) = self.sessions.create(&id, &session).await {
            let fault = Fault::SessionNotStored(error.to_string());
            return Err(self.failure(&fault, &arrival.back_to));
        }
        tracing::info!(user = identity.user, "signed in");
        if refresh_token.is_none() {
            tracing::warn!(
                "the identity provider gave no refresh token, so this session ends in {lifetime} \
                 seconds. Allow the client refresh tokens, and ask for one in oidc.scopes or \
                 oidc.authorizationParameters"
            );
        }
        // Signing out could no longer reach it, and its streams would go on.
        if let Some(replaced) = credentials.cookie(SESSION_COOKIE)
            && let Err(error) = self.sessions.end(&replaced).await
        {
            tracing::warn!("the browser's last session was not ended: {error}");
        }
        Ok([site.cookie(SESSION_COOKIE, id), removal(SIGNED_OUT_COOKIE, site)])
    }

    fn failure(&self, fault: &Fault, back_to: &str) -> Box<SignInFailure> {
        let mut failure = self.explain(fault);
        failure.back_to = back_to.into();
        failure.into()
    }
}
