//! Making an edit: from a draft, a form or a dialog, and after a conflict.

pub mod change;
pub mod conflict;
pub mod draft;
pub mod form;
pub mod week;
