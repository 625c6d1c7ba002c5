// The chart's output is applied to the real API server, and Pooldeck runs on its settings and its
// ServiceAccount's token.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { CHART, mountedAt, POSTGRES, render, settingsOf, test } from "../support/chart";
import { PAUSED, POOLS, pool } from "../support/cluster";
import { Console } from "../support/console";
import { button, choose, dialog, expect, openFromMore, row, submit } from "../support/fixtures";
import { file, folder, freePort, must, root, run, start, until } from "../support/processes";
import { IdentityProvider, logIn } from "../support/provider";
import { as, ROLES, TRUSTED_PROXY } from "../support/team";

test.use({ ignoreHTTPSErrors: true });

const HOSTED = { publicUrl: "https://example.com/pooldeck", trustedProxy: TRUSTED_PROXY };
/** On loopback the proxy needs no secret. */
const LOCAL_PROXY = { publicUrl: "http://localhost", trustedProxy: TRUSTED_PROXY };

const valuesWith = (settings, more = {}) => [
  "--values",
  file("values.yaml", stringify({ image: { repository: "example.com/p" }, settings, ...more })),
];

async function install(releaseIn, namespace, settings, more = {}) {
  const release = await releaseIn(namespace);
  return { release, ...(await release.upgrade(CHART, ...valuesWith(settings, more))) };
}

for (const [mode, access] of Object.entries({
  roles: ROLES,
  rbac: { prefix: "chart:", groups: ["admins"] },
})) {
  test(`with ${mode}, the chart's ServiceAccount is enough for every job, and no more`, async ({
    cluster,
    own,
    page,
    expectedErrors,
    releaseIn,
  }) => {
    expectedErrors.push(/status of 401/);
    const [namespace, port] = [`chart-${mode}`, await freePort()];
    const publicUrl = `http://localhost:${port}`;
    const idp = await own(IdentityProvider.start({ publicUrl }));
    const { release, deployment, notes } = await install(releaseIn, namespace, {
      publicUrl,
      oidc: idp.settings(),
      [mode]: access,
    });
    const subject = { kind: "Group", name: "chart:admins", apiGroup: "rbac.authorization.k8s.io" };
    await cluster.grant(
      "chart-admins",
      [
        [
          "nodepools nodes nodes/status pods events daemonsets deployments",
          "get list create patch delete",
        ],
      ],
      { subject },
    );

    const can = (...question) => release.can(...question);
    const pod = deployment.spec.template;
    expect((await release.get("ingresses")).spec.rules[0].host).toBe("localhost");
    expect(pod.spec.containers[0].securityContext.readOnlyRootFilesystem).toBe(true);
    expect(notes).toContain(`${publicUrl}/auth/callback`);
    expect(notes).toContain(`kubectl -n ${namespace} create secret generic pooldeck`);
    expect(notes).toMatch(/--from-literal=client-secret=.* --from-literal=session-key=/);
    expect(notes.includes('with "chart:" before each name')).toBe(mode === "rbac");
    const questions = [
      ["get", "secrets", "-n", "default"],
      ["delete", "nodes"],
      ["create", "pods"],
      ["create", "configmaps", "-n", namespace],
      ["patch", "configmaps", "-n", namespace],
      ["impersonate", "users/admin"],
      ["impersonate", "groups/system:masters"],
      ["impersonate", "serviceaccounts"],
    ];
    for (const question of questions)
      expect(await can(...question), question.join(" ")).toBe(false);
    // The gate and the journal read these afresh, with Pooldeck's own credentials.
    for (const kind of ["nodepools", "nodes", "pods", "namespaces", "daemonsets"])
      expect(await can("list", kind, "--all-namespaces"), `list ${kind}`).toBe(true);
    // kubectl cannot ask about a kind that is not installed.
    for (const resource of ["workloads", "localqueues", "clusterqueues", "resourceflavors"]) {
      const resourceAttributes = { verb: "watch", group: "kueue.x-k8s.io", resource };
      const spec = { user: `system:serviceaccount:${namespace}:pooldeck`, resourceAttributes };
      const reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
      expect((await cluster.write("POST", reviews, { spec })).status.allowed, resource).toBe(true);
    }
    expect([
      await can("patch", "nodepools"),
      await can("impersonate", "groups/chart:admins"),
    ]).toEqual([mode === "roles", mode === "rbac"]);

    const deck = await own(release.start({ port }));
    for (const probe of ["livenessProbe", "readinessProbe"]) {
      await expect
        .poll(
          async () => (await fetch(deck.url + pod.spec.containers[0][probe].httpGet.path)).status,
        )
        .toBe(200);
    }

    await page.goto(`${publicUrl}/c/test/new`);
    await logIn(page, "admin");
    await page.getByLabel("Name", { exact: true }).fill("p");
    await submit(page);
    await expect(page.getByRole("region", { name: "Outcome for p" })).toContainText("1 of 1 Nodes");
    const [node] = await cluster.nodes("p");
    await cluster.runPod(node, "job");
    await page.goto(`${publicUrl}/c/test/nodes/${node}`);
    await expect(page.getByRole("group", { name: "Pods on this Node" })).toContainText(
      "default/job",
    );
    for (const action of ["Safe reboot", "Cancel reboot"]) {
      await choose(page, node, action);
      await button(page, `${action}: 1 Node`).click();
      await expect(dialog(page)).toContainText("Requested");
      await button(page, "Done").click();
    }
    await openFromMore(page, "Troubleshoot");
    await expect(page.getByRole("row", { name: `${namespace}/pooldeck` })).toBeVisible();
    await page.getByRole("link", { name: "Node Pools", exact: true }).click();
    await choose(page, "p", "Scale");
    await page.getByLabel("Target Nodes").fill("2");
    await submit(page);
    await expect(row(page, "p")).toContainText("2 / 2");
    await choose(page, "p", "Delete");
    await page.getByLabel("Type p to confirm").fill("p");
    await button(page, "Delete 2 Nodes").click();
    await expect.poll(() => cluster.pool("p")).toBeUndefined();
    await openFromMore(page, "History");
    await expect(page.getByRole("table")).toContainText("admin@example.compDelete");
    expect(deck.process.stderr).not.toContain("WARN");
  });
}

