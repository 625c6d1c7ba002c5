// What the pages make of an untidy fleet, and that the remedies they offer work.
import { Console } from "../support/console";
import { button, dialog, expect, row, submit, test } from "../support/fixtures";
import { must } from "../support/processes";

const finding = (page, name) => page.getByRole("article", { name });

test("my own cordon and reboot are mine, and each remedy undoes its finding", async ({
  cluster,
  deck,
  page,
}) => {
  const [cordoned, rebooting, byHand] = await cluster.filledPool("p", { targetNodes: 7 });
  await cluster.runPod(rebooting, "job");
  const act = (action, node) =>
    deck.api("POST", "/node-actions", { action, nodes: [node], reason: "fan" });
  await act("cordon", cordoned);
  await act("safeReboot", rebooting);
  await cluster.kubectl("cordon", byHand);
  await deck.open(page, "/pools/p");

  for (const [title, action, node] of [
    [/cordoned 1 Node/, "Uncordon", cordoned],
    [/asked to reboot 1 Node/, "Cancel reboot", rebooting],
  ]) {
    await expect(finding(page, title)).toContainText("On purpose");
    await button(finding(page, title), action).click();
    await button(dialog(page), new RegExp(`^${action}`)).click();
    await expect(finding(page, title)).toBeHidden();
    await expect
      .poll(async () => (await cluster.get("node", node)).spec.unschedulable)
      .toBeUndefined();
    await page.keyboard.press("Escape");
  }

  const command = await finding(page, /cordoned with kubectl/)
    .locator("pre")
    .textContent();
  await must("sh", ["-c", command], { env: { KUBECONFIG: cluster.admin } });
  await expect(page.getByText("Healthy: at its target")).toBeVisible();
});

test("a ticket leads with the finding that was chosen, among two of one kind", async ({
  cluster,
  deck,
  page,
}) => {
  const nodes = await cluster.filledPool("p", { targetNodes: 5 });
  const reasons = ["AdminMaintenanceMode", "KernelDeadlock,DNSFailure"];
  for (const [index, reason] of reasons.entries()) {
    await cluster.write("PATCH", `/api/v1/nodes/${nodes[index]}`, {
      metadata: { annotations: { "node.coreweave.cloud/cordonReason": reason } },
      spec: { unschedulable: true },
    });
  }
  await deck.open(page, "/pools/p");
  await button(finding(page, /KernelDeadlock/), "Prepare a ticket").click();
  await expect(dialog(page).locator("pre")).toHaveText(
    /^# p: 1 Node is cordoned after a fault, .* \(KernelDeadlock, DNSFailure\)\n.*- Zone: unknown/s,
  );
});

test("a run's link lists its own Nodes, and not those of a longer name", async ({
  cluster,
  deck,
  page,
}) => {
  const [first, second] = await cluster.filledPool("p");
  await cluster.runPod(first, "a", { owner: "train-1" });
  await cluster.runPod(second, "b", { owner: "train-10" });
  await deck.open(page, "/workloads");
  await expect(page.getByText("Waiting in Kueue")).toBeHidden();
  await page.getByRole("link", { name: "Job/train-1 in default" }).click();
  await page.getByRole("link", { name: "Show its Nodes" }).click();
  await expect(row(page, first)).toBeVisible();
  await expect(row(page, second)).toBeHidden();
  await button(page, /Show all/).click();
  await expect(row(page, second)).toBeVisible();
});

test("the demo shows stranded GPUs, Slurm's reason and Kueue's queues @shared-demo", async ({
  demo,
  page,
}) => {
  await demo.open(page, "?show=stranded");
  await expect(row(page, "h200-finetune")).toContainText(/28\s*fits on 13 of 16/);
  await expect(row(page, "h100-slurm")).toBeHidden();
  await page.goto(demo.link("/nodes?q=prolog"));
  await expect(page.getByRole("table")).toContainText(/Unavailable.*drained: prolog/);
  await page.goto(demo.link("/workloads"));
  await expect(page.getByRole("row", { name: /pretraining\/training/ })).toContainText("192");
  await expect(page.getByRole("row", { name: /^JobSet\/atlas-70b/ })).toContainText("9d");
  await expect(page.getByText(/hpc-verification|konnectivity/)).toHaveCount(0);
});

test("the form sets a priority and shows the spot price; settings add prices and links", async ({
  cluster,
  own,
  page,
}) => {
  await cluster.filledPool("p", { instanceType: "gd-8xa100-i128", computeClass: "spot" });
  const settings = {
    instanceTypes: { "gd-8xa100-i128": { spotPrice: 7.5 } },
    links: [{ title: "Runbook", url: "https://wiki.example.com/{cluster}/{pool}" }],
  };
  const deck = await own(Console.start({ kubeconfig: cluster.admin, settings }));
  await deck.open(page, "/pools/p");
  await expect(page.getByRole("link", { name: "Runbook" })).toHaveAttribute(
    "href",
    "https://wiki.example.com/test/p",
  );
  await expect(page.getByText("Your own spot price")).toBeVisible();
  await page.goto(deck.link("/pools/p/edit"));
  await expect(page.getByText(/\$7.50\/h as spot\. These three/)).toBeVisible();
  await page.getByLabel("Scheduling priority").fill("-5");
  await submit(page);
  expect((await cluster.pool("p")).spec.schedulingPriority).toEqual({ value: -5 });
});

test("a Pod spec for a deleted pool or a part of a GPU is an error @shared-demo", async ({
  demo,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 400/);
  await demo.open(page, "/run?value=deleted");
  await expect(page.getByText('There is no pool "deleted"')).toBeVisible();
  await page.getByLabel("Choose by").selectOption("gpu");
  await expect(page.getByText("room now")).toBeVisible();
  await page.getByLabel("GPUs").fill("2.5");
  await expect(page.getByText("A Pod cannot ask for 2.5 GPUs")).toBeVisible();
  await expect(page.getByRole("group", { name: "Spec" })).toBeHidden();
});
