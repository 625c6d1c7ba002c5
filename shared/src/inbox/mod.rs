//! Everything that needs a person, as one list, and the messages that announce it.

mod handling;
mod item;
mod messages;
mod outline;
mod sources;

pub use handling::{Handling, InboxAction, InboxVerb};
pub use item::{DestinationRow, Inbox, InboxItem, InboxKind, InboxLine, InboxSummary};
pub use messages::{Message, Notification};
pub use outline::Outline;
