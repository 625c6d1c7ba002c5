// Whatever is under the stated limits is cheap. The kernel ends a process that takes more.

import { stringify } from "yaml";
import { PAUSED, POOLS, pool } from "../support/cluster";
import { Console, program, TOKEN } from "../support/console";
import { expect, test } from "../support/fixtures";
import { file } from "../support/processes";

/** For all of the requests together, in a debug build. */
const MEGABYTES = 256;
const PROCESSOR_SECONDS = 60;

const times = (count, item) => Array.from({ length: count }, (_, index) => item(index));
const list = (count, item) => `[${times(count, () => item)}]`;
const withSpec = (more, name = "p") => `${stringify(pool(name, {}, PAUSED))}  ${more}\n`;
const labels = (count, value) => `nodeLabels: {${times(count, (index) => `k${index}: ${value}`)}}`;
const fifty = (more) => times(50, (index) => withSpec(more, `new-${index}`)).join("---\n");

/** Each is a manifest, and the status of its plan. */
const MANIFESTS = {
  "aliases that make 123,000 items": [
    withSpec(`x: [&a ${list(350, "a")}, ${list(351, "*a")}]`),
    422,
  ],
  "a long key above many values": [withSpec(`x: {? ${"k".repeat(5e5)} : ${list(7e4, "a")}}`), 422],
  "a megabyte between brackets": [list(5e5, "a"), 422],
  "as much as the parser may hold": [list(99_000, "{a}"), 422],
  "as many lists as may be read": ["- - - - - - - - a\n".repeat(18_000), 422],
  "faults below a million lines": ["\n".repeat(9e5) + withSpec(labels(10_000, "1")), 422],
  "many labels, each to be quoted": [
    withSpec(labels(14_000, '"on"')).replace("Nodes: 2", "Nodes: 3"),
    200,
  ],
  "a long comment": [withSpec(`# ${"a".repeat(1e6)}`), 200],
};

const job = (parallelism, limits, affinity = undefined) => ({
  spec: { parallelism, template: { spec: { containers: [{ resources: { limits } }], affinity } } },
});
const jobSet = (count, template) => {
  const replicatedJobs = times(count, (index) => ({ template: template(index + 1) }));
  return stringify({ kind: "JobSet", spec: { replicatedJobs } }, { aliasDuplicateObjects: false });
};
const terms = times(10, () => ({ topologyKey: "kubernetes.io/hostname", labelSelector: {} }));
const SHUNNING = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } };
const devices = (count, kind) =>
  Object.fromEntries(times(count, (index) => [`example.com/d${kind}-${index}`, 1]));

/** Each is pasted to ask whether it fits. */
const RUNS = {
  "as many Pods as may be asked for": jobSet(4, (kind) => job(100_000, { cpu: `${kind}m` })),
  "many kinds of Pod": jobSet(300, (kind) => job(1, { cpu: `${kind}m` })),
  "kinds that shun each other": jobSet(64, (kind) => job(1, { cpu: `${kind}m` }, SHUNNING)),
  "kinds that nearly fit": jobSet(6, (kind) => job(7, { cpu: 18 + kind })),
  "many resources": jobSet(1, (kind) => job(1, devices(4_000, kind))),
  "many resources of many kinds": jobSet(64, (kind) => job(1, devices(50, kind))),
};

test("the costliest requests are answered under a cap on memory and processor time", async ({
  cluster,
  own,
}) => {
  test.setTimeout(300_000);
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const limits = `ulimit -d ${MEGABYTES * 1024} && ulimit -t ${PROCESSOR_SECONDS}`;
  const path = file("capped", `#!/bin/sh\n${limits} && exec '${program}' "$@"\n`, 0o700);
  // A thread's stack counts as memory, whether or not it is used.
  const env = { TOKIO_WORKER_THREADS: "2" };
  const deck = await own(Console.start({ kubeconfig: cluster.admin, path, env }));
  const post = async (route, body) => {
    const request = { method: "POST", headers: { authorization: `Bearer ${TOKEN}` }, body };
    const answer = await fetch(`${deck.url}/api/v1/clusters/test${route}`, request);
    await answer.arrayBuffer();
    return answer.status;
  };

  for (const nodes of [
    list(190_000, "[[[[[[[[[[]]]]]]]]]]"),
    list(1.9e6, "0"),
    list(9_000, list(9, '"a"')),
  ]) {
    const body = `{"kind": "drain", "nodes": ${nodes}}`;
    expect(await Promise.all(times(4, () => post("/task-plan", body)))).toEqual([
      400, 400, 400, 400,
    ]);
  }
  const { base, uid } = await deck.draft("p", () => {});
  for (const [name, [yaml, status]] of Object.entries(MANIFESTS))
    await test.step(name, async () =>
      expect(await post("/pools/p/plan", JSON.stringify({ base, uid, yaml }))).toBe(status),
    );
  for (const yaml of [fifty(labels(300, "a")), "\n".repeat(8e5) + fifty(labels(300, "1"))])
    expect(await post("/plans", JSON.stringify({ yaml }))).toBe(200);
  const opened = { uid, yaml: list(70_000, "{}") };
  const namesakes = times(50, (index) => pool(`old-${index}`, { targetNodes: 0 }, PAUSED));
  for (const each of namesakes) await cluster.write("POST", POOLS, each);
  const yaml = namesakes.map((each) => stringify(each)).join("---\n");
  expect(await post("/plans", JSON.stringify({ yaml, opened }))).toBe(200);
  await cluster.filledPool("filled", { targetNodes: 7 });
  await deck.sees("filled", ({ row }) => row.usage.idleNodes === 7);
  for (const [name, yaml] of Object.entries(RUNS))
    expect(await post("/fit", JSON.stringify({ yaml })), name).toBe(200);
  expect((await fetch(`${deck.url}/healthz`)).status).toBe(200);
});
