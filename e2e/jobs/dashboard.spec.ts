import { PAUSED, POOLS, pool } from "../support/cluster";
import { program } from "../support/console";
import { button, choose, dialog, expect, row, submit, test } from "../support/fixtures";
import { file, run } from "../support/processes";

const names = (page) => page.locator('td[data-column="name"] > a');

test("the demo opens on a fleet that tells its stories @installed", async ({ demo, page }) => {
  await demo.open(page);
  await expect(page.getByText("Simulated cluster")).toBeVisible();
  await expect(names(page)).toHaveCount(12);
  await expect(page.locator(".tiles")).toContainText(/36.stranded.*140.GB200.*of it idle/s);
  await expect(row(page, "gb200-frontier")).toContainText("2 / 2 racks");
  await expect(row(page, "l40s-inference")).toContainText("auto 4–24");
  await expect(row(page, "h100-training")).toContainText("Prefilling 1Update pending");
  await page.getByRole("link", { name: "Open the inbox" }).click();
  for (const finding of [
    "CKS rejected this pool",
    "4 Nodes over quota",
    "4 Nodes held back by your quota",
    "stalls the scale-down",
    "holds 4 GPUs that did no work",
  ]) {
    await expect(page.getByRole("list", { name: "Items" })).toContainText(finding);
  }
  await page.goBack();
  await button(row(page, "h200-finetune"), "Attention").hover();
  await expect(page.getByRole("tooltip")).toContainText(
    /CapacityQueuedAwaitingCapacity\d+s agoWaiting for Nodes in this zone/,
  );
  await page.mouse.move(0, 0);
  await button(row(page, "b300-pilot"), "Failing").focus();
  await expect(page.getByRole("tooltip")).toContainText("not offered in this zone");
});

test("search, filter and sort live in the URL @shared-demo", async ({ demo, page }) => {
  await demo.open(page);
  await page.getByLabel("Show").selectOption("gpu");
  await page.getByLabel("Search pools").pressSequentially("H100");
  await button(page, "Name").click();
  await page.reload();
  await expect(names(page)).toHaveText(["h100-training", "h100-slurm"]);
  await page.goBack();
  await expect(names(page)).toHaveText(["h100-slurm", "h100-training"]);
  await page.getByLabel("Search pools").fill("100% & more");
  await expect(page.getByText("No pool matches")).toBeVisible();
  await page.reload();
  await expect(page.getByLabel("Search pools")).toHaveValue("100% & more");
});

test("a live update neither closes a menu nor moves its row", async ({ cluster, deck, page }) => {
  await cluster.write("POST", POOLS, pool("m", {}, PAUSED));
  await deck.open(page);
  await button(page, "Actions for m").click();
  await page.keyboard.press("ArrowDown");
  await cluster.write("POST", POOLS, pool("a", {}, PAUSED));
  await cluster.patchPool("m", { spec: { targetNodes: 9 } });
  await expect(row(page, "m")).toContainText("/ 9");
  await expect(page.getByRole("menuitem", { name: "Edit" })).toBeFocused();
  await expect(names(page)).toHaveText(["m", "a"]);
  await page.getByRole("heading", { name: "Node Pools", exact: true }).click();
  await expect(names(page)).toHaveText(["a", "m"]);
});

test("a long list is rendered as it is scrolled", async ({ cluster, deck, page }) => {
  for (let index = 10; index < 60; index++)
    await cluster.write("POST", POOLS, pool(`p${index}`, {}, PAUSED));
  await deck.open(page);
  await expect(async () => {
    await page.mouse.wheel(0, 5000);
    await expect(row(page, "p59")).toBeVisible({ timeout: 500 });
  }).toPass();
});

test("under a tight quota, Nodes move by shrinking the source first", async ({
  cluster,
  deck,
  page,
}) => {
  // The simulated quota of this type is 4 Nodes.
  const instanceType = "b200-8x";
  const [busy] = await cluster.filledPool("source", { instanceType, targetNodes: 3 });
  await cluster.filledPool("wanting", { instanceType, targetNodes: 1 });
  await cluster.runPod(busy, "job");
  await deck.open(page);
  const scale = async (name, nodes) => {
    await choose(page, name, "Scale");
    await page.getByLabel("Target Nodes").fill(nodes);
  };
  await scale("wanting", "3");
  await expect(dialog(page)).toContainText("shares its quota with source");
  await submit(page);
  await expect(page.getByRole("region", { name: "Outcome for wanting" })).toContainText(
    /cannot deliver every Node.*QuotaOver/s,
  );
  await button(page, "Dismiss").click();
  await scale("source", "1");
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText(/2 Nodes to be removed.*2 Nodes are idle/s);
  await button(page, /^Submit/).click();
  await expect(row(page, "wanting")).toContainText("3 / 3");
  expect(await cluster.nodes("source")).toEqual([busy]);
});

test("a shrink that starves a run is held, in the page and on a kubeconfig", async ({
  cluster,
  deck,
  page,
}) => {
  const [lost, sound] = await cluster.filledPool("p", { targetNodes: 3 });
  await cluster.runPod(lost, "train-0");
  await cluster.runPod(sound, "train-1");
  await cluster.patchPool("p", { metadata: PAUSED });
  await cluster.write("DELETE", `/api/v1/nodes/${lost}`);
  await cluster.write("PATCH", `${POOLS}/p/status`, { status: { currentNodes: 2 } });
  const verdict = "Ends no work, but keeps a run from restarting";

  const shrunk = file("p.yaml", pool("p", { targetNodes: 1 }, PAUSED));
  const applied = await run(program, ["apply", "--yes", shrunk, "--kubeconfig", cluster.admin]);
  expect(applied.stdout).toContain(verdict);
  expect([applied.code, (await cluster.pool("p")).spec.targetNodes]).toEqual([1, 3]);

  await deck.sees("p", ({ row }) => row.status.current === 2);
  await deck.open(page);
  await choose(page, "p", "Scale");
  await page.getByLabel("Target Nodes").fill("1");
  await button(page, "Review").click();
  await expect(dialog(page).locator(".verdict.danger")).toHaveText(verdict);
  await expect(button(page, /^Submit/)).toBeDisabled();
});

test("what is idle is found, priced and given back without ending a job", async ({
  cluster,
  deck,
  page,
}) => {
  const nodes = await cluster.filledPool("p", { targetNodes: 3 });
  await cluster.runPod(nodes[0], "job");
  await cluster.runPod((await cluster.filledPool("soft", { targetNodes: 1 }))[0], "sweep", {
    labels: { "qos.coreweave.cloud/interruptable": "true" },
  });
  await deck.open(page);
  await expect(page.locator(".tiles")).toContainText("$36 of it idle");
  await page.getByLabel("Show").selectOption("Has idle Nodes");
  await expect(names(page), "interruptible work is still work").toHaveText(["p"]);
  await choose(page, "p", "Scale");
  await button(page, "Keep only what is in use: 1").click();
  await submit(page);
  await expect.poll(() => cluster.nodes("p")).toEqual([nodes[0]]);
  expect((await cluster.get("pod", "job")).status.phase).toBe("Running");
});
