// The record with real parts: two replicas on PostgreSQL, RBAC, and a Prometheus on either side.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { ADMIN_TOKEN, PAUSED } from "../support/cluster";
import { Console } from "../support/console";
import { expect, test } from "../support/fixtures";
import { emptyDatabase } from "../support/postgres";
import { binary, freePort, root, start, until } from "../support/processes";
import { prometheus } from "../support/prometheus";
import { as, behindProxy } from "../support/team";

const deployed = (name) => readFileSync(join(root, "deploy", name), "utf8");
const PATIENT = { timeout: 45_000 };

test("two replicas count once, alert once, and go on when the leader is killed", async ({
  cluster,
  own,
}) => {
  test.slow();
  const nodes = await cluster.filledPool("p", { targetNodes: 3 });
  await cluster.runPod(nodes[0], "train-0");
  await cluster.patchPool("p", { metadata: PAUSED });
  const env = { POOLDECK_DATABASE_URL: (await own(emptyDatabase())).url };
  const targets = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const replica = (metricsListen) =>
    own(
      Console.start({ kubeconfig: cluster.admin, env, settings: { metricsListen, replicas: 2 } }),
    );
  const usage = async (deck) => (await deck.api("GET", "/usage")).body;
  const leader = await replica(targets[0]);
  await until("a first record", async () => (await usage(leader)).recordedSeconds > 0);
  const follower = await replica(targets[1]);
  const { firing, values } = await own(prometheus(targets, deployed("alerts.yaml")));
  await expect.poll(() => values("sum(up)"), PATIENT).toEqual([2]);
  await expect.poll(() => values("sum(pooldeck_gpus)")).toEqual([24]);
  for (const { title, targets: queries } of JSON.parse(deployed("grafana-dashboard.json")).panels)
    expect(await values(queries[0].expr.replaceAll("$cluster", "test")), title).not.toHaveLength(0);

  await leader.stop();
  const { rows, recordedSeconds } = await usage(follower);
  expect(rows[0].gpuHours.allocated * 3600).toBeCloseTo(8 * recordedSeconds);
  expect(rows[0].gpuHours.idle * 3600).toBeCloseTo(16 * recordedSeconds);
  await cluster.write("DELETE", `/api/v1/nodes/${nodes[0]}`);
  await expect.poll(firing, PATIENT).toEqual(["RunLostANode: A run in p in test lost a Node"]);
  await expect.poll(() => values("sum(pooldeck_gpus)")).toEqual([16]);
  const [incident, ...others] = (await follower.api("GET", "/incidents")).body.incidents;
  expect([incident.nodes, incident.unseen, others]).toEqual([[nodes[0]], false, []]);
  await follower.api("POST", `/incidents/${incident.id}/acknowledgement`);
  await expect.poll(firing, PATIENT).toEqual([]);
});

test("someone who may list one namespace gets its runs, and one row for the rest", async ({
  cluster,
  own,
}) => {
  const nodes = await cluster.filledPool("p", { targetNodes: 3 });
  for (const [place, namespace] of ["default", "covert-a", "covert-b"].entries()) {
    await cluster.namespace(namespace);
    await cluster.runPod(nodes[place], "train-0", { namespace });
  }
  await cluster.patchPool("p", { metadata: PAUSED });
  const subject = { kind: "User", name: "pd:reader" };
  await cluster.grant("record-pools", [["nodepools nodes", "get list watch"]], { subject });
  await cluster.grant("record-pods", [["pods", "list"]], { subject, namespace: "default" });
  const deck = await own(behindProxy(cluster, { settings: { rbac: { prefix: "pd:" } } }));
  const get = async (path) => (await deck.api("GET", path, undefined, as("reader"))).body;
  const keys = async (by) => (await get(`/usage?by=${by}`)).rows.map(({ key }) => key);
  await expect.poll(() => keys("team"), PATIENT).toEqual(["(hidden)", "default"]);
  expect(await keys("workload")).toEqual(["(hidden)", "Job/train in default"]);
  expect((await get("/search?text=train")).runs.map(({ name }) => name)).toEqual([
    "Job/train in default",
  ]);
  expect((await get("/run?name=Job/train in covert-a")).status).toBe(404);

  await cluster.write("DELETE", `/api/v1/nodes/${nodes[1]}`);
  const incident = await until("the incident", async () => (await get("/incidents")).incidents[0]);
  expect(incident.workloads).toEqual(["Pods that you may not list"]);
  const route = `/incidents/${incident.id}/acknowledgement`;
  expect((await deck.api("POST", route, {}, as("reader"))).status).toBe(403);
  await expect.poll(async () => (await get("")).mayNotAcknowledge).toEqual([incident.id]);
});

