//! One copy of what many Nodes or Pods have in common.

use parking_lot::Mutex;
use pooldeck_shared::{model::Constraints, text::Text};
use serde::{Deserialize, Deserializer, de::Visitor};
use std::{
    collections::HashSet,
    hash::Hash,
    sync::{Arc, LazyLock},
};

static TEXTS: LazyLock<Mutex<HashSet<Text>>> = LazyLock::new(Mutex::default);
static CONSTRAINTS: Shared<Constraints> = LazyLock::new(Mutex::default);
static LABELS: Shared<[(Text, Text)]> = LazyLock::new(Mutex::default);

type Shared<T> = LazyLock<Mutex<HashSet<Arc<T>>>>;

pub fn text(text: &str) -> Text {
    let mut texts = TEXTS.lock();
    texts.get(text).cloned().unwrap_or_else(|| {
        let shared = Text::from(text);
        texts.insert(shared.clone());
        shared
    })
}

pub fn constraints(constraints: Constraints) -> Arc<Constraints> {
    one_of(&CONSTRAINTS, constraints.into())
}

pub fn labels(labels: Arc<[(Text, Text)]>) -> Arc<[(Text, Text)]> {
    one_of(&LABELS, labels)
}

fn one_of<T: Eq + Hash + ?Sized>(all: &Shared<T>, new: Arc<T>) -> Arc<T> {
    let mut all = all.lock();
    all.get(&new).cloned().unwrap_or_else(|| {
        all.insert(new.clone());
        new
    })
}

/// Forgets what nothing uses any more.
pub fn sweep() {
    CONSTRAINTS.lock().retain(|each| Arc::strong_count(each) > 1);
    LABELS.lock().retain(|each| Arc::strong_count(each) > 1);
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
