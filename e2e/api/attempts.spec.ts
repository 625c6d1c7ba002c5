// Attempts as Kubernetes' real Job controller and scheduler make them, and Slurm's through Prometheus.

import { createServer } from "node:http";
import { PAUSED } from "../support/cluster";
import { Console } from "../support/console";
import { expect, test } from "../support/fixtures";
import { folder, freePort, until } from "../support/processes";
import { prometheus } from "../support/prometheus";

const PODS = "/api/v1/namespaces/default/pods";
const storyOf = async (deck, run, more = "") =>
  (await deck.api("GET", `/run?name=${run} in default${more}`)).body;
const attemptsOf = (deck, run) => async () => (await storyOf(deck, run)).attempts ?? [];

function among(nodes) {
  const term = {
    matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: nodes }],
  };
  const required = { nodeSelectorTerms: [term] };
  return {
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } },
  };
}

function exiting(code, more = {}) {
  const all = Object.entries({ "exit-code": code, ...more });
  const annotations = all.map(([key, value]) => [`sandbox.pooldeck.dev/${key}`, `${value}`]);
  return { metadata: { annotations: Object.fromEntries(annotations) } };
}

async function fleet(cluster, size) {
  const nodes = await cluster.filledPool("p", { targetNodes: size });
  await cluster.patchPool("p", { metadata: PAUSED });
  return nodes;
}

test("a Node that kills Jobs is found, held and written up, and the failures stop", async ({
  cluster,
  deck,
  kubernetes,
  page,
}) => {
  test.slow();
  const [bad, ...good] = await fleet(cluster, 6);
  const message = "<b>CUDA error</b> | launch failure";
  await cluster.write("PATCH", `/api/v1/nodes/${bad}`, exiting(134, { "exit-message": message }));
  for (const node of good)
    await cluster.write("PATCH", `/api/v1/nodes/${node}`, exiting(0, { "run-seconds": 2 }));
  const submit = async (turn, nodes) => {
    const options = { pods: 2, backoffLimit: 0, completionMode: "Indexed", podSpec: among(nodes) };
    await kubernetes.run("Job", `train-${turn}`, options);
    await until("the Job to end", async () => {
      const { conditions = [] } = (await kubernetes.get("Job", `train-${turn}`)).status;
      return conditions.some(({ type }) => ["Complete", "Failed"].includes(type));
    });
  };
  for (let turn = 0; turn < 8; turn++)
    await submit(turn, [turn % 2 ? bad : good[4], good[turn >> 1]]);
  await expect.poll(attemptsOf(deck, "Job/train-7")).toHaveLength(1);

  await deck.open(page, "/workloads/run?name=Job/train-7 in default");
  await page.getByRole("button", { name: "Add the runs named like train" }).click();
  const verdict = page.getByRole("article", { name: "Verdict" });
  await expect(verdict).toContainText(`${bad} is likely to blame`, { timeout: 15_000 });
  await expect(verdict).toContainText("in all 4 attempts that failed, and in none of the 4 that");
  await expect(page.getByText(message)).toHaveCount(4);
  const story = await storyOf(deck, "Job/train-7", "&with=train");
  expect(story.attempts.map(({ outcome }) => outcome).join()).toBe(
    Array(4).fill("succeeded,failed").join(),
  );
  expect(story.attempts[7]).toMatchObject({
    nodes: [bad, good[3]].sort(),
    failedFirst: { node: bad, exitCode: 134, message },
  });
  expect(story.suspects).toMatchObject([{ node: bad, likely: true }]);
  await deck.sees("p", ({ findings }) => findings.some(({ code }) => code === "suspect"));

  await verdict.getByRole("button", { name: "Hold it and write the ticket" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Start" }).click();
  await expect(page.getByRole("dialog")).toContainText(`Please replace the Node ${bad}`);
  await expect(page.getByRole("dialog")).toContainText("exit code 134 | yes |");
  await until("the hold", async () => {
    const { taints = [] } = (await cluster.write("GET", `/api/v1/nodes/${bad}`)).spec;
    return taints.some(({ key }) => key === "pooldeck.dev/hold");
  });
  await submit(8, [bad, ...good]);
  await page.reload();
  await expect(verdict).toContainText(`has held ${bad} since`);
  await page.goto(deck.link(`/nodes/${bad}`));
  await expect(page.getByText("The failures have stopped")).toBeVisible({ timeout: 20_000 });
});

test("restarts in place count, and a stop, a preemption, an eviction or a lack of memory is no crash", async ({
  cluster,
  deck,
  kubernetes,
}) => {
  await fleet(cluster, 5);
  const podSpec = { restartPolicy: "OnFailure" };
  await kubernetes.run("Job", "loop", { behaviour: { "exit-code": 1 }, podSpec, backoffLimit: 3 });
  const memory = { "exit-code": 137, "exit-reason": "OOMKilled" };
  await kubernetes.run("Job", "large", { behaviour: memory, backoffLimit: 0 });
  for (const name of ["suspended", "evicted"])
    await kubernetes.run("Job", name, { backoffLimit: 0 });
  const [{ metadata }] = await kubernetes.ready("evicted");
  await kubernetes.ready("suspended");
  await kubernetes.patch("Job", "suspended", { suspend: true });
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: metadata.name } };
  await cluster.write("POST", `${PODS}/${metadata.name}/eviction`, eviction);

  const endings = {
    large: ["failed", "outOfMemory"],
    suspended: ["stopped", "stopped"],
    evicted: ["stopped", "evicted"],
  };
  for (const [name, [outcome, cause]] of Object.entries(endings))
    await expect
      .poll(attemptsOf(deck, `Job/${name}`), { timeout: 15_000 })
      .toMatchObject([{ outcome, cause }]);
  const crashes = async () =>
    (await attemptsOf(deck, "Job/loop")()).filter((it) => it.cause === "crashed").length;
  await expect.poll(crashes, { timeout: 20_000 }).toBeGreaterThanOrEqual(3);
  expect(await storyOf(deck, "Job/loop")).toMatchObject({
    verdict: { kind: "sameNodes" },
    suspects: [],
  });

  await kubernetes.run("Job", "victim", { pods: 5, backoffLimit: 0 });
  await kubernetes.ready("victim", 5);
  const urgent = { priorityClassName: "system-cluster-critical" };
  await kubernetes.run("Job", "urgent", { podSpec: urgent });
  await expect
    .poll(attemptsOf(deck, "Job/victim"), { timeout: 15_000 })
    .toMatchObject([{ cause: "preempted", nodeCount: 5 }]);
});

