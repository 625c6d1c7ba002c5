//! Holds each request that is not a GET to the OpenAPI document, so a name that the document lacks
//! is refused. The types stay lenient, because what is stored shares them.

use crate::wording::{self, clipped, within, wrong_value};
use pooldeck_shared::{api::PAGE_USER_PARAMETER, text::nearest};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// A parsed value takes some fifty times the room of its text, and a list or a map far more.
const MOST_VALUES: usize = 100_000;
const MOST_LISTS_AND_MAPS: usize = 10_000;
const MOST_ITEMS: usize = 1_000;
/// Any text but `LONG_TEXTS` is a name.
const LONGEST_NAME: usize = 1_000;
const LONG_TEXTS: [&str; 4] = ["yaml", "base", "applied", "reason"];
/// A client may add these to every request.
const COMMON_PARAMETERS: [&str; 2] = ["namespace", PAGE_USER_PARAMETER];
/// It is an answer sent back, perhaps another version's. What it lacks can only hold a change.
const IMPACT: &str = "#/components/schemas/Impact";

type Checked<T = ()> = Result<T, String>;

pub struct Contract(Value);

/// One method of one route.
pub struct Route<'a> {
    document: &'a Value,
    operation: &'a Value,
}

impl Contract {
    pub fn of(document: &utoipa::openapi::OpenApi) -> Self {
        Self(serde_json::to_value(document).expect("the document is JSON"))
    }

    /// `path` is as the document has it, with its placeholders.
    pub fn route(&self, method: &str, path: &str) -> Route<'_> {
        Route { document: &self.0, operation: &self.0["paths"][path][method.to_ascii_lowercase()] }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl<'a> Route<'a> {
    pub fn check_query(&self, query: &str) -> Checked {
        let parameters =
            items(&self.operation["parameters"]).iter().filter(|it| it["in"] == "query");
        let known: Vec<&str> = parameters.filter_map(|it| it["name"].as_str()).collect();
        let is_known = |name: &str| known.contains(&name) || COMMON_PARAMETERS.contains(&name);
        let mut names = url::form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name);
        let Some(name) = names.find(|name| !is_known(name)) else { return Ok(()) };
        let advice = match nearest(&name, known) {
            Some(likely) => format!("Did you mean {likely}?"),
            None => "Remove it, or if it is a field, send it in the body.".into(),
        };
        Err(format!("This route has no query parameter {:?}. {advice}", clipped(&name)))
    }

    pub fn read<T: DeserializeOwned>(&self, body: &[u8]) -> Checked<T> {
        check_size(body)?;
        let value: Value = serde_json::from_slice(body)
            .map_err(|error| format!("The body is not JSON: {error}."))?;
        self.check(
            &self.operation["requestBody"]["content"]["application/json"]["schema"],
            &value,
            "",
        )?;
        drop(value);
        // Only the text shows a field that is there twice.
        wording::read("", &mut serde_json::Deserializer::from_slice(body))
    }

    fn check(&self, schema: &'a Value, value: &Value, field: &str) -> Checked {
        let parts = self.parts(schema, value, field)?;
        let Some(first) = parts.first() else { return Ok(()) };
        if let Some(wanted) = wanted_in_place_of(value, first) {
            return Err(wrong_value(field, &wanted, value));
        }
        let may_be_long = LONG_TEXTS.iter().any(|name| field.ends_with(name));
        match value {
            Value::Object(map) => self.check_map(&parts, map, field),
            Value::Array(list) if list.len() > MOST_ITEMS => {
                Err(format!("{field} may have {MOST_ITEMS} items at most."))
            }
            Value::Array(list) => list.iter().enumerate().try_for_each(|(index, item)| {
                self.check(&first["items"], item, &format!("{field}[{index}]"))
            }),
            Value::String(text) if text.len() > LONGEST_NAME && !may_be_long => {
                Err(format!("{field} may have {LONGEST_NAME} bytes at most."))
            }
            _ => Ok(()),
        }
    }

