// Each kind of task, from the page, on a real API server.

import { Console } from "../support/console";
import { button, choose, dialog, expect, row, standInCwic, test } from "../support/fixtures";
import { freePort } from "../support/processes";

const PATIENT = { timeout: 45_000 };

const status = (page) => page.getByRole("main").getByRole("status");
const isCordoned = async (cluster, node) => !!(await cluster.get("node", node)).spec.unschedulable;

test("a Node is taken out as the real disruption controller allows", async ({
  cluster,
  kubernetes,
  own,
  page,
}) => {
  test.slow();
  const metricsListen = `127.0.0.1:${await freePort()}`;
  const deck = await own(Console.start({ kubeconfig: cluster.admin, settings: { metricsListen } }));
  await cluster.filledPool("p");
  await kubernetes.run("StatefulSet", "serve");
  const node = (await kubernetes.ready("serve"))[0].spec.nodeName;
  const { uid } = (await cluster.get("pod", "serve-0")).metadata;
  const budget = { minAvailable: 1, selector: { matchLabels: { app: "serve" } } };
  await kubernetes.create("PodDisruptionBudget", "keep-one", budget);
  const healthy = async () =>
    (await kubernetes.get("PodDisruptionBudget", "keep-one")).status.currentHealthy;
  await expect.poll(healthy, PATIENT).toBe(1);

  await deck.open(page, `/nodes/${node}`);
  await button(page, "Take out").click();
  await page.getByLabel("The work on it").selectOption("evict");
  await page.getByLabel("When it is empty").selectOption("reboot");
  await button(dialog(page), "Review").click();
  await expect(dialog(page)).toContainText("default/keep-one covers 1, and lets 0 go now");
  await expect(dialog(page)).toContainText("The task stops when this Pooldeck does");
  await expect(button(page, "Start the task")).toBeDisabled();
  await page.getByLabel(`Type ${node} to confirm`).fill(node);
  await button(page, "Start the task").click();
  await expect(status(page)).toContainText(/disruption budget.*keep-one needs 1 healthy pod/);
  expect(await isCordoned(cluster, node)).toBe(true);
  expect((await cluster.get("pod", "serve-0")).metadata.deletionTimestamp).toBeUndefined();

  await button(page, `Prepare a ticket about ${node}`).click();
  await expect(dialog(page)).toContainText(`Please look at the Node ${node}`);
  await page.keyboard.press("Escape");
  await button(page, "Pause").click();
  await expect(status(page)).toContainText("local paused it.");
  const metrics = await (await fetch(`http://${metricsListen}/metrics`)).text();
  expect(metrics).toContain('pooldeck_tasks{cluster="test",kind="drain",state="paused"} 1');
  await page.goto(deck.link(`/nodes/${node}`));
  await expect(page.getByRole("link", { name: "Open the task" })).toBeVisible();
  await page.goto(deck.link());
  await page.getByRole("region", { name: "Needs attention" }).getByText("Paused task").click();
  await button(page, "Resume").click();
  await page.getByLabel(`Type ${node} to confirm`).fill(node);
  await button(page, "Resume the task").click();

  await kubernetes.patch("StatefulSet", "serve", { replicas: 2 });
  await expect(status(page)).toContainText(`Back in service: ${node}`, PATIENT);
  expect((await kubernetes.ready("serve", 2))[0].metadata.uid).not.toBe(uid);
  expect((await cluster.get("pod", "serve-1")).status.phase).toBe("Running");
  expect(await isCordoned(cluster, node)).toBe(false);
});

