//! One run of a kubeconfig's `exec` plugin, by client-go's protocol.

use super::Credential;
use crate::k8s::kubeconfig::{self, Exec, InteractiveMode, Profile};
use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::{
    io::{ErrorKind, IsTerminal},
    path::Path,
    process::{Output, Stdio},
    time::Duration,
};
use tokio::{
    process::{Child, ChildStderr, Command},
    time::{sleep, timeout},
};

/// Long enough to find a phone. Without a limit, a plugin that hangs would never be run again.
const LONGEST_RUN: Duration = Duration::from_secs(15 * 60);
/// A plugin that takes longer than this is probably waiting for someone.
const PROMPTING: Duration = Duration::from_secs(1);
/// The cluster's extension that is meant for the plugin.
const EXTENSION: &str = "client.authentication.k8s.io/exec";

#[derive(PartialEq)]
pub struct Plugin {
    exec: Exec,
    /// With `provideClusterInfo`.
    cluster: Option<Value>,
}

impl Plugin {
    pub fn new(exec: &Exec, profile: &Profile) -> Result<Self> {
        let is_wanted = exec.provide_cluster_info == Some(true);
        let cluster = if is_wanted { Some(cluster_info(&profile.cluster)?) } else { None };
        Ok(Self { exec: exec.clone(), cluster })
    }

    /// Never its arguments, which may hold a secret.
    pub fn name(&self) -> String {
        let path = Path::new(&self.exec.command);
        path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
    }

    pub async fn run(&self, cluster: &str) -> Result<Credential> {
        static KEYBOARD: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let name = self.name();
        let is_interactive = self.is_interactive()?;
        // Two prompts must not share what is typed.
        let _keyboard = if is_interactive { Some(KEYBOARD.lock().await) } else { None };
        tracing::info!(cluster, "waiting for the credential plugin {name}");
        let child =
            self.command(is_interactive).spawn().map_err(|error| self.not_started(error))?;
        let Ok(output) = timeout(LONGEST_RUN, output_of(child)).await else {
            let minutes = LONGEST_RUN.as_secs() / 60;
            bail!("the credential plugin {name} was stopped after {minutes} minutes");
        };
        let Output { status, stdout, .. } = output?;
        ensure!(
            status.success(),
            "the credential plugin {name} failed ({status}). Look at Pooldeck's terminal, or run \
             kubectl with this context, to see why"
        );
        read(&stdout).map_err(|fault| anyhow!("the credential plugin {name} {fault}"))
    }

    fn mode(&self) -> InteractiveMode {
        self.exec.interactive_mode.unwrap_or_default()
    }

    fn is_interactive(&self) -> Result<bool> {
        let has_terminal = std::io::stdin().is_terminal();
        ensure!(
            has_terminal || self.mode() != InteractiveMode::Always,
            "the credential plugin {} has interactiveMode: Always, and standard input is not a \
             terminal. Start Pooldeck in one",
            self.name()
        );
        Ok(has_terminal && self.mode() != InteractiveMode::Never)
    }

    fn command(&self, is_interactive: bool) -> Command {
        let mut info = json!({
            "kind": "ExecCredential",
            "apiVersion": self.exec.api_version,
            "spec": { "interactive": is_interactive },
        });
        if let Some(cluster) = &self.cluster {
            info["spec"]["cluster"] = cluster.clone();
        }
        let mut command = Command::new(&self.exec.command);
        command.args(self.exec.args.iter().flatten());
        command.env_remove("POOLDECK_TOKEN").env_remove("POOLDECK_DATABASE_URL");
        for variable in self.exec.env.iter().flatten() {
            command.env(&variable.name, variable.value.as_deref().unwrap_or_default());
        }
        command.env("KUBERNETES_EXEC_INFO", info.to_string());
        command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() });
        command.stdout(Stdio::piped());
        let is_heard = std::io::stderr().is_terminal() || self.mode() != InteractiveMode::Never;
        command.stderr(if is_heard { Stdio::inherit() } else { Stdio::piped() });
        command.kill_on_drop(true);
        command
    }

    fn not_started(&self, error: std::io::Error) -> anyhow::Error {
        let command = &self.exec.command;
        if error.kind() != ErrorKind::NotFound {
            return anyhow!("the credential plugin {command} cannot be started: {error}");
        }
        let hint = self.exec.install_hint.as_deref().map(str::trim).filter(|hint| !hint.is_empty());
        let hint = hint.unwrap_or("Install it, or correct the kubeconfig's exec.command");
        anyhow!("the credential plugin {command} is not installed. {hint}")
    }
}

async fn output_of(mut child: Child) -> std::io::Result<Output> {
    let prompts = child.stderr.take().map(pass_on_prompts);
    let mut output = std::pin::pin!(child.wait_with_output());
    tokio::select! {
        output = &mut output => output,
        _ = futures::future::OptionFuture::from(prompts) => output.await,
    }
}

/// The chatter of a plugin that should need nobody stays out of a log, since it may quote a
/// credential. But if it keeps us waiting, it is probably saying where to sign in.
async fn pass_on_prompts(mut stderr: ChildStderr) {
    sleep(PROMPTING).await;
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::stderr()).await;
}

fn cluster_info(cluster: &kubeconfig::Cluster) -> Result<Value> {
    let extension = cluster.extensions.iter().find(|extension| extension["name"] == EXTENSION);
    let mut info = json!({
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": cluster.authority()?.map(|pem| BASE64_STANDARD.encode(pem)),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    });
    if let Some(fields) = info.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != false);
    }
    info["config"] = extension.map_or(Value::Null, |extension| extension["extension"].clone());
    Ok(info)
}

/// An error follows the plugin's name in a sentence, and quotes nothing that it printed.
fn read(stdout: &[u8]) -> Result<Credential> {
    let answer = kubeconfig::parse(stdout).unwrap_or_default();
    let status = answer.get("status").context(
        "printed no ExecCredential with a status. Anything else must go to its standard error",
    )?;
    let text = |key: &str| status[key].as_str().filter(|text| !text.is_empty());
    let mut credential = Credential::default();
    if let Some(token) = text("token") {
        credential.set_token(token).context("gave a token with a line break in it")?;
    }
    match (text("clientCertificateData"), text("clientKeyData")) {
        (Some(certificate), Some(key)) => credential.set_identity(certificate, key),
        (None, None) => {}
        _ => bail!("gave a certificate or a key, but not both"),
    }
    ensure!(!credential.is_empty(), "gave neither a token nor a certificate");
    // If it cannot be read, the credential is kept until it is rejected.
    credential.expires = text("expirationTimestamp").and_then(|time| time.parse().ok());
    Ok(credential)
}
