//! The client for one Kubernetes API server. It knows no rule of ours.
//!
//! `kubeconfig` says where the server is and who we are, `login` gets the credential, `transport`
//! makes the client, and `dialer` keeps the three current for `connection`.

mod call;
mod connection;
mod dialer;
mod error;
mod impersonation;
mod kubeconfig;
mod login;
mod protobuf;
mod proxy;
mod tls;
mod transport;

pub use call::{ANY_VERSION, Call, Collection, Mode, REVIEW_GRACE, REVIEW_MANAGER, path_segment};
pub use connection::{Answer, Connection};
pub use error::CallError;
pub use impersonation::Impersonation;
pub use protobuf::{Transcode, transcode};
