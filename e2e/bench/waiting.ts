// How long it takes to say why each of many runs waits.
import { addPriorityClasses } from "../support/kubernetes";
import { until } from "../support/processes";
import { kubectlNodes, settledDeck } from "./backend";
import { median, repeat, report, timed } from "./figures";
import { inParallel, nodeName, PODS, pod, poolName, range, removePod } from "./fleet";

export const RUNS = 200;

const RACK = "node.coreweave.cloud/rack";
const LEAF_GROUP = "backend.coreweave.cloud/leafgroup";
const FABRIC = "backend.coreweave.cloud/fabric";
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const URGENT = { metadata: { name: "urgent" }, value: 100 };

/** One whole rack and 20 Nodes in others, all of which the usual fleet has too. */
const IDLE_NODES = [...range(10).map((n) => 490 + n), ...range(20).map((n) => 5 + 20 * n)];

const H100 = { nodeSelector: { "node.coreweave.cloud/type": "gd-8xh100ib-i128" } };
const within = (key) => ({ "kueue.x-k8s.io/podset-required-topology": key });
const slices = (size) => ({
  "kueue.x-k8s.io/podset-slice-required-topology": RACK,
  "kueue.x-k8s.io/podset-slice-size": `${size}`,
});
const ownPods = (topologyKey, app) => ({
  [REQUIRED]: [{ topologyKey, labelSelector: { matchLabels: { app } } }],
});

function withFeature(number) {
  const feature = { key: `example.com/feature-${8 + number}`, operator: "In", values: ["value-1"] };
  const nodeSelectorTerms = [{ matchExpressions: [feature] }];
  return { affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } } };
}

function group(pods, gpus, spec = {}, annotations = {}) {
  const limits = gpus ? { cpu: 15 * gpus, "nvidia.com/gpu": gpus } : { cpu: 4 };
  return { pods, limits, spec, annotations };
}

/** Each gives a run's groups. No two runs are alike, since `n` counts those of a kind. */
const KINDS = [
  (n) => [group(4 + n, 8, { nodeSelector: { "compute.coreweave.com/node-pool": poolName(n) } })],
  (n) => [group(50 + n, 8, H100)],
  (n) => [group(16 + n, 8, H100, within(LEAF_GROUP))],
  (n) => [group(16 + 4 * (n % 4), 8, withFeature(n), { ...within(FABRIC), ...slices(4) })],
  (n, app) => {
    const podAntiAffinity = ownPods("kubernetes.io/hostname", app);
    return [group(11 + n, 4, { affinity: { podAffinity: ownPods(RACK, app), podAntiAffinity } })];
  },
  (n) => [group(1, 0), group(2, 1, H100), group(16 + n, 8, H100, within(LEAF_GROUP))],
  (n) => [group(16 + n, 8, { ...withFeature(n), priorityClassName: URGENT.metadata.name })],
  (n) => [group(1 + n, 8, { nodeSelector: { "gpu.nvidia.com/class": "B200" } })],
  // These two fit.
  (n) => [group(1 + n, 1)],
  (n) => [group(1 + n, 0), group(2 + (n % 8), 8, H100, within(RACK))],
];

function podsOfRun(number) {
  const name = `waiting-${number}`;
  const groups = KINDS[number % KINDS.length](Math.floor(number / KINDS.length), name);
  const [container] = pod(0, 0).spec.containers;
  const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name, uid: name }];
  return groups.flatMap(({ pods, limits, spec, annotations }) =>
    Array(pods).fill({
      metadata: { generateName: `${name}-`, labels: { app: name }, annotations, ownerReferences },
      spec: { ...spec, containers: [{ ...container, resources: { limits } }] },
    }),
  );
}

/** There is no scheduler, so those that fit stay Pending too. */
export async function addWaitingRuns(cluster) {
  await addPriorityClasses(cluster, [URGENT]);
  for (const index of IDLE_NODES) await removePod(cluster, PODS, pod(index, 0));
  const pods = range(RUNS).flatMap(podsOfRun);
  await inParallel(0, pods.length, (place) => cluster.write("POST", PODS, pods[place]));
}

/** Frees one more Node first, so that no earlier answer would be right. */
async function explainAnew(cluster, deck, turn) {
  const index = 10 * turn + 1;
  await removePod(cluster, PODS, pod(index, 0));
  const node = async () => (await deck.api("GET", `/nodes/${nodeName(index)}`)).body;
  await until("the Pod to go", async () => (await node()).pods.length === 9);
  let runs = [];
  const time = await timed(async () => ({ runs } = (await deck.api("GET", "/waiting")).body));
  const isNew = runs.some(({ why }) => why.includes(` ${IDLE_NODES.length + turn + 1} are free`));
  const isExplained = runs.length === RUNS && runs.every(({ reason }) => reason !== "unknown");
  return { time, runs, isRight: isNew && isExplained };
}

export async function reportWaiting(cluster) {
  await addWaitingRuns(cluster);
  const deck = await settledDeck(cluster);
  const kubectl = await kubectlNodes(cluster);
  const answers = await repeat(15, (turn) => explainAnew(cluster, deck, turn));
  await deck.stop();
  const time = median(answers.map(({ time }) => time));
  const areRight = answers.every(({ isRight }) => isRight);
  const reasons = answers[0].runs.map(({ reason }) => reason);
  const counts = [...new Set(reasons)]
    .sort()
    .map((reason) => `${reasons.filter((each) => each === reason).length} ${reason}`);
  report(
    `${RUNS} waiting runs explained (${counts.join(", ")})`,
    `${Math.round(time)} ms: 1/${(kubectl / time).toFixed(1)} of kubectl` +
      (areRight ? "" : "; answers are old or missing"),
    "1/10",
    areRight && time <= kubectl / 10,
  );
}
