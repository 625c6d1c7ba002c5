//! Someone who acts on one cluster. It needs no HTTP request, so a command or a task can have one.

use super::{
    AuthError, Identity, Result, refusals,
    reviews::{ReviewCache, Reviewer},
    rights::{Rights, with_advice},
};
use crate::{
    cluster::{Cluster, Scope, View, Visibility, forbidden},
    k8s::{Answer, Call, CallError, Impersonation},
    settings::{Rbac, RoleRule, Settings},
};
use pooldeck_shared::{
    api::Trouble,
    model::{Ability, Role, SCHEDULE_USER, Waiting},
    review::maintenance::Mandate,
    withheld::WITHHELD,
};
use serde::de::DeserializeOwned;
use std::sync::Arc;

/// Decides who may act on which cluster.
pub struct Access {
    settings: Arc<Settings>,
    clusters: Vec<(Arc<Cluster>, Arc<ReviewCache>)>,
}

/// Having one proves that its user may read the cluster.
#[derive(Clone)]
pub struct Actor {
    pub cluster: Arc<Cluster>,
    pub identity: Identity,
    pub visibility: Visibility,
    /// In RBAC mode, who Kubernetes is told is acting.
    pub as_user: Option<Impersonation>,
    /// The task that acts for them, if one does.
    pub mandate: Option<Mandate>,
    /// It is Pooldeck itself, whose credentials may list pools, but need not be able to get one.
    pub is_pooldeck: bool,
    role: Role,
    /// In RBAC mode, those that admitted them.
    rights: Option<Arc<Rights>>,
    settings: Arc<Settings>,
    reviews: Arc<ReviewCache>,
}

impl Access {
    pub fn new(settings: &Arc<Settings>, clusters: &[Arc<Cluster>]) -> Self {
        let clusters = clusters.iter().map(|cluster| (cluster.clone(), Arc::default())).collect();
        Self { settings: settings.clone(), clusters }
    }

    /// Pooldeck itself, for reviews that nobody has asked for. It sees all, and writes nothing.
    pub fn own_actor(&self, cluster: &Arc<Cluster>) -> Actor {
        Actor {
            cluster: cluster.clone(),
            identity: Identity::new("pooldeck", Vec::new()),
            visibility: Visibility::FULL,
            as_user: None,
            mandate: None,
            is_pooldeck: true,
            role: Role::Viewer,
            rights: None,
            settings: self.settings.clone(),
            reviews: Arc::default(),
        }
    }

    /// It has Pooldeck's own credentials, and an operator's cap.
    pub fn schedules_actor(&self, cluster: &Arc<Cluster>, mandate: Mandate) -> Actor {
        let identity = Identity::new(SCHEDULE_USER, Vec::new());
        Actor { identity, role: Role::Operator, mandate: Some(mandate), ..self.own_actor(cluster) }
    }

    pub async fn admit(&self, identity: Identity, cluster: &str) -> Result<Actor> {
        let settings = &self.settings;
        let denied = || {
            let user = &identity.user;
            let refusal =
                format!("{user} has no access to this cluster. Ask whoever runs Pooldeck.");
            let is_unlisted = settings.rbac.as_ref().is_some_and(|rbac| rbac.is_unlisted(user));
            AuthError::Forbidden(with_advice(refusal, is_unlisted))
        };
        let is_local = !settings.has_sign_in();
        let (cluster, reviews) =
            match self.clusters.iter().find(|(known, _)| known.name() == cluster) {
                Some(found) => found,
                None if is_local => return Err(AuthError::NoSuchCluster(cluster.into())),
                // Which clusters exist is itself something to be allowed to see.
                None => return Err(denied()),
            };
        let as_user = settings.rbac.as_ref().map(|rbac| impersonation(rbac, &identity));
        let role = if is_local || as_user.is_some() {
            Role::Admin
        } else {
            let rules =
                settings.roles.iter().filter(|rule| applies(rule, &identity, cluster.name()));
            rules.map(|rule| rule.role).max().ok_or_else(denied)?
        };
        let mut rights = None;
        if let Some(user) = &as_user {
            let granted = Reviewer { cluster, cache: reviews, user: Some(user) }.rights().await?;
            if !granted.concern_pools() {
                return Err(denied());
            }
            rights = Some(granted);
        }
        Ok(Actor {
            cluster: cluster.clone(),
            settings: settings.clone(),
            reviews: reviews.clone(),
            visibility: rights
                .as_ref()
                .map_or(Visibility::FULL, |rights| rights.visibility.clone()),
            identity,
            rights,
            as_user,
            mandate: None,
            is_pooldeck: false,
            role,
        })
    }
}

fn impersonation(rbac: &Rbac, identity: &Identity) -> Impersonation {
    let prefixed = |name: &String| format!("{}{name}", rbac.prefix);
    let groups = rbac.groups.iter().filter(|group| identity.groups.contains(group));
    let groups = groups.map(prefixed).collect();
    if rbac.is_unlisted(&identity.user) {
        let own_name = Some(identity.user.clone());
        return Impersonation { user: Impersonation::UNLISTED_USER.into(), groups, own_name };
    }
    Impersonation { user: prefixed(&identity.user), groups, own_name: None }
}

