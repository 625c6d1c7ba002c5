//! What selectors and affinities ask of labels.

use crate::json::items;
use serde_json::Value;

#[apply(stored!)]
pub struct Requirement {
    pub key: String,
    pub test: Test,
}

#[apply(stored!)]
pub enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    DoesNotExist,
    Above(i64),
    Below(i64),
}

impl Requirement {
    /// Reads one of `matchExpressions`.
    pub fn of(expression: &Value) -> Option<Self> {
        let values: Vec<String> = items(&expression["values"])
            .iter()
            .map(|value| value.as_str().map(String::from))
            .collect::<Option<_>>()?;
        let test = match expression["operator"].as_str()? {
            "In" => Test::In(values),
            "NotIn" => Test::NotIn(values),
            "Exists" => Test::Exists,
            "DoesNotExist" => Test::DoesNotExist,
            "Gt" => Test::Above(values.first()?.parse().ok()?),
            "Lt" => Test::Below(values.first()?.parse().ok()?),
            _ => return None,
        };
        Some(Self { key: expression["key"].as_str()?.into(), test })
    }

    pub fn equal(key: &str, value: &str) -> Self {
        Self { key: key.into(), test: Test::In(vec![value.into()]) }
    }

    pub fn is_met<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.accepts(label(&self.key))
    }

    /// `label` is the value under its key.
    pub fn accepts(&self, label: Option<&str>) -> bool {
        let is_among = |values: &[String]| values.iter().any(|value| Some(value.as_str()) == label);
        let number = label.and_then(|label| label.parse::<i64>().ok());
        match &self.test {
            Test::In(values) => is_among(values),
            Test::NotIn(values) => !is_among(values),
            Test::Exists => label.is_some(),
            Test::DoesNotExist => label.is_none(),
            Test::Above(bound) => number.is_some_and(|number| number > *bound),
            Test::Below(bound) => number.is_some_and(|number| number < *bound),
        }
    }
}

/// Stands as a key for the Node's own name, which `matchFields` can ask for.
pub const NODE_NAME: &str = "metadata.name";

/// A Pod's `nodeSelector` and required Node affinity. A Node has to meet every requirement of at
/// least one of these terms.
#[apply(stored!)]
pub struct Terms(pub Vec<Vec<Requirement>>);

/// Any Node will do.
impl Default for Terms {
    fn default() -> Self {
        Self(vec![Vec::new()])
    }
}

impl Terms {
    /// `None` if the affinity cannot be read.
    pub fn of(selector: Vec<Requirement>, affinity: &Value) -> Option<Self> {
        let required = &affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let written = items(&required["nodeSelectorTerms"]);
        let selector = Self(vec![selector]);
        if written.is_empty() {
            return Some(selector);
        }
        let read = |term: &Value| {
            let all = items(&term["matchExpressions"]).iter().chain(items(&term["matchFields"]));
            all.map(Requirement::of).collect::<Option<Vec<_>>>()
        };
        let mut terms: Vec<_> = written.iter().map(read).collect::<Option<_>>()?;
        // To the scheduler an empty term matches no Node.
        terms.retain(|term| !term.is_empty());
        Some(selector.and(&Self(terms)))
    }

    pub fn and(&self, other: &Self) -> Self {
        let with = |left: &Vec<Requirement>| {
            Vec::from_iter(other.0.iter().map(|right| [left.as_slice(), right].concat()))
        };
        Self(self.0.iter().flat_map(with).collect())
    }

    /// Without what it asks of the Node's name. An alternative that names Nodes may not be open to
    /// a given one, so then none can be counted on to stand in for another.
    pub fn by_labels(self) -> Self {
        if !self.mention(NODE_NAME) {
            return self;
        }
        Self(vec![self.0.into_iter().flatten().filter(|each| each.key != NODE_NAME).collect()])
    }

    pub fn mention(&self, key: &str) -> bool {
        self.0.iter().flatten().any(|requirement| requirement.key == key)
    }

    pub fn are_met<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().any(|term| term.iter().all(|requirement| requirement.is_met(&label)))
    }
}

/// A required term of Pod affinity, or of anti-affinity.
#[apply(stored!)]
pub struct PodTerm {
    /// The label whose value makes two Nodes neighbours.
    pub key: String,
    pub selector: Vec<Requirement>,
    /// It looks beyond the Pod's own namespace.
    pub is_wide: bool,
}

impl PodTerm {
    /// Reads `podAffinity` or `podAntiAffinity`. `None` if it cannot be read.
    pub fn all(affinity: &Value) -> Option<Vec<Self>> {
        let terms = items(&affinity["requiredDuringSchedulingIgnoredDuringExecution"]);
        terms.iter().map(Self::of).collect()
    }

    fn of(term: &Value) -> Option<Self> {
        let written = &term["labelSelector"];
        let labels = written["matchLabels"].as_object().into_iter().flatten();
        let labels = labels.map(|(key, value)| Some(Requirement::equal(key, value.as_str()?)));
        let expressions = items(&written["matchExpressions"]).iter().map(Requirement::of);
        let mut selector: Vec<Requirement> = labels.chain(expressions).collect::<Option<_>>()?;
        selector.sort_by(|a, b| a.key.cmp(&b.key));
        if written.is_null() {
            // Without a selector it matches no Pod, and with an empty one all.
            selector.push(Requirement { key: String::new(), test: Test::Exists });
        }
        let is_wide =
            !(items(&term["namespaces"]).is_empty() && term["namespaceSelector"].is_null());
        Some(Self { key: term["topologyKey"].as_str()?.into(), selector, is_wide })
    }
}
