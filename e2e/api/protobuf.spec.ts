// Nodes and Pods are listed in protobuf, and read the same as in JSON.
import { PAUSED, POOLS, pool } from "../support/cluster";
import { Console } from "../support/console";
import { expect, test } from "../support/fixtures";
import { addPriorityClasses } from "../support/kubernetes";
import { FaultProxy } from "../support/proxy";

const PODS = "/api/v1/namespaces/default/pods";
const POOL_LABEL = "compute.coreweave.com/node-pool";
const TIME = "2026-01-02T03:04:05Z";

const container = (name, resources, more = {}) => ({ name, image: "x", resources, ...more });
const gpus = (count) => ({ limits: { "nvidia.com/gpu": count, cpu: "1500m", memory: "3Gi" } });

function node(name, spec) {
  const resources = { cpu: "127500m", memory: "2000Gi", "nvidia.com/gpu": "8" };
  const condition = (type, status, reason, message) => ({ type, status, reason, message });
  return {
    metadata: {
      name,
      labels: { [POOL_LABEL]: "p", "node.coreweave.cloud/state": "production", empty: "" },
      annotations: { "node.coreweave.cloud/cordonReason": "GPUFallenOffBus" },
    },
    spec,
    status: {
      capacity: resources,
      allocatable: resources,
      addresses: [
        { type: "Hostname", address: name },
        { type: "InternalIP", address: "10.0.0.7" },
      ],
      nodeInfo: { kubeletVersion: "v1.35.2", kernelVersion: "6.8" },
      conditions: [
        { ...condition("Ready", "True", "KubeletReady", "prêt ✓"), lastTransitionTime: TIME },
        condition("Timeless", "Unknown", "", ""),
      ],
    },
  };
}

/** With `NEEDS`, they have every field that Pooldeck reads. */
const SPECS = {
  sidecar: {
    nodeName: "n1",
    containers: [container("main", gpus(2))],
    initContainers: [
      container("side", gpus(1), { restartPolicy: "Always" }),
      container("first", gpus(1)),
    ],
    tolerations: [{ key: "a", operator: "Exists", effect: "NoExecute", tolerationSeconds: 0 }],
  },
  claiming: {
    nodeName: "n2",
    containers: [container("main", {})],
    resources: { requests: { cpu: "7" } },
    resourceClaims: [{ name: "gpu", resourceClaimName: "gpu" }],
  },
  selecting: { nodeSelector: { [POOL_LABEL]: "p" }, containers: [container("main", gpus(3))] },
  gated: {
    schedulingGates: [{ name: "kueue.x-k8s.io/admission" }],
    containers: [container("main", gpus(5))],
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [
            { matchExpressions: [{ key: POOL_LABEL, operator: "In", values: ["p", "other"] }] },
          ],
        },
      },
    },
  },
};

