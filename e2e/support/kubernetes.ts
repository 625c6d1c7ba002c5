// Kubernetes' real scheduler and controllers, with the sandbox's kubelet, on a test's cluster.

import { binary, start, until } from "./processes";

/** The garbage collector is left out: it would delete the Pods whose owners a test makes up. */
const CONTROLLERS = [
  "job",
  "deployment",
  "replicaset",
  "statefulset",
  "daemonset",
  "disruption",
  "taint-eviction",
];
const COLLECTIONS = {
  Job: "batch/v1/namespaces/default/jobs",
  Deployment: "apps/v1/namespaces/default/deployments",
  ReplicaSet: "apps/v1/namespaces/default/replicasets",
  StatefulSet: "apps/v1/namespaces/default/statefulsets",
  DaemonSet: "apps/v1/namespaces/default/daemonsets",
  ControllerRevision: "apps/v1/namespaces/default/controllerrevisions",
  PodDisruptionBudget: "policy/v1/namespaces/default/poddisruptionbudgets",
};
const PODS = "/api/v1/namespaces/default/pods";
const CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses";

export const startScheduler = (cluster, ...flags) =>
  start("kube-scheduler", [
    `--kubeconfig=${cluster.admin}`,
    "--leader-elect=false",
    "--secure-port=0",
    ...flags,
  ]);

/** The scheduler's words, if it has tried the Pod and found no Node. */
export const refusalOf = ({ status }) =>
  status.conditions?.find(({ reason }) => reason === "Unschedulable")?.message;

/** Waits until Pods can name them, which the API server learns from a cache. `stop` removes them. */
export async function addPriorityClasses(cluster, classes) {
  const containers = [{ name: "main", image: "x" }];
  for (const each of classes) {
    await cluster.write("POST", CLASSES, each);
    const priorityClassName = each.metadata.name;
    const pod = { metadata: { name: "dry-run" }, spec: { containers, priorityClassName } };
    await until(priorityClassName, () => cluster.write("POST", `${PODS}?dryRun=All`, pod));
  }
  const remove = ({ metadata }) => cluster.write("DELETE", `${CLASSES}/${metadata.name}`);
  return { stop: () => Promise.all(classes.map(remove)) };
}

export class Kubernetes {
  static async start(cluster) {
    const kubernetes = new Kubernetes();
    await cluster.startCks("--leave-pods");
    kubernetes.cluster = cluster;
    kubernetes.scheduler = startScheduler(cluster);
    kubernetes.running = [
      cluster.startControllers(...CONTROLLERS.map((name) => `${name}-controller`)),
      kubernetes.scheduler,
      start(binary("pooldeck-sandbox"), ["kubelet"], { KUBECONFIG: cluster.admin }),
    ];
    return kubernetes;
  }

  async stop() {
    await Promise.all(this.running.map((process) => process.stop()));
    for (const path of Object.values(COLLECTIONS))
      await this.cluster.write("DELETE", `/apis/${path}?propagationPolicy=Background`);
    // The Job controller is no longer there to take its finalizer off.
    for (const { metadata } of await this.pods())
      await this.cluster.call("PATCH", `${PODS}/${metadata.name}`, {
        metadata: { finalizers: null },
      });
    await this.cluster.startCks();
  }

  create(kind, name, spec) {
    return this.cluster.write("POST", `/apis/${COLLECTIONS[kind]}`, { metadata: { name }, spec });
  }

  get(kind, name) {
    return this.cluster.write("GET", `/apis/${COLLECTIONS[kind]}/${name}`);
  }

  patch(kind, name, spec) {
    return this.cluster.write("PATCH", `/apis/${COLLECTIONS[kind]}/${name}`, { spec });
  }

  /**
   * A workload whose Pods have the label `app: NAME`, and each a whole Node's GPUs. `behaviour` has
   * the kubelet's annotations without their prefix, such as `exit-code`.
   */
  run(kind, name, { pods = 1, behaviour = {}, podSpec = {}, ...more } = {}) {
    const labels = { app: name };
    const annotations = Object.fromEntries(
      Object.entries(behaviour).map(([key, value]) => [`sandbox.pooldeck.dev/${key}`, `${value}`]),
    );
    const spec = {
      containers: [{ name: "main", image: "x", resources: { limits: { "nvidia.com/gpu": 8 } } }],
      restartPolicy: kind === "Job" ? "Never" : "Always",
      terminationGracePeriodSeconds: 1,
      ...podSpec,
    };
    const size =
      kind === "Job"
        ? { parallelism: pods, completions: pods }
        : { replicas: pods, selector: { matchLabels: labels } };
    const template = { metadata: { labels, annotations }, spec };
    return this.create(kind, name, { ...size, template, ...more });
  }

  async pods(app = undefined) {
    const selector = app ? `?labelSelector=app=${app}` : "";
    return (await this.cluster.write("GET", PODS + selector)).items;
  }

  /** Waits until just so many Pods of the workload are ready and not deleted, and gives them. */
  ready(app, count = 1) {
    const serves = ({ metadata, status }) =>
      !metadata.deletionTimestamp && status.containerStatuses?.every(({ ready }) => ready);
    return until(`${count} ready Pods of ${app}`, async () => {
      const serving = (await this.pods(app)).filter(serves);
      return serving.length === count && serving;
    });
  }
}
