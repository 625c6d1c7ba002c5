//! Asks the API server what it would make of a write. That takes the right to make the write, so a
//! review goes on without the answer, and says so.

use super::planner::Planner;
use crate::{
    changes::Address,
    k8s::{Call, CallError},
};
use pooldeck_shared::{manifest::clean, model::Ability, review::Impact};
use serde_json::Value;

pub(super) enum DryRun {
    Passed {
        stored: Value,
        warnings: Vec<String>,
    },
    /// Why the user may not make the write.
    Denied(String),
}

impl DryRun {
    pub fn noted_in(self, impact: Impact) -> Impact {
        match self {
            Self::Passed { warnings, .. } => impact.with_policy_warnings(warnings),
            Self::Denied(why) => Impact { denial: Some(why), ..impact.unchecked() },
        }
    }
}

impl Planner<'_> {
    /// The manifest afterwards: the API server's, or else the one that would be `sent`, with the
    /// defaults of the cluster's schema.
    pub(super) async fn stored(&self, dry_run: &DryRun, sent: &Value) -> Value {
        match dry_run {
            DryRun::Passed { stored, .. } => stored.clone(),
            DryRun::Denied(_) => clean(&self.actor.cluster.schema().await.with_defaults(sent)),
        }
    }

    pub(super) async fn dry_run(
        &self,
        ability: Ability,
        address: &Address,
        call: Call,
    ) -> Result<DryRun, CallError> {
        if self.is_review
            && let Err(denial) = self.actor.require(ability)
        {
            return Ok(DryRun::Denied(denial.to_string()));
        }
        match self.actor.call::<Value>(call).await {
            Ok(answer) => {
                Ok(DryRun::Passed { stored: clean(&answer.body), warnings: answer.warnings })
            }
            Err(error)
                if self.is_review && error.code() == Some(403) && !error.is_policy_denial() =>
            {
                let own =
                    self.actor.require_on(ability, address.namespace.as_deref(), &address.name);
                let why = own
                    .err()
                    .map_or_else(|| format!("{}.", error.message()), |own| own.to_string());
                Ok(DryRun::Denied(why))
            }
            Err(error) => Err(error),
        }
    }
}