test("a driver rolls out by itself in its window, across a kill of Pooldeck", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  test.slow();
  expectedErrors.push(/WebSocket connection|net::ERR_/);
  const daily = (name, hoursFromNow, hours) => {
    const hour = (new Date().getUTCHours() + 24 + hoursFromNow) % 24;
    return { name, cron: `0 ${hour} * * *`, hours, timeZone: "UTC" };
  };
  const settings = { windows: [daily("open", -1, 8), daily("later", 6, 8)] };
  const args = ["--cwic", standInCwic()];
  const deck = await own(Console.start({ kubeconfig: cluster.admin, settings, args }));
  const nodes = await cluster.filledPool("p", { targetNodes: 3 });
  await cluster.runPod(nodes[0], "train-0");
  await cluster.patchPool("p", { spec: { gpu: { version: "595" } } });
  const driverOf = async (node) =>
    (await cluster.get("node", node)).metadata.labels["gpu.coreweave.cloud/driver-version"].slice(
      0,
      3,
    );

  const rollOut = async (window) => {
    await deck.open(page, "/pools/p/configuration");
    await button(page, "Roll out by itself").click();
    await expect(dialog(page)).toContainText(/picked for you.*is the canary\. It is idle/s);
    await page.getByLabel("Minutes to watch the canary").fill("0");
    await page.getByLabel("Window").selectOption(window);
    await button(dialog(page), "Review").click();
    await expect(dialog(page)).toContainText("A run can span two drivers");
    await expect(dialog(page)).toContainText(
      /Keep to the window.*End around.*It acts as you until/s,
    );
    await button(page, "Start the task").click();
  };

  await rollOut("later");
  await expect(status(page)).toContainText("Waiting for its window, later");
  expect(await Promise.all(nodes.map((node) => isCordoned(cluster, node)))).not.toContain(true);
  await button(page, "Cancel").click();
  await button(page, "Cancel the task").click();
  await expect(status(page)).toContainText("cancelled it");

  await rollOut("open");
  await expect(status(page)).toContainText("Waiting for Nodes to fall idle", PATIENT);
  await expect(status(page)).toContainText(/2 of 3 Nodes.*It ends around/);
  const grid = page.getByRole("region", { name: "Nodes, by version and run" });
  await expect(grid).toContainText(
    /Driver 580.*1 Node.*Job\/train in default.*Driver 595.*2 Nodes/s,
  );
  expect(await isCordoned(cluster, nodes[0])).toBe(false);

  await deck.stop();
  await cluster.endPod("train-0");
  await deck.resume();
  await expect(status(page)).toContainText(/Done.*Updated.*3 of 3/s, PATIENT);
  expect(await Promise.all(nodes.map(driverOf))).toEqual(["595", "595", "595"]);
});

test("capacity is moved, and moved back by a cancel", async ({ cluster, deck, page }) => {
  test.slow();
  await cluster.filledPool("p", { targetNodes: 1 });
  const [busy] = await cluster.filledPool("donor", { targetNodes: 3 });
  await cluster.runPod(busy, "train-0");
  await deck.sees("donor", ({ row }) => row.usage.idleNodes === 2);
  const targets = () =>
    Promise.all(["p", "donor"].map(async (name) => (await cluster.pool(name)).spec.targetNodes));
  const move = async (nodes) => {
    await deck.open(page);
    await choose(page, "p", "Move Nodes here");
    await page.getByLabel("Nodes to move").fill(String(nodes));
    await expect(page.getByLabel("Nodes from donor")).toHaveValue(String(nodes));
    await button(dialog(page), "Review").click();
    await expect(dialog(page)).toContainText("Released Nodes are not held for you");
    await button(page, "Start the task").click();
  };

  await move(3);
  await expect(status(page)).toContainText("Waiting for Nodes to fall idle", PATIENT);
  expect(await targets()).toEqual([3, 1]);
  await expect.poll(async () => (await cluster.nodes("p")).length).toBe(3);
  await button(page, "Cancel").click();
  await button(page, "Review the undo").click();
  await expect(dialog(page)).toContainText("Set the target of donor back from 1 to 3");
  await button(page, "Cancel and undo").click();
  await expect(status(page)).toContainText("what could be undone is undone", PATIENT);
  expect(await targets()).toEqual([1, 3]);

  await deck.sees("donor", ({ row }) => row.usage.idleNodes === 2);
  await move(2);
  await expect(status(page)).toContainText("The Nodes have moved", PATIENT);
  expect([await targets(), (await cluster.nodes("p")).length]).toEqual([[3, 1], 3]);
  expect((await cluster.get("pod", "train-0")).status.phase).toBe("Running");
  await page.getByRole("link", { name: "Tasks", exact: true }).click();
  await expect(row(page, "Move 3 Nodes to p")).toContainText("Cancelled");
});

