// Several clusters on one screen.
import { Console } from "../support/console";
import { button, CONNECTION_ERRORS, choose, dialog, expect, row, test } from "../support/fixtures";
import { FaultProxy } from "../support/proxy";

const CLUSTERS = ["demo", "research", "serving"];

test("the fleet adds up its clusters, and a pool is changed from there", async ({ demo, page }) => {
  test.slow();
  await demo.signIn(page);
  await page.goto(demo.url);
  await expect(page.locator(".clusters h2")).toHaveText(CLUSTERS);
  await expect(page.getByText("3 clusters, all live")).toBeVisible();
  // The demo replaces a Node soon after it starts.
  await expect(async () => {
    const { pools, partial } = (await demo.api("GET", "/api/v1/fleet")).body;
    const nodes = pools.reduce((sum, pool) => sum + pool.status.current, 0);
    expect([pools.length, partial]).toEqual([17, false]);
    await expect(page.locator(".glance")).toContainText(`Nodes${nodes} `, { timeout: 1000 });
  }).toPass({ timeout: 30_000 });
  const gpus = page.getByRole("group", { name: "GPUs", exact: true });
  const h100 = gpus.getByRole("row", { name: /^H100 US-WEST/ }).getByRole("cell");
  await expect(h100).toHaveText(["H100", "US-WEST-01A", "128", "70", "58", "0"]);
  await expect(
    gpus
      .getByRole("row", { name: /^H200 US-EAST/ })
      .getByRole("cell")
      .last(),
  ).toHaveText("8");
  const attention = page.getByRole("region", { name: "Needs attention" });
  // Incidents come with the past that the demo makes up after its start.
  await expect(attention.getByRole("link").first()).toContainText("Incident", { timeout: 60_000 });
  await expect(page.getByRole("group", { name: "Tasks under way" }).getByRole("row")).toHaveCount(
    4,
  );

  await page.getByLabel("Search pools").fill("research h100");
  await choose(page, "h100-research", "Scale");
  await page.getByLabel("Target Nodes").fill("9");
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText("Cluster research");
  await expect(page.getByRole("list", { name: "What becomes of the Nodes" })).toHaveText(
    "9 Nodes stay5 Nodes go now2 Nodes wait for their jobs to end",
  );
  await button(page, /^Submit/).click();
  await expect(row(page, "h100-research")).toContainText("/ 9");
  const changed = await demo.api("GET", "/api/v1/clusters/research/pools/h100-research/manifest");
  expect(changed.body.yaml).toContain("targetNodes: 9");

  await choose(page, "h100-research", "Delete");
  await page.setViewportSize({ width: 390, height: 500 });
  await expect(page.getByLabel("Type h100-research to confirm")).toBeInViewport({ ratio: 1 });
});

test("the last week is the sum of the clusters' weeks @shared-demo", async ({ demo, page }) => {
  const from = Math.floor(Date.now() / 1000) - 7 * 86_400;
  const week = async (name) =>
    (await demo.api("GET", `/api/v1/clusters/${name}/usage?from=${from}`)).body;
  const weeks = () => Promise.all(CLUSTERS.map(week));
  const recorded = async () => Math.min(...(await weeks()).map((each) => each.recordedSeconds));
  await expect.poll(recorded, { timeout: 60_000 }).toBeGreaterThan(6.99 * 86_400);
  const cost = (await weeks()).flatMap(({ rows }) => rows).reduce((sum, row) => sum + row.cost, 0);
  await demo.signIn(page);
  await page.goto(demo.url);
  const section = page.getByRole("region", { name: "The last 7 days" });
  const millions = async () =>
    Number((await section.locator("strong").first().textContent()).match(/\$([\d.]+)M/)?.[1]);
  await expect.poll(millions).toBeCloseTo(cost / 1e6, 1);
  await expect(section).not.toContainText("Partial");
});

