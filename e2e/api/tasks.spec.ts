// Tasks on Kubernetes' real scheduler and controllers, and drains beside kubectl's.

import { PAUSED } from "../support/cluster";
import { expect, test } from "../support/fixtures";
import { until } from "../support/processes";

const HOST = "kubernetes.io/hostname";
const containers = [{ name: "main", image: "x" }];

async function start(deck, goal) {
  const review = (await deck.api("POST", "/task-plan", goal)).body;
  const consent = { confirm: review.confirmWord, reviewed: review.impact };
  const { status, body } = await deck.api("POST", "/tasks", { ...goal, ...consent });
  expect(status, JSON.stringify(body)).toBe(201);
  const now = async () => (await deck.api("GET", `/tasks/${body.id}`)).body;
  const says = (words) =>
    expect
      .poll(async () => JSON.stringify((await now()).status), { timeout: 60_000 })
      .toMatch(words);
  return { review: JSON.stringify(review), now, says };
}

/** One Pod of each kind that a drain can meet. Gives their uids, by kind. */
async function populate(cluster, kubernetes, node) {
  const on = { containers, nodeSelector: { [HOST]: node } };
  const app = (kind) => `${kind}-${node}`;
  const workloads = {
    job: ["Job", on],
    service: ["Deployment", on],
    scratch: ["StatefulSet", { ...on, volumes: [{ name: "scratch", emptyDir: {} }] }],
    tolerant: ["Deployment", { ...on, tolerations: [{ operator: "Exists" }] }],
    allowed: ["Deployment", on],
    forbidden: ["Deployment", on],
    twice: ["Deployment", on],
    daemon: ["DaemonSet", on],
  };
  const uids = {};
  for (const [name, [kind, podSpec]] of Object.entries(workloads))
    await kubernetes.run(kind, app(name), { podSpec });
  for (const name of Object.keys(workloads))
    uids[name] = (await kubernetes.ready(app(name)))[0].metadata.uid;
  const budgets = [
    ["allowed", 0],
    ["forbidden", 1],
    ["twice", 0],
    ["twice", 0],
  ];
  for (const [place, [name, minAvailable]] of budgets.entries()) {
    const [budget, selector] = [app(`b${place}`), { matchLabels: { app: app(name) } }];
    await kubernetes.create("PodDisruptionBudget", budget, { minAvailable, selector });
    const status = async () => (await kubernetes.get("PodDisruptionBudget", budget)).status;
    await until(budget, async () => (await status()).currentHealthy === 1);
  }
  const namespaces = {
    bare: "default",
    finished: "default",
    ending: app("ending"),
  };
  for (const [name, namespace] of Object.entries(namespaces)) {
    await cluster.namespace(namespace);
    const spec = { containers, nodeName: node, terminationGracePeriodSeconds: 1 };
    const pod = { metadata: { name: app(name) }, spec };
    uids[name] = (
      await cluster.write("POST", `/api/v1/namespaces/${namespace}/pods`, pod)
    ).metadata.uid;
  }
  const finished = `/api/v1/namespaces/default/pods/${app("finished")}/status`;
  await cluster.write("PATCH", finished, { status: { phase: "Succeeded" } });
  // No namespace controller runs here, so it stays Terminating, with its Pod.
  await cluster.write("DELETE", `/api/v1/namespaces/${namespaces.ending}`);
  return uids;
}

test("a drain gets off a Node whatever kubectl does, unless its review said why not", async ({
  cluster,
  deck,
  kubernetes,
}) => {
  const [ours, theirs] = await cluster.filledPool("p");
  const uids = await Promise.all([ours, theirs].map((node) => populate(cluster, kubernetes, node)));
  const left = async (kinds) => {
    const all = (await cluster.write("GET", "/api/v1/pods")).items.map((pod) => pod.metadata.uid);
    return Object.keys(kinds).filter((kind) => all.includes(kinds[kind]));
  };
  const flags = ["--ignore-daemonsets", "--delete-emptydir-data", "--force", "--timeout=8s"];
  const kubectl = cluster.kubectl("drain", theirs, ...flags).catch(({ message }) => message);
  const task = await start(deck, { kind: "drain", nodes: [ours], evict: true });

  expect(await kubectl).toContain("more than one PodDisruptionBudget");
  const stuck = ["forbidden", "twice", "daemon", "ending"];
  expect(await left(uids[1])).toEqual(stuck);
  await expect.poll(() => left(uids[0])).toEqual(stuck.toSpliced(3, 0, "finished"));
  expect(task.review).toContain("Finished ones hold nothing, and stay");
  expect(task.review).toMatch(/2 Pods can never be evicted.*is under both b2-/);
  expect(task.review).toMatch(/1 Pod can come straight back/);
  await task.says(/two disruption budgets/);

  for (const budget of ["b1", "b2"])
    await cluster.kubectl("delete", "poddisruptionbudget", `${budget}-${ours}`);
  await expect
    .poll(() => left(uids[0]), { timeout: 30_000 })
    .toEqual(["daemon", "finished", "ending"]);
  await task.says(/with their namespace|it evicts no more/);
  const lines = (await task.now()).log.filter(({ said }) => said.text.startsWith("Evicted"));
  expect(lines.length, "the tolerant Deployment is not evicted without end").toBeLessThan(5);
});

test("room is made past a Deployment and a retrying Job, which do not get their Nodes back", async ({
  cluster,
  deck,
  kubernetes,
}) => {
  test.slow();
  const nodes = await cluster.filledPool("p");
  await cluster.patchPool("p", { metadata: PAUSED });
  await kubernetes.run("Deployment", "serve");
  await kubernetes.run("Job", "retrying", { backoffLimit: 6 });
  await Promise.all(["serve", "retrying"].map((app) => kubernetes.ready(app)));
  await cluster.filledPool("q", { targetNodes: 1 });
  const nodeSelector = { "compute.coreweave.com/node-pool": "p" };
  await kubernetes.run("Job", "train", { pods: 2, podSpec: { nodeSelector } });
  const goal = { kind: "makeRoom", run: "Job/train in default", evict: true };
  await until(
    "the run to wait",
    async () => (await deck.api("POST", "/task-plan", goal)).status === 200,
  );
  const task = await start(deck, goal);

  // The Deployment's new Pod comes first, and takes the one Node elsewhere.
  await task.says(/placed elsewhere.*Job\/retrying/);
  const nodeOf = async (app) => (await kubernetes.ready(app))[0].spec.nodeName;
  expect(nodes).not.toContain(await nodeOf("serve"));
  expect((await kubernetes.pods("train")).map(({ spec }) => spec.nodeName)).toEqual([
    undefined,
    undefined,
  ]);

  await cluster.patchPool("q", { spec: { targetNodes: 2 } });
  await task.says(/The run has started/);
  expect((await kubernetes.ready("train", 2)).map(({ spec }) => spec.nodeName).sort()).toEqual(
    nodes.sort(),
  );
  expect(nodes).not.toContain(await nodeOf("retrying"));
  for (const node of nodes)
    expect(JSON.stringify(await cluster.get("node", node))).not.toContain("pooldeck.dev/hold");
});
