import { LIMITED_TOKEN } from "../support/cluster";
import { Console } from "../support/console";
import { button, choose, dialog, expect, row, test } from "../support/fixtures";

async function reviewScale(page, nodes) {
  await choose(page, "p", "Scale");
  await page.getByLabel("Target Nodes").fill(nodes);
  await button(page, "Review").click();
}

test("a stall is foretold and then diagnosed, and forcing it needs the typed name", async ({
  cluster,
  deck,
  page,
}) => {
  const nodes = await cluster.filledPool("p");
  await cluster.runPod(nodes[0], "job-0");
  await deck.open(page);
  await expect(row(page, "p")).toContainText("8 / 16");
  await reviewScale(page, "0");
  await expect(dialog(page)).toContainText(
    /1 Node is idle.*It will stall 1 Node above the target.*default\/job-0 \(Job\/train\)/s,
  );
  await button(page, /^Submit/).click();
  await page
    .getByRole("region", { name: "Needs attention" })
    .getByText("The scale-down has stalled")
    .click();
  await expect(page.getByRole("article")).toContainText(
    /Needs you.*\$18\.00 an hour.*default\/job-0/s,
  );

  await button(page, "Dismiss").click();
  await button(page, "Edit").click();
  await page.getByLabel("Scale-down strategy").selectOption("PreferIdle");
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText(
    /1 busy Node must go.*Job\/train in default: 1 Pod, 8 GPUs/s,
  );
  await expect(button(page, /^Submit/)).toBeDisabled();
  await page.getByLabel("Type p to confirm").fill("p");
  await button(page, /^Submit/).dblclick();
  await expect.poll(() => cluster.nodes("p")).toEqual([]);
  expect(deck.audit().map(({ outcome }) => outcome)).toEqual(["done", "done"]);
});

test("consequences that grew since the review are shown again", async ({
  cluster,
  deck,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 428/);
  const [node] = await cluster.filledPool("p", {
    targetNodes: 1,
    lifecycle: { scaleDownStrategy: "PreferIdle" },
  });
  await deck.open(page);
  await reviewScale(page, "0");
  await expect(dialog(page)).toContainText("1 Node is idle");
  await cluster.runPod(node, "late");
  await button(page, /^Submit/).click();
  await expect(dialog(page)).toContainText(/1 busy Node must go.*have grown since you reviewed/s);
  expect((await cluster.pool("p")).spec.targetNodes).toBe(1);
});

test("a managed pool offers the patch to commit, at the price from the settings", async ({
  cluster,
  own,
  page,
}) => {
  await cluster.filledPool(
    "p",
    { targetNodes: 1 },
    { labels: { "kustomize.toolkit.fluxcd.io/name": "infra" } },
  );
  const deck = await own(
    Console.start({
      kubeconfig: cluster.admin,
      settings: { instanceTypes: { "gd-8xl40s-i128": { price: 10, reserved: true } } },
    }),
  );
  await deck.open(page);
  await reviewScale(page, "3");
  await expect(dialog(page)).toContainText(
    /Per hour\+\$20\.00.*Flux manages this pool.*This capacity is reserved/s,
  );
  await expect(page.getByRole("region", { name: "Commit this instead" })).toBeVisible();
});

test("without Pods and events the rest works, and unknown is not none", async ({
  cluster,
  own,
  page,
}) => {
  await cluster.filledPool("p");
  await cluster.grant("limited", [["nodepools nodes", "get list watch patch"]]);
  const deck = await own(
    Console.start({ kubeconfig: cluster.kubeconfig({ user: { token: LIMITED_TOKEN } }) }),
  );
  await deck.open(page);
  await expect(row(page, "p")).toContainText("unknown / 16");
  await reviewScale(page, "1");
  await expect(dialog(page)).toContainText("What runs on 1 Node is unknown");
  await expect(page.getByLabel("Type p to confirm")).toBeVisible();
  await page.goto(deck.link("/pools/p/workloads"));
  await expect(page.getByRole("main")).toContainText("Pods are unknown");
  await page.getByRole("link", { name: "Activity" }).click();
  await expect(page.getByRole("main")).toContainText("Events are unknown");
  await button(page, "Actions for p").click();
  await expect(page.getByRole("menuitem", { name: "Delete" })).toContainText(
    "Kubernetes does not allow you to delete nodepools",
  );
});

test("a job that starts while the delete dialog is open is shown before anything is deleted", async ({
  cluster,
  deck,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 428/);
  const [node] = await cluster.filledPool("p", { targetNodes: 1 });
  await deck.open(page);
  await choose(page, "p", "Delete");
  await expect(dialog(page)).toContainText("No workloads are running");
  await cluster.runPod(node, "late");
  await page.getByLabel("Type p to confirm").fill("p");
  await button(page, "Delete 1 Node").click();
  await expect(dialog(page)).toContainText("1 Pod ends, with 8 GPUs in use");
  expect((await cluster.pool("p")).metadata.deletionTimestamp).toBeUndefined();
  await page.getByLabel("Type p to confirm").fill("p");
  await button(page, "Delete 1 Node").click();
  await expect.poll(() => cluster.pool("p")).toBeUndefined();
});

test("a pool that the watch cannot see is not taken to be empty", async ({ cluster, own }) => {
  const [node] = await cluster.filledPool("p");
  await cluster.runPod(node, "job");
  await cluster.grant("limited", [
    ["nodepools", "get patch"],
    ["nodes pods", "list watch"],
  ]);
  const deck = await own(
    Console.start({ kubeconfig: cluster.kubeconfig({ user: { token: LIMITED_TOKEN } }) }),
  );
  await expect
    .poll(async () => (await deck.api("GET", "/nodes")).body.sources?.pods.state)
    .toBe("live");
  const edit = await deck.draft("p", (spec) =>
    Object.assign(spec, { nodeTaints: [{ key: "a", effect: "NoExecute" }] }),
  );
  const held = await deck.api("PUT", "/pools/p/manifest", edit);
  expect([held.status, held.body.impact.effects[0].evidence.join()]).toEqual([
    428,
    expect.stringContaining("Job/train"),
  ]);

  await cluster.grant("limited", [["nodepools", "get patch"]]);
  await expect
    .poll(
      async () => (await deck.api("PUT", "/pools/p/manifest", edit)).body.impact.effects[0].title,
    )
    .toBe("Which Pods a:NoExecute evicts is unknown");
});

test("a higher maximum shows what the autoscaler can add", async ({ cluster, deck, page }) => {
  await cluster.filledPool("p", { autoscaling: true, minNodes: 2, maxNodes: 24 });
  await deck.open(page, "/pools/p/edit");
  await page.getByLabel("Maximum Nodes").fill("30");
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText("Up to +$79k a month");
});
