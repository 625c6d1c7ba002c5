// There is no kubelet here. The tests do what it and a Service do, to real processes that run on
// the chart's settings, and ask the real API server and disruption controller about drains.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { RELEASE } from "../released/fixtures";
import { POSTGRES, render, settingsOf } from "../support/chart";
import { PAUSED, POOLS, pool } from "../support/cluster";
import { Console } from "../support/console";
import { expect, test } from "../support/fixtures";
import { emptyDatabase } from "../support/postgres";
import { file, freePort, sleep, until } from "../support/processes";
import { as, behindProxy, ROLES, TRUSTED_PROXY } from "../support/team";

const podOf = ({ Deployment }) => Deployment.spec.template.spec;

test("names and tags are kept as they were typed", async () => {
  const tagOf = async (...values) =>
    podOf(await render(...values)).containers[0].image.split(":")[1];
  for (const tag of ["20261225", "20261225183000", "1234567", "7", "0", "1.5", "v1.10"])
    expect([
      await tagOf(`image: {tag: ${tag}}`),
      await tagOf("", "--set", `image.tag=${tag}`),
    ]).toEqual([tag, tag]);
  expect([await tagOf('image: {tag: "1.10"}'), await tagOf("image: {tag: null}")]).toEqual([
    "1.10",
    "0.1.0",
  ]);
  expect((await render("image: {tag: 1234e56}")).refusal).toContain("Put it in quotes");

  const digits = await render(`
    secretName: 20261225
    impersonatedUsers: [12345678]
    settings: {roles: null, rbac: {prefix: "pd:"}, oidc: {sessionSeconds: 2592000}}`);
  expect(JSON.stringify(digits)).not.toContain("e+0");
  expect(JSON.stringify(digits.ClusterRole)).toContain('"pd:12345678"');
});

test("a mistyped value is refused by name, and what the release took is not", async () => {
  for (const [yaml, name] of [
    ["replicaCount: 3", "replicaCount"],
    ["replicas: two", "replicas"],
    ["replicas: -1", "replicas"],
    ["image: {tags: v2}", "tags"],
    ["image: {pullSecrets: [registry]}", "pullSecrets"],
    ["ingress: {enabled: 'false'}", "enabled"],
    ["ingress: {ingressClassName: nginx}", "ingressClassName"],
    ["database: {postgresql: {secretName: db}}", "postgresql"],
    ["database: {volume: {size: 5GB}}", "size"],
    ["disruptionBudget: {minAvailable: 2}", "minAvailable"],
    ["resources: {limit: {memory: 1Gi}}", "limit"],
    ["resources: {limits: {mem: 1Gi}}", "mem"],
    ["tolerations: [{key: a, effects: NoSchedule}]", "effects"],
    ["settings: {readOnly: 'no'}", "readOnly"],
    ["settings: {limits: {monthlyIncrease: }}", "monthlyIncrease"],
    ["settings: {limits: {monthlyIncrease: {operator: }}}", "operator"],
    ["settings: {roles: [{role: admin, users: [ada], clusters: }]}", "clusters"],
    ["readOnly: true", "readOnly"],
    ["serviceMonitor: {enable: true}", "enable"],
    ["image: {architectures: [x86]}", "architectures"],
  ])
    expect.soft((await render(yaml)).refusal, yaml).toMatch(new RegExp(`schema.*${name}`, "s"));

  for (const [name, amount, unit] of [
    ["database.volume.size", "10", "bytes"],
    ["database.volume.size", "1.5", "bytes"],
    ["resources.limits.memory", "512", "bytes"],
    ["resources.requests.memory", "192m", "bytes"],
    ["resources.limits.ephemeral-storage", "2", "bytes"],
    ["resources.requests.cpu", "100", "whole cores"],
    ["resources.limits.cpu", "500M", "whole cores"],
  ])
    expect
      .soft((await render("", "--set", `${name}=${amount}`)).refusal)
      .toContain(`${name} is ${amount}, which Kubernetes counts in ${unit}`);
  const european = await render("settings: {limits: {monthlyIncrease: {operator: 250.000}}}");
  expect.soft(european.refusal).toContain("monthlyIncrease.operator was read as $250 a month");

  const released = (name) => readFileSync(join(RELEASE, name), "utf8");
  for (const values of [
    [released("chart-values.yaml"), "--set", "image.repository=example.com/pooldeck,replicas=1"],
    ...["settings-oidc.yaml", "settings-proxy.yaml"].map((name) => [
      stringify({ settings: parse(released(name)) }),
    ]),
    [POSTGRES, "--set-string", "replicas=3"],
    ["{global: {domain: example.com}, enabled: true}"],
    [
      "{resources: null, tolerations: null, nodeSelector: null, podAnnotations: null, image: {pullSecrets: null}}",
    ],
    [
      "resources: {requests: {cpu: 0.5, memory: 1e9}, limits: {cpu: 2, memory: null, ephemeral-storage: 1Gi}}",
    ],
    [
      "{image: {pullSecrets: [{name: a}]}, ingress: {className: nginx, annotations: {a/b: 'true'}}}",
    ],
    [
      "tolerations: [{operator: Exists}, {key: a, value: b, effect: NoExecute, tolerationSeconds: 60}]",
    ],
  ])
    expect.soft(await render(...values), values[0]).toMatchObject({ refusal: "", Deployment: {} });
});

