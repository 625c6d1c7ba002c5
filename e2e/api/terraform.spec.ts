// `pooldeck plan` on the real OpenTofu's plans, held against what its apply then does.

import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { POOLS, pool } from "../support/cluster";
import { program } from "../support/console";
import { expect, test } from "../support/fixtures";
import { file, must, root, run } from "../support/processes";
import { writeFiles } from "../support/repository";

function providersFolder() {
  const plugins = join(root, ".tools/conda/plugins");
  const isProvider = (path) => /terraform-provider-kubernetes_v[^/]+$/.test(path);
  return (
    process.env.KUBERNETES_PROVIDER ??
    dirname(join(plugins, readdirSync(plugins, { recursive: true }).find(isProvider)))
  );
}

const resource = (name, spec, more = "") => `resource "kubernetes_manifest" "${name}" {
  ${more}
  field_manager { force_conflicts = true }
  manifest = {
    apiVersion = "compute.coreweave.com/v1alpha1"
    kind = "NodePool"
    metadata = { name = "${name}" }
    spec = { instanceType = "gd-8xl40s-i128", lifecycle = { scaleDownStrategy = "PreferIdle" }, ${spec} }
  }
}\n`;
const AUTOSCALED = "targetNodes = 1, autoscaling = true, minNodes = 1, maxNodes = 4";

test("a plan of OpenTofu's is reviewed as its apply then turns out", async ({ cluster }) => {
  const same = {
    "main.tf": `module "pools" { source = "./pools" }`,
    "auto.tf":
      resource("auto", AUTOSCALED) +
      resource("left", AUTOSCALED, 'computed_fields = ["spec.targetNodes"]'),
  };
  const cwd = writeFiles({
    ...same,
    "pools/main.tf": ["shrunk", "gone", "replaced"]
      .map((name) => resource(name, "targetNodes = 2"))
      .join(""),
  });
  const overrides = `provider_installation {\n dev_overrides { "hashicorp/kubernetes" = "${providersFolder()}" }\n}`;
  const env = { TF_CLI_CONFIG_FILE: file("tofurc", overrides), KUBE_CONFIG_PATH: cluster.admin };
  const tofu = (...args) => must("tofu", args, { cwd, env });
  const planned = async (...flags) => {
    await tofu("plan", "-out=tfplan", ...flags);
    return tofu("show", "-json", "tfplan");
  };
  const pooldeck = (args, input = "") =>
    run(program, [...args, "--kubeconfig", cluster.admin], { input });
  const pools = async () =>
    Object.fromEntries(
      (await cluster.write("GET", POOLS)).items.map((pool) => [pool.metadata.name, pool]),
    );
  await tofu("get");
  await tofu("apply", "-auto-approve");
  for (const name of ["auto", "left"]) await cluster.patchPool(name, { spec: { targetNodes: 2 } });
  for (const name of ["shrunk", "gone", "replaced", "auto", "left"]) {
    await expect.poll(async () => (await pools())[name].status?.currentNodes).toBe(2);
    for (const node of await cluster.nodes(name))
      await cluster.runPod(node, `on-${node}`, { owner: `in-${name}` });
  }
  // Flux would keep it. OpenTofu does not.
  await cluster.patchPool("gone", {
    metadata: { labels: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } },
  });

  const module =
    resource("shrunk", 'targetNodes = "1"') +
    resource("replaced", "targetNodes = 2") +
    resource("new", "targetNodes = 3");
  writeFiles({ "pools/main.tf": module }, cwd);
  writeFiles({ "pools/new.yaml": pool("new", { targetNodes: 3 }) }, cwd);
  expect(await pooldeck(["plan", cwd])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("terraform show -json tfplan | pooldeck plan -"),
  });
  const plan = await planned("-replace=module.pools.kubernetes_manifest.replaced");
  const text = await pooldeck(["plan", "-", "--fail-on", "ends-work"], plan);
  expect([text.code, text.stdout.split("\n")[0]]).toEqual([
    1,
    "Replaces replaced, which deletes every Node first.",
  ]);
  expect(await pooldeck(["apply", "-", "--yes"], plan)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("tofu apply"),
  });
  const report = JSON.parse(
    (await pooldeck(["plan", cwd, file("plan.json", plan), "--format=json"])).stdout,
  );
  expect(report.verdict).toMatch(/^Replaces replaced, which deletes every Node first\. Can end /);

  const before = await pools();
  await tofu("apply", "tfplan");
  const after = await pools();
  const fate = (name) => {
    if (!after[name] || !before[name]) return after[name] ? ["create"] : ["delete"];
    if (after[name].metadata.uid !== before[name].metadata.uid) return ["delete", "create"];
    return after[name].metadata.generation === before[name].metadata.generation ? [] : ["update"];
  };
  const foretold = (name) =>
    report.pools.filter((entry) => entry.name === name && entry.action !== "none");
  for (const name of Object.keys({ ...before, ...after })) {
    expect(
      foretold(name).map(({ action }) => action),
      name,
    ).toEqual(fate(name));
    expect(foretold(name).at(-1)?.impact.nodesAfter ?? 2, name).toBe(
      after[name]?.spec.targetNodes ?? 0,
    );
  }
  const named = report.pools.flatMap(({ impact }) =>
    impact.effects.flatMap(({ runs = [] }) => runs),
  );
  const lostAPod = async () => {
    const { items } = await cluster.write("GET", "/api/v1/namespaces/default/pods");
    const count = (name) =>
      items.filter(({ metadata }) => metadata.ownerReferences[0].name === `in-${name}`).length;
    return Object.keys(before)
      .filter((name) => count(name) < 2)
      .map((name) => `Job/in-${name} in default`)
      .sort();
  };
  await expect.poll(lostAPod).toEqual([...new Set(named)].sort());

  const hidden = `variable "team" {\n default = "hush"\n sensitive = true\n}
    resource "terraform_data" "size" { input = 1 }\n`;
  const unknown = module
    .replace('"1"', "terraform_data.size.output")
    .replace("targetNodes = 3", "targetNodes = 3, nodeLabels = { team = var.team }");
  writeFiles({ "pools/main.tf": hidden + unknown }, cwd);
  const masked = await planned();
  expect(masked).toContain("hush");
  for (const format of ["text", "markdown", "json"]) {
    const { code, stdout, stderr } = await pooldeck(["plan", "-", "--format", format], masked);
    expect([code, (stdout + stderr).includes("hush")]).toEqual([1, false]);
    expect(stdout.replaceAll(/\s+/g, " ")).toMatch(
      /spec.nodeLabels.team is masked.*spec.targetNodes is not known/,
    );
  }
});

test("a Pulumi project needs its preview, and its libraries do not", async ({ cluster }) => {
  await cluster.filledPool("p");
  const source = `new k8s.apiextensions.CustomResource("p", ${JSON.stringify(pool("p"))})`;
  const plan = (files) => run(program, ["plan", writeFiles(files), "--kubeconfig", cluster.admin]);
  const project = {
    "Pulumi.yaml": "{name: fleet, runtime: nodejs}",
    "p.yaml": await cluster.pool("p"),
  };
  expect(await plan({ ...project, "src/index.ts": source })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("pulumi preview --json | pooldeck plan -"),
  });
  expect(await plan({ ...project, "node_modules/sdk/index.js": source })).toMatchObject({
    code: 0,
  });
});
