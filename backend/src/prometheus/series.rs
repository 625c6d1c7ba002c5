//! The series that CoreWeave documents, and how Pooldeck asks for them.

use super::{Prometheus, Reading, Result, Series};
use crate::k8s::Connection;
use pooldeck_shared::{
    cks::{
        CONTROL_PLANE_POOL, VERIFICATION_SUFFIX,
        unconfirmed::{SLURM_ENDED, SLURM_PENDING},
    },
    model::{Activity, GpuGroup, Measured, MeasuredNode, SlurmJob},
    record::ledger::{BilledPoint, Period},
    time::{MINUTE, Seconds},
};
use std::collections::{BTreeMap, HashMap, HashSet};

/// Use is averaged over this long, since a GPU's figure swings from step to step.
const AVERAGED_OVER: Seconds = 5 * MINUTE;
/// CoreWeave's exporter calls the Node `node`. NVIDIA's own calls it `hostname`, and did `Hostname`.
const NODE_LABELS: [&str; 3] = ["node", "hostname", "Hostname"];
const HOLDER_LABELS: [&str; 2] = ["namespace", "pod"];
/// Where a scrape gives those two names to the exporter's own Pod, the holder's are renamed so.
const RENAMED_HOLDER_LABELS: [&str; 2] = ["exported_namespace", "exported_pod"];

/// A PromQL string.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A team's own Prometheus often has no label `cluster` at all.
fn of_cluster(name: &str) -> String {
    let escaped = |each: char| match each.is_ascii_punctuation() {
        true => format!("\\{each}"),
        false => each.into(),
    };
    format!("cluster=~{}", quoted(&format!("{}|", String::from_iter(name.chars().map(escaped)))))
}

/// The Node, and the namespace and the Pod that hold the GPUs.
fn place_of(series: &Series) -> [&str; 3] {
    let mut names = NODE_LABELS.into_iter().map(|name| series.label(name));
    let node = names.find(|node| !node.is_empty()).unwrap_or_default();
    let is_renamed = !series.label(RENAMED_HOLDER_LABELS[0]).is_empty();
    let holder = if is_renamed { RENAMED_HOLDER_LABELS } else { HOLDER_LABELS };
    let [namespace, pod] = holder.map(|name| series.label(name));
    [node, namespace, pod]
}

/// The queries of one measurement.
struct Measurement<'a> {
    prometheus: &'a Prometheus,
    cluster: &'a Connection,
    selector: String,
    /// Whether any answer so far was.
    is_partial: bool,
}

