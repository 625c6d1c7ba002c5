//! Random actions on untidy YAML, key by key, against a plain record of what was typed.

use super::{HEAD, Page, prefixes};
use crate::world::seeded;
use pooldeck_shared::{
    editor::form::{Action, Input, List, Reading},
    manifest::Path,
};
use proptest::{prelude::*, sample::select};
use serde_json::Value;
use std::collections::BTreeSet;

/// Comments that start with `row` are in a list, and may go with a row of it.
const UNTIDY: [&str; 4] = [
    "# keep top
metadata:
  name: p # keep name
spec: # keep spec
  instanceType: gd-8xh100ib-i128
  # keep above target
  targetNodes:   5   # keep target
  nodeLabels: # keep labels
    team: a # row team
    # row above tier
    \"tier\": 'b' # row tier

  gpu:
    # keep above version
    version: \"580\"
  prefill: # keep prefill
    timeout: 12h
  nodeTaints:
  - value: x # row value
    key: a
    effect: NoSchedule # row effect
  -   key: b # row b
      effect: NoExecute
  unknown: [1, 2] # keep unknown
# keep end",
    "metadata: {name: p} # keep name
spec:
    instanceType: gb200-4x
    targetRacks: 2 # keep racks
    autoscaling: yes # keep autoscaling
    minNodes: 0x2 # keep least
    maxNodes: # keep most
      9
    nodeLabels: {} # keep labels
    nodeAnnotations: {team: a, t: 1} # keep annotations
    nodeTaints: # keep taints
    gpu: {version: 580} # keep gpu
    image:
        name: >- # keep image
            folded
        kernel: ~ # keep kernel
    lifecycle: # keep lifecycle
    unknown: [1, 2]
",
    "metadata:
  name: &name p # keep name
  labels: &shared
    team: *name # keep team
spec:
  instanceType: gd-8xh100ib-i128
  targetNodes: &size 5 # keep target
  maxNodes: *size # keep most
  nodeLabels: *shared # keep labels
  nodeAnnotations:
    <<: *shared # row merged
    note: |
      two
      # lines
  unknown: [1, 2]
",
    "metadata: {name: p}
spec: { # keep spec
  instanceType: gd-8xh100ib-i128, # keep type
  targetNodes: 5, # keep target
  nodeLabels: {
    team: a, # row team
    tier: b # row tier
  },
  nodeTaints: [
    {key: a, effect: NoSchedule}, # row a
  ],
  unknown: [1, 2] # keep unknown
 }
",
];

const FIELDS: [(Input, &str); 11] = [
    (Input::Name, "metadata.name"),
    (Input::TargetNodes, "spec.targetNodes"),
    (Input::TargetRacks, "spec.targetRacks"),
    (Input::MinNodes, "spec.minNodes"),
    (Input::MaxNodes, "spec.maxNodes"),
    (Input::ScaleDown, "spec.lifecycle.scaleDownStrategy"),
    (Input::Driver, "spec.gpu.version"),
    (Input::ImageName, "spec.image.name"),
    (Input::Kernel, "spec.image.kernel"),
    (Input::PrefillTimeout, "spec.prefill.timeout"),
    (Input::PrefillNodes, "spec.prefill.maxNodes"),
];
const LISTS: [(List, &str); 3] = [
    (List::Labels, "nodeLabels"),
    (List::Annotations, "nodeAnnotations"),
    (List::Taints, "nodeTaints"),
];
const WORDS: [&str; 22] = [
    "", "team", "team", "teams", "tier", "t", "12", "010", "1e3", "-1.5", "yes", "null", "a: b",
    " #c ", "<<", "*x", "'\"", "{a, b}", "- |", "é“", "x.io/y", "~",
];

/// The text in each input.
#[derive(Clone, Debug, PartialEq)]
struct Screen {
    fields: Vec<String>,
    /// Keys and values.
    lists: Vec<Vec<[String; 2]>>,
}

impl Screen {
    fn shown(page: &Page) -> Self {
        let manifest = page.manifest();
        let form = Reading::new(&manifest, &page.form.held, &[]);
        let rows = |list| form.rows(list).into_iter().map(|row| [row.key.text, row.value.text]);
        Self {
            fields: FIELDS.map(|(input, _)| form.input(input).text).into(),
            lists: LISTS.map(|(list, _)| rows(list).collect()).into(),
        }
    }

    /// Read from the YAML, without the form's help.
    fn written(manifest: &Value) -> Self {
        let text = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let rows = |list: &Value| match list {
            Value::Object(map) => {
                map.iter().map(|(key, value)| [key.clone(), text(value)]).collect()
            }
            Value::Array(taints) => {
                taints.iter().map(|taint| [text(&taint["key"]), text(&taint["value"])]).collect()
            }
            _ => Vec::new(),
        };
        let field = |path| Path::parse(path).get(manifest).map(text).unwrap_or_default();
        Self {
            fields: FIELDS.map(|(_, path)| field(path)).into(),
            lists: LISTS.map(|(_, key)| rows(&manifest["spec"][key])).into(),
        }
    }

