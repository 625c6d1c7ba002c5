// A schedule, from the form to the cluster, with the real API server's field managers and the guard.
import { parse } from "yaml";
import { RESOURCE } from "../support/cluster";
import { button, dialog, expect, test } from "../support/fixtures";
import { Guard, kubectl } from "../support/guard";

const KEY = "pooldeck.dev/schedule";

test("a schedule is made as a week, ends no work, and stops when a tool undoes it twice", async ({
  cluster,
  own,
  page,
}) => {
  const spec = { targetNodes: 3, lifecycle: { scaleDownStrategy: "PreferIdle" } };
  const [busy] = await cluster.filledPool("p", spec);
  await cluster.runPod(busy, "train-0");
  const { deck } = await own(Guard.start(cluster, "enforce", { schedules: true }));
  const target = async () => (await cluster.pool("p")).spec.targetNodes;

  await deck.open(page, "/pools/p/edit");
  await page.getByLabel("Set the target by the time of the week").check();
  await button(page, "Remove step 1").click();
  const step = page.getByRole("group", { name: "Step 1" });
  await button(step, "Sun").click();
  await step.getByLabel("From").fill("21:30");
  await page.getByLabel("Time zone").selectOption("Asia/Tokyo");
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText(
    /keeps the pool at 0 Nodes.*may not come back.*at once/s,
  );
  await button(dialog(page), /^Submit/).click();
  await expect.poll(() => cluster.nodes("p")).toEqual([busy]);
  expect(parse((await cluster.pool("p")).metadata.annotations[KEY])).toEqual({
    timeZone: "Asia/Tokyo",
    steps: [{ cron: "30 21 * * 1-6", targetNodes: 0 }],
  });

  const undo = ["patch", RESOURCE, "p", "--type=merge", "-p", '{"spec":{"targetNodes":3}}'];
  await cluster.kubectl(...undo, "--field-manager=kustomize-controller");
  await expect.poll(target).toBe(1);
  await cluster.kubectl(...undo, "--field-manager=kustomize-controller");
  await deck.open(page, "/pools/p");
  await expect(page.getByRole("article", { name: "Its schedule has stopped" })).toContainText(
    "Flux",
  );
  expect(await target()).toBe(3);
  await button(page, "Resume the schedule").click();
  await expect.poll(target).toBe(1);
  expect((await cluster.get("pod", "train-0")).spec.nodeName).toBe(busy);

  const larger = `${KEY}={timeZone: UTC, steps: [{cron: "0 8 * * *", targetNodes: 500}]}`;
  const annotate = ["annotate", "--overwrite", "--dry-run=server", RESOURCE, "p", larger];
  expect((await kubectl(cluster.admin, annotate)).said).toContain("A very large growth");
});