impl Measurement<'_> {
    async fn query(&mut self, query: &str) -> Result<Vec<Series>> {
        let reading = self.prometheus.ask(self.cluster, "query", &[("query", query)]).await?;
        self.is_partial |= reading.is_partial;
        Ok(reading.value)
    }

    async fn nodes(&mut self) -> Result<HashMap<String, MeasuredNode>> {
        let tests = quoted(&format!(".*{VERIFICATION_SUFFIX}"));
        let gpus = format!(
            "DCGM_FI_DEV_GPU_UTIL{{{},namespace!~{tests},exported_namespace!~{tests}}}",
            self.selector
        );
        let by = [&NODE_LABELS[..], &HOLDER_LABELS, &RENAMED_HOLDER_LABELS].concat().join(", ");
        let long = self.prometheus.settings.unused_seconds;
        let recent = format!("{gpus}[{}s]", AVERAGED_OVER.min(long.into()));
        let counts = self.query(&format!("count by ({by}) (count_over_time({recent}))")).await?;
        // DCGM now and then gives a figure in the thousands or billions, which would spoil a mean.
        let busy = format!(
            "avg by ({by}) (avg_over_time({recent}) >= 0 \
             and min_over_time({recent}) >= 0 and max_over_time({recent}) <= 100)"
        );
        let busy = self.query(&busy).await?;
        // Only GPUs that were measured from the start of that time can be said to have done nothing.
        let unused = format!(
            "max by ({by}) (max_over_time({gpus}[{long}s])) < 1 \
             and count by ({by}) ({gpus} offset {long}s)"
        );
        let mut unused = self.query(&unused).await?;
        // What is missing from a partial answer may be the very time in which they worked.
        unused.retain(|_| !self.is_partial);

        let unused: HashSet<_> = unused.iter().map(|series| &series.metric).collect();
        let busy: BTreeMap<_, _> =
            busy.iter().map(|series| (&series.metric, series.number())).collect();
        let mut nodes: HashMap<String, MeasuredNode> = HashMap::new();
        for series in &counts {
            let percent = busy.get(&series.metric).copied().flatten();
            let unused_for = unused.contains(&series.metric).then_some(long);
            let [node, namespace, pod] = place_of(series).map(String::from);
            let group = GpuGroup {
                namespace,
                pod,
                gpus: series.number().unwrap_or(1.0) as u32,
                activity: percent
                    .map(|percent| Activity { percent: percent.round() as u8, unused_for }),
            };
            nodes.entry(node).or_default().groups.push(group);
        }
        // An answer has no fixed order, and a new order must not pass for news.
        for node in nodes.values_mut() {
            node.groups.sort_by(|a, b| (&a.namespace, &a.pod).cmp(&(&b.namespace, &b.pod)));
        }
        Ok(nodes)
    }

    async fn slurm_jobs(&mut self, now: Seconds) -> Result<HashMap<String, Vec<SlurmJob>>> {
        fn job_of(series: &Series) -> (&str, &str) {
            (series.label("slurm_cluster"), series.label("id"))
        }
        let selector = self.selector.clone();
        let running = format!("slurm_job_gpus_allocated{{{selector}}}");
        let placed = format!("max by (slurm_cluster, id, account, node) ({running})");
        let placed = self.query(&placed).await?;
        if placed.is_empty() {
            return Ok(HashMap::new());
        }
        let names = format!(
            "max by (slurm_cluster, id, name) (slurm_job_state{{{selector}}}) \
             and on (slurm_cluster, id) {running}"
        );
        let names = self.query(&names).await?;
        let names: HashMap<_, _> =
            names.iter().map(|job| (job_of(job), job.label("name"))).collect();
        let ages = format!("max by (slurm_cluster, id) (slurm_job_uptime_seconds{{{selector}}})");
        let ages = self.query(&ages).await?;
        let ages: HashMap<_, _> = ages.iter().map(|job| (job_of(job), job.number())).collect();

        let mut jobs: HashMap<String, Vec<SlurmJob>> = HashMap::new();
        for series in &placed {
            let name = names.get(&job_of(series)).copied().unwrap_or_default();
            let gpus = series.number().unwrap_or(0.0) as i64;
            let mut job = SlurmJob::new(series.label("id"), name, series.label("account"), gpus);
            let age = ages.get(&job_of(series)).copied().flatten();
            job.started = age.map(|age| now - age as Seconds).filter(|started| *started > 0);
            jobs.entry(series.label("node").into()).or_default().push(job);
        }
        jobs.values_mut().for_each(|jobs| jobs.sort_by(|a, b| a.id.cmp(&b.id)));
        Ok(jobs)
    }

    async fn pending_slurm_jobs(&mut self) -> Result<Vec<SlurmJob>> {
        let pending =
            format!("slurm_job_state{{{},state=~{}}} > 0", self.selector, quoted(SLURM_PENDING));
        let pending =
            self.query(&format!("max by (slurm_cluster, id, name, account) ({pending})")).await?;
        let job =
            |it: &Series| SlurmJob::new(it.label("id"), it.label("name"), it.label("account"), 0);
        let mut jobs = Vec::from_iter(pending.iter().map(job));
        jobs.sort_by(|a, b| (a.id.len(), &a.id).cmp(&(b.id.len(), &b.id)));
        Ok(jobs)
    }

    async fn ended_slurm_jobs(&mut self) -> Result<HashMap<String, String>> {
        let ended =
            format!("slurm_job_state{{{},state=~{}}} > 0", self.selector, quoted(SLURM_ENDED));
        let ended =
            self.query(&format!("max by (slurm_cluster, id, name, state) ({ended})")).await?;
        let job = |it: &Series| SlurmJob::new(it.label("id"), it.label("name"), "", 0);
        Ok(ended.iter().map(|it| (job(it).run(), it.label("state").into())).collect())
    }
}

impl Prometheus {
    /// `name` is the cluster's in the series.
    pub async fn measure(
        &self,
        cluster: &Connection,
        name: &str,
        now: Seconds,
    ) -> Result<Reading<Measured>> {
        let mut measurement = Measurement {
            prometheus: self,
            cluster,
            selector: of_cluster(name),
            is_partial: false,
        };
        let measured = Measured {
            nodes: measurement.nodes().await?,
            slurm_jobs: measurement.slurm_jobs(now).await?,
            pending_slurm_jobs: measurement.pending_slurm_jobs().await?,
            ended_slurm_jobs: measurement.ended_slurm_jobs().await?,
        };
        Ok(Reading { value: measured, is_partial: measurement.is_partial })
    }

    /// Of one pool, or of all.
    pub async fn billed_nodes(
        &self,
        cluster: &Connection,
        name: &str,
        pool: Option<&str>,
        period: Period,
        step: Seconds,
    ) -> Result<Reading<Vec<BilledPoint>>> {
        let of_pool = pool.map(|pool| format!(",node_pool_name={}", quoted(pool)));
        let selector = of_cluster(name) + &of_pool.unwrap_or_default();
        // The series counts CoreWeave's own pool, which is not billed.
        let query = format!(
            "sum(billing:instance:total{{{selector},node_pool_name!={}}} >= 0 < Inf)",
            quoted(CONTROL_PLANE_POOL)
        );
        let [start, end, step] = [period.from, period.to, step].map(|number| number.to_string());
        let parameters = [("query", &*query), ("start", &start), ("end", &end), ("step", &step)];
        let Reading { value, is_partial } = self.ask(cluster, "query_range", &parameters).await?;
        let samples = value.iter().flat_map(|series| &series.values);
        let points = samples
            .filter_map(|each| Some(BilledPoint { at: each.0 as i64, nodes: each.number()? }));
        Ok(Reading { value: points.collect(), is_partial })
    }
}
