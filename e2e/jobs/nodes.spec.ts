import { ADMIN_TOKEN } from "../support/cluster";
import { button, choose, dialog, downloaded, expect, row, test } from "../support/fixtures";

const conditionOf = async (cluster, node, type) =>
  (await cluster.get("node", node)).status.conditions.find((c) => c.type === type);

test("on call: why a job lost a Node, whether to act, and the ticket", async ({
  cluster,
  context,
  deck,
  page,
}) => {
  const [lost, marked] = await cluster.filledPool("p", { prefill: { timeout: "2h" } });
  await cluster.runPod(marked, "job-1");
  await cluster.runPod(lost, "job-0", { owner: "atlas" });
  await deck.open(page, "/pools/p");
  await expect(page.getByText("Healthy: at its target")).toBeVisible();
  await expect(page.getByText(/^\d conditions are fine$/)).toBeVisible();
  await expect(page.getByRole("cell", { name: "Validated" })).toBeHidden();
  const reliability = await context.newPage();
  await reliability.goto(deck.link("/reliability"));
  await expect(reliability.getByRole("main")).toContainText(/0 failures|Nothing was recorded/);
  for (const [node, reason] of [
    [lost, "GPUFallenOffBus"],
    [marked, "NeedsTriage"],
  ]) {
    await cluster.write("PATCH", `/api/v1/nodes/${node}`, {
      metadata: { annotations: { "node.coreweave.cloud/cordonReason": reason } },
      spec: { unschedulable: true },
    });
  }
  await expect(reliability.locator(".tiles")).toContainText(/[12] failures? in/);
  await expect(page.getByRole("region", { name: "Findings" })).toContainText(
    "Nobody has acknowledged 2 incidents",
  );
  await expect(page.getByRole("region", { name: "Prefill" })).toContainText(
    new RegExp(`${marked}Replacement joined.*(1h 59m|2h)`, "s"),
  );
  await page.getByRole("link", { name: "Activity" }).click();
  const activity = page.getByRole("group", { name: "Activity" });
  await expect(activity).toContainText(
    `${lost} was lost after a GPU fault, while running Job/atlas in default`,
  );
  const event = `Node ${lost} removed after GPUFallenOffBus`;
  await reliability.goto(deck.link("/pools/p/activity?show=events"));
  await expect(reliability.getByRole("main")).toContainText(event);
  await expect(activity, "the record has it already").not.toContainText(event);
  await button(page, "Prepare a ticket about the loss").click();
  await expect(dialog(page)).toContainText("# p: 1 Node was lost");
  await page.keyboard.press("Escape");
  await page.goBack();
  const finding = page.getByRole("article", {
    name: "1 Node is cordoned for inspection (NeedsTriage)",
  });
  await expect(finding).toContainText(/Runs there: Job\/train in default.*Save a checkpoint/s);
  await expect(finding).toContainText("Needs youThe fault is CoreWeave's");
  await button(finding, "Prepare a ticket").click();
  const ticket = await downloaded(page, () => button(dialog(page), "Download").click());
  for (const fact of [
    "Cluster: test",
    // Only a CKS endpoint's host name tells it. The Nodes' zone label holds a rack number.
    "Zone: unknown",
    "gd-8xl40s-i128",
    marked,
    `${lost} left`,
    "| Validated | True |",
    "CWNodeDeleted",
  ])
    expect(ticket).toContain(fact);
  for (const secret of [ADMIN_TOKEN, "pod-env-secret"]) expect(ticket).not.toContain(secret);
  await page.goForward();
  await expect(dialog(page), "a dialog does not outlast its page").toBeHidden();
});

test("a Node's page tells the two tests of busy apart, and reboots it", async ({
  cluster,
  deck,
  page,
}) => {
  const [node] = await cluster.filledPool("p", { targetNodes: 1 });
  await cluster.runPod(node, "firm");
  await cluster.runPod(node, "graceful", {
    labels: { "qos.coreweave.com/graceful-interruptible": "true" },
  });
  await deck.open(page, `/nodes/${node}`);
  await expect(page.getByRole("row", { name: /default\/graceful Job/ })).toContainText(
    "RunningYesFor its grace period",
  );
  await expect(page.getByText(`cwic node shell ${node}`)).toBeVisible();
  await cluster.endPod("graceful");
  await expect(page.getByRole("row", { name: /default\/graceful Job/ })).toBeHidden();
  await expect(page.locator(".page-title .primary")).toHaveText("Take out");
  const act = async (name, before = async () => {}) => {
    await choose(page, node, name);
    await before();
    await button(page, `${name}: 1 Node`).click();
    await expect(dialog(page)).toContainText("Requested");
    await button(page, "Done").click();
  };
  await act("Safe reboot", () => expect(dialog(page)).toContainText("It waits for 1 Pod"));
  await expect(
    page.getByText(/^.* asked for a safe reboot .* NLCCPendingExitProduction$/),
  ).toBeVisible();
  await act("Cancel reboot");
  expect((await conditionOf(cluster, node, "PendingPhaseState")).status).toBe("False");
  await act("Immediate reboot", async () => {
    await expect(dialog(page)).toContainText("1 Pod ends");
    await page.getByLabel(`Type ${node} to confirm`).fill(node);
  });
  await expect.poll(() => cluster.get("pod", "firm")).toBeUndefined();
});

