//! One copy of each string that many Nodes or Pods have in common.

use parking_lot::Mutex;
use pooldeck_shared::{model::Toleration, text::Text};
use serde::{Deserialize, Deserializer, de::Visitor};
use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
};

static TEXTS: LazyLock<Mutex<HashSet<Text>>> = LazyLock::new(Mutex::default);
static TOLERATIONS: LazyLock<Mutex<HashSet<Arc<[Toleration]>>>> = LazyLock::new(Mutex::default);

pub fn text(text: &str) -> Text {
    let mut texts = TEXTS.lock();
    texts.get(text).cloned().unwrap_or_else(|| {
        let shared = Text::from(text);
        texts.insert(shared.clone());
        shared
    })
}

pub fn tolerations(list: Vec<Toleration>) -> Arc<[Toleration]> {
    let mut lists = TOLERATIONS.lock();
    lists.get(list.as_slice()).cloned().unwrap_or_else(|| {
        let shared: Arc<[Toleration]> = list.into();
        lists.insert(shared.clone());
        shared
    })
}

/// Forgets what nothing uses any more.
pub fn sweep() {
    TOLERATIONS.lock().retain(|list| Arc::strong_count(list) > 1);
    TEXTS.lock().retain(Text::is_shared);
}

/// A string that is interned as it is read.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interned(pub Text);

impl Default for Interned {
    fn default() -> Self {
        Self(text(""))
    }
}

impl std::borrow::Borrow<str> for Interned {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Interned {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Interning)
    }
}

struct Interning;

impl Visitor<'_> for Interning {
    type Value = Interned;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E>(self, value: &str) -> Result<Interned, E> {
        Ok(Interned(text(value)))
    }
}
