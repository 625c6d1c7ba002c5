// `get`, `why` and `mcp`, on a kubeconfig and through a server, with a token from the page.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { POOLS, pool } from "../support/cluster";
import { program } from "../support/console";
import { button, dialog, expect, test } from "../support/fixtures";
import { standIn } from "../support/forge-stand-ins";
import { run } from "../support/processes";
import { as, behindProxy } from "../support/team";

/** The pool `stuck` cannot shrink for its Jobs, and the Job `queued` waits for a Node of `p`. */
async function troubles(cluster) {
  for (const node of await cluster.filledPool("stuck"))
    await cluster.runPod(node, `on-${node}`, { owner: "render" });
  await cluster.patchPool("stuck", { spec: { targetNodes: 1 } });
  const [node] = await cluster.filledPool("p", { targetNodes: 1 });
  await cluster.runPod(node, "train-0");
  const containers = [{ name: "main", image: "x", resources: { limits: { "nvidia.com/gpu": 8 } } }];
  await cluster.write("POST", "/api/v1/namespaces/default/pods", {
    metadata: {
      name: "queued-0",
      ownerReferences: [{ apiVersion: "batch/v1", kind: "Job", name: "queued", uid: "queued" }],
    },
    spec: { nodeSelector: { "compute.coreweave.com/node-pool": "p" }, containers },
  });
  return node;
}

async function agent(flags, env = {}) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ command: program, args: ["mcp", ...flags], env, stderr: "ignore" }),
  );
  const call = async (name, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    return (isError ? "ERROR " : "") + content[0].text;
  };
  return { client, call, stop: () => client.close() };
}

const linkIn = (text) => text.match(/http\S+/)[0];

test("get and why say the same on a kubeconfig and through a server, until the token is revoked", async ({
  cluster,
  own,
  page,
}) => {
  const node = await troubles(cluster);
  const deck = await own(behindProxy(cluster));
  await page.setExtraHTTPHeaders(as("viewer"));
  await page.goto(`${deck.url}/tokens`);
  await button(page, "Account: viewer").click();
  await page.getByRole("menuitem", { name: "Tokens" }).click();
  await page.getByLabel("Name").fill("laptop");
  await button(page, "Make the token").click();
  const POOLDECK_TOKEN = await page
    .getByRole("group", { name: "Token", exact: true })
    .locator("pre")
    .textContent();
  await page.reload();
  await expect(page.getByRole("row", { name: "laptop" })).toContainText("read");
  await expect(page.getByRole("main")).not.toContainText(POOLDECK_TOKEN);

  const direct = (...args) => run(program, [...args, "--kubeconfig", cluster.admin]);
  const hosted = (...args) =>
    run(program, [...args, "--server", deck.url], { env: { POOLDECK_TOKEN } });
  // Ages move on, and commands and links lead back the way they came.
  const steady = ({ stdout }) =>
    stdout.replaceAll(/\b(\d+[ms] ?)+|(Command:|http).*/g, "").replaceAll(/ +/g, " ");
  for (const [args, expected] of [
    [["get", "pools"], /^NAME +STATUS.*\np .*\nstuck +Attention +gd-8xl40s-i128 +1 +2 /],
    [["get", "nodes", "--pool", "p"], new RegExp(`\n${node} +Busy +p .*Job/train in default\n$`)],
    [["get", "runs", "render"], /AGE\nJob\/render in default +stuck +2 +16 +\w+\n$/],
    [["get", "waiting"], /Job\/queued in default .* capacity /],
    [
      ["why", "stuck"],
      /Whose: +Needs you.*Evidence: .*render.*Next: .*Command: +pooldeck get runs --pool stuck/s,
    ],
    [["why", node], /Busy, in the pool p.*Job\/train in default/s],
    [["why", "queued"], /Blockers: Job\/train in default.*kubectl .* patch .*"targetNodes":2/s],
  ]) {
    await expect.poll(async () => (await direct(...args)).stdout).toMatch(expected);
    await expect
      .poll(async () => steady(await hosted(...args)))
      .toBe(steady(await direct(...args)));
  }
  const { body } = await deck.api("GET", "/runs", undefined, as("viewer"));
  for (const ask of [direct, hosted])
    expect(JSON.parse((await ask("get", "runs", "--format", "json")).stdout)).toEqual(body);
  expect((await direct("get", "pools")).stderr).toContain("STATUS leaves out incidents");
  expect((await hosted("get", "pools")).stderr).toBe("");
  expect(await direct("get", "incidents")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--server"),
  });
  expect(await hosted("get", "incidents")).toEqual({
    code: 0,
    stdout: "",
    stderr: "None found.\n",
  });

  await button(page, "Revoke").click();
  await expect(page.getByRole("main")).toContainText("You have none");
  expect(await hosted("get", "pools")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("revoked"),
  });
});

