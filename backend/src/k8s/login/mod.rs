//! The credential for each request: the kubeconfig's own, or one that a program gives.

mod backoff;
mod credential;
mod oidc;
mod plugin;
mod renewer;
mod verdicts;

pub use credential::{Credential, basic};

use super::kubeconfig::{Origin, Profile};

use anyhow::{Result, bail};
use parking_lot::Mutex;
use renewer::{Program, Renewer};
use std::{sync::Arc, time::Instant};
use verdicts::Verdicts;

/// One cluster's.
pub struct Login {
    origin: Origin,
    cluster: String,
    /// It outlives the profile, which is read again after each failure.
    renewal: Mutex<Option<Renewal>>,
}

struct Renewal {
    renewer: Arc<Renewer>,
    verdicts: Verdicts,
}

impl Login {
    pub fn new(origin: Origin, cluster: &str) -> Self {
        Self { origin, cluster: cluster.into(), renewal: None.into() }
    }

    /// As in kubectl, no plugin is run if the kubeconfig itself has a credential.
    pub async fn credential(&self, profile: &Profile) -> Result<Arc<Credential>> {
        if profile.is_exposed {
            return Ok(Arc::default());
        }
        let mut own = Credential::written_in(profile)?;
        if let Some(provider) = profile.user.auth_provider.as_ref().filter(|_| own.header.is_none())
        {
            if provider.name != "oidc" {
                bail!(
                    "the auth-provider {} has been removed from kubectl, and Pooldeck lacks it \
                     too. Put that cloud's exec plugin in the kubeconfig",
                    provider.name
                );
            }
            let Some(current) = oidc::current(provider)? else {
                let program = oidc::Refresh::new(self.origin.clone(), provider)?;
                return self.renewed(Program::Kubectl(program)).await;
            };
            own = Credential { identity: own.identity, ..current };
        }
        if let Some(exec) = profile.user.exec.as_ref().filter(|_| own.is_empty()) {
            return self.renewed(Program::Plugin(plugin::Plugin::new(exec, profile)?)).await;
        }
        if let Some((name, password)) =
            profile.server_login.as_ref().filter(|_| own.header.is_none())
        {
            own.header = Some(basic(name, password)?);
        }
        *self.renewal.lock() = None;
        Ok(own.into())
    }

    async fn renewed(&self, program: Program) -> Result<Arc<Credential>> {
        let (renewer, spent) = {
            let mut slot = self.renewal.lock();
            slot.take_if(|renewal| renewal.renewer.program != program);
            let renewal = slot.get_or_insert_with(|| Renewal {
                renewer: Renewer::shared(program),
                verdicts: Verdicts::default(),
            });
            (renewal.renewer.clone(), renewal.verdicts.spent(Instant::now()))
        };
        renewer.credential(spent, &self.cluster).await
    }

    pub fn note_accepted(&self, credential: &Credential, sent: Instant) {
        if let (Some(renewal), Some(given)) = (&mut *self.renewal.lock(), credential.given) {
            renewal.verdicts.accept(given, sent);
        }
    }

    pub fn note_rejected(&self, credential: &Credential) {
        if let (Some(renewal), Some(given)) = (&mut *self.renewal.lock(), credential.given) {
            renewal.verdicts.reject(given, Instant::now());
        }
    }

    /// When a program that failed, or whose credential was rejected, may run again.
    pub fn next_run(&self) -> Option<Instant> {
        let slot = self.renewal.lock();
        let renewal = slot.as_ref()?;
        let due = renewal.renewer.resting_until().max(renewal.verdicts.resting_until());
        due.filter(|due| *due > Instant::now())
    }

    /// The name of the program that gives the credential.
    pub fn program(&self) -> Option<String> {
        Some(self.renewal.lock().as_ref()?.renewer.program.name())
    }
}
