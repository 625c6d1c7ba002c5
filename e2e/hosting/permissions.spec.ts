import { PAUSED, POOLS, pool } from "../support/cluster";
import { Console } from "../support/console";
import { button, choose, dialog, expect, row, standInCwic, test } from "../support/fixtures";
import { as, behindProxy } from "../support/team";

test("a first-time viewer learns what the team runs, and why nothing can be changed", async ({
  cluster,
  own,
  page,
}) => {
  const [node] = await cluster.filledPool("p");
  await cluster.runPod(node, "job-0", { owner: "atlas" });
  const deck = await own(behindProxy(cluster));
  await page.setExtraHTTPHeaders(as("viewer"));
  await page.goto(deck.url);
  await expect(row(page, "p")).toContainText("8 / 16");
  await expect(page.getByText("View only")).toBeVisible();
  await expect(button(page, "New Node Pool")).toBeDisabled();
  await button(page, "Actions for p").click();
  await expect(page.getByRole("menuitem", { name: "Scale" })).toContainText(
    "This needs the operator role, and yours here is viewer.",
  );
  await page.keyboard.press("Escape");

  await page.getByRole("link", { name: "Workloads" }).click();
  await expect(page.getByRole("table")).toContainText("Job/atlas in defaultp18");
  await page.getByRole("link", { name: "Job/atlas" }).click();
  await page.getByRole("link", { name: "Show its Nodes" }).click();
  await expect(page.locator(".nodes a")).toHaveText([node]);

  await expect
    .poll(
      async () => (await deck.api("GET", "/usage", undefined, as("viewer"))).body.recordedSeconds,
    )
    .toBeGreaterThan(0);
  await cluster.write("DELETE", `/api/v1/nodes/${node}`);
  await page.getByRole("link", { name: "Inbox" }).click();
  const incident = page.getByRole("link", { name: /lost Node/ });
  await expect(incident).toBeVisible();
  await expect(page.getByRole("button", { name: /^Actions for/ })).toHaveCount(0);
  await incident.click();
  await expect(page.getByRole("main")).toContainText("Only someone who may edit the pool can take");
  await expect(button(page, "Acknowledge")).toBeHidden();
});

test("a protected pool grows, but nothing removes its Nodes or ends its work", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  const [node] = await cluster.filledPool("p");
  await cluster.runPod(node, "job-0");
  const [deck, admin] = [
    await own(behindProxy(cluster, { args: ["--protect", "test/p"] })),
    as("admin"),
  ];
  const { row: seen } = await deck.sees("p", ({ row }) => row.usage.gpusInUse === 8, admin);
  const edit = async (change) =>
    deck.api(
      "PUT",
      "/pools/p/manifest",
      { ...(await deck.draft("p", (spec) => Object.assign(spec, change), admin)), confirm: "p" },
      admin,
    );
  const refused = [
    await edit({ targetNodes: 1 }),
    await edit({ autoscaling: true, minNodes: 0, maxNodes: 4 }),
    await edit({ nodeTaints: [{ key: "a", effect: "NoExecute" }] }),
    await deck.api(
      "POST",
      "/node-actions",
      { action: "immediateReboot", nodes: [node], confirm: node },
      admin,
    ),
    await deck.api("DELETE", `/pools/p?confirm=p&uid=${seen.uid}`, undefined, admin),
  ];
  for (const { body } of refused)
    expect(body).toMatchObject({ status: 403, detail: expect.stringContaining("p is protected") });
  expect((await edit({ targetNodes: 3 })).status).toBe(200);
  expect(await cluster.pool("p")).toMatchObject({
    metadata: { generation: 2 },
    spec: { targetNodes: 3 },
  });

  expectedErrors.push(/status of 403/);
  await page.setExtraHTTPHeaders(admin);
  await page.goto(deck.link());
  await choose(page, "p", "Scale");
  await page.getByLabel("Target Nodes").fill("0");
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText("p is protected");
});

