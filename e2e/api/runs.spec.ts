// Runs as Kubernetes' real Job controller and scheduler make them.

import { PAUSED } from "../support/cluster";
import { expect, test } from "../support/fixtures";
import { refusalOf } from "../support/kubernetes";
import { until } from "../support/processes";

const cordon = (cluster, node, cordonReason) =>
  cluster.write("PATCH", `/api/v1/nodes/${node}`, {
    metadata: { annotations: { "node.coreweave.cloud/cordonReason": cordonReason } },
    spec: { unschedulable: true },
  });

test("a Job whose Pod is replaced while the old one terminates still needs four Nodes", async ({
  cluster,
  deck,
  kubernetes,
}) => {
  const name = "Job/train in default";
  await cluster.filledPool("p", { targetNodes: 5 });
  await cluster.patchPool("p", { metadata: PAUSED });
  const podSpec = { terminationGracePeriodSeconds: 600 };
  await kubernetes.run("Job", "train", { pods: 4, podSpec });
  const [old] = await kubernetes.ready("train", 4);
  const stored = async () => (await deck.api("GET", "/search?text=train")).body.runs;
  await expect.poll(stored).toMatchObject([{ name, nodes: 4, gpus: 32 }]);

  await cordon(cluster, old.spec.nodeName, "GPUFallenOffBus");
  await cluster.write("DELETE", `/api/v1/namespaces/default/pods/${old.metadata.name}`);
  await kubernetes.ready("train", 4);
  const pods = await kubernetes.pods("train");
  expect(new Set(pods.map(({ spec }) => spec.nodeName)).size).toBe(5);
  // Once a later run is stored, so is all that Pooldeck makes of the five Pods.
  const containers = [{ name: "main", image: "x" }];
  await kubernetes.run("Job", "later", { podSpec: { containers } });
  await until(
    "a later run",
    async () => (await deck.api("GET", "/search?text=later")).body.runs[0],
  );

  expect(await stored()).toMatchObject([{ name, nodes: 4, gpus: 32 }]);
  const incidents = async () => (await deck.api("GET", "/incidents")).body.incidents;
  await expect.poll(incidents).toMatchObject([{ nodes: [old.spec.nodeName], workloads: [name] }]);
  const story = (await deck.api("GET", `/run?name=${name}`)).body;
  expect(story).toMatchObject({
    run: { nodes: 4, gpus: 32 },
    nodesNow: 4,
    atRisk: [],
    restart: { verdict: "yes", needed: 4, healthy: 4, spares: 0, groups: ["4 Pods of 8 GPUs"] },
  });
  expect(story.ticket).toContain(`# ${name} lost 1 Node\n`);
  expect(story.ticket).toContain("- Size: 4 Nodes, 32 GPUs\n");
});

test("64 Pending Pods beside 10 idle Nodes are a run, with its need and who holds the rest", async ({
  cluster,
  deck,
  kubernetes,
}) => {
  const [cordoned] = await cluster.filledPool("p", { targetNodes: 15 });
  await cluster.patchPool("p", { metadata: PAUSED });
  await cordon(cluster, cordoned, "GPUFallenOffBus");
  await kubernetes.run("Job", "first", { pods: 3 });
  await kubernetes.run("Deployment", "serve");
  await kubernetes.run("Job", "brief", { pods: 10 });
  for (const [app, pods] of Object.entries({ first: 3, serve: 1, brief: 10 }))
    await kubernetes.ready(app, pods);
  await kubernetes.run("Job", "large", { pods: 64 });
  const messages = await until("the scheduler to refuse all 64", async () => {
    const messages = (await kubernetes.pods("large")).map(refusalOf).filter(Boolean);
    return messages.length === 64 && messages;
  });
  // A scheduler of gangs places none until all fit. This one would give ten of them the idle Nodes.
  await kubernetes.scheduler.stop();
  await kubernetes.patch("Job", "brief", { suspend: true });

  const why =
    "It needs 64 Nodes and 10 are free. " +
    "Even without other work, only 15 of its Pods would have room. 1 Node is out of service.";
  const run = {
    name: "Job/large in default",
    heldBy: "scheduler",
    pods: 64,
    gpus: 512,
    groups: ["64 Pods of 8 GPUs"],
    reason: "capacity",
    why,
    blockers: ["Job/first in default", "Deployment/serve in default"],
    message: expect.stringContaining("14 Insufficient nvidia.com/gpu"),
  };
  const waiting = async () => (await deck.api("GET", "/waiting")).body.runs;
  await expect.poll(waiting).toMatchObject([run]);
  expect(messages).toContain((await waiting())[0].message);

  const { findings } = (await deck.api("GET", "/pools/p/diagnosis")).body;
  expect(findings.map(({ code }) => code)).toContain("cordoned");
  const pending = findings.find(({ code }) => code === "pending-pods");
  expect(pending).toMatchObject({
    title: "64 Pending Pods wait for this pool",
    owner: "you",
    detail:
      `large in default does not fit here. ${why} ` +
      "The rest is held by first in default, serve in default. The pool will not grow by itself.",
  });
  // The one Node that is missing would not start it.
  expect(JSON.stringify(pending)).not.toMatch(/deal with the missing Nodes/i);
  expect(JSON.stringify(pending)).toContain("Grow the pool");
});
