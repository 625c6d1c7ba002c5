//! What the page of a pool, a Node or a run leads with.

mod node;
mod pool;
mod run;

use super::{Asker, Reply, in_words, pool_route};
use crate::{
    cluster::Extent,
    commands::desk::{Answer, with_query},
};
use anyhow::{Result, bail};
use pooldeck_shared::{
    api::{Document, PoolDetail},
    record::Found,
    text::at_most,
};

const LINES_OF_EVIDENCE: usize = 10;

#[derive(Clone, Copy)]
enum Subject<'a> {
    Pool(&'a str, Option<&'a str>),
    /// As the table has it. Where pools have no namespaces, that is a run's kind and name.
    PoolIn(&'a str, &'a str),
    Node(&'a str),
    Run,
}

fn unless_absent<T>(answer: Answer<T>) -> Result<Option<T>> {
    match answer {
        Err(problem) if problem.status == 404 => Ok(None),
        answer => answer.map(Some).map_err(in_words),
    }
}

impl Reply {
    fn field(&mut self, label: &str, text: impl AsRef<str>) {
        self.say(format!("  {:<10}{}", format!("{label}:"), text.as_ref()));
    }

    fn fields(&mut self, label: &str, lines: impl IntoIterator<Item = String>) {
        for (place, line) in at_most(LINES_OF_EVIDENCE, lines).into_iter().enumerate() {
            match place {
                0 => self.field(label, line),
                _ => self.say(format!("{:12}{line}", "")),
            }
        }
    }

    fn heading(&mut self, text: impl AsRef<str>) {
        self.say("");
        self.say(text);
    }
}

impl Asker {
    /// A bare name is a pool's before it is a Node's, and a Node's before it is a run's. With
    /// `as_ticket` the reply is a ticket for CoreWeave Support.
    pub async fn why(&self, name: &str, namespace: Option<&str>, as_ticket: bool) -> Result<Reply> {
        // As kubectl has it: `pool NAME`.
        let name = match name.trim().split_once(' ') {
            Some((kind @ ("pool" | "nodepool" | "node"), own)) if !own.contains(' ') => {
                &format!("{kind}/{own}")
            }
            _ => name.trim(),
        };
        let subjects = match name.split_once('/') {
            _ if name.is_empty() => bail!("give the name of a pool, a Node or a run"),
            _ if name.contains(' ') => vec![Subject::Run],
            Some(("pool" | "nodepool", pool)) => vec![Subject::Pool(pool, namespace)],
            Some(("node", node)) => vec![Subject::Node(node)],
            Some((place, pool)) if !place.contains(char::is_uppercase) => {
                vec![Subject::PoolIn(pool, place), Subject::Run]
            }
            Some(_) => vec![Subject::Run],
            None => match namespace {
                Some(place) => vec![
                    Subject::PoolIn(name, place),
                    Subject::Run,
                    Subject::Pool(name, None),
                    Subject::Node(name),
                ],
                None => vec![Subject::Pool(name, None), Subject::Node(name), Subject::Run],
            },
        };
        if let Subject::Pool(own, _) | Subject::PoolIn(own, _) | Subject::Node(own) = subjects[0] {
            self.desk.read(Extent::Around(own)).await;
        }
        // Whoever may not list Nodes can still ask about a run.
        let mut failure = None;
        for subject in subjects {
            let reply = match subject {
                Subject::Pool(pool, namespace) => self.why_pool(pool, namespace, as_ticket).await,
                Subject::PoolIn(pool, place) => {
                    let own = self.desk.get(&pool_route(pool, Some(place), "")).await;
                    match own {
                        Ok(PoolDetail { row, .. }) if row.pool.namespace.is_none() => Ok(None),
                        _ => self.why_pool(pool, Some(place), as_ticket).await,
                    }
                }
                Subject::Node(node) => self.why_node(node, as_ticket).await,
                Subject::Run => self.why_run(name, namespace, as_ticket).await,
            };
            match reply {
                Ok(Some(mut reply)) => {
                    self.note_links(&mut reply);
                    return Ok(reply);
                }
                Ok(None) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(()), Err)?;
        bail!("no pool, Node or run that you may see is named {name}. List them with pooldeck get")
    }

    async fn ticket(&self, route: &str) -> Result<Option<Reply>> {
        let found = unless_absent(self.fetch(route).await)?;
        Ok(found.map(|(json, Document { text })| of_text(json, &text)))
    }

    async fn search(&self, name: &str) -> Result<Option<(serde_json::Value, Found)>> {
        if !self.desk.has_record() {
            return Ok(None);
        }
        self.fetch(&with_query("/search", &[("text", Some(name))]))
            .await
            .map(Some)
            .map_err(in_words)
    }
}

fn of_text(json: serde_json::Value, text: &str) -> Reply {
    let mut reply = Reply::of(json);
    text.lines().for_each(|line| reply.say(line));
    reply
}
