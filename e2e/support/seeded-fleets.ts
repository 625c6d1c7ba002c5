// Small untidy fleets, each with a run to fit. A seed always gives the same.

import { createHash } from "node:crypto";

const GPU = "nvidia.com/gpu";
const HOST = "kubernetes.io/hostname";
const RACK = "ds.coreweave.com/nvlink.domain";
const LEAF_GROUP = "backend.coreweave.cloud/leafgroup";
const FABRIC = "backend.coreweave.cloud/fabric";
const JOB_SET = "jobset.sigs.k8s.io/jobset-name";
const REPLICATED_JOB = "jobset.sigs.k8s.io/replicatedjob-name";
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const CORDON = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };
const NOT_READY = { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" };

export const NAMESPACES = ["default", "neighbours"];
/** Some occupants are lower than the run, which never preempts them. */
export const PRIORITY_CLASSES = [
  { metadata: { name: "low" }, value: -10 },
  { metadata: { name: "patient" }, value: 0, preemptionPolicy: "Never" },
];

const range = (length) => Array.from({ length }, (_, index) => index);
const term = (topologyKey, matchLabels) => ({ topologyKey, labelSelector: { matchLabels } });

class Dice {
  throws = 0;

  constructor(seed) {
    this.seed = seed;
  }

  below(limit) {
    const digest = createHash("sha256")
      .update(`${this.seed} ${this.throws++}`)
      .digest();
    return digest.readUInt32BE() % limit;
  }

  one(...options) {
    return options[this.below(options.length)];
  }

  /** One of the options once in so many times, and else `undefined`. */
  rarely(times, ...options) {
    return this.below(times) ? undefined : this.one(...options);
  }

  /** Each of the options once in so many times. */
  some(times, ...options) {
    return options.filter(() => !this.below(times));
  }
}

function someNode(dice, name, mayBeDown) {
  const rack = dice.below(4);
  const place = { [RACK]: `r${rack}`, [LEAF_GROUP]: `l${rack >> 1}`, [FABRIC]: `f${+(rack > 2)}` };
  const labels = {
    [HOST]: name,
    // CKS's CPU Nodes have these labels with empty values.
    ...(dice.rarely(7, {}, { [LEAF_GROUP]: "", [FABRIC]: "" }) ?? place),
    model: dice.one("h100", "h100", "h100", "b200", undefined),
    generation: dice.one("2", "3", "10", "10", "new", undefined),
  };
  const taints = dice.some(
    12,
    { key: "team", value: dice.one("red", "blue"), effect: "NoSchedule" },
    { key: "closed", effect: "NoExecute" },
    { key: "is_gpu", value: "true", effect: "PreferNoSchedule" },
    { key: "node.coreweave.cloud/reserved", value: "other", effect: "NoSchedule" },
  );
  const [unschedulable, isDown] = [dice.rarely(8, true), mayBeDown && dice.rarely(14, true)];
  // The taint follows a cordon after a moment, and the scheduler heeds either.
  if (unschedulable && dice.below(3)) taints.push(CORDON);
  if (isDown) taints.push(NOT_READY);
  const allocatable = {
    cpu: dice.one("8", "15500m", "16", "32"),
    memory: dice.one("32Gi", "64G", "65536Mi", "128Gi"),
    pods: dice.one("2", "3", "5", "110", "110", "110"),
    "ephemeral-storage": dice.one("100G", "1Ti"),
    [GPU]: dice.one("8", "8", "8", "8", "8", "7", "4", "0", undefined),
    "rdma/ib": dice.one("1", "2", "64", "64", "0", undefined),
  };
  const conditions = [{ type: "Ready", status: isDown ? "False" : "True" }];
  return {
    metadata: { name, labels },
    spec: { unschedulable, taints },
    status: { capacity: allocatable, allocatable, conditions },
  };
}

function someContainer(dice, name, gpus, more = {}) {
  const limits = { [GPU]: gpus || undefined, "rdma/ib": dice.rarely(8, 1) };
  const requests = {
    cpu: dice.one(undefined, "100m", 0.5, 1, "2", "4"),
    memory: dice.one(undefined, "500M", "1.5Gi", "8Gi", "16e9"),
    "ephemeral-storage": dice.rarely(12, "50G"),
  };
  // A limit without a request is also the request.
  const resources = dice.one(
    { requests, limits },
    { requests, limits: { ...limits, cpu: requests.cpu && 64 } },
    { limits: { ...requests, ...limits } },
  );
  return { name, image: "x", resources, ...more };
}

/** The part of a Pod's spec that says how large it is. */
function someDemand(dice, gpus) {
  const forWholePod = dice.rarely(10, { requests: { cpu: "6" } }, { limits: { cpu: "6" } });
  if (forWholePod) {
    const resources = { requests: { cpu: dice.rarely(2, "1") }, limits: { [GPU]: gpus } };
    return { resources: forWholePod, containers: [{ name: "main", image: "x", resources }] };
  }
  const sidecar = (name) => someContainer(dice, name, 0, { restartPolicy: "Always" });
  const setUp = someContainer(dice, "set-up", dice.one(0, 0, gpus, 4));
  return {
    containers: [someContainer(dice, "main", gpus), ...dice.some(5, someContainer(dice, "log", 0))],
    initContainers: dice.some(4, sidecar("early"), setUp, sidecar("late")),
  };
}

/** Each is a Pod on the Node, with what then becomes of it. */
function someOccupants(dice, node) {
  const occupant = (kind, name, spec, fate = undefined) => {
    const apiVersion = kind === "Job" ? "batch/v1" : "apps/v1";
    const metadata = {
      name: `${name}-${node}`,
      namespace: dice.one("default", ...NAMESPACES),
      labels: { app: name },
      ownerReferences: kind && [{ apiVersion, kind, name, uid: name, controller: true }],
    };
    return { pod: { metadata, spec: { ...spec, nodeName: node } }, fate };
  };
  const work = (name) => {
    const shunned = dice.rarely(8, term(dice.one(HOST, HOST, RACK), { team: "red" }));
    const spec = {
      ...someDemand(dice, dice.one(0, 1, 2, 4, 8)),
      priorityClassName: dice.rarely(3, "low"),
      affinity: shunned && { podAntiAffinity: { [REQUIRED]: [shunned] } },
    };
    const fate = dice.rarely(4, "Succeeded", "Failed", "Terminating");
    return occupant(dice.one("Job", "ReplicaSet", undefined), name, spec, fate);
  };
  const agent = occupant("DaemonSet", "agent", { containers: [someContainer(dice, "main", 0)] });
  return [...dice.some(3, agent), ...dice.some(4, work("cache"), work("noisy"))];
}

function someNodeTerms(dice, nodes) {
  const expression = () =>
    dice.one(
      { key: "model", operator: "In", values: ["h100", "b200"] },
      { key: "model", operator: "NotIn", values: [dice.one("b200", "b200", "h100")] },
      { key: dice.one("model", RACK), operator: "Exists" },
      { key: dice.one("generation", "spot"), operator: "DoesNotExist" },
      { key: "generation", operator: "Gt", values: [dice.one("1", "2", "3")] },
      { key: "generation", operator: "Lt", values: [dice.one("10", "11")] },
      { key: FABRIC, operator: "NotIn", values: [""] },
    );
  const byName = () => ({
    key: "metadata.name",
    operator: dice.one("In", "NotIn"),
    values: [dice.one(...nodes)],
  });
  const nodeTerm = () =>
    dice.rarely(6, {}, { matchFields: [byName()] }) ?? {
      matchExpressions: range(dice.one(1, 1, 2)).map(expression),
    };
  return range(dice.one(1, 2, 2, 3)).map(nodeTerm);
}

function someGroup(dice, name, nodes, { wholeRun, ownGroup, together }) {
  const nodeSelectorTerms = dice.rarely(3, someNodeTerms(dice, nodes));
  const near = dice.rarely(
    5,
    term(dice.one(RACK, RACK, LEAF_GROUP, FABRIC, HOST), ownGroup),
    term(dice.one(RACK, LEAF_GROUP), ownGroup),
    term(dice.one(RACK, FABRIC, HOST), { app: dice.one("cache", "agent") }),
  );
  const apart = [
    ...dice.some(4, term(HOST, dice.one(wholeRun, ownGroup))),
    ...dice.some(8, term(dice.one(HOST, RACK), { app: "noisy" })),
  ];
  const spec = {
    ...someDemand(dice, dice.one(0, 1, 2, 4, 4, 8, 8)),
    restartPolicy: "Never",
    priorityClassName: "patient",
    nodeSelector: dice.rarely(6, { model: "h100" }, { [LEAF_GROUP]: "l0" }),
    tolerations: dice.some(
      3,
      { key: "team", value: "red", effect: dice.one("NoSchedule", "NoExecute", undefined) },
      { key: dice.one("team", "node.coreweave.cloud/reserved"), operator: "Exists" },
      { key: dice.one("closed", undefined), operator: "Exists", effect: "NoExecute" },
    ),
    affinity: {
      nodeAffinity: nodeSelectorTerms && { [REQUIRED]: { nodeSelectorTerms } },
      podAffinity: { [REQUIRED]: [together ?? near].filter(Boolean) },
      podAntiAffinity: { [REQUIRED]: apart },
    },
  };
  const labels = { team: dice.one("red", "blue") };
  return { name, pods: dice.one(1, 1, 2, 3), template: { metadata: { labels }, spec } };
}

/** What Pooldeck does not model, by the words in which it says so. Each changes a Pod's spec. */
const DOUBTS = {
  "host ports": (spec) => {
    spec.containers[0].ports = [{ containerPort: 80, hostPort: 80 }];
  },
  "a spread constraint": (spec, own) => {
    const rule = { maxSkew: 1, whenUnsatisfiable: "DoNotSchedule" };
    spec.topologySpreadConstraints = [{ ...term(RACK, own), ...rule }];
  },
  "claim a volume": (spec) => {
    spec.volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
  },
  "a Pod affinity applies": (spec, own) => {
    spec.affinity.podAntiAffinity[REQUIRED].push(term(RACK, own));
  },
  "cordoned Nodes": (spec) => {
    spec.tolerations.push({ operator: "Exists" });
  },
};

/** A Job if it has one group, and else a JobSet. */
class Run {
  constructor(name, groups) {
    this.name = name;
    this.groups = groups;
  }

  /** The same with so many Pods in its last group. */
  sized(pods) {
    return new Run(this.name, this.groups.with(-1, { ...this.groups.at(-1), pods }));
  }

  manifest() {
    const job = ({ template }, pods) => ({ parallelism: pods, completions: pods, template });
    const [metadata, [first]] = [{ name: this.name }, this.groups];
    if (this.groups.length === 1)
      return { apiVersion: "batch/v1", kind: "Job", metadata, spec: job(first, first.pods) };
    const replicatedJobs = this.groups.map((group) => {
      const replicas = group.pods % 2 ? 1 : 2;
      return { name: group.name, replicas, template: { spec: job(group, group.pods / replicas) } };
    });
    const spec = { replicatedJobs };
    return { apiVersion: "jobset.x-k8s.io/v1alpha2", kind: "JobSet", metadata, spec };
  }

  /** As its controllers would make them. With a placement, each is pinned to its Node. */
  pods(placement = undefined) {
    return this.groups.flatMap(({ name, pods, template: { metadata, spec } }, place) => {
      const own = placement?.filter(({ group }) => group === place);
      const nodes = own?.flatMap(({ node, pods }) => Array(pods).fill(node));
      if (nodes && nodes.length !== pods)
        throw new Error(`${nodes.length} of the ${pods} Pods of ${name} are placed`);
      const added = labelsOf(this.name, name, this.groups.length).ownGroup;
      const labels = { ...metadata.labels, ...added, trial: "" };
      return range(pods).map((index) => ({
        metadata: { generateName: `${name}-`, labels },
        spec: nodes ? pinned(spec, nodes[index]) : spec,
      }));
    });
  }
}

function labelsOf(run, group, groups) {
  const wholeRun = { [groups === 1 ? "job-name" : JOB_SET]: run };
  return { wholeRun, ownGroup: groups === 1 ? wholeRun : { ...wholeRun, [REPLICATED_JOB]: group } };
}

/** The pin narrows each of the Pod's own terms. An empty one matches no Node, and stays so. */
function pinned(spec, node) {
  const pin = { key: "metadata.name", operator: "In", values: [node] };
  const narrowed = (term) =>
    Object.keys(term).length ? { ...term, matchFields: [...(term.matchFields ?? []), pin] } : term;
  const own = spec.affinity.nodeAffinity?.[REQUIRED].nodeSelectorTerms;
  const nodeSelectorTerms = own?.map(narrowed) ?? [{ matchFields: [pin] }];
  const nodeAffinity = { [REQUIRED]: { nodeSelectorTerms } };
  return { ...spec, affinity: { ...spec.affinity, nodeAffinity } };
}

/** `doubt` has the words for the one constraint, if any, that was put in to be past Pooldeck. */
export function seededFleet(seed) {
  const dice = new Dice(seed);
  const doubt = dice.rarely(7, ...Object.keys(DOUBTS));
  const names = range(4 + dice.below(6)).map((index) => `s${seed}-n${index}`);
  // The scheduler binds a Pod that tolerates everything to a Node that is down, where it never runs.
  const nodes = names.map((name) => someNode(dice, name, doubt !== "cordoned Nodes"));
  const occupants = names.flatMap((name) => someOccupants(dice, name));

  const groupNames = ["leader", "loader", "worker"].slice(-dice.one(1, 1, 1, 2, 2, 3));
  const labels = (group) => labelsOf("run", group, groupNames.length);
  // All keep to one domain, either together or by following the first group.
  const followed = dice.one(labels().wholeRun, labels().wholeRun, labels(groupNames[0]).ownGroup);
  const together = dice.rarely(4, term(dice.one(RACK, LEAF_GROUP, FABRIC), followed));
  const groups = groupNames.map((name) =>
    someGroup(dice, name, names, { ...labels(name), together }),
  );
  DOUBTS[doubt]?.(groups.at(-1).template.spec, labels("worker").ownGroup);
  return { nodes, occupants, run: new Run("run", groups), doubt };
}
