// Measured use from series as NVIDIA's dcgm-exporter writes them, through a real Prometheus.

import { createServer } from "node:http";
import { PAUSED } from "../support/cluster";
import { Console } from "../support/console";
import { expect, test } from "../support/fixtures";
import { freePort } from "../support/processes";
import { prometheus } from "../support/prometheus";

/** A figure that DCGM is known to give now and then. */
const GARBAGE = 4294967295;

async function serve(own, answer) {
  const server = createServer(answer);
  const port = await freePort();
  server.listen(port, "127.0.0.1");
  await own({ stop: () => server.close().closeAllConnections() });
  return `127.0.0.1:${port}`;
}

const exporter = (own, lines) =>
  serve(own, (_, response) =>
    response.setHeader("content-type", "text/plain; version=0.0.4").end(`${lines.join("\n")}\n`),
  );

/** Each GPU is a holder and a figure. An idle one has no holder's labels. */
function dcgm(nodeLabel, node, gpus) {
  return gpus.map(([holder, percent], gpu) => {
    const [namespace, pod] = holder.split("/");
    const held = holder ? `,container="main",namespace="${namespace}",pod="${pod}"` : "";
    const device = `gpu="${gpu}",UUID="GPU-${node}-${gpu}",device="nvidia${gpu}"`;
    return `DCGM_FI_DEV_GPU_UTIL{${device},${nodeLabel}="${node}"${held}} ${percent}`;
  });
}

test("each run gets the figure of its own GPUs, and a partial answer is marked", async ({
  cluster,
  own,
}) => {
  const [scraped, direct, faulty] = await cluster.filledPool("p", { targetNodes: 3 });
  await cluster.patchPool("p", { metadata: PAUSED });
  const runs = { busy: scraped, hung: scraped, job: direct, notebook: direct, odd: faulty };
  for (const [owner, node] of Object.entries(runs))
    await cluster.runPod(node, owner, { owner, labels: { run: owner } });

  // Its chart's ServiceMonitor gives the labels `namespace` and `pod` to the exporter's own Pod.
  const behindChart = dcgm("hostname", scraped, [
    ["default/busy", 90],
    ["default/hung", 0],
    ["cw-hpc-verification/test", 100],
    ["tenant-hpc-verification/test", 100],
  ]);
  const plain = [
    ...dcgm("Hostname", direct, [
      ["default/job", 100],
      ["default/job", 100],
      ["default/job", 100],
      ["default/notebook", 0],
      ["hpc-verification/test", 100],
    ]),
    ...dcgm("Hostname", faulty, [
      ["default/odd", GARBAGE],
      ["default/odd", "NaN"],
      ["", 20],
      ["", -1],
    ]),
    ...Object.entries({ p: 3, "cpu-control-plane": 2, below: -5, beyond: "+Inf" }).map(
      ([name, nodes]) => `billing:instance:total{node_pool_name="${name}"} ${nodes}`,
    ),
  ];
  const labels = { namespace: "gpu-operator", pod: "dcgm-exporter-x" };
  const server = await own(
    prometheus([
      { targets: [await exporter(own, behindChart)], labels },
      await exporter(own, plain),
    ]),
  );
  let envelope = {};
  const gateway = await serve(own, async ({ url }, response) => {
    const answer = await fetch(server.url + url)
      .then((real) => real.json())
      .catch(() => ({}));
    response.end(JSON.stringify({ ...answer, ...envelope }));
  });
  const settings = {
    prometheus: { url: `http://${gateway}`, intervalSeconds: 1, unusedSeconds: 4 },
  };
  const deck = await own(Console.start({ kubeconfig: cluster.admin, settings }));
  const get = async (path) => (await deck.api("GET", path)).body;
  const unused = ({ findings }) => findings.find(({ code }) => code === "unused-gpus");
  const notices = async () => JSON.stringify((await get("")).notices ?? []);
  const billed = () => {
    const now = Math.floor(Date.now() / 1000);
    return get(`/usage/billed?from=${now - 600}&to=${now}`);
  };

  const pool = await deck.sees("p", (each) => unused(each)?.evidence.length === 2);
  expect(unused(pool).evidence.join()).toMatch(/Job\/hung.*Job\/notebook/);
  const ofRun = async (name) => (await get(`/run?name=Job/${name} in default`)).gpuPercent ?? null;
  expect(await Promise.all(Object.keys(runs).map(ofRun))).toEqual([90, 0, 100, 0, null]);
  const ofNode = async (name) => (await get(`/nodes/${name}`)).row.gpuPercent;
  expect(await Promise.all([scraped, direct, faulty].map(ofNode))).toEqual([45, 75, 20]);
  const whole = await billed();
  expect([whole.points.at(-1).nodes, whole.partial]).toEqual([3, undefined]);

  // Prometheus' way to say so, and VictoriaMetrics'.
  for (const partial of [{ warnings: ["covert store is down"] }, { isPartial: true }]) {
    envelope = { isPartial: false, warnings: [], infos: ["only a hint"] };
    await deck.sees("p", unused);
    await expect.poll(notices).not.toContain("Measured");
    envelope = partial;
    await expect.poll(notices).toContain("may be incomplete");
    await deck.sees("p", (each) => !unused(each));
    expect([await ofRun("busy"), (await billed()).partial]).toEqual([90, true]);
    expect(await notices()).not.toContain("covert");
  }
});

test("Slurm's pending jobs are listed as waiting, and its running ones are not", async ({
  cluster,
  own,
}) => {
  await cluster.filledPool("p", { targetNodes: 1 });
  const jobs = [
    ["10", "PENDING", 1],
    ["9", "pending", 1],
    ["8", "RUNNING", 1],
    ["8", "PENDING", 0],
  ].map(
    ([id, state, value]) =>
      `slurm_job_state{slurm_cluster="slurm",id="${id}",name="fold",account="bio",state="${state}"} ${value}`,
  );
  const server = await own(prometheus([await exporter(own, jobs)]));
  const settings = { prometheus: { url: server.url, intervalSeconds: 1 } };
  const deck = await own(Console.start({ kubeconfig: cluster.admin, settings }));
  await expect
    .poll(async () => (await deck.api("GET", "/waiting")).body.runs)
    .toMatchObject([
      { name: "SlurmJob/fold-9 in Slurm", team: "bio", heldBy: "slurm" },
      { name: "SlurmJob/fold-10 in Slurm" },
    ]);
});
