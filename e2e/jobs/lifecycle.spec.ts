import { PAUSED, POOLS, pool, RESOURCE } from "../support/cluster";
import {
  button,
  choose,
  dialog,
  downloaded,
  editor,
  expect,
  replaceText,
  row,
  submit,
  test,
} from "../support/fixtures";

test("a pool is created, fills, is edited, scaled by kubectl, refused a new type, and deleted @installed", async ({
  cluster,
  deck,
  page,
}) => {
  await deck.open(page);
  await button(page, "New Node Pool").click();
  await replaceText(page, "new-pool", "train");
  await replaceText(page, "targetNodes: 1", "targetNodes: 10");
  await submit(page);
  await expect(page.getByRole("region", { name: "Outcome for train" })).toContainText(
    "10 of 10 Nodes",
  );
  expect((await cluster.pool("train")).spec.targetNodes).toBe(10);
  await button(page, "Dismiss").click();

  await page.getByRole("link", { name: "Node Pools", exact: true }).click();
  await expect(row(page, "train")).toContainText(/Healthy.*10 \/ 10.*\$492/s);
  await choose(page, "train", "Edit");
  await replaceText(page, "targetNodes: 10", "targetNodes: 5");
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText(/Nodes10 → 5GPUs−40Per hour−\$246\.20Per month−\$180k/);
  await button(page, "Submit: remove 5 Nodes").click();
  await expect.poll(() => cluster.nodes("train")).toHaveLength(5);

  await page.getByRole("link", { name: "Node Pools", exact: true }).click();
  await cluster.kubectl("scale", RESOURCE, "train", "--replicas=7");
  await expect(row(page, "train")).toContainText("7 / 7");

  await choose(page, "train", "Edit");
  await replaceText(page, "gd-8xh100ib-i128", "b200-8x");
  await expect(page.getByRole("list", { name: "Findings" })).toContainText(
    "Error at 6:17spec.instanceType cannot be changed",
  );
  await expect(button(page, "Review")).toBeDisabled();
  expect((await cluster.pool("train")).spec.instanceType).toBe("gd-8xh100ib-i128");

  await page.goBack();
  await choose(page, "train", "Delete");
  await expect(dialog(page)).toContainText(/Cluster test.*does not wait for workloads/s);
  await expect(dialog(page)).toContainText((await cluster.nodes("train"))[0]);
  await page.getByLabel("Type train to confirm").fill("trai");
  await expect(button(page, "Delete 7 Nodes")).toBeDisabled();
  await page.getByLabel("Type train to confirm").fill("train");
  await page.evaluate(() => {
    window.seen = "";
    new MutationObserver(
      () => (window.seen += document.querySelector("tbody")?.textContent),
    ).observe(document.body, {
      subtree: true,
      childList: true,
      characterData: true,
    });
  });
  await button(page, "Delete 7 Nodes").click();
  await expect(page.getByText("No Node Pools yet")).toBeVisible();
  expect(await page.evaluate(() => window.seen)).toMatch(/Deleting.*Nodes? leaving/s);
  expect([await cluster.pool("train"), await cluster.nodes("train")]).toEqual([undefined, []]);
});

test("Scale writes the field that the pool uses, and says who owns an autoscaled number", async ({
  cluster,
  deck,
  page,
}) => {
  await cluster.write(
    "POST",
    POOLS,
    pool("racks", { instanceType: "gb200-4x", targetRacks: 1 }, PAUSED),
  );
  await cluster.write(
    "POST",
    POOLS,
    pool("auto", { autoscaling: true, minNodes: 1, maxNodes: 9 }, PAUSED),
  );
  await deck.open(page);
  await choose(page, "auto", "Scale");
  await expect(dialog(page)).toContainText(
    "The Cluster Autoscaler owns this numberIt keeps it between 1 and 9",
  );
  await button(page, "Cancel").click();
  await choose(page, "racks", "Scale");
  await page.getByLabel("Target racks").fill("2");
  await submit(page);
  expect((await cluster.pool("racks")).spec).toEqual({
    instanceType: "gb200-4x",
    computeClass: "default",
    targetRacks: 2,
    autoscaling: false,
    lifecycle: { scaleDownStrategy: "IdleOnly", disableUnhealthyNodeEviction: false },
  });
  await expect(page.getByRole("region", { name: "Outcome for racks" })).toContainText(
    "ValidatedCKS has reported no problem so far",
  );
});

test("a pool is downloaded and duplicated, and the control plane's gets a stronger warning", async ({
  cluster,
  deck,
  page,
}) => {
  await cluster.write(
    "POST",
    POOLS,
    pool("cpu-control-plane", { nodeLabels: { a: "no" } }, PAUSED),
  );
  await deck.open(page);
  await expect(row(page, "cpu-control-plane")).toContainText("CoreWeave's control plane");
  expect(
    await cluster.apply(
      await downloaded(page, () => choose(page, "cpu-control-plane", "Download YAML")),
    ),
  ).toContain("configured");
  await choose(page, "cpu-control-plane", "Delete");
  await expect(dialog(page)).toContainText("can take down the whole cluster");
  await page.keyboard.press("Escape");
  await choose(page, "cpu-control-plane", "Duplicate");
  await expect(editor(page)).toContainText("cpu-control-plane-copy");
  await submit(page);
  expect((await cluster.pool("cpu-control-plane-copy")).spec).toEqual(
    (await cluster.pool("cpu-control-plane")).spec,
  );
});

test("a change is reverted, and a deleted pool brought back, from the history", async ({
  cluster,
  deck,
  page,
}) => {
  await cluster.write("POST", POOLS, pool("kept", {}, PAUSED));
  const edit = await deck.draft("kept", (spec) => Object.assign(spec, { targetNodes: 6 }));
  await deck.api("PUT", "/pools/kept/manifest", { ...edit, reason: "a big run" });
  await cluster.patchPool("kept", { spec: { nodeLabels: { later: "x" } } });
  await deck.open(page, "/pools/kept/history");
  await expect(page.getByRole("table")).toContainText(
    "Edit: a big runspec.targetNodes: 2 → 6By local",
  );
  await button(page.getByRole("row", { name: "a big run" }), "Revert").click();
  await button(page, "Submit").click();
  await expect
    .poll(async () => (await cluster.pool("kept")).spec)
    .toMatchObject({ targetNodes: 2, nodeLabels: { later: "x" } });

  await deck.api("DELETE", `/pools/kept?confirm=kept&uid=${edit.uid}`);
  await page.goto(deck.link("/history"));
  await button(row(page, "kept"), "Bring back").click();
  await button(page, "Submit").click();
  await expect
    .poll(async () => (await cluster.pool("kept"))?.spec.nodeLabels)
    .toEqual({ later: "x" });
});