test("the chart refuses to render without sign-in, grants no more than a mode needs, and says what to do next", async ({
  cluster,
  releaseIn,
}) => {
  for (const [settings, refusal] of [
    [{ publicUrl: HOSTED.publicUrl, roles: ROLES }, "Set settings.oidc or settings.trustedProxy"],
    [HOSTED, "Set settings.roles or settings.rbac"],
    [{ ...HOSTED, rbac: { groups: ["system:masters"] } }, "prefix must not be empty"],
    [{ ...HOSTED, rbac: { prefix: "sys", groups: ["tem:masters"] } }, "prefix must not be empty"],
    [{ ...HOSTED, rbac: { prefix: "pd:", users: ["ada"] } }, "as impersonatedUsers"],
  ])
    expect((await run("helm", ["template", CHART, ...valuesWith(settings)])).stderr).toContain(
      refusal,
    );

  const readOnly = { ...HOSTED, roles: ROLES, readOnly: true };
  const { release, notes } = await install(releaseIn, "chart-read-only", readOnly);
  const answers = [
    ["watch", "nodepools"],
    ["patch", "nodepools"],
    ["patch", "nodes"],
    ["get", "secrets", "-n", "chart-read-only"],
  ].map((question) => release.can(...question));
  expect(await Promise.all(answers)).toEqual([true, false, false, false]);

  const kubectl = "kubectl -n chart-read-only";
  const wording = (output) => output.split("NOTES:")[1].trim();
  const proxy =
    "- Have your proxy send the Secret's proxy-secret in the header X-Pooldeck-Proxy-Secret.";
  const wait = `- Wait for Pooldeck. If it does not start, its log says why:
    ${kubectl} rollout status deployment/pooldeck
    ${kubectl} logs deployment/pooldeck`;
  expect(wording(notes)).toBe(`What to do next:

- Make the Secret that the Pod waits for:
    ${kubectl} create secret generic pooldeck \\
      --from-literal=proxy-secret="$(openssl rand -hex 32)"

${proxy}

${wait}
  If the Pod stays Pending, see whether its volume has been made:
    ${kubectl} describe pvc pooldeck

- Open ${HOSTED.publicUrl} once its name points at the Ingress:
    ${kubectl} get ingress pooldeck

- The guard reviews changes from outside Pooldeck, in warn mode.
  The first lines of docs/guard.md say how to take it away in an emergency.

- For alerts from the Prometheus Operator, set serviceMonitor.enabled and prometheusRule.enabled.

The database is on the volume pooldeck, with a daily backup in its folder backups. docs/chart.md says how to copy
that out. Pooldeck is away during each upgrade and each drain of its Node. To avoid that, use database.postgres,
and do so before you have a history to keep: nothing is copied there from the volume.`);

  const rehearse = async (more) =>
    wording(
      (await release.upgrade(CHART, ...valuesWith(readOnly, more), "--dry-run=server")).notes,
    );
  expect(await rehearse({})).toContain("The claim pooldeck is not bound");
  await cluster.kubectl("create", "secret", "generic", "pooldeck", "-n", release.namespace);
  const other = {
    image: { repository: "example.com/p", tag: 1.1 },
    database: { postgres: { secretName: "db" } },
    ingress: { enabled: false },
  };
  expect(await rehearse(other)).toBe(`What to do next:

${proxy}

${wait}

- Open ${HOSTED.publicUrl} once it leads to port 80 of the Service pooldeck.

- The guard reviews changes from outside Pooldeck, in warn mode.
  The first lines of docs/guard.md say how to take it away in an emergency.

- For alerts from the Prometheus Operator, set serviceMonitor.enabled and prometheusRule.enabled.

image.tag was read as the number 1.1. If you typed a zero after that, put the tag in quotes.`);
  expect(await rehearse({ accessOnly: true })).toContain(
    "Its token is in the Secret pooldeck-token.",
  );
});

