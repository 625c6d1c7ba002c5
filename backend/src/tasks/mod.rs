//! Tasks and schedules. What a task does next is a rule of the `shared` crate. Here it is
//! reviewed, stored, and carried on by each cluster's leader through the engine.

mod operations;
mod reading;
mod review;
mod runner;
mod schedules;
mod steering;
mod steps;
mod unreadable;
mod views;

use crate::{
    auth::{Access, AuthError, Identity},
    changes::{ChangeError, Engine},
    clock::Clock,
    cluster::Cluster,
    database::{Database, DatabaseError, StoredTask},
    settings::Settings,
};
use parking_lot::Mutex;
use pooldeck_shared::{
    tasks::Times,
    time::{DAY, HOUR, Seconds},
};
use std::{collections::HashMap, sync::Arc};
use tokio::{sync::OnceCell, task::JoinHandle};

#[derive(Debug, thiserror::Error)]
pub enum TaskError {
    #[error("{explanation} Tasks take no step without it.")]
    Database { explanation: String, source: DatabaseError },
    #[error("There is no task {0} that you may see.")]
    NotFound(String),
    #[error(transparent)]
    Change(#[from] ChangeError),
}

impl From<AuthError> for TaskError {
    fn from(error: AuthError) -> Self {
        Self::Change(error.into())
    }
}

type Result<T> = std::result::Result<T, TaskError>;

fn refused(why: impl Into<String>) -> TaskError {
    ChangeError::Refused(why.into()).into()
}

pub struct Tasks {
    settings: Arc<Settings>,
    database: Arc<Database>,
    clock: Clock,
    engine: Arc<Engine>,
    access: Arc<Access>,
    posts: Vec<Post>,
    /// By user: the groups and the time of their last request here, until that is stored.
    callers: Mutex<HashMap<String, (Vec<String>, Seconds)>>,
    /// By task: the last step that this process began to send.
    sending: Mutex<HashMap<String, JoinHandle<()>>>,
    /// When this process began, and whether the database then lacked saves that it once had.
    started: Seconds,
    has_gone_back: OnceCell<bool>,
    /// With the day for which they were worked out.
    times: Mutex<(Seconds, Arc<Times>)>,
}

/// What this process has of one cluster's tasks.
struct Post {
    cluster: Arc<Cluster>,
    /// As last read, so that live pages never wait for the database.
    open: Mutex<Arc<Vec<StoredTask>>>,
    /// The ids of the open ones that are not among those.
    unreadable: Mutex<Vec<String>>,
}

impl Tasks {
    pub fn new(
        settings: &Arc<Settings>,
        database: &Arc<Database>,
        clock: &Clock,
        engine: &Arc<Engine>,
        access: &Arc<Access>,
        clusters: &[Arc<Cluster>],
    ) -> Self {
        let post = |cluster: &Arc<Cluster>| Post {
            cluster: cluster.clone(),
            open: Mutex::default(),
            unreadable: Mutex::default(),
        };
        Self {
            settings: settings.clone(),
            database: database.clone(),
            clock: clock.clone(),
            engine: engine.clone(),
            access: access.clone(),
            posts: clusters.iter().map(post).collect(),
            callers: Mutex::default(),
            sending: Mutex::default(),
            started: clock.now(),
            has_gone_back: OnceCell::new(),
            times: Mutex::default(),
        }
    }

    /// A task acts by the groups of its actor's last request, and only for so long after it.
    pub fn note_request(&self, identity: &Identity) {
        let request = (identity.groups.clone(), self.clock.now());
        self.callers.lock().insert(identity.user.clone(), request);
    }

    fn times(&self) -> Arc<Times> {
        let (settings, now, mut known) = (&self.settings, self.clock.now(), self.times.lock());
        if known.0 != now / DAY {
            let windows = settings
                .windows
                .iter()
                .map(|it| (it.name.clone(), it.spans(now).unwrap_or_default()));
            let (freezes, access) =
                (settings.freezes.clone(), Seconds::from(settings.task_access_hours) * HOUR);
            *known = (now / DAY, Times { windows: windows.collect(), freezes, access }.into());
        }
        known.1.clone()
    }

    fn post_of(&self, cluster: &str) -> Option<&Post> {
        self.posts.iter().find(|post| post.cluster.name() == cluster)
    }

    fn failure(&self) -> impl Fn(DatabaseError) -> TaskError {
        |source| TaskError::Database { explanation: self.database.explain(&source), source }
    }
}
