// The oracle's edits, sent to the real API server by every road, with the guard in enforce mode.
// The oracle has played each out on the simulated CKS, and so knows which work it ends.

import { mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { POOLS, RESOURCE } from "../support/cluster";
import { expect, test } from "../support/fixtures";
import { Guard, kubectl } from "../support/guard";
import { binary, folder, must, run, until } from "../support/processes";

const CASES = Number(process.env.POOLDECK_GUARDED ?? 24);
const PODS = "/api/v1/namespaces/ml/pods";
const DAEMON_SETS = "/apis/apps/v1/namespaces/ml/daemonsets";

async function oraclesCases() {
  const built = readdirSync(binary("deps")).filter((name) => /^simulation-\w+$/.test(name));
  const age = (name) => -statSync(binary(`deps/${name}`)).mtimeMs;
  const [newest] = built.toSorted((one, other) => age(one) - age(other));
  const flags = ["oracle::print_cases", "--ignored", "--nocapture"];
  const text = await must(binary(`deps/${newest}`), flags, { env: { POOLDECK_CASES: `${CASES}` } });
  const lines = text.split("\n").filter((line) => line.startsWith("{"));
  // The oracle has a clock of its own.
  const moved = (line, seconds) =>
    line.replaceAll(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g, (time) =>
      new Date(Date.parse(time) + seconds * 1000).toISOString().replace(/\.\d+/, ""),
    );
  return lines.map((line) => JSON.parse(moved(line, Date.now() / 1000 - JSON.parse(line).now)));
}

const manifest = (spec) => ({
  apiVersion: "compute.coreweave.com/v1alpha1",
  kind: "NodePool",
  metadata: { name: "p" },
  spec,
});

function chartOf(spec) {
  const chart = folder();
  mkdirSync(join(chart, "templates"));
  writeFileSync(join(chart, "Chart.yaml"), "{apiVersion: v2, name: pools, version: 1.0.0}");
  writeFileSync(join(chart, "templates/pool.yaml"), JSON.stringify(manifest(spec)));
  return chart;
}

async function helm(cluster, spec) {
  const flags = ["upgrade", "--install", "pools", chartOf(spec), "-n", "ml"];
  const { code, stderr } = await run("helm", [...flags, "--kubeconfig", cluster.admin]);
  return { passed: code === 0, said: stderr };
}

const piped =
  (...verb) =>
  (cluster, spec) =>
    kubectl(cluster.admin, [...verb, "-f", "-"], manifest(spec));
const create = piped("create");
const patch = (cluster, value) =>
  kubectl(cluster.admin, [
    "patch",
    RESOURCE,
    "p",
    "--type=json",
    "-p",
    JSON.stringify([{ op: "replace", path: "/spec", value }]),
  ]);
async function replace(cluster, spec) {
  return kubectl(cluster.admin, ["replace", "-f", "-"], {
    ...(await cluster.write("GET", `${POOLS}/p`)),
    spec,
  });
}
const scale = (cluster, spec) =>
  kubectl(cluster.admin, ["scale", RESOURCE, "p", `--replicas=${spec.targetNodes}`]);

/** How each makes the pool, and how it edits it. */
const ROADS = {
  "client-side apply": [piped("apply"), piped("apply")],
  "server-side apply": [piped("apply", "--server-side"), piped("apply", "--server-side")],
  patch: [create, patch],
  replace: [create, replace],
  Helm: [helm, helm],
  scale: [create, scale],
};

/** Those that it has just for scaling go by that road, and the others take turns. */
function roadOf({ seed, pool, edited }) {
  const rest = (spec) => JSON.stringify({ ...spec, targetNodes: 0 });
  const onlyScales = "targetNodes" in edited && rest(pool.spec) === rest(edited);
  // The API server refuses a server-side apply that takes the last entry out of a map.
  const isEmptied = (field) =>
    JSON.stringify(edited[field]) === "{}" && Object.keys(pool.spec[field] ?? {}).length > 0;
  if (Object.keys(edited).some(isEmptied)) return "patch";
  return onlyScales ? "scale" : Object.keys(ROADS)[seed % 5];
}

/** The oracle's objects have only what its cluster reads. */
async function fill(cluster, { pool, nodes, pods, daemonSets }) {
  const { uid } = (await cluster.patchPool("p", { status: pool.status })).metadata;
  const bare = ({ name, labels, annotations }) => ({ name, labels, annotations });
  const complete = ({ containers = [{}], ...spec }) => ({
    ...spec,
    containers: containers.map(({ resources }) => ({
      name: "main",
      image: "x",
      resources: { limits: resources?.requests },
    })),
  });
  for (const { metadata, spec, status } of nodes) {
    metadata.labels["compute.coreweave.com/node-pool"] = "p";
    metadata.labels["compute.coreweave.com/node-pool-uid"] = uid;
    await cluster.write("POST", "/api/v1/nodes", { metadata: bare(metadata), spec, status });
  }
  const uids = {};
  for (const { metadata, spec } of daemonSets) {
    const labels = { name: metadata.name };
    const template = { metadata: { labels }, spec: complete(spec.template.spec) };
    const set = { metadata: bare(metadata), spec: { selector: { matchLabels: labels }, template } };
    uids[metadata.name] = (await cluster.write("POST", DAEMON_SETS, set)).metadata.uid;
  }
  for (const { metadata, spec } of pods) {
    const ownerReferences = metadata.ownerReferences.map(({ kind, name }) => ({
      apiVersion: kind === "Job" ? "batch/v1" : "apps/v1",
      kind,
      name,
      uid: uids[name] ?? name,
    }));
    await cluster.write("POST", PODS, {
      metadata: { ...bare(metadata), ownerReferences },
      spec: complete(spec),
    });
    await cluster.write("PATCH", `${PODS}/${metadata.name}/status`, {
      status: { phase: "Running" },
    });
  }
}

async function clear(cluster) {
  await cluster.write("DELETE", `${PODS}?gracePeriodSeconds=0`);
  for (const path of [DAEMON_SETS, "/api/v1/nodes", "/api/v1/namespaces/ml/secrets"])
    await cluster.write("DELETE", path);
  await kubectl(cluster.admin, [
    "--as=system:cleaner",
    "--as-group=system:masters",
    "delete",
    RESOURCE,
    "p",
  ]);
}

test("in enforce mode none of the oracle's edits ends work, and none that is harmless is refused", async ({
  cluster,
  own,
}) => {
  test.setTimeout(120_000 + CASES * 10_000);
  await cluster.namespace("ml");
  await cluster.cks.stop();
  await own({ stop: () => cluster.startCks() });
  const { deck } = await own(Guard.start(cluster, "enforce"));
  const tally = { ending: 0, passedWithWork: 0, refusedInDoubt: 0, roads: new Set() };
  for (const each of await oraclesCases()) {
    const road = roadOf(each);
    const [[make, edit], story] = [ROADS[road], `seed ${each.seed}, by ${road}`];
    expect(await make(cluster, each.pool.spec), story).toMatchObject({ passed: true });
    await fill(cluster, each);
    const before = await cluster.write("GET", `${POOLS}/p`);
    await deck.sees("p", ({ row }) => row.uid === before.metadata.uid);
    const draft = await deck.draft("p", (_, pool) => Object.assign(pool, { spec: each.edited }));
    const { impact } = (await deck.api("POST", "/pools/p/plan", draft)).body;

    const deletion = await cluster.call("DELETE", `${POOLS}/p?dryRun=All`);
    expect(deletion.status, `${story}: ${deletion.body.message}`).toBe(
      each.work.length > 0 ? 403 : 200,
    );

    const { passed, said } = await edit(cluster, each.edited);
    const { spec } = await cluster.write("GET", `${POOLS}/p`);
    if (passed) expect(spec, story).toMatchObject(each.edited);
    else expect([spec, said], story).toEqual([before.spec, expect.stringContaining("/blocked/")]);
    if (each.ended.length > 0) expect(said, story).toMatch(/denied the request: p: Can end /);
    // The oracle counts no agent as work, and the gate holds the eviction of any Pod.
    const evictsAgent = each.pods.length > 0 && / evicted by \S+:NoExecute/.test(said);
    if (each.work.length === 0 && !evictsAgent) expect(passed, `${story}: ${said}`).toBe(true);
    if (isDeepStrictEqual(each.edited, before.spec)) expect(passed, story).toBe(true);
    // The page's review is silent about an edit that it finds invalid.
    else if (impact)
      expect(passed, `${story}: ${JSON.stringify(impact)}`).toBe(
        impact.effects.every(({ level }) => level !== "critical"),
      );

    tally.ending += each.ended.length > 0;
    tally.passedWithWork += passed && each.work.length > 0;
    tally.refusedInDoubt += !passed && each.ended.length === 0;
    tally.roads.add(road);
    await clear(cluster);
    await until("the pool to go", async () => (await deck.api("GET", "/pools/p")).status === 404);
  }
  console.log(tally);
  expect(tally.roads.size).toBe(Object.keys(ROADS).length);
  expect(Math.min(tally.ending, tally.passedWithWork)).toBeGreaterThanOrEqual(CASES / 12);
});