test("without a list or groups, the chart's token can act as nobody who has rights", async ({
  releaseIn,
}) => {
  const { release } = await install(releaseIn, "chart-token", {
    ...HOSTED,
    rbac: { prefix: "pd:" },
  });
  const kubeconfig = await release.kubeconfig();
  const actAs = (...who) =>
    run("kubectl", ["--kubeconfig", kubeconfig, "auth", "whoami", "--as", ...who]);
  const shared = "unlisted@pooldeck.invalid";
  expect((await actAs(shared)).stdout).toContain(shared);
  for (const who of [
    ["admin"],
    ["pd:ada"],
    ["system:kube-controller-manager"],
    ["system:serviceaccount:kube-system:default"],
    [shared, "--as-group", "system:masters"],
    [shared, "--as-uid", "1"],
  ])
    expect((await actAs(...who)).stderr, who.join(" ")).toMatch(
      /forbidden|not enabled|permission/i,
    );
});

test("a user who is not in impersonatedUsers has the rights of their groups alone, and is told so", async ({
  cluster,
  own,
  releaseIn,
}) => {
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const rbac = { prefix: "own:", groups: ["readers", "writers"] };
  const listed = { impersonatedUsers: ["ada"] };
  const { release } = await install(releaseIn, "chart-listed", { ...HOSTED, rbac }, listed);
  for (const [kind, name, verbs] of [
    ["User", "ada", "get list patch"],
    ["User", "bob", "get list patch"],
    ["Group", "readers", "get list"],
    ["Group", "writers", "get list patch"],
  ]) {
    const subject = { kind, name: `own:${name}` };
    await cluster.grant(`own-${name}`, [["nodepools", verbs]], { subject });
  }
  const deck = await own(release.start({ settings: LOCAL_PROXY }));
  const scale = async (user, groups, targetNodes) => {
    const edit = await deck.draft("p", (spec) => Object.assign(spec, { targetNodes }), as("ada"));
    return deck.api("PUT", "/pools/p/manifest", edit, as(user, groups));
  };

  expect((await scale("ada", "none", 3)).status).toBe(200);
  for (const groups of ["none", "readers"])
    expect((await scale("bob", groups, 4)).body, groups).toMatchObject({
      status: 403,
      detail: expect.stringContaining("You are not in `impersonatedUsers`"),
    });
  expect((await cluster.pool("p")).spec.targetNodes).toBe(3);
  expect((await scale("bob", "writers", 4)).status).toBe(200);
  expect((await cluster.pool("p")).spec.targetNodes).toBe(4);

  // A policy sees what the audit log would.
  const policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic";
  const metadata = { name: "says-who" };
  const resourceRules = [
    { apiGroups: ["*"], apiVersions: ["*"], operations: ["UPDATE"], resources: ["nodepools"] },
  ];
  const who = "request.userInfo";
  const validation = {
    expression: `!has(${who}.extra) || !('pooldeck.dev/user' in ${who}.extra)`,
    messageExpression: `${who}.username + ' is ' + ${who}.extra['pooldeck.dev/user'][0]`,
  };
  const policy = { matchConstraints: { resourceRules }, validations: [validation] };
  const binding = { policyName: metadata.name, validationActions: ["Deny"] };
  await cluster.write("POST", `${policies}ies`, { metadata, spec: policy });
  await cluster.write("POST", `${policies}ybindings`, { metadata, spec: binding });
  await own({ stop: () => cluster.write("DELETE", `${policies}ybindings/${metadata.name}`) });
  const subject = { kind: "Group", name: "own:writers" };
  await cluster.grant("own-pods", [["pods", "list"]], { subject });
  let tries = 0;
  await expect
    .poll(async () => (await scale("zoe", "writers", 5 + (tries++ % 2))).text, { timeout: 30_000 })
    .toContain("unlisted@pooldeck.invalid is zoe");
});