test("a selection is cordoned with a reason, and uncordoned from its finding", async ({
  cluster,
  deck,
  page,
}) => {
  const nodes = await cluster.filledPool("p");
  await deck.open(page, "/pools/p/nodes");
  await expect(row(page, nodes[1])).toBeVisible();
  await page.getByLabel("Select all").check();
  await button(page.getByRole("group", { name: "Node actions" }), "Cordon").click();
  await expect(button(page, "Cordon: 2 Nodes")).toBeDisabled();
  await page.getByLabel("Reason").fill("slow NCCL");
  await button(page, "Cordon: 2 Nodes").click();
  await button(page, "Done").click();
  expect(await conditionOf(cluster, nodes[1], "AdminTemporaryFailure")).toMatchObject({
    status: "True",
    reason: "slow NCCL",
  });
  await page.getByRole("link", { name: "Overview" }).click();
  const finding = page.getByRole("article", { name: "Someone on your team cordoned 2 Nodes" });
  await button(finding, "Uncordon").click();
  await button(page, "Uncordon: 2 Nodes").click();
  await expect
    .poll(async () => (await cluster.get("node", nodes[0])).spec.unschedulable)
    .toBeUndefined();
});

test("the table is virtual, and searches, selects by label, sorts and exports @shared-demo", async ({
  demo,
  page,
}) => {
  await demo.open(page, "/nodes?sort=-pool");
  const rows = page.locator(".nodes tbody:not([aria-hidden]) tr");
  await expect(rows.first()).toContainText("rtx-render");
  expect(await rows.count()).toBeLessThan(40);
  await page.locator(".nodes").evaluate((table) => table.scrollTo(0, 1e6));
  await expect(rows.last()).toContainText("a100-spot");
  await expect(rows.last()).toBeInViewport();
  await page.setViewportSize({ width: 1280, height: 900 });
  const overflow = (table) => table.scrollWidth - table.clientWidth;
  expect(await page.locator(".nodes").evaluate(overflow)).toBe(0);
  await expect(page.getByRole("group", { name: "Node actions" }).getByRole("button")).toHaveCount(
    0,
  );
  await button(page, "Columns").click();
  for (const column of ["Ready", "Reserved"])
    await page.getByLabel(column, { exact: true }).click();
  await page.reload();
  await expect(rows.first()).toContainText(/Yes.*cw0demo/);
  await page.getByLabel("Labels").fill("gpu.nvidia.com/class in (H100");
  await expect(page.getByText("is not a label selector")).toBeVisible();
  await page.getByLabel("Labels").fill("gpu.nvidia.com/class in (H100)");
  await page.getByLabel("Search Nodes").fill("slurm");
  await page.getByLabel("Show").selectOption("Idle");
  await expect(rows).toHaveCount(5);
  const csv = (await downloaded(page, () => button(page, "Export CSV").click())).trim().split("\n");
  expect([csv.length, csv[0].slice(0, 26), csv[1]]).toEqual([
    6,
    "Name,Status,Node Pool,Type",
    expect.stringContaining("Idle,h100-slurm,gd-8xh100ib-i128,0 of 8"),
  ]);
});

test("the map groups by rack, recolours, and works by keyboard @shared-demo", async ({
  demo,
  page,
}) => {
  await demo.open(page, "/nodes?view=map");
  await expect(page.getByRole("region", { name: /gb200-frontier · rack/ })).toHaveCount(2);
  const spot = page.getByRole("region", { name: "a100-spot" });
  await page.getByLabel("Colour by").selectOption("Run");
  await expect(spot.getByRole("link", { name: "Job/sweep-lr" })).toHaveCount(9);
  await page.getByLabel("Colour by").selectOption("Team");
  await expect(spot.getByRole("link", { name: /: research$/ })).toHaveCount(9);
  await page.getByLabel("Colour by").selectOption("Configuration");
  const slurm = page.getByRole("region", { name: "h100-slurm" });
  await expect(slurm.getByRole("link", { name: /Needs a reconfigure/ })).toHaveCount(14);
  await slurm.getByRole("link").first().focus();
  await page.keyboard.press("ArrowRight");
  const [name] = (await slurm.getByRole("link").nth(1).getAttribute("aria-label")).split(":");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
});

test("who owns what gives the owner of a layer and of each component @shared-demo", async ({
  demo,
  page,
}) => {
  await demo.open(page, "/owners");
  await button(page, /^In-cluster network/).click();
  await expect(page.getByText("In-cluster network: Yours")).toBeVisible();
  await expect(page.getByRole("row", { name: /kueue/ })).toContainText(
    "YoursInstalled with Helm (chart cks-kueue)",
  );
  await expect(page.getByRole("row", { name: /node-agent/ })).toContainText("CoreWeave's");
  await expect(page.getByRole("row", { name: /gateway/ })).toContainText("Unknown");
});
