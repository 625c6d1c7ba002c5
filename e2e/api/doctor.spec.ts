// `pooldeck doctor` on a real API server that holds the demo's fleet.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Cluster, LIMITED_TOKEN } from "../support/cluster";
import { Console, program } from "../support/console";
import { expect, standInCwic, test } from "../support/fixtures";
import { binary, freePort, must, root, run, start, until } from "../support/processes";

const doctor = (kubeconfig, ...flags) =>
  run(program, ["doctor", "--kubeconfig", kubeconfig, ...flags]);
const contradicted = ({ stdout }) =>
  JSON.parse(stdout)
    .checks.filter(({ verdict }) => verdict === "contradicted")
    .map(({ id }) => id);

/** Only the names and the group are Kueue's. Its controller does not run here. */
function kueueCrd(kind, scope) {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const version = { name: "v1beta2", served: true, storage: true, subresources: { status: {} } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.kueue.x-k8s.io` },
    spec: {
      group: "kueue.x-k8s.io",
      scope,
      names: { kind, plural },
      versions: [{ ...version, schema: { openAPIV3Schema } }],
    },
  };
}

test("it is clean on the sandbox, names the missing role, and catches a change", async ({
  own,
}) => {
  test.slow();
  const cluster = await own(Cluster.start({ controller: false }));
  for (const kind of ["Workload", "LocalQueue"]) await cluster.apply(kueueCrd(kind, "Namespaced"));
  for (const kind of ["ClusterQueue", "ResourceFlavor"])
    await cluster.apply(kueueCrd(kind, "Cluster"));
  await cluster.kubectl("wait", "--for=condition=Established", "crd", "--all");
  const env = { KUBECONFIG: cluster.admin };
  await must(binary("pooldeck-sandbox"), ["seed"], { env });
  const controller = await own(start(binary("pooldeck-sandbox"), ["controller"], env));
  await until("the faulty Node to be replaced", async () => {
    const { status } = await cluster.pool("h100-training");
    const { items } = await cluster.write("GET", "/api/v1/nodes");
    const isThere = JSON.stringify(items).includes("GPUFallenOffBus");
    return !isThere && status.currentNodes === 65 && status.inProgress === 0;
  });

  await expect
    .poll(async () => contradicted(await doctor(cluster.admin, "--format", "json")))
    .toEqual([]);
  await controller.stop();
  const clean = await doctor(cluster.admin, "--cwic", standInCwic());
  expect([clean.code, clean.stderr]).toEqual([0, ""]);
  expect(clean.stdout).toContain("18 confirmed, 0 contradicted, 1 not seen.");
  expect(clean.stdout).not.toMatch(/h100-training|atlas|pretraining|127\.0\.0\.1|g9e3779/);

  const limited = cluster.kubeconfig({ user: { token: LIMITED_TOKEN } });
  const refused = await doctor(limited, "--format", "json");
  expect([refused.code, contradicted(refused)]).toEqual([1, ["permissions"]]);
  const bind = (role) =>
    cluster.kubectl("create", "clusterrolebinding", role, "--clusterrole", role, "--user=limited");
  await cluster.apply(JSON.parse(refused.stdout).missingRole);
  await bind("pooldeck-read-missing");
  expect((await doctor(limited)).code).toBe(0);

  await cluster.kubectl("delete", "clusterrolebinding", "pooldeck-read-missing");
  await cluster.apply(readFileSync(join(root, "deploy/read-only-role.yaml"), "utf8"));
  await bind("pooldeck-read");
  const reading = await doctor(limited, "--format", "json");
  expect([reading.code, JSON.parse(reading.stdout).missingRole]).toEqual([0, null]);
  const deck = await own(Console.start({ kubeconfig: limited, args: ["--read-only"] }));
  await deck.sees("h200-finetune", ({ row }) => row.usage.gpus?.stranded === 28);
  expect((await deck.api("GET", "/queues")).body.queues).toMatchObject([
    { name: "training", clusterQueue: "h100", waitingWorkloads: 2, waitingGpus: 192 },
    { name: "experiments", waitingWorkloads: 3, waitingGpus: 136 },
  ]);
  // The read-only role is enough to watch all of Kueue's kinds.
  const waiting = async () => (await deck.api("GET", "/waiting")).body;
  const why = expect.stringContaining("Its queue has used 448 of its 480 GPUs");
  await expect.poll(waiting).toMatchObject({
    runs: expect.arrayContaining([
      expect.objectContaining({ name: "Job/ablation-18 in pretraining", reason: "quota", why }),
    ]),
    caveats: [],
  });

  await cluster.patchPool("b200-eval", { status: { currentNodes: 7 } });
  const changed = await doctor(limited, "--format", "json");
  expect([changed.code, contradicted(changed)]).toEqual([1, ["node-counts"]]);
});

test("it exits with 2, and no report, when it cannot connect", async ({ cluster }) => {
  const server = { server: `https://127.0.0.1:${await freePort()}` };
  for (const [answer, cause] of [
    [await doctor(cluster.kubeconfig({ server })), "cannot be reached"],
    [await doctor(cluster.kubeconfig({ user: { token: "wrong" } })), "rejected the credentials"],
    [await doctor(cluster.admin, "--context", "absent"), "absent"],
  ]) {
    expect(answer).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
  }
});
