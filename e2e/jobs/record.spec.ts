// The record in the page: incidents, a run's story, changes by others, and usage.
import { PAUSED, POOLS } from "../support/cluster";
import { program, TOKEN } from "../support/console";
import { button, dialog, downloaded, expect, test } from "../support/fixtures";
import { run } from "../support/processes";

const RUN = "Job/train in default";

test("a lost Node tops the list until it is acknowledged, and a restart forgets nothing", async ({
  cluster,
  deck,
  page,
  context,
}) => {
  const nodes = await cluster.filledPool("training", { targetNodes: 3 });
  await cluster.runPod(nodes[0], "train-0");
  await cluster.runPod(nodes[1], "train-1");
  await cluster.patchPool("training", { metadata: PAUSED });
  const size = async () => (await deck.api("GET", "/search?text=train")).body.runs[0]?.nodes;
  await expect.poll(size).toBe(2);
  await cluster.write("PATCH", `/api/v1/nodes/${nodes[0]}`, {
    metadata: { annotations: { "node.coreweave.cloud/cordonReason": "GPUFallenOffBus" } },
    spec: { unschedulable: true },
  });
  await cluster.endPod("train-0");
  await cluster.write("DELETE", `/api/v1/nodes/${nodes[0]}`);
  await deck.sees("training", ({ row }) => row.lostNodes === 1);
  await deck.stop("SIGTERM");
  await deck.resume();
  await deck.sees("training", ({ row }) => row.lostNodes === 1);

  const other = await context.newPage();
  await deck.open(other);
  await deck.open(page);
  const first = (tab) =>
    tab.getByRole("region", { name: "Needs attention" }).getByRole("link").first();
  await expect(first(other)).toContainText(`${RUN} lost Node ${nodes[0]}`);
  await first(page).click();
  await page.getByRole("link", { name: "Can train restart?" }).click();
  await expect(page.getByRole("main")).toContainText("enough healthy Nodes to restart it now");
  await expect(page.getByRole("group", { name: "Lost Nodes" })).toContainText(
    /GPU fault.*CoreWeave's/,
  );
  await button(page, "Prepare a ticket").click();
  await expect(dialog(page)).toContainText(new RegExp(`${nodes[0]}.*GPUFallenOffBus`));
  await page.keyboard.press("Escape");

  await cluster.runPod(nodes[2], "other-0", { owner: "other", labels: { team: "other" } });
  await expect(page.getByRole("main")).toContainText("It cannot restart at full size", {
    timeout: 20_000,
  });

  const { metadata, spec } = await cluster.get("pod", "train-1");
  await cluster.write("POST", "/api/v1/namespaces/default/pods", {
    metadata: { name: "train-2", ownerReferences: metadata.ownerReferences },
    spec: { containers: spec.containers.map((it) => ({ ...it, volumeMounts: [] })) },
  });
  const env = { POOLDECK_TOKEN: TOKEN };
  await expect
    .poll(async () => (await run(program, ["why", RUN, "--server", deck.url], { env })).stdout)
    .toMatch(new RegExp(`has waited.*Lost: +${nodes[0]}`, "s"));

  await page.keyboard.press("Control+k");
  await page.getByRole("combobox").fill(nodes[0]);
  await page.getByRole("option", { name: "Past Node" }).click();
  await expect(page.getByRole("main")).toContainText(
    `was lost after a GPU fault, while running ${RUN}`,
  );

  await page.goto(deck.link("/reliability"));
  await button(page, "Acknowledge").press("Enter");
  await expect(page.getByText("Pooldeck knows of no open incident.")).toBeVisible();
  await expect(page.getByRole("region", { name: "Open incidents" })).toBeFocused();
  await expect(page.getByRole("group", { name: "Incidents" })).toContainText("By ");
  await expect(other.getByRole("region", { name: "Needs attention" })).not.toContainText(RUN);
});

test("a storm of incidents is folded, and its pool leads to the inbox", async ({
  cluster,
  deck,
  page,
}) => {
  const nodes = await cluster.filledPool("training", { targetNodes: 5 });
  for (const [place, node] of nodes.entries()) {
    // Nodes that fail together in one rack are one incident.
    const labels = { "node.coreweave.cloud/rack": `rack-${place}` };
    await cluster.write("PATCH", `/api/v1/nodes/${node}`, { metadata: { labels } });
    await cluster.runPod(node, `train-${place}`);
  }
  const size = async () => (await deck.api("GET", "/search?text=train")).body.runs[0]?.nodes;
  await expect.poll(size).toBe(5);
  for (const node of nodes) await cluster.write("DELETE", `/api/v1/nodes/${node}`);
  await expect.poll(async () => (await deck.api("GET", "")).body.incidents?.length).toBe(5);

  await deck.open(page, "/reliability");
  const open = page.getByRole("region", { name: "Open incidents" });
  const cards = button(open, "Acknowledge");
  await expect(cards).toHaveCount(3);
  await button(page, "Show 2 more open incidents").click();
  await expect(cards).toHaveCount(5);
  const [folded] = (await open.locator(".notice").last().innerText()).match(/lost Node [a-z0-9]+/);

  await page.goto(deck.link("/pools/training"));
  await expect(page.getByRole("main")).toContainText("Nobody has acknowledged 5 incidents");
  await page.getByRole("link", { name: "Open the inbox" }).click();
  await expect(page.getByRole("link", { name: /lost Node/ })).toHaveCount(5);

  await page.getByRole("link", { name: folded }).click();
  await page.getByRole("link", { name: "Open the incident" }).click();
  await expect(open.locator(".notice").first()).toContainText(folded);
});

