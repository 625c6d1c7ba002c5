//! What the form shows is what is written.

mod random;

use pooldeck_shared::{
    editor::{
        change::check_draft,
        form::{Action, Form, Input, List, Reading, Shown, manifest_of, row_ids},
    },
    manifest::{Severity, changed_fields, clean, schema::Schema, validate::Rules},
    model::Catalog,
};
use serde_json::{Value, json};

const HEAD: &str = "apiVersion: compute.coreweave.com/v1alpha1\nkind: NodePool\n";

struct Page {
    form: Form,
    base: Value,
}

impl Page {
    fn open(text: &str) -> Self {
        Self { form: Form::new(text, Vec::new()), base: manifest_of(text).unwrap() }
    }

    fn with_spec(spec: &str) -> Self {
        Self::open(&format!("{HEAD}metadata:\n  name: p\nspec:\n  instanceType: b200-8x\n{spec}"))
    }

    fn act(&mut self, action: Action) {
        self.form.act(&action, &self.base);
    }

    /// Empties the input, and types one key after the other.
    fn retype(&mut self, input: Input, text: &str) {
        for typed in prefixes(text) {
            self.act(Action::Enter(input, typed));
        }
        self.act(Action::Leave(input));
    }

    fn manifest(&self) -> Value {
        manifest_of(&self.form.text).unwrap_or_else(|| panic!("unreadable:\n{}", self.form.text))
    }

    fn changes(&self) -> Vec<String> {
        changed_fields(&self.base, &clean(&self.manifest()))
    }

    fn shown(&self, input: Input) -> Shown {
        let rules = Rules { schema: Schema::documented(), catalog: &Catalog::default() };
        let remarks = check_draft(&self.form.text, None, rules).remarks;
        Reading::new(&self.manifest(), &self.form.held, &remarks).input(input)
    }

    fn error_at(&self, input: Input) -> Option<String> {
        let mark = self.shown(input).mark?;
        (mark.severity == Severity::Error).then_some(mark.message)
    }
}

fn prefixes(text: &str) -> Vec<String> {
    (0..=text.chars().count()).map(|length| text.chars().take(length).collect()).collect()
}

#[test]
fn a_key_that_another_row_has_is_an_error_until_one_of_them_changes() {
    let mut page = Page::with_spec("  nodeLabels:\n    team: a # first\n");
    let [first, second] = [0, 1].map(|index| Input::Key(List::Labels, index));
    page.act(Action::Add(List::Labels));
    page.retype(second, "team");
    page.retype(Input::Value(List::Labels, 1), "b");
    assert_eq!(page.shown(second).text, "team");
    assert!(page.error_at(second).unwrap().starts_with("Another label has the key \"team\""));
    assert_eq!(page.form.held.len(), 1);

    page.act(Action::Enter(first, "teams".into()));
    assert_eq!(page.form.held, []);
    assert!(page.form.text.ends_with("teams: a # first\n    team: b\n"), "{}", page.form.text);
}

#[test]
fn a_held_key_is_written_when_the_yaml_frees_it_and_two_rows_can_swap_keys() {
    let labels = "  nodeLabels:\n    a: one # 1\n    b: two # 2\n";
    let enter = |index, key: &str| Action::Enter(Input::Key(List::Labels, index), key.into());
    let mut page = Page::with_spec(labels);
    page.act(enter(0, "b"));
    page.act(enter(1, "a"));
    assert!(page.form.text.ends_with("b: one # 1\n    a: two # 2\n"), "{}", page.form.text);

    page.act(enter(0, "a"));
    page.form.text = page.form.text.replace("a: two", "c: two");
    page.form.catch_up();
    assert_eq!(page.manifest()["spec"]["nodeLabels"], json!({ "a": "one", "c": "two" }));
}

#[test]
fn a_retyped_field_keeps_its_place_and_its_comments() {
    let spec = "  gpu: # why\n    # since March\n    version: '580' # tested\n  image:\n    \
                kernel: old\n  targetNodes: 5 # agreed\n";
    let mut page = Page::with_spec(spec);
    let before = page.form.text.clone();
    page.retype(Input::Driver, "");
    page.retype(Input::Driver, "595");
    page.retype(Input::Kernel, "new");
    page.retype(Input::TargetNodes, "18");
    let expected = before.replace("580", "595").replace("old", "new").replace(": 5 #", ": 18 #");
    assert_eq!(page.form.text, expected);
    page.act(Action::CountInRacks(true));
    assert!(page.form.text.ends_with("targetRacks: 1 # agreed\n"));
}

