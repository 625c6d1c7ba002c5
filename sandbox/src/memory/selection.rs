//! The `labelSelector` and `fieldSelector` of a list or a watch.

use super::refusal::Refusal;
use crate::api::text;
use axum::http::StatusCode;
use pooldeck_shared::api::Selector;
use serde_json::Value;

#[derive(Clone)]
pub struct Selection {
    labels: Selector,
    fields: Vec<FieldTest>,
}

#[derive(Clone)]
struct FieldTest {
    path: String,
    value: String,
    is_negated: bool,
}

impl Selection {
    pub fn parse(labels: &str, fields: &str) -> Result<Self, Refusal> {
        let refuse = |message| Refusal::new(StatusCode::BAD_REQUEST, "BadRequest", message);
        let mut selection =
            Self { labels: Selector::parse(labels).map_err(refuse)?, fields: Vec::new() };
        for part in fields.split(',').filter(|part| !part.is_empty()) {
            let test = FieldTest::parse(part)
                .ok_or_else(|| refuse(format!("invalid field selector: {part}")))?;
            selection.fields.push(test);
        }
        Ok(selection)
    }

    pub fn covers(&self, object: &Value) -> bool {
        let has_labels = self.labels.matches(|key| object["metadata"]["labels"][key].as_str());
        has_labels && self.fields.iter().all(|test| test.passes(object))
    }
}

impl FieldTest {
    fn parse(part: &str) -> Option<Self> {
        let operator = ["!=", "==", "="].into_iter().find(|operator| part.contains(operator))?;
        let (path, value) = part.split_once(operator)?;
        Some(Self { path: path.into(), value: value.into(), is_negated: operator == "!=" })
    }

    fn passes(&self, object: &Value) -> bool {
        let field = self.path.split('.').fold(object, |value, key| &value[key]);
        (text(field) == self.value) != self.is_negated
    }
}
