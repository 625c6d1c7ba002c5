//! Runs a program for a credential as seldom as can be, since someone may have to answer it.

use super::{Credential, backoff::Backoff, oidc::Refresh, plugin::Plugin};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use std::{
    sync::{Arc, Weak},
    time::Instant,
};

#[derive(PartialEq)]
pub enum Program {
    Plugin(Plugin),
    /// For `auth-provider: oidc`.
    Kubectl(Refresh),
}

impl Program {
    pub fn name(&self) -> String {
        match self {
            Self::Plugin(plugin) => plugin.name(),
            Self::Kubectl(_) => "kubectl".into(),
        }
    }

    async fn run(&self, cluster: &str) -> Result<Credential> {
        match self {
            Self::Plugin(plugin) => plugin.run(cluster).await,
            Self::Kubectl(refresh) => refresh.run(cluster).await,
        }
    }
}

pub struct Renewer {
    pub program: Program,
    /// Held for as long as the program runs.
    turn: Arc<tokio::sync::Mutex<()>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held: Option<Arc<Credential>>,
    failure: Option<Failure>,
    backoff: Backoff,
}

struct Failure {
    message: String,
    until: Instant,
}

impl Renewer {
    /// Contexts with the same program share its credential, so one sign-in serves them all.
    pub fn shared(program: Program) -> Arc<Self> {
        static ALL: Mutex<Vec<Weak<Renewer>>> = Mutex::new(Vec::new());
        let mut all = ALL.lock();
        all.retain(|renewer| renewer.strong_count() > 0);
        let same = all.iter().filter_map(Weak::upgrade).find(|other| other.program == program);
        same.unwrap_or_else(|| {
            let renewer = Arc::new(Self { program, turn: Arc::default(), state: Mutex::default() });
            all.push(Arc::downgrade(&renewer));
            renewer
        })
    }

    /// One that has not expired, and was given later than `spent`.
    pub async fn credential(
        self: Arc<Self>,
        spent: Option<Instant>,
        cluster: &str,
    ) -> Result<Arc<Credential>> {
        if let Some(answer) = self.without_running(spent) {
            return answer;
        }
        let turn = self.turn.clone().lock_owned().await;
        if let Some(answer) = self.without_running(spent) {
            return answer;
        }
        let cluster = cluster.to_owned();
        // In a task, so that it outlasts a call that gives up.
        let running = tokio::spawn(async move {
            let _turn = turn;
            self.keep(self.program.run(&cluster).await)
        });
        running.await?
    }

    pub fn resting_until(&self) -> Option<Instant> {
        self.state.lock().failure.as_ref().map(|failure| failure.until)
    }

    fn without_running(&self, spent: Option<Instant>) -> Option<Result<Arc<Credential>>> {
        let state = self.state.lock();
        if let Some(held) = &state.held
            && !held.has_expired()
            && held.given > spent
        {
            return Some(Ok(held.clone()));
        }
        let failure = state.failure.as_ref().filter(|failure| failure.until > Instant::now())?;
        Some(Err(anyhow!("{}", failure.message)))
    }

    fn keep(&self, result: Result<Credential>) -> Result<Arc<Credential>> {
        let mut state = self.state.lock();
        match result {
            Ok(mut credential) => {
                // One that is born expired would run the program for every request. A clock is
                // wrong, so the server shall judge.
                if credential.has_expired() {
                    credential.expires = None;
                }
                credential.given = Some(Instant::now());
                let credential = Arc::new(credential);
                *state = State { held: Some(credential.clone()), ..State::default() };
                Ok(credential)
            }
            Err(error) => {
                let pause = state.backoff.next_pause();
                let cause = format!("{error:#}");
                let message = format!(
                    "{}. The pause before the next try is {} seconds",
                    cause.trim_end_matches('.'),
                    pause.as_secs()
                );
                let error = anyhow!("{message}");
                state.failure = Some(Failure { message, until: Instant::now() + pause });
                Err(error)
            }
        }
    }
}