test("measured use, Slurm's names and billed Nodes come from a real Prometheus", async ({
  cluster,
  own,
}) => {
  test.slow();
  const [busy, hung, slurm] = await cluster.filledPool("p", {
    targetNodes: 3,
    lifecycle: { scaleDownStrategy: "PreferIdle" },
  });
  const pods = "/api/v1/namespaces/default/pods";
  const annotate = (pod, key, value, more = {}) =>
    cluster.write("PATCH", `${pods}/${pod}`, {
      metadata: { annotations: { [`sandbox.pooldeck.dev/${key}`]: value }, ...more },
    });
  await cluster.runPod(busy, "train-0");
  await cluster.runPod(hung, "hung-0", { owner: "hung" });
  await annotate("hung-0", "gpu-percent", "0");
  await cluster.runPod(slurm, "slurmd-0");
  const ownerReferences = [
    { apiVersion: "sunk.coreweave.com/v1alpha1", kind: "NodeSet", name: "n", uid: "n" },
  ];
  await annotate("slurmd-0", "slurm-job", '4711 genomics fold "all"', { ownerReferences });
  const port = await freePort();
  const name = "prod.us+east";
  await own(
    start(binary("pooldeck-sandbox"), ["metrics", `${port}`, name], { KUBECONFIG: cluster.admin }),
  );
  const server = await own(prometheus([`127.0.0.1:${port}`]));
  const settings = {
    prometheus: { url: server.url, cluster: name, intervalSeconds: 1, unusedSeconds: 4 },
  };
  const deck = await own(Console.start({ kubeconfig: cluster.admin, settings }));
  const get = async (path) => (await deck.api("GET", path)).body;

  const unused = ({ code }) => code === "unused-gpus";
  const { row, findings } = await deck.sees("p", (pool) => pool.findings.some(unused));
  expect(row.usage.gpuPercent).toBe(60);
  expect(findings.find(unused).nodes).toEqual([hung]);
  expect((await get(`/nodes/${busy}`)).row.gpuPercent).toBe(90);
  expect((await get("/run?name=Job/train in default")).gpuPercent).toBe(90);
  const job = 'SlurmJob/fold "all"-4711';
  const shrink = await deck.draft("p", (spec) => Object.assign(spec, { targetNodes: 0 }));
  const { text } = await deck.api("POST", "/pools/p/plan", shrink);
  expect(text).toContain(JSON.stringify(job).slice(1, -1));
  const keys = async (by) => (await get(`/usage?by=${by}`)).rows.map(({ key }) => key);
  await expect.poll(() => keys("team"), PATIENT).toContain("genomics");
  expect(await keys("workload")).toContain(`${job} in default`);
  const now = Math.floor(Date.now() / 1000);
  const billed = await get(`/usage/billed?pool=p&from=${now - 600}&to=${now}`);
  expect(billed.points).toEqual([{ at: now, nodes: 3 }]);

  await server.stop();
  await deck.sees("p", (pool) => pool.row.usage.gpuPercent === undefined);
  await expect
    .poll(async () => JSON.stringify((await get("")).notices))
    .toContain("cannot be reached");
  expect((await get("/usage/billed")).missing).toContain("cannot be reached");
});

test("the cluster's token goes to Prometheus only by a setting, and one that hangs holds nothing up", async ({
  cluster,
  own,
}) => {
  await cluster.filledPool("p");
  for (const sendClusterToken of [false, true]) {
    const sent = [];
    const server = createServer(({ headers }, response) => {
      sent.push(headers.authorization);
      if (!headers.authorization) response.writeHead(401).end();
    });
    const port = await freePort();
    server.listen(port, "127.0.0.1");
    await own({ stop: () => server.close().closeAllConnections() });
    const settings = { prometheus: { url: `http://127.0.0.1:${port}/api/v1/`, sendClusterToken } };
    const deck = await own(Console.start({ kubeconfig: cluster.admin, settings }));
    await expect.poll(() => sent).toEqual([sendClusterToken ? `Bearer ${ADMIN_TOKEN}` : undefined]);
    await deck.sees("p");
    const notices = async () => JSON.stringify((await deck.api("GET", "")).body.notices ?? []);
    await expect
      .poll(notices, PATIENT)
      .toContain(sendClusterToken ? "did not answer" : "Observability Viewer");
    expect(deck.process.stderr + (await notices())).not.toContain(ADMIN_TOKEN);
  }
});
