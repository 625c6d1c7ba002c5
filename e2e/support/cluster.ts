// A real etcd and kube-apiserver on loopback.

import { readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { binary, certificates, file, folder, freePort, must, start, until } from "./processes";

export const POOLS = "/apis/compute.coreweave.com/v1alpha1/nodepools";
export const RESOURCE = "nodepools.compute.coreweave.com";
export const ADMIN_TOKEN = "admin-secret-token";
/** The user `limited`, who has only what a test grants. */
export const LIMITED_TOKEN = "limited-secret-token";

export class Cluster {
  running = [];
  /** The paths of the bindings that `grant` made. */
  bindings = new Set();

  static async start({ namespaced = false, controller = true, data = folder() } = {}) {
    const cluster = new Cluster();
    const [client, peer, port] = [await freePort(), await freePort(), await freePort()];
    const [etcd, tls] = [`http://127.0.0.1:${client}`, await certificates()];
    const etcdFlags =
      `--data-dir=${data} --listen-client-urls=${etcd} ` +
      `--advertise-client-urls=${etcd} --listen-peer-urls=http://127.0.0.1:${peer} ` +
      `--unsafe-no-fsync --quota-backend-bytes=8000000000`;
    cluster.running.push(start("etcd", etcdFlags.split(" ")));
    const tokens = file(
      "tokens.csv",
      `${ADMIN_TOKEN},admin,1,system:masters\n${LIMITED_TOKEN},limited,2\n`,
    );
    Object.assign(cluster, {
      tls,
      port,
      url: `https://127.0.0.1:${port}`,
      agent: new Agent({ ca: readFileSync(tls.ca), keepAlive: true }),
    });
    cluster.flags = [
      `--etcd-servers=${etcd} --secure-port=${port} --bind-address=127.0.0.1 --advertise-address=127.0.0.1`,
      `--tls-cert-file=${tls.cert} --tls-private-key-file=${tls.key}`,
      `--client-ca-file=${tls.ca} --token-auth-file=${tokens}`,
      `--service-account-key-file=${tls.cert} --service-account-signing-key-file=${tls.key}`,
      `--service-account-issuer=${cluster.url}`,
      "--authorization-mode=RBAC --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24",
      "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    ].flatMap((line) => line.split(" "));
    await cluster.startApiServer();
    cluster.admin = cluster.kubeconfig();
    await cluster.installCrd(namespaced);
    if (controller) await cluster.startCks();
    return cluster;
  }

  /** The simulated controller, in place of any that runs. */
  async startCks(...flags) {
    await this.cks?.stop();
    const env = { KUBECONFIG: this.admin };
    this.cks = start(binary("pooldeck-sandbox"), ["controller", ...flags], env);
  }

  async startApiServer() {
    this.apiServer = start("kube-apiserver", this.flags);
    const ready = async () => (await this.call("GET", "/readyz")).status === 200;
    await until(() => `the API server:\n${this.apiServer.stderr.slice(-2000)}`, ready);
  }

  async installCrd(namespaced = false) {
    await this.apply(
      await must(binary("pooldeck-sandbox"), namespaced ? ["crd", "--namespaced"] : ["crd"]),
    );
    await until("the CRD", async () => (await this.call("GET", POOLS)).status === 200);
  }

  /** Kubernetes' own controllers, such as `daemonset-controller`. The caller stops them. */
  startControllers(...names) {
    return start("kube-controller-manager", [
      `--kubeconfig=${this.admin}`,
      `--controllers=${names.join(",")}`,
      "--leader-elect=false",
      "--secure-port=0",
    ]);
  }

  async stop() {
    this.agent.destroy();
    await Promise.all([this.apiServer, this.cks, ...this.running].map((each) => each?.stop()));
  }

  config({
    name = "test",
    user = { token: ADMIN_TOKEN },
    server = {},
    namespace = undefined,
  } = {}) {
    return {
      apiVersion: "v1",
      kind: "Config",
      "current-context": name,
      clusters: [
        { name, cluster: { server: this.url, "certificate-authority": this.tls.ca, ...server } },
      ],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    };
  }

  kubeconfig(options = {}) {
    return file("kubeconfig", this.config(options));
  }

  kubectl(...args) {
    return must("kubectl", ["--kubeconfig", this.admin, ...args]);
  }

  apply(manifest) {
    const input = typeof manifest === "string" ? manifest : JSON.stringify(manifest);
    return must("kubectl", ["--kubeconfig", this.admin, "apply", "-f", "-"], { input });
  }

  /** What kubectl says of an object; undefined if there is none. */
  async get(kind, name, ...rest) {
    const text = await this.kubectl("get", kind, name, "--ignore-not-found", "-o", "json", ...rest);
    return text ? JSON.parse(text) : undefined;
  }

  pool(name) {
    return this.get(RESOURCE, name);
  }

  call(method, path, body = undefined, type = "merge-patch") {
    const headers = {
      authorization: `Bearer ${ADMIN_TOKEN}`,
      "content-type": method === "PATCH" ? `application/${type}+json` : "application/json",
    };
    const payload = body === undefined ? "" : JSON.stringify(body);
    return new Promise((done, fail) => {
      const options = {
        method,
        agent: this.agent,
        headers: { ...headers, "content-length": Buffer.byteLength(payload) },
      };
      const sent = request(this.url + path, options, async (response) => {
        const text = Buffer.concat(await response.toArray().catch(() => [])).toString();
        done({ status: response.statusCode, body: text.startsWith("{") ? JSON.parse(text) : text });
      });
      sent.on("error", fail).end(payload);
    });
  }

  async write(method, path, body = undefined, type = "merge-patch") {
    const answer = await this.call(method, path, body, type);
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${JSON.stringify(answer.body)}`);
    return answer.body;
  }

  patchPool(name, patch) {
    return this.write("PATCH", `${POOLS}/${name}${patch.status ? "/status" : ""}`, patch);
  }

  async nodes(pool) {
    const { items } = await this.write(
      "GET",
      `/api/v1/nodes?labelSelector=compute.coreweave.com/node-pool=${pool}`,
    );
    return items.map((node) => node.metadata.name);
  }

  /** Creates a pool and waits until it is full; gives its Nodes' names. */
  async filledPool(name, spec = {}, metadata = {}) {
    await this.write("POST", POOLS, pool(name, spec, metadata));
    await until(`${name} to fill`, async () =>
      (await this.write("GET", `${POOLS}/${name}`)).status.conditions.some(
        (c) => c.reason === "TargetMet",
      ),
    );
    return this.nodes(name);
  }

  /** A running Pod of the Job `owner`, with all of the Node's GPUs. */
  async runPod(node, name, { namespace = "default", owner = "train", labels = {} } = {}) {
    const container = {
      name: "main",
      image: "x",
      env: [{ name: "KEY", value: "pod-env-secret" }],
      resources: { limits: { "nvidia.com/gpu": 8 } },
    };
    const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name: owner, uid: owner }];
    const path = `/api/v1/namespaces/${namespace}/pods`;
    await this.write("POST", path, {
      metadata: { name, labels, ownerReferences },
      spec: { nodeName: node, containers: [container] },
    });
    await this.write("PATCH", `${path}/${name}/status`, { status: { phase: "Running" } });
    if (Object.keys(labels).length > 0) return;
    const active = (condition) => condition.type === "CWActive" && condition.status === "True";
    await until(`${node} to be active`, async () =>
      (await this.write("GET", `/api/v1/nodes/${node}`)).status.conditions.some(active),
    );
  }

  endPod(name) {
    return this.write("DELETE", `/api/v1/namespaces/default/pods/${name}?gracePeriodSeconds=0`);
  }

  /**
   * Replaces what the ClusterRole `name` allows its subject, given as `[resources, verbs]` pairs.
   */
  grant(name, rules, { subject = { kind: "User", name: "limited" }, namespace = undefined } = {}) {
    const [apiVersion, apiGroups] = [
      "rbac.authorization.k8s.io/v1",
      ["", "apps", "compute.coreweave.com"],
    ];
    const role = {
      apiVersion,
      kind: "ClusterRole",
      metadata: { name },
      rules: rules.map(([resources, verbs]) => ({
        apiGroups,
        resources: resources.split(" "),
        verbs: verbs.split(" "),
      })),
    };
    const binding = {
      apiVersion,
      kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
      metadata: { name, namespace },
      subjects: [subject],
      roleRef: { kind: "ClusterRole", name, apiGroup: "rbac.authorization.k8s.io" },
    };
    const scope = namespace ? `namespaces/${namespace}/rolebindings` : "clusterrolebindings";
    this.bindings.add(`/apis/${apiVersion}/${scope}/${name}`);
    return this.apply({ apiVersion: "v1", kind: "List", items: [role, binding] });
  }

  namespace(name) {
    return this.call("POST", "/api/v1/namespaces", { metadata: { name } });
  }

  /** Tests share a cluster in no fixed order, so none may find what another left. */
  async clear() {
    for (const binding of this.bindings) await this.call("DELETE", binding);
    this.bindings.clear();
    await until("the pools to go", async () => {
      const { items } = (await this.call("DELETE", POOLS)).body;
      for (const { metadata } of items)
        await this.call("PATCH", `${POOLS}/${metadata.name}`, { metadata: { finalizers: null } });
      return items.length === 0;
    });
    const { items } = await this.write("GET", "/api/v1/pods");
    for (const { metadata } of items)
      await this.call(
        "DELETE",
        `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}?gracePeriodSeconds=0`,
      );
    await this.write("DELETE", "/api/v1/nodes");
  }
}

/** The simulated controller leaves a pool with this metadata alone. */
export const PAUSED = { annotations: { "sandbox.pooldeck.dev/paused": "true" } };

export function pool(name, spec = {}, metadata = {}) {
  const size = "targetRacks" in spec ? {} : { targetNodes: 2 };
  return {
    apiVersion: "compute.coreweave.com/v1alpha1",
    kind: "NodePool",
    metadata: { name, ...metadata },
    spec: { instanceType: "gd-8xl40s-i128", ...size, ...spec },
  };
}