test("the database is a volume with one replica, or PostgreSQL with any number", async () => {
  const usual = await render();
  expect([usual.Deployment.spec.replicas, usual.PodDisruptionBudget]).toEqual([1, undefined]);
  const own = await render("database: {volume: {existingClaim: mine}}");
  expect([own.Deployment.spec.replicas, own.PersistentVolumeClaim]).toEqual([1, undefined]);
  expect(own.Deployment.spec.strategy).toEqual({ type: "Recreate" });
  expect(mountedAt(own.Deployment, settingsOf(own.ConfigMap).dataDir)).toMatchObject({
    persistentVolumeClaim: { claimName: "mine" },
  });
  const block = 'volume: {storageClassName: "", accessMode: ReadWriteOnce, size: 20Gi}';
  const made = await render(`{replicas: 0, database: {${block}}}`);
  expect(made.PersistentVolumeClaim.spec).toEqual({
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "20Gi" } },
  });
  expect(made.Deployment.spec.replicas).toBe(0);
  for (const yaml of [POSTGRES, "settings: {database: {urlFile: /url}}"]) {
    const shared = await render(yaml);
    expect([shared.Deployment.spec.replicas, shared.PersistentVolumeClaim]).toEqual([2, undefined]);
  }

  for (const [yaml, changes, refusal] of [
    ["", "replicas=2", "several replicas need PostgreSQL"],
    ["", "database.volume.enabled=false", "would lose its history"],
    [POSTGRES, "database.volume.enabled=true", "Set database.volume or PostgreSQL, not both"],
    [POSTGRES, "database.volume.existingClaim=a", "Set database.volume or PostgreSQL, not both"],
  ])
    expect((await render(yaml, "--set", changes)).refusal).toContain(refusal);
});

test("the Prometheus Operator gets the metrics port, and the very rules that are tested", async () => {
  expect(Object.keys(await render()).join()).not.toMatch(/ServiceMonitor|PrometheusRule/);
  const wanted = "{enabled: true, labels: {release: prometheus}}";
  const { ServiceMonitor, PrometheusRule, Service, Deployment, ConfigMap } = await render(
    `{serviceMonitor: ${wanted}, prometheusRule: ${wanted}}`,
  );
  expect(PrometheusRule.spec).toEqual(
    parse(readFileSync(join(root, "deploy/alerts.yaml"), "utf8")),
  );
  for (const { metadata } of [ServiceMonitor, PrometheusRule])
    expect(metadata.labels.release).toBe("prometheus");
  expect(Service.metadata.labels).toEqual(ServiceMonitor.spec.selector.matchLabels);
  const [{ port, honorLabels }] = ServiceMonitor.spec.endpoints;
  const { targetPort } = Service.spec.ports.find(({ name }) => name === port);
  const { ports } = Deployment.spec.template.spec.containers[0];
  const { containerPort } = ports.find(({ name }) => name === targetPort);
  expect([settingsOf(ConfigMap).metricsListen, honorLabels]).toEqual([
    `0.0.0.0:${containerPort}`,
    true,
  ]);
});

