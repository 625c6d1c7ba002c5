//! One cluster's repository, with what is remembered of it to spare the forge's rate limit.

use super::{
    ProposalError,
    marks::{self, OUTDATED, OUTDATED_HEADING},
};
use crate::{
    changes::Address,
    clock::Clock,
    cluster::Cluster,
    forge::{Blob, Forge, ForgeError, Request, Result, Snapshot},
    memo::Memo,
    settings::Repository,
};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use pooldeck_shared::{
    api::RequestState,
    repository::{
        FileChange, InGit, NotProposable, Origin, PoolChange, SourceFile, edit_repository,
        has_manifest_name, pool_in_git,
    },
    time::{DAY, Seconds},
};
use serde_json::Value;
use std::{
    cmp::Reverse,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

const MOST_FILES: usize = 1000;
const READS_AT_ONCE: usize = 8;
/// However many pages are open, the forge is asked no more often.
const POLL_LIFETIME: Seconds = 10;

/// The manifests in the folder, as one commit has them.
pub struct Checkout {
    pub snapshot: Snapshot,
    files: Vec<SourceFile>,
}

pub struct RepositoryEdit {
    pub checkout: Arc<Checkout>,
    pub changes: Vec<FileChange>,
    /// Before the change. `None` for a new one.
    pub pool: Option<InGit>,
}

pub struct Source {
    pub forge: Forge,
    pub cluster: Arc<Cluster>,
    clock: Clock,
    /// By blob id, which changes with the content.
    contents: Memo<Arc<[u8]>>,
    last_checkout: Mutex<Option<Arc<Checkout>>>,
    checkouts: Memo<Arc<Checkout>>,
    lists: Memo<Arc<[Request]>>,
    /// Goes up with each request that is opened or changed here, and so outdates the list.
    generation: AtomicU64,
}

impl Source {
    pub fn new(
        settings: &Repository,
        cluster: &Arc<Cluster>,
        clock: &Clock,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            forge: Forge::new(settings, clock)?,
            cluster: cluster.clone(),
            clock: clock.clone(),
            contents: Memo::default(),
            last_checkout: Mutex::default(),
            checkouts: Memo::default(),
            lists: Memo::default(),
            generation: AtomicU64::new(0),
        })
    }

    pub fn branches_of(&self, address: &Address) -> String {
        marks::branches_of_pool(&self.forge.settings.folder, address)
    }

    /// What the change does to the branch as it is now.
    pub async fn edit(
        &self,
        change: &PoolChange,
        live: &Value,
    ) -> Result<RepositoryEdit, ProposalError> {
        let checkout = self.fresh_checkout().await?;
        let explain = |why| match why {
            NotProposable::Refused(why) => ProposalError::Refused(why),
            NotProposable::AlreadyIn(file) => ProposalError::AlreadyIn(file),
            NotProposable::Absent => {
                ProposalError::Absent { place: self.place(), pool: change.name.clone() }
            }
        };
        let folder = &self.forge.settings.folder;
        let changes = edit_repository(&checkout.files, folder, change, live).map_err(explain)?;
        let pool = (!live.is_null()).then(|| pool_in_git(&checkout.files, live));
        Ok(RepositoryEdit { pool: pool.transpose().map_err(explain)?, checkout, changes })
    }

    /// The pool as the branch had it a moment ago. `None` if no file defines it.
    pub async fn pool(&self, live: &Value) -> Result<Option<InGit>, ProposalError> {
        let read = async { Ok::<_, ForgeError>((self.fresh_checkout().await?, POLL_LIFETIME)) };
        let checkout = self.checkouts.get(String::new(), || self.clock.now(), read).await?;
        match pool_in_git(&checkout.files, live) {
            Err(NotProposable::Refused(why)) => Err(ProposalError::Refused(why)),
            found => Ok(found.ok()),
        }
    }

    fn place(&self) -> String {
        let Repository { repository, folder, branch, .. } = &self.forge.settings;
        let folder = if folder.is_empty() { String::new() } else { format!("{folder} of ") };
        format!("{folder}{repository}, on the branch {branch},")
    }

    async fn fresh_checkout(&self) -> Result<Arc<Checkout>> {
        let head = self.forge.head().await?;
        let last = self.last_checkout.lock().clone();
        if let Some(last) = last.filter(|last| last.snapshot.head.commit == head.commit) {
            return Ok(last);
        }
        let snapshot = self.forge.snapshot(head).await?;
        let manifests = snapshot.blobs.iter().filter(|blob| has_manifest_name(&blob.path));
        let reads: Vec<_> = manifests.map(|blob| self.file(blob)).collect();
        if reads.len() > MOST_FILES {
            return Err(ForgeError::TooManyFiles);
        }
        let files = futures::stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
        let checkout = Arc::new(Checkout { snapshot, files });
        *self.last_checkout.lock() = Some(checkout.clone());
        Ok(checkout)
    }

    async fn file(&self, blob: &Blob) -> Result<SourceFile> {
        let read = async { Ok::<_, ForgeError>((self.forge.read(blob).await?.into(), DAY)) };
        let bytes = self.contents.get(blob.id.clone(), || self.clock.now(), read).await?;
        Ok(SourceFile::new(&blob.path, &bytes, Origin::Found))
    }

    /// Open ones first, and then the newest.
    pub async fn fresh_requests(&self) -> Result<Vec<Request>> {
        let (open, recent) =
            tokio::try_join!(self.forge.open_requests(), self.forge.recent_requests())?;
        let mut all = [recent, open].concat();
        all.sort_by_key(|request| Reverse(request.number));
        all.dedup_by_key(|request| request.number);
        all.sort_by_key(|request| request.state != RequestState::Open);
        Ok(all)
    }

    /// The same, as they were a moment ago.
    pub async fn requests(&self) -> Result<Arc<[Request]>> {
        let list = async { Ok((self.fresh_requests().await?.into(), POLL_LIFETIME)) };
        let key = self.generation.load(Ordering::Relaxed).to_string();
        self.lists.get(key, || self.clock.now(), list).await
    }

    /// Tells whoever would merge it, in its title and above its review.
    pub async fn mark_outdated(&self, request: &Request, why: &str) -> Result<()> {
        let title = format!("{OUTDATED}{}", request.title);
        let body = format!("{OUTDATED_HEADING}\n\n{why}\n\n---\n\n{}", request.body);
        let marked = self.forge.reword_request(request.number, &title, &body).await;
        self.forget_requests();
        marked
    }

    pub fn forget_requests(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }
}