async function furnish(cluster) {
  await cluster.write("POST", POOLS, pool("p", { instanceType: "gd-8xh100ib-i128" }, PAUSED));
  await cluster.patchPool("p", { status: { currentNodes: 2 } });
  const taints = [{ key: "a", value: "b", effect: "NoSchedule" }];
  await cluster.write("POST", "/api/v1/nodes", node("n1", { unschedulable: true, taints }));
  await cluster.write("POST", "/api/v1/nodes", node("n2", {}));
  const owner = (name, controller) => ({ apiVersion: "batch/v1", kind: "Job", name, controller });
  for (const [name, spec] of Object.entries(SPECS)) {
    const owners = [owner("bystander", false), owner(name, true)];
    const metadata = {
      name,
      labels: { team: "vision" },
      annotations: { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" },
      ownerReferences: owners.map((each) => ({ ...each, uid: each.name })),
    };
    await cluster.write("POST", PODS, { metadata, spec });
  }
  const crashing = { name: "main", state: { waiting: { reason: "CrashLoopBackOff" } } };
  const status = { phase: "Running", containerStatuses: [crashing] };
  await cluster.write("PATCH", `${PODS}/sidecar/status`, { status });
}

/** A Pooldeck, and the types in which its lists came. */
async function listing(cluster, own, accept = undefined) {
  const proxy = await own(FaultProxy.start(cluster));
  const types = new Set();
  proxy.intercept = (request, response, forward) => {
    if (!/^\/api\/v1\/(nodes|pods)\?.*limit=/.test(request.url)) return false;
    if (accept) request.headers.accept = accept;
    forward((answer) => {
      types.add(answer.headers["content-type"]);
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    return true;
  };
  return { types, deck: await own(Console.start({ kubeconfig: proxy.kubeconfig })) };
}

/** What a Pooldeck says of the cluster. */
async function picture(cluster, own, accept = undefined) {
  const { types, deck } = await listing(cluster, own, accept);
  const { row, workloads } = await deck.sees("p", ({ row }) => row.usage.idleNodes !== null);
  const nodes = await Promise.all(["n1", "n2"].map((name) => deck.api("GET", `/nodes/${name}`)));
  return { types: [...types], row, workloads, nodes: nodes.map(({ body }) => body) };
}

test("what is listed in protobuf is shown exactly as from JSON", async ({ cluster, own }) => {
  await furnish(cluster);
  const fromProtobuf = await picture(cluster, own);
  const fromJson = await picture(cluster, own, "application/json");
  expect(fromJson.types).toEqual(["application/json"]);
  expect(fromProtobuf).toEqual({ ...fromJson, types: ["application/vnd.kubernetes.protobuf"] });
  for (const sign of ["prêt ✓", "10.0.0.7", "v1.35.2", "Job/sidecar", "vision", "Kueue"])
    expect(JSON.stringify(fromProtobuf)).toContain(sign);
});

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const CLASSES = [
  { metadata: { name: "urgent" }, value: 100 },
  { metadata: { name: "polite" }, value: 100, preemptionPolicy: "Never" },
];

const isIn = (key, value) => [{ key, operator: "In", values: [value] }];
const onNodes = (term) => ({
  affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: [term] } } },
});
const byPods = (kind, labelSelector, more = {}) => ({
  affinity: { [kind]: { [REQUIRED]: [{ topologyKey: POOL_LABEL, labelSelector, ...more }] } },
});
const asking = (limits, more = {}) => ({ containers: [container("main", { limits }, more)] });
const tolerating = (toleration) => ({
  ...onNodes({ matchFields: isIn("metadata.name", "tainted") }),
  tolerations: [toleration],
});
const spread = (whenUnsatisfiable) => ({
  topologySpreadConstraints: [{ topologyKey: POOL_LABEL, maxSkew: 1, whenUnsatisfiable }],
});
const mounting = (source) => ({ volumes: [{ name: "data", ...source }] });
const HOLDER = { matchLabels: { app: "holder" } };
const CLAIM = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
const [ROOM, TAINT] = ["There is room for it now", "the taint a=b"];
const [NO_ROOM, UNCLEAR] = ["none is free", "a Pod affinity"];

/** Pending Pods, each with the words that only its one field leads to, its spec and its metadata. */
const NEEDS = {
  plain: [ROOM, {}],
  labels: [ROOM, onNodes({ matchExpressions: isIn(POOL_LABEL, "p") })],
  "other-labels": ["No Node has the labels", onNodes({ matchExpressions: isIn(POOL_LABEL, "q") })],
  tolerant: [ROOM, tolerating({ key: "a", value: "b", effect: "NoSchedule" })],
  "any-value": [ROOM, tolerating({ key: "a", operator: "Exists" })],
  "other-key": [TAINT, tolerating({ key: "c", operator: "Exists" })],
  "other-value": [TAINT, tolerating({ key: "a", value: "c" })],
  "other-effect": [TAINT, tolerating({ key: "a", value: "b", effect: "NoExecute" })],
  beside: [ROOM, byPods("podAffinity", HOLDER)],
  "beside-nobody": [NO_ROOM, byPods("podAffinity", { matchLabels: { app: "nobody" } })],
  apart: [NO_ROOM, byPods("podAntiAffinity", { matchExpressions: isIn("app", "holder") })],
  "apart-from-nobody": [ROOM, byPods("podAntiAffinity", { matchExpressions: isIn("app", "no") })],
  namespaces: [UNCLEAR, byPods("podAffinity", HOLDER, { namespaces: ["other"] })],
  "all-namespaces": [UNCLEAR, byPods("podAffinity", HOLDER, { namespaceSelector: {} })],
  shunned: [NO_ROOM, {}, { labels: { app: "shunned" } }],
  urgent: [
    "only by preempting",
    { ...asking({ "nvidia.com/gpu": 8 }), priorityClassName: "urgent" },
  ],
  polite: [NO_ROOM, { ...asking({ "nvidia.com/gpu": 8 }), priorityClassName: "polite" }],
  port: [ROOM, asking({}, { ports: [{ containerPort: 80 }] })],
  "host-port": ["host ports", asking({}, { ports: [{ containerPort: 80, hostPort: 80 }] })],
  scratch: [ROOM, mounting({ emptyDir: {} })],
  claim: ["claim a volume", mounting({ persistentVolumeClaim: { claimName: "data" } })],
  ephemeral: ["claim a volume", mounting({ ephemeral: { volumeClaimTemplate: { spec: CLAIM } } })],
  "may-spread": [ROOM, spread("ScheduleAnyway")],
  "must-spread": ["a spread constraint", spread("DoNotSchedule")],
  "one-link": [ROOM, asking({ "rdma/ib": 1 })],
  "two-links": [NO_ROOM, asking({ "rdma/ib": 2 })],
  "four-links": ["enough rdma/ib", asking({ "rdma/ib": 4 })],
  fraction: ["a part of a GPU", {}, { annotations: { "gpu-fraction": "0.5" } }],
  shaped: [
    "is in a domain",
    {},
    { annotations: { "kueue.x-k8s.io/podset-required-topology": "x" } },
  ],
};

