import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN_TOKEN, PAUSED, POOLS, pool } from "../support/cluster";
import { Console } from "../support/console";
import { button, dialog, expect, row, submit, test } from "../support/fixtures";
import { file, folder } from "../support/processes";

async function runCwic(page, label) {
  await button(dialog(page), label).click();
  await expect(dialog(page)).toContainText("The cluster shows it");
  await page.keyboard.press("Escape");
}

test("a new driver goes through a canary and a batch, and is rolled back", async ({
  cluster,
  deck,
  page,
}) => {
  const nodes = await cluster.filledPool("p", { targetNodes: 3 });
  await cluster.runPod(nodes[0], "long-job");
  const drivers = async () =>
    Promise.all(
      nodes.map(async (node) =>
        (await cluster.get("node", node)).metadata.labels[
          "gpu.coreweave.cloud/driver-version"
        ].slice(0, 3),
      ),
    );
  await deck.open(page, "/pools/p/configuration");
  await page.getByLabel("Major version").fill("595");
  await submit(page);
  await button(page, "Dismiss").click();

  await expect(page.getByText(`${nodes[1]} is the canary. It is idle`)).toBeVisible();
  await button(page, "Start with a canary").click();
  await expect(dialog(page)).toContainText(`cwic node reboot --safe --reconfigure ${nodes[1]}`);
  await runCwic(page, "Reboot 1 Node");
  await expect(page.getByText("1 other Node is busy or out of service.")).toBeVisible();
  await page.getByLabel("Include busy and cordoned Nodes").check();
  await button(page, "Start the next batch: 2 Nodes").click();
  expect(await drivers()).toEqual(["580", "595", "580"]);
  await runCwic(page, "Reboot 2 Nodes");
  await page.reload();
  await expect(page.getByText("2 of 3 up to date")).toBeVisible();
  await expect(button(page, /^Start/)).toBeHidden();
  await button(row(page, nodes[0]), "Cancel the reboot").click();
  await runCwic(page, "Cancel the reboot");
  expect([await drivers(), (await cluster.get("pod", "long-job")).status.phase]).toEqual([
    ["580", "595", "595"],
    "Running",
  ]);

  await button(page, "Roll back").click();
  await expect(dialog(page)).toContainText("type: Manual");
  await button(page, "Submit").click();
  await runCwic(page, "Roll back");
  const { spec, status } = await cluster.pool("p");
  expect([spec.nodeConfigurationUpdateStrategy.type, status.nodeProfile]).toEqual([
    "Manual",
    status.nodeConfigurationRevisions[0].nodeProfile,
  ]);
  await button(page, "Dismiss").click();
  await button(page, "Start the next batch: 2 Nodes").click();
  await runCwic(page, "Reboot 2 Nodes");
  await expect(page.getByText(/^Complete/)).toBeVisible();
  expect(await drivers()).toEqual(["580", "580", "580"]);

  await expect(button(page, "Stage it")).toBeHidden();
  await button(page, "Set the manifest's driver back to 580").click();
  await button(page, "Submit").click();
  await expect
    .poll(async () => (await cluster.pool("p")).status.pendingNodeConfiguration)
    .toBeUndefined();
});

test("a skip outlasts a reload, and one cancel covers all that I started", async ({
  cluster,
  deck,
  page,
}) => {
  const [canary, skipped, ...busy] = await cluster.filledPool("p", { targetNodes: 4 });
  for (const node of busy) await cluster.runPod(node, `on-${node}`);
  await cluster.patchPool("p", { spec: { gpu: { version: "595" } } });
  await deck.open(page, "/pools/p/configuration");
  await button(row(page, skipped), "Skip").click();
  await expect(row(page, skipped)).toContainText("Set aside");
  await page.reload();
  await expect(row(page, skipped)).toContainText("Set aside");
  await button(row(page, canary), "Reboot").click();
  await runCwic(page, "Reboot 1 Node");
  await page.getByLabel("Include busy and cordoned Nodes").check();
  await button(page, "Start the next batch: 2 Nodes").click();
  await runCwic(page, "Reboot 2 Nodes");
  await expect(page.getByText("2 Nodes wait for work to end")).toBeVisible();
  await button(page, "Cancel all waiting reboots").click();
  await button(dialog(page), "Cancel 2 reboots").click();
  for (const node of busy)
    await expect.poll(async () => (await cluster.get("node", node)).spec.unschedulable).toBeFalsy();
  await expect(dialog(page).getByText("The cluster shows it")).toHaveCount(2);
});

test("a failed Node stops the rollout until it is set aside", async ({ cluster, deck, page }) => {
  await cluster.filledPool("p", {
    nodeAnnotations: { "sandbox.pooldeck.dev/fail-reboot": "true" },
  });
  await cluster.patchPool("p", { spec: { gpu: { version: "570" } } });
  await deck.open(page, "/pools/p/configuration");
  await button(page, "Start with a canary").click();
  await runCwic(page, "Reboot 1 Node");
  await expect(page.getByText("1 Node has failed")).toBeVisible();
  await expect(button(page, /^Start/)).toBeHidden();
  await button(page, "Set aside").click();
  await expect(button(page, "Start with a canary")).toBeVisible();
});

