// A Pooldeck whose guard is installed in a test's cluster.

import { stringify } from "yaml";
import { Console, program } from "./console";
import { certificates, file, freePort, must, run, until } from "./processes";

const KINDS = "validatingwebhookconfiguration,validatingadmissionpolicybinding";
/** The manual's command for an emergency. */
export const REMOVAL = ["delete", KINDS, "-l", "app.kubernetes.io/component=guard"];

/** A write whose answer is the test's to judge. `said` has its warnings or its refusal. */
export async function kubectl(kubeconfig, args, input = "") {
  const text = typeof input === "string" ? input : JSON.stringify(input);
  const { code, stderr } = await run("kubectl", ["--kubeconfig", kubeconfig, ...args], {
    input: text,
  });
  return { passed: code === 0, said: stderr };
}

export class Guard {
  decks = [];

  static async start(cluster, mode, settings = {}, options = {}) {
    const [port, tls] = [await freePort(), await certificates()];
    const own = {
      mode,
      listen: `127.0.0.1:${port}`,
      url: `https://127.0.0.1:${port}`,
      certFile: tls.cert,
      keyFile: tls.key,
      caFile: tls.ca,
      secretFile: file("secret", "the-guard-secret-of-a-test\n"),
    };
    const guard = Object.assign(new Guard(), {
      cluster,
      tls,
      settings: { guard: own, ...settings },
    });
    guard.deck = await guard.replica(own.listen, options);
    await guard.install();
    return guard;
  }

  async replica(listen, options = {}) {
    const settings = { ...this.settings, guard: { ...this.settings.guard, listen } };
    this.decks.push(await Console.start({ kubeconfig: this.cluster.admin, settings, ...options }));
    return this.decks.at(-1);
  }

  objects(more = {}) {
    const settings = { ...this.settings, guard: { ...this.settings.guard, ...more } };
    return must(program, ["guard", "--settings", file("settings.yaml", stringify(settings))]);
  }

  /** Waits until the API server calls it. */
  async install(more = {}) {
    await this.cluster.apply(await this.objects(more));
    await until("the guard to answer", () => answers(this.cluster));
  }

  async stop() {
    await removeGuard(this.cluster);
    await Promise.all(this.decks.map((deck) => deck.stop()));
  }
}

export async function answers(cluster) {
  const probe = {
    apiVersion: "compute.coreweave.com/v1alpha1",
    kind: "NodePool",
    metadata: { name: "pooldeck-guard-probe" },
    spec: { instanceType: "cd-gp-i64-erapids", targetNodes: 0 },
  };
  const { said } = await kubectl(cluster.admin, ["create", "--dry-run=server", "-f", "-"], probe);
  return said.includes("guard answers");
}

/** So that a later test's writes do not meet it. */
export async function removeGuard(cluster) {
  const all = "/apis/admissionregistration.k8s.io/v1/validating";
  const selector = "?labelSelector=app.kubernetes.io/component=guard";
  for (const kind of ["webhookconfigurations", "admissionpolicybindings", "admissionpolicies"])
    await cluster.write("DELETE", all + kind + selector);
}