test("History names who else changed a pool, and what Argo CD undid", async ({
  cluster,
  deck,
  page,
}) => {
  await cluster.filledPool("synced");
  await deck.sees("synced");
  const scale = (manager, targetNodes) =>
    cluster.write("PATCH", `${POOLS}/synced?fieldManager=${manager}`, { spec: { targetNodes } });
  const edit = await deck.draft("synced", (spec) => Object.assign(spec, { targetNodes: 3 }));
  await deck.api("PUT", "/pools/synced/manifest", edit);
  await scale("argocd-controller", 2);
  await scale("kubectl-patch", 4);

  await deck.open(page, "/pools/synced/history");
  const edits = page.getByRole("row").filter({ hasText: "spec.targetNodes" });
  await expect(edits).toHaveText([
    /2 → 4.*kubectl-patch.*Outside Pooldeck/,
    /put back the change before.*3 → 2.*Argo CD/,
    /Undone by Argo CD.*2 → 3/,
  ]);
  await page.getByLabel("Show").selectOption("Changes made through Pooldeck");
  await expect(edits).toHaveCount(1);
});

test.describe("in Auckland", () => {
  test.use({ timezoneId: "Pacific/Auckland" });

  test("a month of usage is the user's own, in the table and in CSV @shared-demo", async ({
    demo,
    page,
  }) => {
    await demo.open(page, "/usage");
    const lastMonth = await page.evaluate(() => {
      const [year, month] = [new Date().getFullYear(), new Date().getMonth()];
      const first = new Date(year, month - 1, 1);
      const code = `${first.getFullYear()}-${String(first.getMonth() + 1).padStart(2, "0")}`;
      return { code, from: first.getTime() / 1000, to: new Date(year, month, 1).getTime() / 1000 };
    });
    // The demo makes up its past from today backwards, which takes a moment.
    const longAgo = Math.floor(Date.now() / 1000) - 35 * 86_400;
    const rows = async () => (await demo.api("GET", `/usage?to=${longAgo}`)).body.rows.length;
    await expect.poll(rows, { timeout: 60_000 }).toBeGreaterThan(0);
    const team = page.getByRole("row", { name: /^pretraining/ });
    await page.getByLabel("Period").selectOption("7d");
    await expect(team, "the change from the week before").toContainText(/\$.*%/);
    await page.getByLabel("Period").selectOption(lastMonth.code);
    await expect(team).toContainText("$");
    await expect(page.getByRole("link", { name: "Download CSV" })).toHaveAttribute(
      "href",
      new RegExp(`from=${lastMonth.from}`),
    );
    const csv = await downloaded(page, () =>
      page.getByRole("link", { name: "Download CSV" }).click(),
    );
    const iso = (time) => new Date(time * 1000).toISOString().replace(".000", "");
    expect(lastMonth.from % 86_400).not.toBe(0);
    expect(csv).toMatch(
      new RegExp(`^pretraining,.*,${iso(lastMonth.from)},${iso(lastMonth.to)},`, "m"),
    );

    await button(page.getByRole("region", { name: "Waste" }), "Scale")
      .first()
      .click();
    await expect(dialog(page)).toContainText("Scale");
  });
});

test("the fleet's usage opens into a team's pools and runs, and takes a typed date @shared-demo", async ({
  demo,
  page,
}) => {
  await demo.signIn(page);
  await page.goto(`${demo.url}/usage?range=2026-11-03_2026-12-20`);
  await page.getByLabel("To", { exact: true }).pressSequentially("11152026");
  await expect(page).toHaveURL(/range=2026-11-03_2026-11-15/);
  await page.getByLabel("Period").selectOption("7d");
  const table = page.getByRole("region", { name: "Who used it" });
  await table.getByRole("link", { name: "pretraining", exact: true }).click({ timeout: 60_000 });
  await table
    .getByRole("row", { name: /h100-training/ })
    .getByRole("link", { name: "Its runs" })
    .click();
  await expect(table).toContainText("Only pretraining, in h100-training");
  await expect(table.getByRole("link", { name: / in pretraining$/ }).first()).toBeVisible();
  await expect(table.getByRole("link", { name: / in research$/ })).toHaveCount(0);

  await page.getByRole("link", { name: "Statement" }).click();
  const csv = await downloaded(page, () =>
    page.getByRole("link", { name: "Download CSV" }).click(),
  );
  expect(csv).toMatch(
    /^team,allocated_usd,wasted_usd,shared_usd,total_usd,.*\n(.*\n)*pretraining,\d+,\d+,0,/,
  );
});
