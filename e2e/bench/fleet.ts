// A fleet with objects of real size. Each pool has ten Nodes, and each Node ten Pods: one of work,
// nine of DaemonSets.
import { createHash } from "node:crypto";
import { cpSync, existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Cluster, POOLS, pool } from "../support/cluster";
import { folder, root, sleep, until } from "../support/processes";

/** In pools. */
export const [USUAL, LARGE] = [50, 500];
export const NODES = 10 * LARGE;

const TIME = "2026-01-01T00:00:00Z";
export const range = (length) => Array.from({ length }, (_, index) => index);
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
    "node.coreweave.cloud/rack": `rack-${Math.floor(index / 10)}`,
    "backend.coreweave.cloud/leafgroup": `leaf-group-${Math.floor(index / 50)}`,
    "backend.coreweave.cloud/fabric": `fabric-${Math.floor(index / 500)}`,
    ...Object.fromEntries(
      range(50).map((n) => [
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

export const removePod = (cluster, pods, { metadata }) =>
  cluster.write("DELETE", `${pods}/${metadata.name}?gracePeriodSeconds=0`);

async function fill(cluster, pools) {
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
}

/**
 * Starts a cluster with this many pools, and their Nodes and Pods. Filling one takes minutes, so its
 * etcd's data is kept, and each start is from a copy.
 */
export async function clusterOf(pools) {
  const recipe = [hex, condition, poolName, nodeName, node, pod, poolStatus, pool, fill].join();
  const digest = createHash("sha256").update(recipe).digest("hex").slice(0, 8);
  const kept = join(root, "target/bench", `${pools}-pools-${digest}`);
  if (!existsSync(kept)) {
    const unfinished = `${kept}.unfinished`;
    rmSync(unfinished, { recursive: true, force: true });
    const cluster = await Cluster.start({ controller: false, data: unfinished });
    await fill(cluster, pools);
    await cluster.apiServer.stop();
    // A killed etcd may lose its last writes.
    await cluster.running[0].stop("SIGTERM");
    await cluster.stop();
    renameSync(unfinished, kept);
  }
  const data = folder();
  cpSync(kept, data, { recursive: true });
  const cluster = await Cluster.start({ controller: false, data });
  const hasReadAll = async (path) =>
    (await cluster.call("GET", `${path}?resourceVersion=0&labelSelector=none`)).status === 200;
  for (const path of ["/api/v1/nodes", PODS]) await until(path, () => hasReadAll(path), 300);
  return cluster;
}

/** Calls `write` so many times a second until it is stopped, which gives the rate that was reached. */
export function steadily(perSecond, write) {
  const start = performance.now();
  let [sent, running] = [0, true];
  const lanes = Promise.all(
    range(4).map(async () => {
      while (running) {
        const turn = sent++;
        await sleep(Math.max(0, start + (turn * 1000) / perSecond - performance.now()));
        await write(turn);
      }
    }),
  );
  return async () => {
    running = false;
    await lanes;
    return Math.round(sent / ((performance.now() - start) / 1000));
  };
}

/** How many Nodes of each cluster have been made ready or not ready. */
const flips = new WeakMap();

/** Patches 100 Nodes a second of the large fleet, each in another pool than the last. */
export function churn(cluster, visible) {
  return steadily(100, (turn) => {
    const flip = flips.get(cluster) ?? 0;
    if (visible) flips.set(cluster, flip + 1);
    const change = {
      type: "Ready",
      lastHeartbeatTime: new Date().toISOString().replace(/\.\d+/, ""),
      ...(visible && { status: Math.floor(flip / NODES) % 2 ? "True" : "False" }),
    };
    const path = `/api/v1/nodes/${nodeName(((visible ? flip : turn) * 11) % NODES)}/status`;
    const patch = { status: { conditions: [change] } };
    return cluster.write("PATCH", path, patch, "strategic-merge-patch");
  });
}