test("the manual's recipe lets one Pooldeck into another cluster", async ({
  cluster,
  own,
  releaseIn,
}) => {
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  await own(
    start("kube-controller-manager", [
      `--kubeconfig=${cluster.admin}`,
      `--root-ca-file=${cluster.tls.ca}`,
      `--service-account-private-key-file=${cluster.tls.key}`,
      "--controllers=serviceaccount-token-controller",
      "--leader-elect=false",
      "--secure-port=0",
    ]),
  );
  const settings = { ...HOSTED, roles: ROLES };
  const { release, deployment } = await install(releaseIn, "chart-access", settings, {
    accessOnly: true,
  });
  expect([deployment, await release.get("persistentvolumeclaims")]).toEqual([undefined, undefined]);
  await until("the token", async () => (await release.get("secrets", "pooldeck-token")).data.token);

  const manual = readFileSync(join(root, "docs/chart.md"), "utf8");
  const [, recipe] = manual.match(/```sh\n(secret\(\) .*?)```/s);
  const cwd = folder();
  const script = recipe.replaceAll("-n pooldeck", `-n ${release.namespace}`);
  const admin = cluster.kubeconfig({ name: "staging" });
  await must("bash", ["-ec", script], { cwd, env: { KUBECONFIG: admin, SERVER: cluster.url } });
  const clusters = [{ name: "staging", kubeconfig: join(cwd, "staging.kubeconfig") }];
  const deck = await own(
    Console.start({ cluster: "staging", settings: { ...settings, ...LOCAL_PROXY, clusters } }),
  );
  const edit = await deck.draft("p", (spec) => spec.targetNodes++, as("admin"));
  expect((await deck.api("PUT", "/pools/p/manifest", edit, as("admin"))).status).toBe(200);
  expect((await cluster.pool("p")).spec.targetNodes).toBe(3);
  await release.admits(parse(readFileSync(join(root, "deploy/volume-pod.yaml"), "utf8")));
});

test("the Pod gets network storage and a Node that can run it, and lets that Node reboot", async ({
  cluster,
  deck,
  kubernetes: _,
  own,
  releaseIn,
}) => {
  await own(cluster.startControllers("persistentvolume-binder-controller"));
  await cluster.write("POST", "/api/v1/persistentvolumes", {
    metadata: { name: "shared" },
    spec: {
      storageClassName: "shared-vast",
      accessModes: ["ReadWriteMany"],
      capacity: { storage: "1Ti" },
      nfs: { server: "storage.example.com", path: "/" },
    },
  });
  const nodeOf = async (arch) => {
    const [name] = await cluster.filledPool(arch, { targetNodes: 1 });
    const labels = { "kubernetes.io/arch": arch };
    await cluster.write("PATCH", `/api/v1/nodes/${name}`, { metadata: { labels } });
    return name;
  };
  await nodeOf("arm64");
  const { release } = await install(releaseIn, "chart-placed", { ...HOSTED, roles: ROLES });
  const pod = async () => (await release.get("pods", "")).items[0];
  const patient = { timeout: 60_000 };
  await expect
    .poll(async () => (await pod())?.status.conditions?.[0].message, patient)
    .toContain("didn't match Pod's node affinity");

  const node = await nodeOf("amd64");
  await expect
    .poll(pod, patient)
    .toMatchObject({ spec: { nodeName: node }, status: { phase: "Running" } });
  await deck.sees("amd64", ({ row }) => row.usage.idleNodes === 0);
  const reboot = { action: "safeReboot", nodes: [node], confirm: node };
  const asked = await deck.api("POST", "/node-actions", reboot);
  expect(asked.status, asked.text).toBe(200);
  const wait = async () =>
    (await cluster.write("GET", `/api/v1/nodes/${node}`)).status.conditions.find(
      ({ type }) => type === "PendingPhaseState",
    );
  // The simulated controller sets it to False as the reboot begins.
  await expect.poll(wait, patient).toMatchObject({ status: "False" });
});

test("in RBAC mode a schedule acts with rights that the chart grants only for it", async ({
  cluster,
  own,
  releaseIn,
}) => {
  const settings = { ...HOSTED, rbac: { prefix: "sleep:", groups: ["readers"] } };
  const patchesNodes = async (more) => {
    const { ClusterRole } = await render(
      stringify({ settings: { rbac: settings.rbac, roles: null, ...more } }),
    );
    return ClusterRole.rules.some((rule) => rule.resources.includes("nodes/status"));
  };
  expect([await patchesNodes({}), await patchesNodes({ schedules: true })]).toEqual([false, true]);

  const night = '{timeZone: UTC, steps: [{cron: "0 0 * * *", targetNodes: 0}]}';
  const [busy] = await cluster.filledPool("p", { lifecycle: { scaleDownStrategy: "PreferIdle" } });
  await cluster.runPod(busy, "train-0");
  const { release } = await install(releaseIn, "chart-sleep", { ...settings, schedules: true });
  await own(release.start({ settings: LOCAL_PROXY }));
  await cluster.patchPool("p", { metadata: { annotations: { "pooldeck.dev/schedule": night } } });
  await expect.poll(() => cluster.nodes("p")).toEqual([busy]);
});