test("every attempted write is one line of the audit log, and writes are rate-limited for each user", async ({
  cluster,
  own,
}) => {
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const deck = await own(behindProxy(cluster, { settings: { writesPerMinute: 2 } }));
  const edit = {
    ...(await deck.draft("p", (spec) => Object.assign(spec, { targetNodes: 3 }), as("viewer"))),
    reason: 'a "big"\nrun',
  };
  const crossSite = { ...as("admin"), "sec-fetch-site": "cross-site" };
  for (const headers of [
    {},
    crossSite,
    as("viewer"),
    as("operator"),
    as("operator"),
    as("operator"),
    as("admin"),
  ]) {
    await deck.api("PUT", "/pools/p/manifest", edit, headers);
  }
  await expect
    .poll(() => deck.audit().map(({ user, status, outcome }) => `${user} ${status} ${outcome}`))
    .toEqual([
      "null 401 refused",
      "null 403 refused",
      "viewer 403 refused",
      "operator 200 done",
      "operator 200 unchanged",
      "operator 429 refused",
      "admin 200 unchanged",
    ]);
  const told = {
    audit: 1,
    cluster: "test",
    object: "p",
    action: "Edit",
    difference: ["spec.targetNodes: 2 → 3"],
    reason: edit.reason,
  };
  expect(deck.audit().slice(2, 4)).toMatchObject([told, told]);
});