    fn rows(&mut self, list: List) -> &mut Vec<[String; 2]> {
        &mut self.lists[LISTS.iter().position(|(other, _)| *other == list).unwrap()]
    }

    fn input(&mut self, input: Input) -> Option<&mut String> {
        match input {
            Input::Key(list, index) => Some(&mut self.rows(list).get_mut(index)?[0]),
            Input::Value(list, index) => Some(&mut self.rows(list).get_mut(index)?[1]),
            _ => self.fields.get_mut(FIELDS.iter().position(|(other, _)| *other == input)?),
        }
    }

    /// What a person expects of `action`. It may fill in some inputs as `actual` has them.
    fn expect(&mut self, action: &Action, actual: &mut Self) {
        let mut fills = |inputs: [Input; 2]| {
            for input in inputs {
                *self.input(input).unwrap() = actual.input(input).unwrap().clone();
            }
        };
        match *action {
            Action::Autoscale(_) => fills([Input::MinNodes, Input::MaxNodes]),
            Action::CountInRacks(_) => fills([Input::TargetNodes, Input::TargetRacks]),
            Action::Enter(input, ref text) => *self.input(input).unwrap() = text.clone(),
            Action::Add(list) => self.rows(list).push(Default::default()),
            Action::Remove(list, index) => _ = self.rows(list).remove(index),
            _ => {}
        }
    }

    fn has_equal_keys(&self) -> bool {
        let keys =
            |rows: &[[String; 2]]| rows.iter().map(|[key, _]| key).collect::<BTreeSet<_>>().len();
        self.lists[..2].iter().any(|rows| keys(rows) < rows.len())
    }
}

/// One gesture: a click, or the keystrokes of a word.
fn gestures() -> impl Strategy<Value = Vec<Action>> {
    let lists = || select(LISTS.map(|(list, _)| list).to_vec());
    let input = prop_oneof![
        select(FIELDS.map(|(input, _)| input).to_vec()),
        (lists(), 0..3usize).prop_map(|(list, index)| Input::Key(list, index)),
        (lists(), 0..3usize).prop_map(|(list, index)| Input::Value(list, index)),
    ];
    let typing = (input, select(WORDS.to_vec())).prop_map(|(input, word)| {
        let keys = prefixes(word).into_iter().map(|text| Action::Enter(input, text));
        keys.chain([Action::Leave(input)]).collect()
    });
    let click = prop_oneof![
        1 => any::<bool>().prop_map(Action::Autoscale),
        1 => any::<bool>().prop_map(Action::KeepUnhealthy),
        1 => any::<bool>().prop_map(Action::CountInRacks),
        3 => lists().prop_map(Action::Add),
        2 => (lists(), 0..3usize).prop_map(|(list, index)| Action::Remove(list, index)),
    ];
    prop_oneof![2 => typing, 1 => click.prop_map(|action| vec![action])]
}

fn is_possible(action: &Action, page: &Page, screen: &mut Screen) -> bool {
    match *action {
        Action::Enter(input, _) => screen.input(input).is_some(),
        Action::Remove(list, index) => index < screen.rows(list).len(),
        Action::Add(list) => {
            Reading::new(&page.manifest(), &[], &[]).obstacle_to_adding(list).is_none()
        }
        _ => true,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, ..seeded() })]

    #[test]
    fn what_was_typed_is_shown_and_written_and_comments_stay(
        sample in select(UNTIDY.to_vec()),
        newline in select(vec!["\n", "\r\n"]),
        gestures in prop::collection::vec(gestures(), 1..14),
    ) {
        let mut page = Page::open(&format!("{HEAD}{sample}").replace('\n', newline));
        let mut expected = Screen::written(&page.base);
        let mut comments: Vec<&str> =
            sample.lines().filter_map(|line| Some(&line[line.find('#')?..])).collect();
        comments.retain(|comment| *comment != "# lines");
        for action in gestures.into_iter().flatten() {
            if !is_possible(&action, &page, &mut expected) {
                continue;
            }
            let step = format!("{action:?} on\n{}", page.form.text);
            page.act(action.clone());
            let step = format!("{step}\ngave\n{}", page.form.text);
            let mut shown = Screen::shown(&page);
            expected.expect(&action, &mut shown);
            prop_assert_eq!(&shown, &expected, "{}", step);

            let manifest = page.manifest();
            prop_assert_eq!(shown.has_equal_keys(), !page.form.held.is_empty(), "{}", step);
            if page.form.held.is_empty() {
                prop_assert_eq!(&Screen::written(&manifest), &shown, "{}", step);
            }
            prop_assert_eq!(&manifest["spec"]["unknown"], &page.base["spec"]["unknown"]);
            prop_assert_eq!(&manifest["metadata"]["labels"], &page.base["metadata"]["labels"]);
            if matches!(action, Action::Remove(..)) {
                comments.retain(|comment| comment.starts_with("# keep"));
            }
            for comment in &comments {
                prop_assert!(page.form.text.contains(comment), "{comment} went: {step}");
            }
        }
    }
}
