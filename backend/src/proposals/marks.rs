//! How a pull request is known again: by its branch's name, and by a note in its description.
//! Both stay on the forge, so later versions must go on reading them.

use crate::{changes::Address, digest::digest, forge::Request};
use base64::{Engine, prelude::BASE64_STANDARD};
use pooldeck_shared::{
    api::RequestState,
    manifest::clean,
    repository::proposal,
    review::{Cost, Impact, signed_dollars},
};
use serde_json::{Value, json};

/// The format's version follows.
const NOTE_START: &str = "<!-- pooldeck-proposal ";
const NOTE_END: &str = " -->";
const LONGEST_WISH: usize = 4500;
const LONGEST_REASON: usize = 600;
const LONGEST_NAME: usize = 63;
/// Starts the title of a request whose review no longer holds.
pub const OUTDATED: &str = "[Outdated] ";
/// Starts its description.
pub const OUTDATED_HEADING: &str = "### ⛔ Outdated";
const SAFE_HEADING: &str = "### ✅";
const SPARES: &str = "spares";

/// The start of the name of every branch for this pool. Two clusters may share a repository.
pub fn branches_of_pool(folder: &str, address: &Address) -> String {
    let place = digest(&json!([folder, address.key()]).to_string());
    let name = address.name.chars().filter(|each| each.is_ascii_alphanumeric() || *each == '-');
    format!("pooldeck/{}-{}-", name.take(LONGEST_NAME).collect::<String>(), &place[..6])
}

/// The same for this one change.
pub fn branches_of_change(of_pool: &str, wish: &Value) -> String {
    format!("{of_pool}{}-", &digest(&wish.to_string())[..8])
}

/// The same change can be wanted again later, when its old branch may still be there. `number`
/// counts from 1, among those that start at one commit.
pub fn branch(family: &str, parent_commit: &str, number: usize) -> String {
    let parent = &parent_commit[..parent_commit.floor_char_boundary(7)];
    if number == 1 { format!("{family}{parent}") } else { format!("{family}{parent}-{number}") }
}

#[derive(Default)]
pub struct Note {
    /// `None` for one that is too large.
    pub wish: Option<Value>,
    /// A digest of the pool as it was reviewed. Version 1 has none.
    pub basis: Option<String>,
    /// What `outcome_of` gave for its review. Version 1 has none.
    pub outcome: Option<String>,
    pub user: Option<String>,
    pub reason: Option<String>,
}

fn basis_of(wish: Option<&Value>, live: &Value) -> String {
    digest(&proposal::basis(wish.unwrap_or(&Value::Null), &clean(live)).to_string())
}

/// The heart of a verdict, without the names that some readers may not see.
pub fn outcome_of(impact: &Impact) -> String {
    let work = if impact.spares_all_work() { SPARES } else { "ends" };
    format!("{work} {}", Cost::of([impact]).later.map_or("?".into(), signed_dollars))
}

impl Note {
    pub fn new(wish: Value, live: &Value, outcome: &str, user: &str, reason: Option<&str>) -> Self {
        let wish = Some(wish).filter(|wish| wish.to_string().len() <= LONGEST_WISH);
        let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
        Self {
            basis: Some(basis_of(wish.as_ref(), live)),
            outcome: Some(outcome.into()),
            user: Some(user.into()),
            reason: reason.map(|text| text[..text.floor_char_boundary(LONGEST_REASON)].into()),
            wish,
        }
    }

    /// For the end of a description.
    pub fn text(&self) -> String {
        let mut note = json!({
            "basis": self.basis,
            "outcome": self.outcome,
            "user": self.user,
            "reason": self.reason,
        });
        if let Some(wish) = &self.wish {
            note["wish"] = wish.clone();
        }
        format!("\n\n{NOTE_START}2 {}{NOTE_END}\n", BASE64_STANDARD.encode(note.to_string()))
    }

    /// An empty one, if it cannot be read.
    pub fn of(description: &str) -> Self {
        Self::read(description).unwrap_or_default()
    }

    fn read(description: &str) -> Option<Self> {
        let (prose, note) = description.rsplit_once(NOTE_START)?;
        let (version, encoded) = note.split_once(NOTE_END)?.0.split_once(' ')?;
        let note: Value = serde_json::from_slice(&BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        let text = |key: &str| note[key].as_str().map(String::from);
        match version {
            "1" => {
                let (user, reason) = proposer_in(prose).unzip();
                Some(Self { wish: Some(note), user, reason: reason.flatten(), ..Self::default() })
            }
            "2" => Some(Self {
                wish: note.get("wish").cloned(),
                basis: text("basis"),
                outcome: text("outcome"),
                user: text("user"),
                reason: text("reason"),
            }),
            _ => None,
        }
    }

    /// Whether the pool is as it asks. `live` is `Null` for none.
    pub fn has_arrived(&self, live: &Value) -> bool {
        self.wish.as_ref().is_some_and(|wish| proposal::has_arrived(wish, &clean(live)))
    }
}

/// Version 1 holds the wish alone. Who asked, and why, stand in the description above it.
fn proposer_in(description: &str) -> Option<(String, Option<String>)> {
    let description = description.replace("\r\n", "\n");
    let (_, rest) = description.split_once("\nProposed in Pooldeck by `")?;
    let (line, quoted) = rest.split_once('\n')?;
    let user = line.rsplit_once("`.")?.0.trim_matches('`').trim();
    let reason = || Some(quoted.trim().split_once('\n')?.1.rsplit_once('\n')?.0.to_owned());
    Some((user.into(), reason()))
}

/// Whether whoever merges it reads that it ends no work.
pub fn promises_safety(request: &Request) -> bool {
    let spares = match Note::of(&request.body).outcome {
        Some(outcome) => outcome.starts_with(SPARES),
        None => request.body.starts_with(SAFE_HEADING),
    };
    spares && !request.title.starts_with(OUTDATED) && !request.body.starts_with(OUTDATED_HEADING)
}

/// Whether it is open with a review that no longer holds for the pool as it is now. One that only
/// brings Git in line with the cluster is still wanted.
pub fn is_outdated(request: &Request, live: &Value) -> bool {
    let note = Note::of(&request.body);
    let has_moved = note.basis.as_ref().is_some_and(|basis| {
        *basis != basis_of(note.wish.as_ref(), live) && !note.has_arrived(live)
    });
    request.state == RequestState::Open && (has_moved || request.title.starts_with(OUTDATED))
}
