// A fleet with objects of real size. Each pool has ten Nodes, and each Node ten Pods: one of work,
// nine of DaemonSets.
import { Cluster, POOLS, pool } from "../support/cluster";
import { sleep } from "../support/processes";

const TIME = "2026-01-01T00:00:00Z";
const range = (length) => Array.from({ length }, (_, index) => index);
const hex = (seed, digits) =>
  range(digits)
    .map((index) => ((Math.imul(seed + index * 7919, 2654435761) >>> 13) & 15).toString(16))
    .join("");
const condition = (type, status, reason, message = "") => ({
  type,
  status,
  reason,
  message,
  lastTransitionTime: TIME,
});

export const poolName = (index) => `pool-${String(index).padStart(3, "0")}`;
export const nodeName = (index) =>
  `g${(Math.imul(index + 1, 0x9e3779) & 0xffffff).toString(16).padStart(6, "0")}`;

export function node(index) {
  const labels = {
    "compute.coreweave.com/node-pool": poolName(Math.floor(index / 10)),
    "kubernetes.io/hostname": nodeName(index),
    "node.coreweave.cloud/type": "gd-8xh100ib-i128",
    "node.coreweave.cloud/state": "production",
    "node.coreweave.cloud/reserved": "cw0bench",
    "node.coreweave.cloud/ncore-image-tag": "2.26.0",
    "gpu.coreweave.cloud/driver-version": "580.105.08-0ubuntu1",
    ...Object.fromEntries(
      range(53).map((n) => [
        `example.com/feature-${n}`,
        n < 8 ? hex(index * 64 + n, 12) : `value-${(index + n) % 7}`,
      ]),
    ),
  };
  const conditions = [
    condition("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
    condition("CWActive", "True", "Active", `research/work-${index}`),
    condition("PhaseState", "True", "production"),
    ...range(27).map((n) =>
      condition(`HealthCheck${n}`, "False", `Check${n}Passed`, "the check has found no problem"),
    ),
  ];
  const resources = { cpu: "128", memory: "2000Gi", pods: "110", "nvidia.com/gpu": "8" };
  const status = {
    addresses: [
      { type: "InternalIP", address: `10.16.${Math.floor(index / 250)}.${(index % 250) + 1}` },
    ],
    nodeInfo: { kubeletVersion: "v1.35.2" },
    capacity: resources,
    allocatable: resources,
    conditions: conditions.map((each) => ({ ...each, lastHeartbeatTime: TIME })),
    images: range(22).map((n) => ({
      names: [`example.com/image-${n}@sha256:${hex(n, 64)}`],
      sizeBytes: 1e9 + n,
    })),
  };
  return { metadata: { name: nodeName(index), labels }, status };
}

export function pod(index, place) {
  const [kind, owner] =
    place === 0 ? ["Job", `work-${Math.floor(index / 10)}`] : ["DaemonSet", `agent-${place}`];
  const container = {
    name: "main",
    image: `example.com/${owner}:1`,
    env: range(30).map((n) => ({ name: `SETTING_NUMBER_${n}`, value: hex(n, 32) })),
    resources: { limits: place === 0 ? { cpu: "120", "nvidia.com/gpu": 8 } : { cpu: "100m" } },
  };
  const ownerReferences = [
    { apiVersion: place === 0 ? "batch/v1" : "apps/v1", kind, name: owner, uid: owner },
  ];
  return {
    metadata: {
      name: `${owner}-${hex(index, 3)}${index}`,
      labels: { app: owner },
      ownerReferences,
    },
    spec: { nodeName: nodeName(index), containers: [container] },
  };
}

function poolStatus(index) {
  const summary = (ncore) => [
    `NCore Version: ${ncore}`,
    "GPU Driver Version: 580.105.08-0ubuntu1",
    "K8s Version: v1.35",
  ];
  const revisions = ["2.24.1", "2.25.0", "2.26.0"].map((ncore, n) => ({
    nodeProfile: `tnt-v2-${hex(index * 3 + n, 40)}`,
    createdAt: TIME,
    activeNodes: n === 2 ? 10 : 0,
    summary: summary(ncore),
  }));
  const reasons = {
    Validated: "Valid",
    Capacity: "Sufficient",
    Quota: "Under",
    AtTarget: "TargetMet",
    PrefillEnabled: "Enabled",
  };
  const conditions = Object.entries(reasons).map(([type, reason]) =>
    condition(type, "True", reason, `The pool's ${type} check has passed`),
  );
  return {
    currentNodes: 10,
    nodeProfile: revisions[2].nodeProfile,
    nodeConfigurationRevisions: revisions,
    conditions,
  };
}

export async function inParallel(from, to, work) {
  let next = from;
  await Promise.all(
    range(8).map(async () => {
      while (next < to) await work(next++);
    }),
  );
}

export const PODS = "/api/v1/namespaces/default/pods";

/** Starts a cluster with this many pools, and their Nodes and Pods. */
export async function clusterOf(pools) {
  const cluster = await Cluster.start({ controller: false });
  await inParallel(0, pools, async (index) => {
    await cluster.write(
      "POST",
      POOLS,
      pool(poolName(index), { instanceType: "gd-8xh100ib-i128", targetNodes: 10 }),
    );
    await cluster.patchPool(poolName(index), { status: poolStatus(index) });
  });
  await inParallel(0, pools * 10, async (index) => {
    await cluster.write("POST", "/api/v1/nodes", node(index));
    for (const place of range(10)) await cluster.write("POST", PODS, pod(index, place));
    await cluster.write("PATCH", `${PODS}/${pod(index, 0).metadata.name}/status`, {
      status: { phase: "Running" },
    });
  });
  return cluster;
}

const notReady = new Set();
const flip = (index) => !notReady.delete(index) && notReady.add(index);

const patchCondition = (cluster, index, change) =>
  cluster.write(
    "PATCH",
    `/api/v1/nodes/${nodeName(index)}/status`,
    { status: { conditions: [change] } },
    "strategic-merge-patch",
  );

/** Undoes what `churn` may have left. */
export function makeReady(cluster, index) {
  notReady.delete(index);
  return patchCondition(cluster, index, { type: "Ready", status: "True" });
}

/** Patches 100 Nodes a second until it is stopped, which gives the rate that was reached. */
export function churn(cluster, nodes, visible) {
  const start = performance.now();
  let [sent, running] = [0, true];
  const lanes = Promise.all(
    range(4).map(async () => {
      while (running) {
        const turn = sent++;
        await sleep(Math.max(0, start + turn * 10 - performance.now()));
        const lastHeartbeatTime = new Date().toISOString().replace(/\.\d+/, "");
        const change = visible
          ? { type: "Ready", status: flip(turn % nodes) ? "False" : "True" }
          : { type: "Ready" };
        await patchCondition(cluster, turn % nodes, { ...change, lastHeartbeatTime });
      }
    }),
  );
  return async () => {
    running = false;
    await lanes;
    return Math.round(sent / ((performance.now() - start) / 1000));
  };
}
