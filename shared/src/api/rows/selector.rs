//! Label selectors, as `kubectl -l` takes them.

use crate::manifest::validate::{is_label_key, is_label_value};
use std::cmp::Ordering;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq)]
struct Requirement {
    key: String,
    /// `None` asks only whether the label is there.
    values: Option<Vec<String>>,
    negated: bool,
    /// With `>` or `<`: how the label's number has to compare with this one.
    bound: Option<(Ordering, i64)>,
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut in_set = false;
        let parts = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        let requirement = |part: &str| {
            Requirement::parse(part).ok_or_else(|| {
                format!(
                    "\"{part}\" is not a label selector. Write key=value, key!=value, key \
                     in (a,b), key or !key."
                )
            })
        };
        parts
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .map(requirement)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|Requirement { key, values, negated, bound }| {
            let found = label(key).is_some_and(|value| {
                if let Some((side, bound)) = bound {
                    return value.parse().is_ok_and(|number: i64| number.cmp(bound) == *side);
                }
                values.as_ref().is_none_or(|all| all.iter().any(|v| v == value))
            });
            found != *negated
        })
    }
}

impl Requirement {
    fn parse(text: &str) -> Option<Self> {
        if let Some((key, number)) = text.split_once(['>', '<']) {
            let side = if text.contains('>') { Ordering::Greater } else { Ordering::Less };
            let bound = Some((side, number.trim().parse().ok()?));
            let key = key.trim().to_owned();
            return is_label_key(&key).then_some(Self { key, values: None, negated: false, bound });
        }
        let (key, values, negated) = if let Some((head, set)) = text.split_once('(') {
            let (key, operator) =
                head.trim_end().rsplit_once(' ').filter(|(_, op)| ["in", "notin"].contains(op))?;
            (key, Some(set.strip_suffix(')')?), operator == "notin")
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Some(value), true)
        } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
            (key, Some(value), false)
        } else {
            (text.strip_prefix('!').unwrap_or(text), None, text.starts_with('!'))
        };
        let values: Option<Vec<String>> =
            values.map(|set| set.split(',').map(|value| value.trim().into()).collect());
        let valid =
            is_label_key(key.trim()) && values.iter().flatten().all(|value| is_label_value(value));
        valid.then(|| Self { key: key.trim().into(), values, negated, bound: None })
    }
}