test("a Node is held across a reboot, listed with its cost, and given back", async ({
  cluster,
  expectedErrors,
  own,
  page,
}) => {
  expectedErrors.push(/status of 4\d\d.*task-plan/);
  const deck = await own(Console.start({ kubeconfig: cluster.admin }));
  const [node] = await cluster.filledPool("p");
  const taints = async () =>
    (await cluster.get("node", node)).spec.taints?.map(({ key }) => key) ?? [];
  await deck.open(page, `/nodes/${node}`);
  await button(page, "Take out").click();
  await page.getByLabel("When it is empty").selectOption("hold");
  await page.getByLabel("Lift the hold at").fill("2001-01-01T00:00");
  await button(dialog(page), "Review").click();
  await expect(dialog(page)).toContainText("would end in the past");
  await expect(page.getByLabel("When it is empty"), "a refusal keeps the form").toHaveValue("hold");
  await page.getByLabel("Lift the hold at").fill("");
  await button(dialog(page), "Review").click();
  await page.getByLabel(/^Reason/).fill("NCCL timeouts");
  await button(page, "Start the task").click();
  await expect(status(page)).toContainText(`Empty, and held: ${node}`, PATIENT);

  const readySince = async () =>
    (await cluster.get("node", node)).status.conditions.find(({ type }) => type === "PhaseState");
  const before = await readySince();
  await deck.api("POST", "/node-actions", { action: "safeReboot", nodes: [node] });
  await expect.poll(readySince, PATIENT).not.toEqual(before);
  await expect.poll(readySince, PATIENT).toMatchObject({ reason: "production" });
  expect(await taints()).toContain("pooldeck.dev/hold");

  await page.goto(deck.link("/nodes"));
  const held = page.getByRole("group", { name: "Held Nodes" });
  await expect(held).toContainText(/NCCL timeouts.*local.*No end.*\$18/s);
  await button(held, "Ask for a replacement").click();
  await expect(dialog(page)).toContainText(/replace.*NCCL timeouts/s);
  await page.keyboard.press("Escape");
  await button(held, "Lift the hold").click();
  await expect(held).toBeHidden();
  expect(await taints()).not.toContain("pooldeck.dev/hold");
});

test("room is made from a waiting run's page, and the open Cancel dialog keeps up", async ({
  cluster,
  deck,
  kubernetes,
  page,
}) => {
  test.slow();
  const [node] = await cluster.filledPool("p", { targetNodes: 1 });
  await kubernetes.run("Deployment", "serve");
  await kubernetes.ready("serve");
  await cluster.filledPool("q", { targetNodes: 1 });
  const nodeSelector = { "compute.coreweave.com/node-pool": "p" };
  await kubernetes.run("Job", "train", { podSpec: { nodeSelector } });
  await deck.open(page, "/workloads");
  await page.getByRole("link", { name: "Job/train in default" }).click();
  await button(page, "Make room").click();
  await button(dialog(page), "Review").click();
  await expect(dialog(page)).toContainText(
    "Deployment/serve in default, which never ends by itself",
  );
  await button(page, "Start the task").click();
  await expect(status(page)).toContainText(`Waiting for the work on ${node}`);

  await button(page, "Cancel").click();
  await expect(dialog(page)).toContainText(`Lift the hold on ${node}`);
  await cluster.kubectl("delete", "pod", "-l", "app=serve", "--wait=false");
  await expect(dialog(page)).toContainText("None of its steps can be undone", PATIENT);
  await button(page, "Keep it").click();
  await expect(status(page)).toContainText("The run has started", PATIENT);
  expect((await kubernetes.ready("train"))[0].spec.nodeName).toBe(node);
});

test("the demo has one task of each kind under way @shared-demo", async ({ demo, page }) => {
  await demo.open(page, "/tasks");
  await expect(page.getByRole("group", { name: "Under way" }).getByRole("row")).toHaveCount(4);
  await expect(row(page, "Update the Nodes of h100-slurm")).toContainText(
    "Waiting for the canary",
    PATIENT,
  );
  await expect(page.getByRole("main")).not.toContainText("Paused");
});
