//! Tokens that users make for a shell, a script or an agent.
//!
//! Pooldeck cannot ask an identity provider about someone who is not there. So a token has the
//! groups of its owner's own last request, and only for so long.

use super::{AuthError, Credentials, Identity, Result, identity::TokenUse, random_token};
use crate::{
    background::{Driver, Loop, Stage},
    clock::Clock,
    database::{Database, DatabaseError, StoredToken},
    digest::digest,
    settings::Settings,
};
use parking_lot::Mutex;
use pooldeck_shared::{
    api::{MadeToken, Token, TokenList, TokenRequest},
    text::count,
    time::{DAY, HOUR, MINUTE, Seconds, in_words},
};
use std::{collections::HashMap, sync::Arc, time::Duration};

/// It tells them from an identity provider's, and lets a scanner find one that has leaked.
const PREFIX: &str = "pooldeck_";
const MOST_FOR_A_USER: usize = 50;
const ID_LENGTH: usize = 12;
const ROUND: Duration = Duration::from_secs(1);

pub struct Tokens {
    settings: Arc<Settings>,
    database: Arc<Database>,
    clock: Clock,
    /// By user.
    requests: Mutex<HashMap<String, LastRequest>>,
    /// By id, and not stored yet.
    uses: Mutex<HashMap<String, Seconds>>,
}

#[derive(Clone, PartialEq)]
struct LastRequest {
    groups: Vec<String>,
    at: Seconds,
    is_stored: bool,
}

impl Tokens {
    pub fn new(settings: &Arc<Settings>, database: &Arc<Database>, clock: &Clock) -> Self {
        let (settings, database, clock) = (settings.clone(), database.clone(), clock.clone());
        Self { settings, database, clock, requests: Mutex::default(), uses: Mutex::default() }
    }

    pub fn add_loops(self: &Arc<Self>, driver: &mut Driver) {
        let noting = Loop::new("Noting the use of tokens", self.clone(), |tokens| async move {
            // The database's trouble is shown as a notice.
            let _ = tokens.store_requests().await;
            Some(ROUND)
        });
        driver.add(Stage::Upkeep, noting);
    }

    /// `None` if the request has none of ours.
    pub async fn identify(&self, credentials: &Credentials) -> Option<Result<Identity>> {
        let is_ours = |secret: &&str| secret.starts_with(PREFIX) && self.settings.has_sign_in();
        Some(self.owner_of(credentials.bearer().filter(is_ours)?).await)
    }

    async fn owner_of(&self, secret: &str) -> Result<Identity> {
        let refused = |why: String| Err(AuthError::Unauthenticated(why));
        let stored = self.database.token(&digest(secret)).await.map_err(self.failure())?;
        let Some(StoredToken { token, owner, owner_seen, owner_groups }) = stored else {
            return refused(
                "This token is unknown, or has been revoked, or was lost when the database was \
                 restored. Make a new one in Pooldeck's page."
                    .into(),
            );
        };
        let (Token { id, name, scope, expires, last_used, .. }, now) = (token, self.clock.now());
        let hours = self.settings.task_access_hours;
        if now >= expires {
            let when = in_words(expires);
            return refused(format!(
                "The token \"{name}\" expired on {when}. Make a new one in Pooldeck's page."
            ));
        }
        if now - owner_seen >= Seconds::from(hours) * HOUR {
            return refused(format!(
                "The token \"{name}\" has stopped, because {owner} has not used Pooldeck for {}, so \
                 their groups may have changed. It works again once they open the page.",
                count(hours, "hour")
            ));
        }
        if last_used.is_none_or(|at| now - at >= MINUTE) {
            self.uses.lock().insert(id, now);
        }
        Ok(Identity {
            user: owner,
            groups: owner_groups,
            token: Some(TokenUse { name, scope, owner_seen }),
        })
    }

