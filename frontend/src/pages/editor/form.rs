//! The fields of a Node Pool that fit an input, as a form.

use super::{fields::Fields, metadata::Rows, schedule::Week};
use crate::{
    state::session,
    ui::{Notice, Select, Tone, legend, options, plain_notice},
};
use leptos::prelude::*;
use pooldeck_shared::{
    cks::unconfirmed::ROLLOUT_ON_COMMAND,
    editor::form::{Action, Input, List},
    manifest::validate::prefill_obstacle,
    model::{InstanceType, Spec, rollout::strategy_in_words},
    text::dollars,
};

#[component]
pub fn Form(fields: Fields, is_new: bool) -> impl IntoView {
    let session = session();
    let spec = Memo::new(move |_| Spec::of(&fields.shown.read()));
    let hardware = Memo::new(move |_| session.catalog.get(&spec.read().instance_type).cloned());
    let strategies = [
        ("", "Default (OnSpecUpdate)"),
        ("OnSpecUpdate", "OnSpecUpdate"),
        ("Manual", "Manual"),
        ("Always", "Always"),
        (ROLLOUT_ON_COMMAND, ROLLOUT_ON_COMMAND),
    ];
    let trains = [("", "Not set"), ("stable", "stable"), ("latest", "latest")];
    let prefill = [("", "CKS's default"), ("true", "On"), ("false", "Off")];
    view! {
        <fieldset class="form" aria-label="Form" disabled=move || !fields.is_readable()>
            <Identity fields hardware is_new />
            <Size fields hardware />
            <Week fields />
            <Rows fields title="Node labels" list=List::Labels />
            <Rows fields title="Node annotations" list=List::Annotations />
            <Rows fields title="Node taints" list=List::Taints />
            <fieldset>
                {legend("Driver and image")}
                {fields.text("Driver major version", Input::Driver, "CKS's default")}
                {fields.text("Or a driver release", Input::DriverRelease, "")}
                {fields.choice("Update strategy", Input::UpdateStrategy, &strategies)}
                <p class="note">{move || strategy_in_words(&spec.read().update_strategy)}</p>
                <details>
                    <summary>"A specific image, on Support's advice only"</summary>
                    <div class="row">
                        {fields.text("Image name", Input::ImageName, "")}
                        {fields.text("Kernel", Input::Kernel, "")}
                        {fields.choice("Release train", Input::ReleaseTrain, &trains)}
                    </div>
                </details>
            </fieldset>
            <fieldset>
                {legend("Prefill")}
                <p class="note">"Brings a replacement before a faulty Node is drained."</p>
                {fields.choice("Prefill", Input::Prefill, &prefill)}
                {fields.text("Timeout, up to 24h", Input::PrefillTimeout, "24h")}
                {fields.text("At once, 1 to 4", Input::PrefillNodes, "3")}
                {move || {
                    prefill_obstacle(&spec.read(), hardware.read().as_ref())
                        .map(|title| view! { <Notice tone=Tone::Info title /> })
                }}
            </fieldset>
        </fieldset>
    }
}

/// Stands in for the form, which would show one pool while several are written.
#[component]
pub fn NoForm() -> impl IntoView {
    plain_notice(
        Tone::Info,
        "This is a file of several documents, or a list",
        "The form edits one pool, so edit the YAML. The review shows each pool's change.",
    )
}

type Hardware = Memo<Option<InstanceType>>;

#[component]
fn Identity(fields: Fields, hardware: Hardware, is_new: bool) -> impl IntoView {
    let is_spot = Memo::new(move |_| Spec::of(&fields.shown.read()).spot);
    let known = StoredValue::new(session());
    let describe = move |hardware: &InstanceType| {
        let price = known.read_value().prices.get(&hardware.name, is_spot.get());
        let class = if is_spot.get() { " as spot" } else { "" };
        let price = match price {
            Some(price) => format!("{}/h{class}", dollars(price.hourly)),
            None => format!("price{class} unknown"),
        };
        format!("{} · {price}", hardware.hardware())
    };
    let types = Signal::derive(move || {
        let option = |each: &InstanceType| {
            (each.name.clone(), format!("{} · {}", each.name, describe(each)))
        };
        known.get_value().catalog.types.iter().map(option).collect::<Vec<_>>()
    });
    let classes =
        options(&[("default", "Reserved or on-demand"), ("spot", "Spot: can be taken back")]);
    let [name, class, kind] = [Input::Name, Input::ComputeClass, Input::InstanceType]
        .map(|input| fields.control(input).fixed_if(!is_new));
    let summary = move || hardware.get().map(|known| format!("{}. ", describe(&known)));
    view! {
        <fieldset>
            {legend("Pool")} {name.above_mark(name.text_field("Name".to_owned().into(), ""))}
            {class.above_mark(class.select("Compute class", classes))}
            <div class="wide">{kind.above_mark(kind.select("Instance type", types))}</div>
            <p class="note">{summary} "These three cannot be changed once the pool exists."</p>
        </fieldset>
    }
}

#[component]
fn Size(fields: Fields, hardware: Hardware) -> impl IntoView {
    let in_racks = Memo::new(move |_| fields.read(|form| form.is_in_racks()));
    let has_range = Memo::new(move |_| fields.read(|form| form.has_range()));
    let switch = move |unit: String| fields.act(Action::CountInRacks(unit == "racks"));
    let unit = Signal::derive(move || if in_racks.get() { "racks" } else { "nodes" }.to_owned());
    let no_racks = Signal::derive(move || {
        !in_racks.get() && hardware.read().as_ref().is_some_and(|known| !known.rack)
    });
    let strategies = [
        ("", "Default (IdleOnly)"),
        ("IdleOnly", "IdleOnly: wait for idle Nodes"),
        ("PreferIdle", "PreferIdle: end work if need be"),
    ];
    let autoscaling = "Autoscaling: the Cluster Autoscaler owns the target";
    let keep_unhealthy = "Disable eviction of unhealthy Nodes: they stay, and none is replaced";
    view! {
        <fieldset>
            {legend("Size")}
            <Show
                when=move || in_racks.get()
                fallback=move || fields.text("Target Nodes", Input::TargetNodes, "")
            >
                {fields.text("Target racks", Input::TargetRacks, "")}
            </Show>
            <Select
                label="Counted in"
                options=options(&[("nodes", "Nodes"), ("racks", "Racks of 18")])
                value=unit
                set=switch
                disabled=no_racks
            /> {fields.flag(autoscaling, Input::Autoscaling, Action::Autoscale)}
            <Show when=move || {
                has_range.get()
            }>
                {fields.text("Minimum Nodes", Input::MinNodes, "")}
                {fields.text("Maximum Nodes", Input::MaxNodes, "")}
            </Show>
            <div class="wide">
                {fields.choice("Scale-down strategy", Input::ScaleDown, &strategies)}
            </div> {fields.flag(keep_unhealthy, Input::KeepUnhealthy, Action::KeepUnhealthy)}
            {fields.text("Scheduling priority", Input::Priority, "0")}
            <p class="note">
                "When Nodes are scarce, your organisation's pool with the higher priority gets them first."
            </p>
        </fieldset>
    }
}