fn applies(rule: &RoleRule, identity: &Identity, cluster: &str) -> bool {
    let holds_here = rule.clusters.as_ref().is_none_or(|names| names.iter().any(|n| n == cluster));
    let is_in_a_group = rule.groups.iter().any(|group| identity.groups.contains(group));
    holds_here && (is_in_a_group || rule.users.contains(&identity.user))
}

impl Actor {
    /// The same user, whose reviews make no dry run.
    pub fn as_viewer(&self) -> Self {
        Self { role: Role::Viewer, ..self.clone() }
    }

    pub fn view(&self) -> Arc<View> {
        self.visibility.restrict(&self.cluster.view())
    }

    /// All runs that wait. Those that the user may not list have no names.
    pub fn waiting_in(&self, whole: &View) -> Vec<Arc<Waiting>> {
        whole.waiting.iter().map(|run| self.visibility.waiting(run, whole)).collect()
    }

    pub fn waiting_run(&self, name: &str) -> Option<Arc<Waiting>> {
        let whole = self.cluster.view();
        Some(self.visibility.waiting(whole.waiting.get(name)?, &whole))
            .filter(|run| !run.is_hidden())
    }

    /// For the words of a refusal that a permission in Kubernetes would lift.
    pub fn advised(&self, refusal: &str) -> String {
        with_advice(refusal.into(), self.rights.as_ref().is_some_and(|rights| rights.is_unlisted))
    }

    /// Why nothing is said of this pool, not even whether it exists.
    pub fn refusal_of(&self, namespace: Option<&str>, name: &str) -> Option<Trouble> {
        let is_denied = !self.visibility.pools.includes(namespace, name);
        let trouble = is_denied.then(|| forbidden(&format!("see the pool {name}")))?;
        Some(Trouble { detail: self.advised(&trouble.detail), ..trouble })
    }

    /// Calls the API server on the user's behalf.
    pub async fn call<T: DeserializeOwned>(&self, call: Call) -> Result<Answer<T>, CallError> {
        let call = call.on_behalf_of(self.as_user.as_ref());
        let answer = self.cluster.connection.answer(&call).await;
        if !self.visibility.hides_pods() {
            return answer;
        }
        let mut answer = answer.map_err(refusals::without_free_text)?;
        answer.warnings.truncate(1);
        answer.warnings.fill(WITHHELD.into());
        Ok(answer)
    }

    /// Pooldeck's own rules. Kubernetes judges the write itself when it is made.
    pub fn require(&self, ability: Ability) -> Result<()> {
        if self.settings.read_only {
            return Err(AuthError::Forbidden("This Pooldeck is read-only.".into()));
        }
        if self.role < ability.least_role() {
            let word = |role: Role| format!("{role:?}").to_lowercase();
            return Err(AuthError::Forbidden(format!(
                "This needs the {} role, and yours here is {}.",
                word(ability.least_role()),
                word(self.role)
            )));
        }
        Ok(())
    }

    /// The same, and in RBAC mode what Kubernetes has said of the user and this pool.
    pub fn require_on(&self, ability: Ability, namespace: Option<&str>, name: &str) -> Result<()> {
        self.require(ability)?;
        let rights = self.rights.as_ref();
        match rights.and_then(|rights| rights.denial(ability, namespace, Some(name))) {
            Some(why) => Err(AuthError::Forbidden(why)),
            None => Ok(()),
        }
    }

    /// Whoever could edit the pool may. It writes to no cluster, so read-only is no obstacle.
    pub fn may_acknowledge(&self, pool_key: &str) -> Result<()> {
        let (name, namespace) = match pool_key.split_once('/') {
            Some((name, namespace)) => (name, Some(namespace)),
            None => (pool_key, None),
        };
        let rights = self.rights.as_ref();
        let denial = rights.and_then(|rights| rights.denial(Ability::Edit, namespace, Some(name)));
        if denial.is_some() || self.role < Ability::Edit.least_role() {
            let why = "Only someone who may edit the pool can take, snooze or acknowledge what concerns it.";
            return Err(AuthError::Forbidden(self.advised(why)));
        }
        Ok(())
    }

    /// RBAC has no roles, so there an admin is whoever may delete every pool.
    fn standing(&self) -> Role {
        let rights = self.rights.as_ref();
        let is_operator =
            rights.is_some_and(|own| own.denial(Ability::Delete, None, None).is_some());
        if is_operator { Role::Operator } else { self.role }
    }

    pub fn sees_all_work(&self) -> bool {
        self.visibility.pools == Scope::Everywhere && !self.visibility.hides_pods()
    }

    pub fn is_admin(&self) -> bool {
        self.standing() == Role::Admin
    }

    /// The most that they may add to the monthly cost in a day.
    pub fn monthly_cap(&self) -> Option<f64> {
        self.settings.limits.monthly_increase.of(self.standing())
    }

    /// The user's own in RBAC mode, and otherwise those of Pooldeck's credentials.
    pub(super) async fn rights(&self) -> Arc<Rights> {
        if let Some(rights) = &self.rights {
            return rights.clone();
        }
        let reviewer = Reviewer { cluster: &self.cluster, cache: &self.reviews, user: None };
        reviewer.rights().await.unwrap_or_default()
    }

    pub fn protects(&self, pool: &str) -> bool {
        self.settings.protects(self.cluster.name(), pool)
    }
}
