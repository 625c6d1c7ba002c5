//! Label selectors, as `kubectl -l` takes them.

use crate::{
    manifest::validate::{is_label_key, is_label_value},
    model::{Requirement, Test},
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector(Vec<Requirement>);

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut in_set = false;
        let parts = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        let requirement = |part: &str| {
            read_requirement(part).ok_or_else(|| {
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
        self.0.iter().all(|requirement| requirement.is_met(&label))
    }
}

fn read_requirement(text: &str) -> Option<Requirement> {
    let values = |set: &str| {
        let values: Vec<String> = set.split(',').map(|value| value.trim().into()).collect();
        values.iter().all(|value| is_label_value(value)).then_some(values)
    };
    let (key, test) = if let Some((key, number)) = text.split_once('>') {
        (key, Test::Above(number.trim().parse().ok()?))
    } else if let Some((key, number)) = text.split_once('<') {
        (key, Test::Below(number.trim().parse().ok()?))
    } else if let Some((head, set)) = text.split_once('(') {
        let values = values(set.strip_suffix(')')?)?;
        match head.trim_end().rsplit_once(' ')? {
            (key, "in") => (key, Test::In(values)),
            (key, "notin") => (key, Test::NotIn(values)),
            _ => return None,
        }
    } else if let Some((key, value)) = text.split_once("!=") {
        (key, Test::NotIn(values(value)?))
    } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
        (key, Test::In(values(value)?))
    } else {
        text.strip_prefix('!').map_or((text, Test::Exists), |key| (key, Test::DoesNotExist))
    };
    is_label_key(key.trim()).then(|| Requirement { key: key.trim().into(), test })
}
