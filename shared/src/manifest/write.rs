//! Values to YAML that kubectl reads back as the same values.

use super::{read::plain_scalars, scalar};
use serde_json::Value;

pub fn write(value: &Value) -> String {
    let Ok(mut yaml) = serde_yaml::to_string(value) else { return format!("{value:#}\n") };
    // serde_yaml follows YAML 1.2 and leaves `yes` or `1_000` bare, so quote what kubectl would misread.
    let mut strings = Vec::new();
    collect(value, &mut strings);
    for (span, string) in plain_scalars(&yaml).into_iter().zip(strings).rev() {
        if let (Some(span), Some(string)) = (span, string)
            && needs_quotes(string)
        {
            yaml.replace_range(span, &Value::from(string).to_string());
        }
    }
    yaml
}

fn needs_quotes(string: &str) -> bool {
    string == "<<" || !string.is_ascii() || !scalar::resolve(string).is_some_and(|read| read.is_string())
}

/// Each scalar in document order; `None` where it is not a string.
fn collect<'a>(value: &'a Value, strings: &mut Vec<Option<&'a str>>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, strings)),
        Value::Object(map) => {
            for (key, value) in map {
                strings.push(Some(key));
                collect(value, strings);
            }
        }
        scalar => strings.push(scalar.as_str()),
    }
}
