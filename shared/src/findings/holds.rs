//! Nodes that someone keeps out, and pays for.

use super::{Cause, Finding, Owner, Remedy};
use crate::{
    model::{Node, Scene},
    text::{count_verb, dollars},
    time::{HOUR, in_words},
};

pub fn find(scene: &Scene) -> Option<Finding> {
    let held = Vec::from_iter(scene.nodes().filter(|node| node.hold.is_some()));
    let holds = || held.iter().filter_map(|node| node.hold.as_ref());
    let is_overdue = holds().any(|hold| hold.until.is_some_and(|end| scene.now > end + HOUR));
    let title = format!("{} held", count_verb(held.len(), "Node", "is", "are"));
    let cost =
        scene.price().map(|price| format!(", at {} an hour", dollars(price * held.len() as f64)));
    let detail =
        format!("A held Node takes no new work, and is billed{}.", cost.unwrap_or_default());
    let finding = match is_overdue {
        true => Finding::new(
            Cause::Held,
            Owner::You,
            title,
            format!("{detail} No task has lifted a hold whose time is up."),
        ),
        false => Finding::intended(Cause::Held, title, &detail),
    };
    let step = match scene.hosts.iter().any(|it| it.node.hold.is_some() && it.suspicion.is_some()) {
        true => "Ask Support to replace it, with the ticket on the Node's page.",
        false => "Lift the hold on the Node's page. Only Support can replace it.",
    };
    let remedy = held.iter().any(|node| node.is_kept_out()).then_some(Remedy::Ticket);
    let line = |node: &&Node| {
        let hold = node.hold.as_ref()?;
        let by = Some(&hold.by).filter(|by| !by.is_empty()).map(|by| format!(", by {by}"));
        let until = hold.until.map(|end| format!(", until {}", in_words(end)));
        let why = Some(&hold.why).filter(|why| !why.is_empty()).map(|why| format!(": {why}"));
        Some(node.name.to_string() + &String::from_iter([by, until, why].into_iter().flatten()))
    };
    let lines = Vec::from_iter(held.iter().filter_map(line));
    (!held.is_empty()).then(|| finding.next(step, remedy).evidence(lines).on(held))
}
