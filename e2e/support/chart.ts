// The Helm chart: what it renders, what it installs, and a Pooldeck that runs as its Pod would.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { parse, parseAllDocuments } from "yaml";
import { Console } from "./console";
import { test as base } from "./fixtures";
import { removeGuard } from "./guard";
import { file, folder, must, root, run } from "./processes";

export const CHART = "deploy/chart";
export const EXAMPLE = "deploy/example-values.yaml";
export const POSTGRES = "database: {postgres: {secretName: db}}";

/** What the example's values give with this YAML and these flags, by kind; or Helm's refusal. */
export async function render(yaml = "", ...flags) {
  const values = ["--values", EXAMPLE, "--values", file("values.yaml", yaml), ...flags];
  const { stdout, stderr } = await run("helm", ["template", "pooldeck", CHART, ...values]);
  const objects = parseAllDocuments(stdout).map((document) => document.toJS());
  return { refusal: stderr, ...Object.fromEntries(objects.map((object) => [object.kind, object])) };
}

export const settingsOf = (configMap) => parse(configMap.data["settings.yaml"]);

/** The volume that is mounted at `path`, and how. */
export function mountedAt(deployment, path) {
  const { containers, volumes } = deployment.spec.template.spec;
  const mount = containers[0].volumeMounts.find(({ mountPath }) => mountPath === path);
  return { ...mount, ...volumes.find(({ name }) => name === mount.name) };
}

export function releasedChart(release) {
  const chart = folder();
  cpSync(join(root, "released", release, "chart"), chart, { recursive: true });
  cpSync(join(root, "released", release, "chart-values.yaml"), join(chart, "values.yaml"));
  return chart;
}

/** With `releaseIn`, which gives a `Release` in the namespace of that name. */
export const test = base.extend({
  releaseIn: ({ cluster, own }, use) => use((namespace) => own(Release.in(cluster, namespace))),
});

/** The Helm release `pooldeck` in a new namespace, which admits only restricted Pods. */
class Release {
  static async in(cluster, namespace) {
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await cluster.write("POST", "/api/v1/namespaces", { metadata: { name: namespace, labels } });
    return Object.assign(new Release(), { cluster, namespace });
  }

  /** A later test's controllers would start its Pods. */
  async stop() {
    await removeGuard(this.cluster);
    for (const kind of ["deployments", "replicasets"])
      await this.cluster.write("DELETE", `/apis/apps/v1/namespaces/${this.namespace}/${kind}`);
  }

  #command(chart, flags) {
    const where = ["--kubeconfig", this.cluster.admin, "--namespace", this.namespace];
    return ["upgrade", "--install", "pooldeck", chart, ...where, ...flags];
  }

  helm(chart, ...flags) {
    return must("helm", this.#command(chart, flags));
  }

  /** Installs or upgrades, and checks that the API server would take its Pod. */
  async upgrade(chart, ...flags) {
    const notes = await this.helm(chart, ...flags);
    // Nothing answers at the Service's address, and each write would wait for it.
    await removeGuard(this.cluster);
    const deployment = await this.get("deployments");
    if (!deployment) return { notes };
    await this.admits({ metadata: { name: "tried" }, spec: deployment.spec.template.spec });
    const claim = await this.get("persistentvolumeclaims");
    return { notes, deployment, claim, settings: settingsOf(await this.get("configmaps")) };
  }

  async refusal(chart, ...flags) {
    return (await run("helm", this.#command(chart, flags))).stderr;
  }

  admits(pod) {
    return this.cluster.write("POST", `/api/v1/namespaces/${this.namespace}/pods?dryRun=All`, pod);
  }

  path(resource, name = "pooldeck") {
    const groups = { deployments: "apis/apps", ingresses: "apis/networking.k8s.io" };
    return `/${groups[resource] ?? "api"}/v1/namespaces/${this.namespace}/${resource}/${name}`;
  }

  async get(resource, name = undefined) {
    const { status, body } = await this.cluster.call("GET", this.path(resource, name));
    return status === 404 ? undefined : body;
  }

  /** With its ServiceAccount's token. */
  async kubeconfig() {
    const token = await this.cluster.kubectl("create", "token", "pooldeck", "-n", this.namespace);
    return this.cluster.kubeconfig({ user: { token: token.trim() } });
  }

  /** Asks as `kubectl auth can-i` does, for its ServiceAccount. */
  async can(...question) {
    const who = ["--as", `system:serviceaccount:${this.namespace}:pooldeck`];
    const flags = ["--kubeconfig", this.cluster.admin, "auth", "can-i", ...who, ...question];
    return (await run("kubectl", flags)).stdout.startsWith("yes");
  }

  /**
   * Pooldeck on the release's settings and token. It runs outside a Pod, so the token comes by a
   * kubeconfig, a folder is the volume, and nothing listens beyond loopback.
   */
  async start({ settings = {}, ...options } = {}) {
    const own = settingsOf(await this.get("configmaps"));
    for (const field of ["clusters", "metricsListen", "guard"]) delete own[field];
    const all = { ...own, dataDir: folder(), ...settings };
    return Console.start({ kubeconfig: await this.kubeconfig(), settings: all, ...options });
  }
}