test("the palette finds what another cluster has, and the picker keeps the page @shared-demo", async ({
  demo,
  page,
}) => {
  const [node] = (await demo.api("GET", "/api/v1/clusters/serving/nodes")).body.nodes;
  await demo.open(page, "/usage");
  for (const [name, cluster] of [
    ["a100-batch", "research"],
    [node.name, "serving"],
    ["JobSet/protein-fold in research", "research"],
  ]) {
    await button(page, "Find anything").click();
    await page.getByRole("dialog").getByRole("combobox").fill(name);
    await page.getByRole("option", { name: `${name} · ${cluster}` }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
    await expect(button(page, `Cluster: ${cluster}`)).toBeVisible();
  }
  const pick = async (name) => {
    await button(page, /^Cluster: /).click();
    await page.getByRole("menuitem", { name }).click();
  };
  await pick("serving");
  await expect(page).toHaveURL(`${demo.url}/c/serving/workloads`);
  await page.goto(demo.link("/usage/statement?range=7d"));
  await pick("All clusters");
  await expect(page).toHaveURL(`${demo.url}/usage/statement?range=7d`);

  await button(page, "Find anything").click();
  await page.getByRole("dialog").getByRole("combobox").fill("vision sweep");
  await expect(
    page.getByRole("option", { name: /sweep-\w+ in vision · \w+ Past run/ }).first(),
  ).toBeVisible();
  await page.getByRole("dialog").getByRole("combobox").fill("no such thing");
  await expect(dialog(page)).toContainText("Nothing found");
  expect(await page.evaluate(() => [...document.fonts].map(({ status }) => status))).toEqual([
    "loaded",
  ]);
});

test("eight clusters stay live without WebSockets, and say which of them is stale", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(CONNECTION_ERRORS);
  const [node] = await cluster.filledPool("p");
  await cluster.runPod(node, "train-0");
  const proxy = await own(FaultProxy.start(cluster));
  const sound = [..."abcdefg"].map((name) => ({ name, kubeconfig: cluster.admin }));
  const clusters = [...sound, { name: "shaky", kubeconfig: proxy.kubeconfig }];
  const deck = await own(Console.start({ settings: { clusters } }));
  // A socket that never opens, as behind a proxy that does not pass one.
  await page.addInitScript(() => {
    const Socket = WebSocket;
    window.WebSocket = class extends Socket {
      constructor(url) {
        super(url.replace("/stream", "/closed"));
      }
    };
  });
  await deck.signIn(page);
  await page.goto(deck.url);
  const coverage = page.getByRole("main").getByRole("status").first();
  await expect(coverage).toHaveText("8 clusters, all live");
  await cluster.patchPool("p", { spec: { targetNodes: 3 } });
  await expect(page.locator(".glance")).toContainText("Nodes24 ");

  const runs = async () =>
    (await deck.api("GET", "/api/v1/clusters/shaky/search?text=train")).body.runs;
  await expect.poll(runs).toHaveLength(1);
  proxy.intercept = ({ url }, response) => url.includes("/pods") && response.writeHead(503).end();
  for (const { url, response } of proxy.open) if (url.includes("/pods")) response.destroy();
  await expect(coverage).toHaveText("The figures of shaky are stale.");
  expect((await deck.api("GET", "/api/v1/fleet")).body.partial).toBe(true);
  await expect(page.getByText("Nothing is known to need attention.")).toBeVisible();
  const story = await page.context().newPage();
  await story.goto(`${deck.url}/c/shaky/workloads/run?name=Job/train in default`);
  const standing = story.getByRole("region", { name: "As it stands now" });
  await expect(standing).toContainText("Whether it can restart is not known");
  await expect(standing).not.toContainText("permission");
  await story.close();
  proxy.heal();
  await expect(coverage).toHaveText("8 clusters, all live");

  await deck.stop();
  await expect(coverage).toContainText("The figures of a, b, c");
  await deck.resume();
  await expect(coverage).toHaveText("8 clusters, all live");
  await expect(page.locator(".pools tbody tr")).toHaveCount(8);
});

test("before any cluster has answered, the fleet shows no figure @shared-demo", async ({
  demo,
  page,
}) => {
  let answer = null;
  await page.routeWebSocket(/fleet\/stream/, (socket) => {
    answer = () => socket.connectToServer();
  });
  await demo.signIn(page);
  await page.goto(demo.url);
  await expect.poll(() => answer).not.toBeNull();
  await expect(page.getByRole("main")).toHaveText("FleetLoading…");
  answer();
  await expect(page.getByText("3 clusters, all live")).toBeVisible();
  await expect(page.locator(".clusters h2")).toHaveText(CLUSTERS);
});