test("a restart while Pooldeck was away is read from the list of Pods", async ({
  cluster,
  kubernetes,
  own,
}) => {
  await fleet(cluster, 1);
  const options = { kubeconfig: cluster.admin, args: ["--data-dir", folder()] };
  const first = await own(Console.start(options));
  await kubernetes.run("Job", "train", { podSpec: { restartPolicy: "OnFailure" } });
  const [{ metadata }] = await kubernetes.ready("train");
  await expect
    .poll(attemptsOf(first, "Job/train"), { timeout: 15_000 })
    .toMatchObject([{ outcome: "running" }]);
  await first.stop("SIGTERM");
  const ending = exiting(7, { "exit-reason": "Odd", "exit-message": "prêt ✓" });
  await cluster.write("PATCH", `${PODS}/${metadata.name}`, ending);
  const container = async () => (await kubernetes.pods("train"))[0].status.containerStatuses[0];
  await until("the failure", async () => (await container()).lastState.terminated);
  await cluster.write("PATCH", `${PODS}/${metadata.name}`, { metadata: { annotations: null } });
  await kubernetes.ready("train");

  const second = await own(Console.start(options));
  const failedFirst = { pod: metadata.name, exitCode: 7, reason: "Odd", message: "prêt ✓" };
  await expect
    .poll(attemptsOf(second, "Job/train"), { timeout: 15_000 })
    .toMatchObject([{ outcome: "failed", failedFirst }, { outcome: "running" }]);
});

test("a Slurm job ends as its state in Prometheus says", async ({ cluster, own }) => {
  const [node] = await fleet(cluster, 1);
  const limits = { "sunk.coreweave.com/accelerator": 8 };
  const containers = [{ name: "slurmd", image: "x", resources: { limits } }];
  await cluster.write("POST", PODS, {
    metadata: { name: "h100-0" },
    spec: { nodeName: node, containers },
  });
  const job = 'slurm_cluster="s",id="41",account="vision"';
  const state = (name) => `slurm_job_state{${job},name="fit",state="${name}"} 1\n`;
  let series = `${state("RUNNING")}slurm_job_gpus_allocated{${job},node="h100-0"} 8\n`;
  const port = await freePort();
  const exporter = createServer((_, response) =>
    response.setHeader("content-type", "text/plain; version=0.0.4").end(series),
  ).listen(port, "127.0.0.1");
  await own({ stop: () => exporter.close().closeAllConnections() });
  const { url } = await own(prometheus([`127.0.0.1:${port}`]));
  const settings = { prometheus: { url, intervalSeconds: 1 } };
  const deck = await own(Console.start({ kubeconfig: cluster.admin, settings }));

  const attempts = attemptsOf(deck, "SlurmJob/fit-41");
  await expect
    .poll(attempts, { timeout: 30_000 })
    .toMatchObject([{ outcome: "running", nodes: [node], gpus: 8 }]);
  series = state("FAILED");
  await expect.poll(attempts, { timeout: 15_000 }).toMatchObject([{ outcome: "failed" }]);
  expect((await storyOf(deck, "SlurmJob/fit-41")).team).toBe("vision");
});