#[test]
fn a_field_that_is_filled_and_emptied_leaves_nothing() {
    let mut page = Page::with_spec("  targetNodes: 5 # agreed\n# end\n");
    let before = page.form.text.clone();
    for (input, text) in [(Input::Driver, "580"), (Input::PrefillNodes, "2")] {
        page.retype(input, text);
        page.retype(input, "");
    }
    page.act(Action::KeepUnhealthy(true));
    page.act(Action::KeepUnhealthy(false));
    page.act(Action::Add(List::Taints));
    page.act(Action::Remove(List::Taints, 0));
    assert_eq!(page.form.text, before);
}

#[test]
fn a_bad_value_is_marked_at_its_own_input() {
    let mut page = Page::with_spec("  targetNodes: 5\n  nodeLabels: {x.io/a: b}\n");
    page.act(Action::Add(List::Taints));
    for (input, good, bad, word) in [
        (Input::Name, "p", "P", "not a valid name"),
        (Input::TargetNodes, "5", "-1", "0 or more"),
        (Input::TargetNodes, "5", "010", "no 0 in front"),
        (Input::TargetNodes, "5", "", "Set targetNodes"),
        (Input::PrefillTimeout, "2h", "2d", "not a duration"),
        (Input::Key(List::Labels, 0), "x.io/a", "a b", "not a valid key"),
        (Input::Value(List::Labels, 0), "b", "a b", "not a valid value"),
        (Input::Key(List::Taints, 0), "a", "", "not a valid taint key"),
    ] {
        page.retype(input, bad);
        assert!(page.error_at(input).is_some_and(|error| error.contains(word)), "{input:?}");
        page.retype(input, good);
        assert_eq!(page.error_at(input), None);
    }
}

#[test]
fn autoscaling_gets_a_range_around_the_size_and_leaves_nothing_when_unticked() {
    for (spec, range) in [
        ("  targetNodes: 5\n", [5, 6]),
        ("  targetNodes: 0\n", [0, 1]),
        ("  targetNodes: 40\n  autoscaling: false\n  minNodes: 0\n  maxNodes: 0 # off\n", [40, 50]),
        ("  targetNodes: 5\n  minNodes: 2\n  maxNodes: 8\n", [2, 8]),
        ("  targetNodes: 5\n  maxNodes: 8\n", [5, 8]),
    ] {
        let mut page = Page::with_spec(spec);
        let before = page.form.text.clone();
        page.act(Action::Autoscale(true));
        let spec = &page.manifest()["spec"];
        assert_eq!([&spec["minNodes"], &spec["maxNodes"]], range);
        page.retype(Input::MaxNodes, "99");
        page.act(Action::Autoscale(false));
        assert_eq!(page.form.text, before);
    }
}

#[test]
fn unticking_an_autoscaled_pool_takes_its_range_and_ticking_gives_it_back() {
    let mut page =
        Page::with_spec("  targetNodes: 5\n  autoscaling: true\n  minNodes: 2\n  maxNodes: 8\n");
    page.act(Action::Autoscale(false));
    assert!(page.form.text.ends_with("targetNodes: 5\n  autoscaling: false\n"));
    page.act(Action::Autoscale(true));
    assert_eq!(page.changes(), [""; 0]);
}

#[test]
fn a_value_of_several_lines_cannot_be_typed_over() {
    let page = Page::with_spec("  nodeAnnotations:\n    a: |\n      one\n      two\n    b: c\n");
    let is_locked = |index| page.shown(Input::Value(List::Annotations, index)).is_locked;
    assert_eq!([is_locked(0), is_locked(1)], [true, false]);
}

#[test]
fn a_row_keeps_its_id_when_it_is_retyped_or_others_come_and_go() {
    let mut rows = Vec::new();
    for (keys, ids) in [
        ("a b c", vec![1, 2, 3]),
        ("a bb c", vec![1, 2, 3]),
        ("a a c", vec![1, 2, 3]),
        ("a b c", vec![1, 2, 3]),
        ("b c", vec![2, 3]),
        ("z b c", vec![4, 2, 3]),
    ] {
        rows = row_ids(&rows, keys.split(' ').map(String::from).collect());
        assert_eq!(rows.iter().map(|(id, _)| *id).collect::<Vec<_>>(), ids, "{keys}");
    }
}
