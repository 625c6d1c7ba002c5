//! The writes that the history cannot list yet.

use super::{
    Address, Engine,
    entry::{Intent, NodesIntent},
    journal,
};
use crate::auth::Actor;

impl Engine {
    /// A warning for each write that has been sent and may yet turn out to have landed.
    pub async fn unsettled(&self, actor: &Actor, pool: Option<&Address>) -> Vec<String> {
        let cluster_id = &self.database.cluster_id(&actor.cluster).await;
        let open = self.database.open_entries(cluster_id).await.map(journal::parse);
        let mut warnings = Vec::new();
        for entry in open.iter().flatten() {
            let mut pools: Vec<&Address> = match &entry.intent {
                Intent::Pool(intent) => vec![&intent.address],
                Intent::Cwic(intent) => vec![&intent.address],
                Intent::Nodes(NodesIntent { targets, .. }) | Intent::Chore { targets } => {
                    targets.iter().flat_map(|target| &target.pool).collect()
                }
            };
            pools.retain(|each| {
                actor.visibility.pools.includes(each.namespace.as_deref(), &each.name)
            });
            let Some(concerned) = pools.iter().find(|each| pool.is_none_or(|pool| pool == **each))
            else {
                continue;
            };
            warnings.push(format!(
                "{} sent a change to {} ({}), and its outcome is not known yet. It appears here \
                 if it was made.",
                entry.note.user.as_deref().unwrap_or_default(),
                concerned.name,
                entry.note.action.map_or("", |action| action.name()),
            ));
        }
        warnings
    }
}