test("a drain takes one replica at a time, and is never blocked by a lone or a broken one", async ({
  cluster,
  own,
}) => {
  for (const change of ["replicas=1", "disruptionBudget.enabled=false"])
    expect(Object.keys(await render(POSTGRES, "--set", change))).toEqual(
      expect.not.arrayContaining(["PodDisruptionBudget"]),
    );

  const namespace = "chart-drain";
  await cluster.namespace(namespace);
  const { Deployment, PodDisruptionBudget } = await render(POSTGRES, "--namespace", namespace);
  await cluster.apply({ apiVersion: "v1", kind: "List", items: [Deployment, PodDisruptionBudget] });
  await own(
    cluster.startControllers(
      "deployment-controller",
      "replicaset-controller",
      "disruption-controller",
    ),
  );
  await own({
    stop: () => cluster.kubectl("delete", "deployments,replicasets,pdb", "--all", "-n", namespace),
  });
  const path = `/api/v1/namespaces/${namespace}/pods`;
  const pods = (count) =>
    until(`${count} Pods`, async () => {
      const { items } = await cluster.write("GET", path);
      return items.length === count && items.map(({ metadata }) => metadata.name);
    });
  const setReady = (name, status) =>
    cluster.write("PATCH", `${path}/${name}/status`, {
      status: { phase: "Running", conditions: [{ type: "Ready", status }] },
    });
  const mayEvict = async (name) => {
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
    return (
      (await cluster.call("POST", `${path}/${name}/eviction?dryRun=All`, eviction)).status === 201
    );
  };
  const verdicts = (names) => expect.poll(() => Promise.all(names.map(mayEvict)));

  const both = await pods(2);
  for (const name of both) await setReady(name, "True");
  await verdicts(both).toEqual([true, true]);
  await setReady(both[1], "False");
  await verdicts(both).toEqual([false, true]);
  await setReady(both[0], "False");
  await verdicts(both).toEqual([true, true]);

  await cluster.kubectl("scale", "deployment/pooldeck", "--replicas=1", "-n", namespace);
  const lone = await pods(1);
  await setReady(lone[0], "True");
  await verdicts(lone).toEqual([true]);
});

