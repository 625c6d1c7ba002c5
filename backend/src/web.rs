//! The HTTP client for all that is not a cluster: identity providers, forges, another Pooldeck.

use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Client, ClientBuilder, redirect::Policy};
use std::{error::Error, path::Path, time::Duration};

/// A request is lost if the server closes the connection just as it is sent, and a sign-in's code
/// or a refresh token cannot be sent twice. Common servers close an idle one after 2 or 5 seconds.
const LONGEST_IDLE: Duration = Duration::from_secs(1);

/// It follows no redirect, so a credential goes only to the host that was named. `setting` is what
/// named `ca_file`.
pub fn client(timeout: Duration, ca_file: Option<&Path>, setting: &str) -> Result<Client> {
    let mut builder = Client::builder()
        .redirect(Policy::none())
        .timeout(timeout)
        .pool_idle_timeout(LONGEST_IDLE)
        .user_agent("pooldeck");
    if let Some(path) = ca_file {
        let pem = std::fs::read(path).with_context(|| format!("cannot read {setting}"))?;
        let bundle = Certificate::from_pem_bundle(&pem)?;
        ensure!(!bundle.is_empty(), "{setting} holds no PEM certificate");
        builder = bundle.into_iter().fold(builder, ClientBuilder::add_root_certificate);
    }
    Ok(builder.build()?)
}

/// The innermost cause, which is the one that tells something: "Connection refused".
pub fn cause(error: &reqwest::Error) -> String {
    let chain = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::{
        io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
        net::TcpListener,
    };

    #[tokio::test]
    async fn a_request_after_a_pause_does_not_meet_the_closing_of_its_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        // It answers once on each connection, and closes it when the next request comes.
        tokio::spawn(async move {
            while let Ok((mut socket, _)) = listener.accept().await {
                let (reader, mut writer) = socket.split();
                let mut lines = BufReader::new(reader).lines();
                while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
                writer.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
                let _ = lines.next_line().await;
            }
        });
        let client = client(Duration::from_secs(60), None, "").unwrap();
        client.get(&url).send().await.unwrap();
        tokio::time::sleep(Duration::from_secs(2)).await;
        assert_eq!(client.post(&url).send().await.unwrap().status(), 204);
    }
}