    /// For a request that has no token. New groups are stored within a round, and the time only
    /// once a minute.
    pub fn note_request(&self, Identity { user, groups, .. }: &Identity) {
        let (at, mut requests) = (self.clock.now(), self.requests.lock());
        let is_known =
            requests.get(user).is_some_and(|last| last.groups == *groups && at - last.at < MINUTE);
        if self.settings.has_sign_in() && !is_known {
            requests
                .insert(user.clone(), LastRequest { groups: groups.clone(), at, is_stored: false });
        }
    }

    async fn store_requests(&self) -> Result<(), DatabaseError> {
        let now = self.clock.now();
        self.requests.lock().retain(|_, last| !last.is_stored || now - last.at < MINUTE);
        let requests = self.requests.lock().clone();
        for (user, request) in requests.into_iter().filter(|(_, request)| !request.is_stored) {
            self.database.note_owner(&user, &request.groups, request.at).await?;
            if let Some(last) = self.requests.lock().get_mut(&user).filter(|last| **last == request)
            {
                last.is_stored = true;
            }
        }
        let uses = std::mem::take(&mut *self.uses.lock());
        for (id, at) in uses {
            self.database.note_use_of_token(&id, at).await?;
        }
        Ok(())
    }

    pub async fn list(&self, owner: &Identity) -> Result<TokenList> {
        if !self.settings.has_sign_in() {
            let why = "Only a hosted Pooldeck has tokens. This one takes POOLDECK_TOKEN, if it is started with that.";
            return Err(AuthError::Forbidden(why.into()));
        }
        let tokens = self.database.tokens_of(&owner.user).await.map_err(self.failure())?;
        Ok(TokenList { tokens, access_hours: self.settings.task_access_hours })
    }

    /// An inner error is the request's fault.
    pub async fn make(
        &self,
        owner: &Identity,
        request: &TokenRequest,
    ) -> Result<Result<MadeToken, String>> {
        let (others, name) = (self.list(owner).await?.tokens, request.name.trim());
        let taken =
            format!("You have a token named \"{name}\". Revoke that, or choose another name.");
        if let Some(fault) = request.fault() {
            return Ok(Err(fault.into()));
        } else if others.iter().any(|other| other.name == name) {
            return Ok(Err(taken));
        } else if others.len() >= MOST_FOR_A_USER {
            return Ok(Err(format!(
                "You have {MOST_FOR_A_USER} tokens, which is the most. Revoke one."
            )));
        }
        let token = Token {
            id: digest(&random_token())[..ID_LENGTH].into(),
            name: name.into(),
            scope: request.scope,
            created: self.clock.now(),
            expires: self.clock.now() + request.days * DAY,
            last_used: None,
        };
        if request.dry_run {
            return Ok(Ok(MadeToken { token, secret: None }));
        }
        let secret = format!("{PREFIX}{}", random_token());
        let stored = StoredToken {
            owner: owner.user.clone(),
            owner_seen: token.created,
            owner_groups: owner.groups.clone(),
            token,
        };
        let is_added =
            self.database.add_token(&digest(&secret), &stored).await.map_err(self.failure())?;
        Ok(if is_added {
            Ok(MadeToken { token: stored.token, secret: Some(secret) })
        } else {
            Err(taken)
        })
    }

    /// `None` if they have no such token.
    pub async fn revoke(&self, owner: &Identity, id: &str, dry_run: bool) -> Result<Option<Token>> {
        let token = self.list(owner).await?.tokens.into_iter().find(|token| token.id == id);
        if token.is_some() && !dry_run {
            self.database.delete_token(id).await.map_err(self.failure())?;
        }
        Ok(token)
    }

    fn failure(&self) -> impl Fn(DatabaseError) -> AuthError {
        |cause| {
            // Whoever sends a token may be a stranger, so the cause is only for the log.
            tracing::debug!("the tokens cannot be read: {}", self.database.explain(&cause));
            AuthError::NoDatabase
        }
    }
}
