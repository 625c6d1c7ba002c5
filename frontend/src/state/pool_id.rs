//! How the page names a pool in its addresses.

use crate::url::with_query;
use pooldeck_shared::{
    manifest,
    model::{Pool, pool_key},
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PoolId {
    pub name: String,
    pub namespace: Option<String>,
}

impl PoolId {
    pub fn new(name: &str, namespace: &Option<String>) -> Self {
        Self { name: name.into(), namespace: namespace.clone() }
    }

    pub fn of(pool: &Pool) -> Self {
        Self::new(&pool.name, &pool.namespace)
    }

    pub fn of_key(key: &str) -> Self {
        match key.split_once('/') {
            Some((name, namespace)) => Self::new(name, &Some(namespace.into())),
            None => Self::new(key, &None),
        }
    }

    pub fn in_manifest(yaml: &str) -> Self {
        Self::of(&Pool::of(&manifest::read_one(yaml).map(|tree| tree.value()).unwrap_or_default()))
    }

    pub fn key(&self) -> String {
        pool_key(self.namespace.as_deref(), &self.name)
    }

    /// `path`, with this pool's namespace in its query.
    pub fn within(&self, path: String) -> String {
        with_query(path, &[("namespace", self.namespace.as_deref().unwrap_or_default())])
    }
}