    fn check_map(&self, parts: &[&'a Value], map: &Map<String, Value>, place: &str) -> Checked {
        for (name, value) in map {
            let Some((_, schema)) = fields(parts).find(|(known, _)| known == name) else {
                let known: Vec<&str> = fields(parts).map(|(known, _)| known).collect();
                let advice = match nearest(name, known.iter().copied()) {
                    Some(likely) => format!("Did you mean {likely}?"),
                    None => format!("The fields are: {}.", known.join(", ")),
                };
                let field = within(place, &clipped(name));
                return Err(format!("This request has no field {field:?}. {advice}"));
            };
            self.check(schema, value, &within(place, name))?;
        }
        let mut required =
            parts.iter().flat_map(|part| items(&part["required"])).filter_map(Value::as_str);
        match required.find(|name| !map.contains_key(*name)) {
            Some(name) => Err(format!("The field {} is missing. Add it.", within(place, name))),
            None => Ok(()),
        }
    }

    /// The plain schemas that together describe this value. Without any, it may be anything.
    fn parts(&self, schema: &'a Value, value: &Value, field: &str) -> Checked<Vec<&'a Value>> {
        if let Some(reference) = schema["$ref"].as_str() {
            if reference == IMPACT {
                return check_reviewed(value).map(|()| Vec::new());
            }
            let named = self.document.pointer(&reference[1..]);
            return named.map_or(Ok(Vec::new()), |named| self.parts(named, value, field));
        }
        if let Some(all) = schema["allOf"].as_array() {
            let all = all.iter().map(|part| self.parts(part, value, field));
            return Ok(all.collect::<Checked<Vec<_>>>()?.concat());
        }
        match items(&schema["oneOf"]) {
            [] => Ok(vec![schema]),
            [some, none] if none["type"] == "null" => {
                self.parts(if value.is_null() { none } else { some }, value, field)
            }
            variants => self.variant(variants, value, field),
        }
    }

    /// A variant is told by its one field that has a single value, such as a task's `kind`.
    fn variant(
        &self,
        variants: &'a [Value],
        value: &Value,
        place: &str,
    ) -> Checked<Vec<&'a Value>> {
        if !value.is_object() {
            return Err(wrong_value(place, "a map", value));
        }
        let (mut tag, mut words) = ("", Vec::new());
        for variant in variants {
            let parts = self.parts(variant, value, place)?;
            let single = fields(&parts).find(|(_, schema)| items(&schema["enum"]).len() == 1);
            let Some((name, schema)) = single else { continue };
            if value[name] == schema["enum"][0] {
                return Ok(parts);
            }
            tag = name;
            words.push(schema["enum"][0].clone());
        }
        Err(match value.get(tag) {
            Some(found) => wrong_value(&within(place, tag), &one_of(&words), found),
            None => format!(
                "The field {} is missing. Add it, as {}.",
                within(place, tag),
                one_of(&words)
            ),
        })
    }
}

/// Every impact lists its effects. Anything else would be read as the review of a harmless change.
pub fn check_reviewed(reviewed: &Value) -> Checked {
    if reviewed["effects"].is_array() {
        return Ok(());
    }
    Err("reviewed has no list of effects, so it does not say what was reviewed. Send this request \
         with \"dryRun\": true, and give the impact that you get, whole, as reviewed. Or leave reviewed \
         out, to accept any impact."
        .into())
}

fn fields<'a>(parts: &[&'a Value]) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let all = parts.iter().filter_map(|part| part["properties"].as_object()).flatten();
    all.map(|(name, schema)| (name.as_str(), schema))
}

fn one_of(words: &[Value]) -> String {
    format!("one of {}", Vec::from_iter(words.iter().map(Value::to_string)).join(", "))
}

/// What the schema asks for, unless `value` is that.
fn wanted_in_place_of(value: &Value, schema: &Value) -> Option<String> {
    if let Some(words) = schema["enum"].as_array() {
        return (!words.contains(value)).then(|| one_of(words));
    }
    let allows =
        |name: &str| schema["type"] == name || items(&schema["type"]).iter().any(|it| it == name);
    let unless = |fits: bool, wanted: &str| (!fits).then(|| wanted.to_owned());
    if value.is_null() && allows("null") {
        None
    } else if allows("integer") {
        let (least, most) = match (schema["format"] == "int32", schema["minimum"].as_i64()) {
            (true, Some(least)) => (least, u32::MAX.into()),
            (true, None) => (i32::MIN.into(), i32::MAX.into()),
            (false, least) => (least.unwrap_or(i64::MIN), i64::MAX),
        };
        let fits = value.as_i64().is_some_and(|number| (least..=most).contains(&number));
        unless(fits, &format!("a whole number from {least} to {most}"))
    } else if allows("number") {
        unless(value.is_number(), "a number")
    } else if allows("string") {
        unless(value.is_string(), "text")
    } else if allows("boolean") {
        unless(value.is_boolean(), "true or false")
    } else if allows("array") {
        unless(value.is_array(), "a list")
    } else {
        unless(value.is_object(), "a map")
    }
}

/// Counts without building anything.
fn check_size(json: &[u8]) -> Checked {
    let (mut commas, mut openings, mut is_in_text) = (0, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_text = !is_in_text,
            b'\\' => _ = bytes.next(),
            b',' if !is_in_text => commas += 1,
            b'[' | b'{' if !is_in_text => openings += 1,
            _ => {}
        }
        if commas + openings > MOST_VALUES || openings > MOST_LISTS_AND_MAPS {
            return Err(format!(
                "A body may hold {MOST_VALUES} values, {MOST_LISTS_AND_MAPS} of them lists or maps. Send less."
            ));
        }
    }
    Ok(())
}