test("an agent finds why a pool is stuck and a run waits, and a person submits its cure", async ({
  cluster,
  deck,
  own,
  page,
}) => {
  await troubles(cluster);
  const { client, call } = await own(agent(["--kubeconfig", cluster.admin]));
  const { tools } = await client.listTools();
  expect(tools).toHaveLength(12);
  expect(
    tools.filter(({ annotations }) => !annotations.readOnlyHint).map(({ name }) => name),
  ).toEqual(["propose_change"]);
  const versions = async () =>
    (await cluster.write("GET", POOLS)).items.map(({ metadata }) => [
      metadata.name,
      metadata.generation,
    ]);
  const untouched = await versions();

  await expect
    .poll(() => call("needs_attention"))
    .toMatch(/<cluster-data>.*warning \| stuck \|.*<\/cluster-data>$/s);
  expect(await call("why", { name: "stuck" })).toContain("IdleOnly");
  expect(await call("list_waiting")).toContain("Job/queued in default");
  expect(await call("why", { name: "queued" })).toContain("Way out: Grow p by 1 Node");
  expect(await call("would_it_fit", { instanceType: "gd-8xl40s-i128", nodes: 1 })).toContain(
    "Fits now: no.",
  );
  expect(await call("get_pool", { pool: "stuck" })).toContain("scaleDownStrategy: IdleOnly");
  expect(await call("history")).toMatch(/^ERROR.*--server/s);
  // A review must not take the one pool that was just read for the whole cluster.
  const eager = { pool: "stuck", spec: { lifecycle: { scaleDownStrategy: "PreferIdle" } } };
  await call("why", { name: "p" });
  expect(await call("review_change", eager)).toContain("Verdict: Can end Job/render in default");
  expect(await call("review_change", { pool: "p", spec: { targetNode: 2 } })).toMatch(
    /^ERROR.*targetNodes/s,
  );
  expect(await call("review_change", { pool: "p", targetNodes: 2 }).catch(String)).toContain(
    "unknown field",
  );
  expect(
    await call("propose_change", { pool: "p", spec: { targetNodes: 1 }, reason: "" }),
  ).toContain("change nothing");

  const cures = [
    [{ pool: "p", spec: { targetNodes: 2 } }, /^Submit/],
    [{ pool: "q", action: "create", spec: pool("q").spec }, /^Submit/],
    [{ pool: "stuck", action: "delete" }, /^Delete \d/],
  ];
  const links = [];
  for (const [cure] of cures)
    links.push(
      linkIn(await call("propose_change", { ...cure, reason: "a & <b>" })).replace(
        "http://127.0.0.1:7665",
        deck.url,
      ),
    );
  expect(await versions()).toEqual(untouched);
  await deck.signIn(page);
  for (const [place, [cure, send]] of cures.entries()) {
    await page.goto(links[place]);
    await expect(page.getByRole("main")).toContainText("a & <b>");
    if (cure.action === "delete") await page.getByLabel("Type stuck to confirm").fill("stuck");
    await button(dialog(page), send).click();
    await expect(dialog(page)).toBeHidden();
  }
  await expect.poll(versions).toEqual([
    ["p", 2],
    ["q", 1],
  ]);
  expect(deck.audit().map(({ reason }) => reason)).toEqual(cures.map(() => "a & <b>"));
  await page.goto(links[2]);
  await expect(page.getByRole("alert").first()).toContainText("out of date");
});

test("through a server a proposal is a pull request, if the token may open one", async ({
  cluster,
  own,
}) => {
  await cluster.filledPool("p");
  const forge = await own(standIn("github"));
  await forge.checkout.push({ "p.yaml": pool("p") });
  const deck = await own(behindProxy(cluster, { settings: { repositories: [forge.settings] } }));
  const cure = { pool: "p", spec: { targetNodes: 3 }, reason: "More room" };
  const agentThatMay = async (scope) => {
    const { body } = await deck.api(
      "POST",
      "/api/v1/tokens",
      { name: scope, scope, days: 1 },
      as("operator"),
    );
    return (await own(agent(["--server", deck.url], { POOLDECK_TOKEN: body.secret }))).call;
  };
  const [reader, proposer] = [await agentThatMay("read"), await agentThatMay("propose")];
  expect(await reader("propose_change", cure)).toMatch(
    /\/review\?pool=p.*may only read.*Verdict: /s,
  );
  const first = await proposer("propose_change", cure);
  expect(first).toContain("A pull request is open");
  expect(await proposer("propose_change", cure)).toContain(
    `open already. Nothing changes until a person merges it: ${linkIn(first)}`,
  );
  expect(deck.audit()).toContainEqual(
    expect.objectContaining({
      action: "Propose",
      outcome: "done",
      user: "operator",
      token: "propose",
    }),
  );
  expect((await cluster.pool("p")).spec.targetNodes).toBe(2);

  await cluster.patchPool("p", { spec: { targetNodes: 1 } });
  await expect.poll(() => reader("history", { pool: "p" })).toContain("spec.targetNodes: 2 → 1");
  expect(await reader("usage", { by: "type" })).toContain("GPU-hours from");
});
