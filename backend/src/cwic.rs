//! Runs `cwic`: no shell, a time limit, and a private kubeconfig for exactly one cluster.

use crate::{k8s::Connection, settings::Settings};
use anyhow::{Context, Result, ensure};
use futures::future::BoxFuture;
use pooldeck_shared::findings::doctor::Cwic;
use serde_json::Value;
use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};

const MOST_OUTPUT: u64 = 64 * 1024;

pub struct Call<'a> {
    pub arguments: &'a [String],
    pub input: Option<&'a str>,
    pub connection: &'a Connection,
    pub namespace: Option<&'a str>,
}

#[derive(Debug, thiserror::Error)]
pub enum CwicError {
    #[error("{0:#}")]
    Other(#[from] anyhow::Error),
    #[error("cwic failed ({status}).\n{printed}")]
    Failed { status: ExitStatus, printed: String },
    #[error(
        "cwic was stopped after {seconds} seconds. It may have done part of its work.\n{printed}"
    )]
    TimedOut { seconds: u64, printed: String },
}

pub trait Runner: Send + Sync {
    fn is_available(&self) -> bool;
    /// Gives what it printed.
    fn run<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<String, CwicError>>;
}

/// What the doctor reports of it.
pub async fn examine(runner: &dyn Runner, connection: &Connection) -> Cwic {
    if !runner.is_available() {
        return Cwic::Absent;
    }
    let call = Call { arguments: &["version".into()], input: None, connection, namespace: None };
    runner.run(call).await.map_or(Cwic::Failed, Cwic::Printed)
}

pub struct Program {
    configured: Option<PathBuf>,
    limit: Duration,
}

impl Program {
    pub fn new(settings: &Settings) -> Result<Self> {
        let configured = settings.cwic.as_deref().map(std::path::absolute).transpose()?;
        if let Some(path) = &configured {
            ensure!(path.is_file(), "cwic is set to {}, which is not a file", path.display());
        }
        Ok(Self { configured, limit: Duration::from_secs(settings.cwic_timeout_seconds) })
    }

    /// Looked for each time, so that installing it needs no restart.
    fn path(&self) -> Option<PathBuf> {
        let name = format!("cwic{}", std::env::consts::EXE_SUFFIX);
        let on_path = || {
            std::env::split_paths(&std::env::var_os("PATH")?)
                .map(|dir| dir.join(&name))
                .find(|path| path.is_absolute() && path.is_file())
        };
        self.configured.clone().or_else(on_path)
    }

    /// How it ended, unless it ran out of time, and what it printed.
    async fn execute(&self, call: Call<'_>) -> Result<(Option<ExitStatus>, String)> {
        let kubeconfig = call.connection.kubeconfig(call.namespace).await?;
        // Only this user can open the file, and it goes when this function returns.
        let private = tempfile::NamedTempFile::new()?;
        serde_json::to_writer(&private, &kubeconfig)?;
        // Files, not pipes: a grandchild that keeps one open cannot hang us, and a killed run still
        // has its output.
        let answer = tempfile::NamedTempFile::new()?;
        let output = tempfile::NamedTempFile::new()?;
        std::fs::write(&answer, call.input.unwrap_or_default())?;
        let mut command = tokio::process::Command::new(self.path().context("cwic is not on PATH")?);
        command
            .args(call.arguments)
            .env("KUBECONFIG", private.path())
            .env("NO_COLOR", "1")
            .env_remove("POOLDECK_TOKEN")
            .env_remove("POOLDECK_DATABASE_URL")
            .kill_on_drop(true);
        command.stdin(if call.input.is_some() { answer.reopen()?.into() } else { Stdio::null() });
        command.stdout(output.as_file().try_clone()?).stderr(output.as_file().try_clone()?);
        let mut child = command.spawn().context("cwic could not be started")?;
        let status = tokio::time::timeout(self.limit, child.wait()).await;
        let printed = printed(output.path(), &kubeconfig["users"][0]["user"])?;
        Ok((status.ok().transpose()?, printed))
    }
}

/// The output, without any of the user's credentials that it may have echoed.
fn printed(path: &Path, user: &Value) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MOST_OUTPUT).read_to_end(&mut bytes)?;
    let from_file = user["tokenFile"].as_str().and_then(|path| std::fs::read_to_string(path).ok());
    let secrets = ["token", "password", "client-key-data"]
        .into_iter()
        .filter_map(|key| user[key].as_str())
        .chain(from_file.as_deref());
    let secrets = secrets.map(str::trim).filter(|secret| !secret.is_empty());
    Ok(secrets.fold(String::from_utf8_lossy(&bytes).into_owned(), |text, secret| {
        text.replace(secret, "(credential)")
    }))
}

impl Runner for Program {
    fn is_available(&self) -> bool {
        self.path().is_some()
    }

    fn run<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<String, CwicError>> {
        Box::pin(async move {
            match self.execute(call).await? {
                (Some(status), printed) if status.success() => Ok(printed),
                (Some(status), printed) => Err(CwicError::Failed { status, printed }),
                (None, printed) => {
                    Err(CwicError::TimedOut { seconds: self.limit.as_secs(), printed })
                }
            }
        })
    }
}