test.describe("under Kubernetes RBAC", () => {
  const settings = { rbac: { prefix: "pd:", groups: ["readers", "writers"] } };
  const group = (name) => ({
    subject: { kind: "Group", name, apiGroup: "rbac.authorization.k8s.io" },
  });

  test.beforeEach(async ({ cluster }) => {
    await cluster.grant(
      "pd-readers",
      [["nodepools nodes events", "get list"]],
      group("pd:readers"),
    );
    await cluster.grant("pd-writers", [["nodepools", "patch"]], group("pd:writers"));
    await cluster.grant(
      "pd-unlisted",
      [["nodepools nodes", "get list patch"]],
      group("pd:unlisted"),
    );
  });

  test("writes impersonate the user, with the listed groups only, and cwic is never run", async ({
    cluster,
    own,
  }) => {
    await cluster.write(
      "POST",
      POOLS,
      pool("p", { nodeConfigurationUpdateStrategy: { type: "RolloutOnCommand" } }, PAUSED),
    );
    const deck = await own(behindProxy(cluster, { settings, args: ["--cwic", standInCwic()] }));
    const [reader, writer] = [as("reader"), as("writer", "readers,writers")];
    for (const headers of [as("system:admin", "system:masters"), as("other", "unlisted")]) {
      expect((await deck.api("GET", "/api/v1/session", undefined, headers)).body.clusters).toEqual(
        [],
      );
      for (const path of ["/pools", "/nodes", "/stream"])
        expect((await deck.api("GET", path, undefined, headers)).status).toBe(403);
    }
    const edit = await deck.draft("p", (spec) => Object.assign(spec, { targetNodes: 3 }), reader);
    expect((await deck.api("PUT", "/pools/p/manifest", edit, reader)).body).toMatchObject({
      status: 403,
      detail: expect.stringContaining('User "pd:reader" cannot patch'),
    });
    expect((await deck.api("PUT", "/pools/p/manifest", edit, writer)).status).toBe(200);
    expect((await cluster.pool("p")).spec.targetNodes).toBe(3);
    const { body } = await deck.api(
      "POST",
      "/pools/p/cwic",
      { operation: "stopRollout", uid: edit.uid },
      writer,
    );
    expect(body.detail).toBe(
      "This Pooldeck does not run cwic. Run it yourself: cwic nodepool rollout stop p",
    );

    const { stream } = await deck.api("GET", "/stream", undefined, reader);
    await cluster.grant("pd-readers", [["events", "get"]], group("pd:readers"));
    expect(await new Response(stream).text(), "the stream ends with the permission").toContain(
      '"name":"p"',
    );
  });

  test("a Pod that someone may not list is counted, but named nowhere", async ({
    cluster,
    own,
  }) => {
    const nodes = await cluster.filledPool("p");
    await cluster.namespace("covert");
    await cluster.grant("pd-pods", [["pods", "list"]], {
      ...group("pd:readers"),
      namespace: "default",
    });
    await cluster.runPod(nodes[0], "open-job");
    await cluster.runPod(nodes[1], "covert-job", { namespace: "covert", owner: "covert-owner" });
    const { metadata } = await cluster.patchPool("p", { spec: { targetNodes: 0 } });
    for (const involvedObject of [
      { kind: "NodePool", name: "p", uid: metadata.uid },
      { kind: "Node", name: nodes[1] },
    ]) {
      await cluster.write("POST", "/api/v1/namespaces/default/events", {
        metadata: { generateName: "e" },
        involvedObject,
        reason: "CWDrainNode",
        message: "Evicting covert/covert-job",
      });
    }
    const [deck, writer] = [
      await own(behindProxy(cluster, { settings })),
      as("writer", "readers,writers"),
    ];
    await deck.sees(
      "p",
      ({ findings, events }) =>
        findings[0]?.code === "stalled" && events.some(({ reason }) => reason === "CWDrainNode"),
      writer,
    );

    const edit = await deck.draft(
      "p",
      (spec) => Object.assign(spec, { lifecycle: { scaleDownStrategy: "PreferIdle" } }),
      writer,
    );
    const reads = [
      "/pools",
      "/pools/p",
      "/pools/p/diagnosis",
      "/pools/p/ticket",
      "/pools/p/deletion",
      "/nodes",
      `/nodes/${nodes[1]}`,
    ];
    const answers = await Promise.all([
      deck.api("POST", "/pools/p/plan", edit, writer),
      deck.api("POST", "/node-actions", { action: "safeReboot", nodes, dryRun: true }, writer),
      ...reads.map((path) => deck.api("GET", path, undefined, writer)),
    ]);
    for (const { status, text } of answers)
      expect([status, text.match(/.{0,80}covert/)]).toEqual([200, null]);
    expect(answers[0].body.impact.effects[0]).toMatchObject({
      title: "2 busy Nodes must go",
      evidence: [
        "Job/train in default: 1 Pod, 8 GPUs",
        "Pods that you may not list: 1 Pod, 8 GPUs",
      ],
    });
    const reader = (
      await deck.api("GET", `/stream?topic=node&node=${nodes[1]}`, undefined, writer)
    ).stream
      .pipeThrough(new TextDecoderStream())
      .getReader();
    const { value } = await reader.read();
    expect([value.includes("(hidden)"), value.includes("covert")]).toEqual([true, false]);
    await reader.cancel();
  });

  test("for someone who may not list Nodes, work still holds an edit, and no Node is named", async ({
    cluster,
    own,
  }) => {
    const [node] = await cluster.filledPool("p", { targetNodes: 1 });
    await cluster.runPod(node, "job");
    await cluster.grant("pd-readers", [["nodepools pods", "get list"]], group("pd:readers"));
    const admin = await own(Console.start({ kubeconfig: cluster.admin }));
    await admin.api("POST", "/node-actions", { action: "cordon", nodes: [node], reason: "x" });
    const args = ["--data-dir", `${admin.dataHome}/pooldeck`];
    const deck = await own(behindProxy(cluster, { settings, args }));
    const writer = as("writer", "readers,writers");
    const nodeTaints = [{ key: "drain", effect: "NoExecute" }];
    const edit = await deck.draft("p", (spec) => Object.assign(spec, { nodeTaints }), writer);
    const held = await deck.api("PUT", "/pools/p/manifest", edit, writer);
    const history = await deck.api("GET", "/history?pool=p", undefined, writer);
    expect([held.status, history.body.changes[0].action]).toEqual([428, "Cordon"]);
    expect(held.text).toContain("Job/train");
    expect(held.text + history.text).not.toContain(node);
  });
});