/** Like a Service: it chooses an endpoint for each connection, and never tries another. */
async function service() {
  const port = await freePort();
  const endpoints = new Set();
  let turn = 0;
  const server = createServer((socket) => {
    const upstream = connect([...endpoints][turn++ % endpoints.size].port, "127.0.0.1");
    upstream.on("error", () => socket.destroy()).pipe(socket);
    socket.on("error", () => upstream.destroy()).pipe(upstream);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${port}`, endpoints, stop: () => server.close() };
}

/** Replaces a replica under steady requests. Gives each one's status, or its error. */
async function upgrade(cluster, own, more = {}) {
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const front = await own(service());
  const given = {
    publicUrl: front.url,
    oidc: null,
    trustedProxy: { ...TRUSTED_PROXY, secretFile: file("secret", "s".repeat(16)) },
    roles: ROLES,
    writesPerMinute: 100_000,
    database: { urlFile: file("url", (await own(emptyDatabase())).url) },
    ...more,
  };
  const chart = await render(stringify({ settings: given }), "--namespace", "pooldeck");
  const { metricsListen: _, guard: __, ...settings } = settingsOf(chart.ConfigMap);
  const isReady = async (deck) =>
    (await fetch(deck.url + podOf(chart).containers[0].readinessProbe.httpGet.path)).ok;
  const replica = async () => {
    const deck = await own(
      Console.start({
        kubeconfig: cluster.admin,
        settings,
        env: { KUBERNETES_SERVICE_HOST: undefined },
      }),
    );
    await until("readiness", () => isReady(deck));
    front.endpoints.add(deck);
    return deck;
  };
  const old = await replica();

  const results = [];
  let isOver = false;
  const headers = { ...as("admin"), "x-pooldeck-proxy-secret": "s".repeat(16) };
  const balanced = Object.assign(new Console(), { url: front.url, cluster: "cks" });
  const keepAsking = async (ask) => {
    while (!isOver) {
      results.push(await ask().then(({ status }) => status, String));
      await sleep(20);
    }
  };
  const scale = async () => {
    const draft = await balanced.draft("p", (spec) => spec.targetNodes++, headers);
    return balanced.api("PUT", "/pools/p/manifest", draft, headers);
  };
  const reads = ["/pools", "/nodes"].map(
    (path) => () => balanced.api("GET", path, undefined, headers),
  );
  const traffic = [...reads, scale].map(keepAsking);

  await replica();
  const exit = old.stop("SIGTERM");
  await until("readiness to fail", async () => !(await isReady(old).catch(() => false)));
  // The news takes a while to reach every Node and Ingress.
  await sleep(2000);
  front.endpoints.delete(old);
  expect(await exit).toEqual([0, null]);
  const count = results.length;
  await until("more requests", () => results.length > count + 10);
  isOver = true;
  await Promise.all(traffic);
  return { results: new Set(results), chart };
}

test("an upgrade fails no request", async ({ cluster, own }) => {
  const { results, chart } = await upgrade(cluster, own);
  expect(results).toEqual(new Set([200]));
  expect(chart.Deployment.spec.strategy.rollingUpdate).toEqual({ maxSurge: 1, maxUnavailable: 0 });
  const graceOf = async (yaml) => podOf(await render(yaml)).terminationGracePeriodSeconds;
  expect([await graceOf(""), await graceOf("settings: {drainSeconds: 90}")]).toEqual([60, 140]);
});

test("without the drain, the same upgrade does", async ({ cluster, own }) => {
  const { results } = await upgrade(cluster, own, { drainSeconds: 0 });
  expect([...results].join()).toContain("fetch failed");
});

test("Ctrl-C and a second signal do not wait for the drain", async ({ cluster, own }) => {
  const start = () => own(behindProxy(cluster, { settings: { drainSeconds: 3600 } }));
  expect(await (await start()).stop("SIGINT")).toEqual([0, null]);
  const deck = await start();
  deck.stop("SIGTERM");
  await expect.poll(() => deck.process.stderr).toContain("no longer ready");
  const probes = ["/healthz", "/readyz"].map(async (path) => (await fetch(deck.url + path)).status);
  expect(await Promise.all(probes)).toEqual([200, 503]);
  expect(await deck.stop("SIGTERM")).toEqual([0, null]);
});
