//! A Kubernetes event about a pool or a Node.

use crate::time::Seconds;

#[apply(wire!)]
#[derive(Default)]
pub struct KubeEvent {
    /// The name of the pool or Node.
    pub object: String,
    pub reason: String,
    pub message: String,
    pub warning: bool,
    pub count: i64,
    /// When it last happened.
    pub at: Seconds,
}