test("a RolloutOnCommand pool is staged, started and stopped", async ({ cluster, deck, page }) => {
  await cluster.filledPool("p", {
    targetNodes: 1,
    nodeConfigurationUpdateStrategy: { type: "RolloutOnCommand" },
  });
  await cluster.patchPool("p", { spec: { gpu: { version: "570" } } });
  await deck.open(page, "/pools/p/configuration");
  await button(page, "Stage it").click();
  await runCwic(page, "Stage the configuration");
  await button(page, "Start the rollout").click();
  await page.getByLabel("Type p to confirm").fill("p");
  await runCwic(page, "Start the rollout");
  await expect(page.getByText(/^Complete/)).toBeVisible();
  await button(page, "Stop the rollout").click();
  await button(dialog(page), "Stop the rollout").click();
  await expect(dialog(page)).toContainText("done: nodepool rollout stop p");
});

test("the demo stages its pending update and prepares a Support request", async ({
  demo,
  page,
}) => {
  await demo.open(page, "/updates");
  await expect(row(page, "h100-slurm")).toContainText("14 to reconfigure");
  await expect(row(page, "cpu-data")).toBeHidden();
  await row(page, "h100-training").getByRole("link").click();
  await expect(page.getByText("NCore 2.26.0 → 2.27.0")).toBeVisible();
  await button(page, "Stage it").click();
  await runCwic(page, "Stage the configuration");
  await page.getByLabel("ncore image").fill("2.28.0");
  await button(page, "Prepare the request").click();
  await expect(dialog(page)).toContainText(
    /change the ncore image to 2\.28\.0.*\| g\w+ \| 2\.26\.0 \|/s,
  );
});

test.describe("with a pending update", () => {
  test.beforeEach(async ({ cluster }) => {
    await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
    await cluster.patchPool("p", {
      status: { nodeProfile: "old", pendingNodeConfiguration: { nodeProfile: "new" } },
    });
  });

  for (const [kind, script, shown] of [
    ["fails", "echo no such thing >&2; exit 3", /cwic failed.*no such thing/s],
    ["hangs", "echo thinking; exec sleep 30", /stopped after 2 seconds.*thinking/s],
    ["exits 0 and does nothing", "echo upgraded", /upgraded.*the cluster shows no change yet/s],
  ]) {
    test(`a cwic that ${kind} is not taken for success`, async ({
      cluster,
      own,
      page,
      expectedErrors,
    }) => {
      expectedErrors.push(/status of 502/);
      const settings = {
        cwic: file("cwic", `#!/bin/sh\n${script}\n`, 0o700),
        cwicTimeoutSeconds: 2,
      };
      await (await own(Console.start({ kubeconfig: cluster.admin, settings }))).open(
        page,
        "/pools/p/configuration",
      );
      await button(page, "Stage it").click();
      await button(dialog(page), "Stage the configuration").click();
      await expect(dialog(page)).toContainText(shown);
      await expect(dialog(page)).not.toContainText("The cluster shows it");
    });
  }

  test("without cwic the dialog gives the command and follows the cluster", async ({
    cluster,
    own,
    page,
  }) => {
    await (await own(Console.start({ kubeconfig: cluster.admin, env: { PATH: folder() } }))).open(
      page,
      "/pools/p/configuration",
    );
    await button(page, "Stage it").click();
    await expect(dialog(page)).toContainText(/cwic nodepool upgrade p.*Watching the cluster/s);
    await cluster.patchPool("p", {
      status: { nodeProfile: "new", pendingNodeConfiguration: null },
    });
    await expect(dialog(page)).toContainText("The cluster shows it");
  });

  test("cwic gets a private kubeconfig for one cluster, and only the profile that was reviewed", async ({
    cluster,
    own,
  }) => {
    const [config, other, seen] = [
      cluster.config(),
      cluster.config({ name: "other", user: { token: "other-token" } }),
      join(folder(), "seen"),
    ];
    for (const list of ["clusters", "users", "contexts"]) config[list].push(...other[list]);
    const cwic = file(
      "cwic",
      `#!/bin/sh\nls -l "$KUBECONFIG" >${seen}\necho "$@ $POOLDECK_TOKEN"\ncat "$KUBECONFIG"\n`,
      0o700,
    );
    const deck = await own(
      Console.start({
        kubeconfig: file("k", config),
        env: { PATH: `${join(cwic, "..")}:${process.env.PATH}` },
      }),
    );
    const stage = async (profile) =>
      deck.api("POST", "/pools/p/cwic", {
        operation: "stage",
        profile,
        uid: (await cluster.pool("p")).metadata.uid,
      });
    expect([(await stage("older")).status, existsSync(seen)]).toEqual([409, false]);
    const { output } = (await stage("new")).body;
    expect(output).toMatch(/^nodepool upgrade p \n.*"token":"\(credential\)"/);
    expect(output).not.toMatch(new RegExp(`other|${ADMIN_TOKEN}`));
    const listing = readFileSync(seen, "utf8").trim();
    expect([listing.slice(0, 10), existsSync(listing.split(" ").at(-1))]).toEqual([
      "-rw-------",
      false,
    ]);
  });
});
