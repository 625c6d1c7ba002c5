//! What a selector or an affinity asks of one label.

use crate::json::items;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Requirement {
    pub key: String,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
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

    pub fn is_met<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        let label = label(&self.key);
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
