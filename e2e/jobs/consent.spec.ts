// What the page says and asks for before a write.
import { PAUSED, POOLS, pool } from "../support/cluster";
import { button, choose, dialog, editorText, expect, setText, test } from "../support/fixtures";
import { until } from "../support/processes";

const HARMLESS = "No Node is removed, and no work ends";
const nameField = (page) => page.getByLabel("Type p to confirm");

async function reviewScale(page, nodes) {
  await choose(page, "p", "Scale");
  await page.getByLabel("Target Nodes").fill(nodes);
  await button(page, "Review").click();
}

async function reviewWith(page, specLine) {
  await setText(page, `${(await editorText(page)).trimEnd()}\n  ${specLine}\n`);
  await button(page, "Review").click();
}

/** A pool of one Node, with a Job on it that a scale-down would end. */
async function busyPool(cluster) {
  const lifecycle = { scaleDownStrategy: "PreferIdle" };
  const [node] = await cluster.filledPool("p", { targetNodes: 1, lifecycle });
  await cluster.runPod(node, "first-0", { owner: "first" });
  return node;
}

test("a harmless edit of a busy pool takes two clicks", async ({ cluster, deck, page }) => {
  await busyPool(cluster);
  await deck.open(page, "/pools/p/edit");
  await reviewWith(page, "nodeLabels: {team: a}");
  await expect(dialog(page)).toContainText(HARMLESS);
  await button(page, "Submit").click();
  await expect.poll(async () => (await cluster.pool("p")).spec.nodeLabels).toEqual({ team: "a" });
});

test("a field whose effect is unknown is not called harmless, and needs the name", async ({
  cluster,
  deck,
  page,
}) => {
  await busyPool(cluster);
  await deck.open(page, "/pools/p/edit");
  await reviewWith(page, "sandboxExtras: {unheardOf: 1}");
  await expect(dialog(page)).toContainText(/unknown|not know/);
  await expect(dialog(page)).not.toContainText("no work ends");
  await expect(button(page, "Submit")).toBeDisabled();
  await nameField(page).fill("p");
  await button(page, "Submit").click();
  await expect.poll(async () => (await cluster.pool("p")).spec).toHaveProperty("sandboxExtras");
});

for (const [what, open, label] of [
  ["a scale-down", (page) => reviewScale(page, "0"), "Submit: remove 1 Node"],
  ["a deletion", (page) => choose(page, "p", "Delete"), "Delete 1 Node"],
]) {
  test(`the name typed for one Job does not let ${what} end the Job that replaces it`, async ({
    cluster,
    deck,
    page,
    expectedErrors,
  }) => {
    expectedErrors.push(/status of 428/);
    const node = await busyPool(cluster);
    await page.setViewportSize({ width: 390, height: 500 });
    await deck.open(page);
    await open(page);
    await expect(dialog(page)).toContainText("Job/first");
    await page.getByLabel("Reason").fill("the run is over");
    await nameField(page).fill("p");
    await cluster.runPod(node, "second-0", { owner: "second" });
    await cluster.endPod("first-0");
    await button(page, label).click();

    await expect(dialog(page)).toContainText(/Job\/second.*Nothing was changed/s);
    await expect(page.getByText("Nothing was changed")).toBeInViewport({ ratio: 1 });
    await expect(dialog(page)).not.toContainText("Job/first");
    await expect(button(page, label)).toBeDisabled();
    expect((await cluster.pool("p")).metadata.generation).toBe(1);
    await nameField(page).fill("p");
    await button(page, label).click();
    await expect.poll(() => cluster.nodes("p")).toEqual([]);
    expect(deck.audit().at(-1)).toMatchObject({ outcome: "done", reason: "the run is over" });
  });
}

/** Has the API server warn about, or deny, a pool of more than `most` Nodes. */
async function limitSize(cluster, action, most) {
  const api = "/apis/admissionregistration.k8s.io/v1";
  const name = `at-most-${most}`;
  const message = `Ask finance before going above ${most} Nodes.`;
  const pools = {
    apiGroups: ["compute.coreweave.com"],
    apiVersions: ["*"],
    resources: ["nodepools"],
    operations: ["UPDATE"],
  };
  await cluster.write("POST", `${api}/validatingadmissionpolicies`, {
    metadata: { name },
    spec: {
      matchConstraints: { resourceRules: [pools] },
      validations: [{ expression: `object.spec.targetNodes <= ${most}`, message }],
    },
  });
  await cluster.write("POST", `${api}/validatingadmissionpolicybindings`, {
    metadata: { name },
    spec: { policyName: name, validationActions: [action] },
  });
  const stop = async () => {
    await cluster.write("DELETE", `${api}/validatingadmissionpolicybindings/${name}`);
    await cluster.write("DELETE", `${api}/validatingadmissionpolicies/${name}`);
  };
  return { stop };
}

test("an admission policy's warning and denial are shown as the policy's", async ({
  cluster,
  deck,
  own,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 4\d\d/);
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  await own(limitSize(cluster, "Warn", 400));
  await own(limitSize(cluster, "Deny", 800));
  await until("the policies to take effect", async () => {
    const patch = { spec: { targetNodes: 801 } };
    return (await cluster.call("PATCH", `${POOLS}/p?dryRun=All`, patch)).status >= 400;
  });
  await deck.open(page);

  await reviewScale(page, "801");
  await expect(dialog(page)).toContainText(/policy.*above 800 Nodes.*a rule of the cluster/s);
  await expect(dialog(page)).not.toContainText("A permission is missing");
  await page.keyboard.press("Escape");

  await reviewScale(page, "401");
  await expect(dialog(page)).toContainText(/admission policy gave 1 warning.*above 400 Nodes/s);
  await nameField(page).fill("p");
  await button(page, "Submit").click();
  await expect.poll(async () => (await cluster.pool("p")).spec.targetNodes).toBe(401);
});

test("a target below minNodes gets one prediction", async ({ cluster, deck, page }) => {
  await cluster.filledPool("p", { targetNodes: 4, autoscaling: true, minNodes: 3, maxNodes: 6 });
  await deck.open(page);
  await choose(page, "p", "Scale");
  await expect(dialog(page)).toContainText("It keeps it between 3 and 6");
  await page.getByLabel("Target Nodes").fill("1");
  await expect(dialog(page)).not.toContainText("It keeps it between");
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText(
    "CKS removes Nodes until the pool has 1, and the autoscaler then asks for new ones to get back to 3.",
  );
  await expect(button(page, "Submit: remove 3 Nodes")).toBeVisible();
  await expect(dialog(page)).not.toContainText(
    /Per month|outside the autoscaler's range|may remove/,
  );
});

test("reverting 10 to 8 on a pool stuck at 4 shows no cost rise", async ({
  cluster,
  deck,
  page,
}) => {
  await cluster.filledPool("p", { targetNodes: 4 });
  await cluster.patchPool("p", { metadata: PAUSED, spec: { targetNodes: 8 } });
  const edit = await deck.draft("p", (spec) => Object.assign(spec, { targetNodes: 10 }));
  await deck.api("PUT", "/pools/p/manifest", { ...edit, reason: "stuck" });
  await deck.open(page, "/pools/p/history");
  await button(page.getByRole("row", { name: "stuck" }), "Revert").click();
  await expect(dialog(page)).toContainText(
    "The pool has 4 Nodes, and now asks for 8 instead of 10",
  );
  await expect(dialog(page)).not.toContainText(/\$|4 → 8|4 Nodes are requested/);
  await button(page, "Submit").click();
  await expect.poll(async () => (await cluster.pool("p")).spec.targetNodes).toBe(8);
});