/** Two Nodes. One has a taint, and on the other a Pod holds half of the GPUs and most links. */
async function furnishWithNeeds(cluster) {
  const open = node("open", {});
  open.status.allocatable["rdma/ib"] = "3";
  const tainted = node("tainted", { taints: [{ key: "a", value: "b", effect: "NoSchedule" }] });
  for (const each of [open, tainted]) await cluster.write("POST", "/api/v1/nodes", each);
  await cluster.write("POST", PODS, {
    metadata: { name: "holder", labels: HOLDER.matchLabels },
    spec: {
      nodeName: "open",
      ...asking({ "nvidia.com/gpu": 4, "rdma/ib": 2 }),
      ...byPods("podAntiAffinity", { matchLabels: { app: "shunned" } }),
    },
  });
  for (const [name, [_, spec, metadata]] of Object.entries(NEEDS))
    await cluster.write("POST", PODS, {
      metadata: { name, ...metadata },
      spec: { ...asking({}), ...spec },
    });
  const refusal = { type: "PodScheduled", status: "False", reason: "Unschedulable", message: "nö" };
  await cluster.write("PATCH", `${PODS}/plain/status`, { status: { conditions: [refusal] } });
}

test("what Pods need is the same when listed in protobuf as when watched in JSON", async ({
  cluster,
  deck,
  own,
}) => {
  // The simulated controller would place the Pods.
  await cluster.cks.stop();
  await own({ stop: () => cluster.startCks() });
  await own(addPriorityClasses(cluster, CLASSES));
  const waiting = async (deck) => {
    const { runs, caveats } = (await deck.api("GET", "/waiting")).body;
    return { caveats, runs: Object.fromEntries(runs.map((run) => [run.name, run])) };
  };
  // Its lists are over, so all that follows comes by its watches.
  await expect.poll(() => waiting(deck)).toEqual({ caveats: [], runs: {} });
  await furnishWithNeeds(cluster);
  const expected = Object.entries(NEEDS).map(([name, [words]]) => [
    `Pod/${name} in default`,
    { why: expect.stringContaining(words), message: name === "plain" ? "nö" : null },
  ]);
  await expect.poll(() => waiting(deck)).toMatchObject({ runs: Object.fromEntries(expected) });
  const watched = await waiting(deck);
  expect(watched.runs["Pod/polite in default"].reason).toBe("capacity");

  const listed = await listing(cluster, own);
  await expect.poll(() => waiting(listed.deck)).toEqual(watched);
  expect([...listed.types]).toEqual(["application/vnd.kubernetes.protobuf"]);
});

test("many Pods come from the cache at the start, and page by page after that", async ({
  cluster,
  own,
}) => {
  await furnish(cluster);
  const spec = { nodeName: "n2", containers: [container("main", {})] };
  const create = (_, place) =>
    cluster.write("POST", PODS, { metadata: { name: `m${place}` }, spec });
  await Promise.all(Array.from({ length: 260 }, create));
  const proxy = await own(FaultProxy.start(cluster));
  const lists = [];
  proxy.intercept = ({ url }) => {
    const { pathname, searchParams } = new URL(url, cluster.url);
    if (pathname === "/api/v1/pods" && !searchParams.has("watch"))
      lists.push(["continue", "resourceVersion", "limit"].find((key) => searchParams.has(key)));
    return false;
  };
  const deck = await own(Console.start({ kubeconfig: proxy.kubeconfig }));
  const pods = async () => (await deck.api("GET", "/nodes/n2")).body.pods?.length;
  await expect.poll(pods).toBe(261);
  expect(lists).toEqual(["limit", "resourceVersion"]);

  await expect.poll(() => [...proxy.open].some(({ url }) => url.includes("/pods"))).toBe(true);
  proxy.cut();
  await cluster.endPod("m0");
  await expect.poll(() => lists.slice(2, 4)).toEqual(["limit", "continue"]);
  await expect.poll(pods).toBe(260);
});
