import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { PAUSED, POOLS, pool } from "../support/cluster";
import { Console, program } from "../support/console";
import { button, expect, row, test } from "../support/fixtures";
import { file, freePort, root, run } from "../support/processes";
import { FaultProxy } from "../support/proxy";
import { as, behindProxy, ROLES, TRUSTED_PROXY } from "../support/team";

test("it fails closed, and names each mistake in the settings at start-up", async ({ cluster }) => {
  const hosted = { publicUrl: "https://example.com", trustedProxy: TRUSTED_PROXY };
  for (const [settings, message] of [
    [{ listen: "0.0.0.0:0" }, "refusing to listen on 0.0.0.0:0 without sign-in"],
    [hosted, "no rule says who may do what"],
    [{ roles: ROLES }, "roles and rbac need sign-in"],
    [{ trustedProxy: TRUSTED_PROXY, roles: ROLES }, "sign-in needs publicUrl"],
    [{ ...hosted, rbac: { prefix: "system:" } }, "rbac.prefix must not"],
    [
      { ...hosted, roles: [{ role: "owner", groups: ["a"] }] },
      "roles[0].role must be one of viewer, operator, admin",
    ],
    [
      { ...hosted, roles: [{ ...ROLES[0], clusters: ["typo"] }] },
      "names the cluster typo, but there are only: test",
    ],
    [{ protectedPools: ["prd/train"] }, "a protected or frozen pool names the cluster prd"],
    [{ readonly: true }, "There is no setting readonly"],
    [{ version: 2 }, "version 2 is not known"],
    [{ instanceTypes: { x: { prize: 1 } } }, "There is no setting instanceTypes.x.prize"],
  ]) {
    const path = file("settings.yaml", stringify({ listen: "127.0.0.1:0", ...settings }));
    expect(
      await run(program, ["serve", "--no-open", "--kubeconfig", cluster.admin, "--settings", path]),
    ).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
});

test("flags override the environment, which overrides the file", async ({ cluster, own }) => {
  const [flag, variable, setting] = ["flag", "variable", "setting"].map(
    (name) => `http://${name}.example`,
  );
  const start = async (env, args) =>
    (
      await own(
        Console.start({ kubeconfig: cluster.admin, settings: { publicUrl: setting }, env, args }),
      )
    ).process.stdout;
  expect(await start({}, [])).toContain(setting);
  expect(await start({ POOLDECK_PUBLIC_URL: variable }, [])).toContain(variable);
  expect(await start({ POOLDECK_PUBLIC_URL: variable }, ["--public-url", flag])).toContain(flag);
});

test("metrics carry the findings that the sample alerts ask for, and the log is JSON", async ({
  cluster,
  own,
}) => {
  await cluster.write("POST", POOLS, pool("p", { instanceType: "b300-8x" }));
  const address = `127.0.0.1:${await freePort()}`;
  const deck = await own(
    Console.start({
      kubeconfig: cluster.admin,
      args: ["--metrics-listen", address, "--log-format", "json"],
    }),
  );
  await deck.sees("p", ({ findings }) => findings.length > 0);
  await deck.api("DELETE", "/pools/p");
  const metrics = await (await fetch(`http://${address}/metrics`)).text();
  expect(metrics).toContain(
    'pooldeck_findings{cluster="test",pool="p",code="invalid",level="critical",owner="you"} 1',
  );
  expect(metrics).toContain('pooldeck_writes_total{outcome="refused"} 1');
  const { rules } = parse(readFileSync(join(root, "deploy/alerts.yaml"), "utf8")).groups[0];
  // An incident, a task or the guard has a series only while it exists. Their own tests read those.
  for (const { expr } of rules.filter(
    ({ expr }) => !/_open_incidents|_changes|_tasks|_guard/.test(expr),
  )) {
    const [, name, label] = expr.match(/(pooldeck_\w+)\{(\w+)/);
    expect(metrics).toMatch(new RegExp(`^${name}\\{.*${label}=`, "m"));
  }
  expect(JSON.parse(deck.process.stderr.split("\n")[0])).toMatchObject({
    level: "INFO",
    cluster: "test",
  });
});

test("a silent cluster delays no other, and roles are for each cluster", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 503.*clusters\/dead\//);
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const proxy = await own(FaultProxy.start(cluster));
  proxy.goSilent();
  const clusters = [
    { name: "test" },
    { name: "dead", kubeconfig: proxy.kubeconfig },
    { name: "org/west:1" },
    { name: "private" },
  ];
  const roles = [
    { role: "admin", users: ["someone"], clusters: ["test"] },
    { role: "viewer", users: ["someone"], clusters: ["dead", "org/west:1"] },
  ];
  const deck = await own(behindProxy(cluster, { settings: { clusters, roles } }));
  await page.setExtraHTTPHeaders(as("someone"));
  await page.goto(deck.url);
  await expect(page.locator(".clusters h2")).toHaveText(["test", "dead", "org/west:1"]);
  await expect(page.getByText("The totals are partial: they leave out dead.")).toBeVisible();
  await expect(page.locator(".glance")).toContainText("Nodes (partial)");
  await expect(page.getByText("2 of 2", { exact: true })).toBeVisible();
  await expect(page.getByRole("region", { name: "test" })).toContainText("No pool needs attention");
  await expect(page.getByRole("region", { name: "dead" })).toContainText(
    /Loading|cannot be reached/,
  );

  await page.getByRole("link", { name: "test" }).click();
  await expect(row(page, "p")).toBeVisible();
  await expect(button(page, "New Node Pool")).toBeEnabled();
  await button(page, "Cluster: test").click();
  await page.getByRole("menuitem", { name: "org/west:1" }).click();
  await expect(button(page, "New Node Pool")).toBeDisabled();
  await page.getByLabel("Search pools").fill("p");
  await page.getByRole("link", { name: "p", exact: true }).click();
  await page.reload();
  await expect(button(page, "Cluster: org/west:1")).toBeVisible();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("p");
});

test("a pool's history is bounded", async ({ cluster, deck }) => {
  await cluster.write("POST", POOLS, pool("busy", {}, PAUSED));
  const scale = async (targetNodes) =>
    deck.api(
      "PUT",
      "/pools/busy/manifest",
      await deck.draft("busy", (spec) => Object.assign(spec, { targetNodes })),
    );
  for (let target = 3; target <= 54; target++) await scale(target);
  const history = async () => (await deck.api("GET", "/history?pool=busy")).body;
  await expect
    .poll(async () => (await history()).changes[0].summary)
    .toEqual(["spec.targetNodes: 53 → 54"]);
  expect((await history()).changes).toHaveLength(50);
});
