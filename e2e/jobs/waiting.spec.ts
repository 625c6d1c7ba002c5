import { stringify } from "yaml";
import { button, dialog, expect, row, setText, test } from "../support/fixtures";

test("a waiting run says why, and starts once its pool is grown from its page", async ({
  cluster,
  deck,
  expectedErrors,
  kubernetes,
  page,
}) => {
  expectedErrors.push(/status of 404.*\/waiting\/ways/);
  await cluster.filledPool("p");
  await kubernetes.run("Deployment", "serve", { pods: 2 });
  await kubernetes.ready("serve", 2);
  await kubernetes.run("Job", "train");
  await deck.open(page, "/workloads");
  const waiting = page.getByRole("group", { name: "Runs that wait" });
  await expect(waiting).toContainText(/Too few free.*none is free.*Deployment\/serve in default/);
  await waiting.getByRole("link", { name: "Job/train in default" }).click();
  await expect(page.getByRole("main")).toContainText(/The scheduler says:.*Insufficient nvidia/s);
  const way = (name) => page.getByRole("region", { name, exact: true });
  await expect(way("Wait")).toContainText("Would not help");
  await expect(way("Clear 1 Pod")).toContainText("The service goes on");
  await expect(way("Grow p by 1 Node")).toContainText("up to $");

  await button(page, "Review the growth").click();
  await button(dialog(page), /^Submit/).click();
  await kubernetes.ready("train");
  expect((await cluster.pool("p")).spec.targetNodes).toBe(3);
  await expect(page.getByText("It is not among the runs that wait")).toBeVisible({
    timeout: 15_000,
  });
});

test("Capacity answers for a shape and for a pasted Job, and names bad input", async ({
  cluster,
  deck,
  expectedErrors,
  page,
}) => {
  expectedErrors.push(/status of 400.*\/fit/);
  const [busy] = await cluster.filledPool("p", {
    instanceType: "gd-8xh100ib-i128",
    targetNodes: 3,
  });
  await cluster.runPod(busy, "train-0", { owner: "train" });
  await deck.open(page, "/capacity");
  await expect(row(page, "H100")).toContainText("2 of 3");
  const answer = page.getByRole("main").getByRole("status").last();
  await page.getByLabel("Nodes", { exact: true }).fill("2");
  await page.getByLabel("Where").selectOption("fabric");
  await expect(answer).toContainText("It fits now");
  await page.getByLabel("Nodes", { exact: true }).fill("3");
  await expect(answer).toContainText(/does not fit now.*2 are free.*Job\/train in default/s);

  await page.getByLabel("Ask about").selectOption("yaml");
  const containers = [{ name: "main", resources: { limits: { "nvidia.com/gpu": 4 } } }];
  const job = { kind: "Job", spec: { parallelism: 4, template: { spec: { containers } } } };
  await setText(page, stringify(job), "Job or JobSet");
  await expect(answer).toContainText(/It fits now.*4 Pods of 4 GPUs/s);
  await setText(page, "kind: Pod", "Job or JobSet");
  await expect(page.getByRole("main")).toContainText("Paste one Job or one JobSet");
});
