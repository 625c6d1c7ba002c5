import { stringify } from "yaml";
import { PAUSED, POOLS, pool } from "../support/cluster";
import {
  button,
  CONNECTION_ERRORS,
  dialog,
  editor,
  editorText,
  expect,
  replaceText,
  setText,
  submit,
  test,
} from "../support/fixtures";

const findings = (page) => page.getByRole("list", { name: "Findings" });
const specOf = async (cluster) => (await cluster.pool("p")).spec;

test.beforeEach(async ({ cluster, deck, page }) => {
  await cluster.write("POST", POOLS, pool("p", { nodeLabels: { team: "a" } }, PAUSED));
  await deck.open(page, "/pools/p/edit");
  await expect(editor(page)).toContainText("targetNodes: 2");
});

test("status updates while the editor is open are no conflict", async ({ cluster, page }) => {
  await page.getByLabel("Target Nodes").fill("3");
  for (const currentNodes of [1, 2]) await cluster.patchPool("p", { status: { currentNodes } });
  await submit(page);
  expect((await specOf(cluster)).targetNodes).toBe(3);
});

test("the autoscaler's change is followed under the cursor, is noted, and stays", async ({
  cluster,
  page,
}) => {
  await editor(page).getByText("team").click();
  await page.keyboard.press("End");
  await page.keyboard.type("b");
  await cluster.patchPool("p", { spec: { targetNodes: 40 } });
  await expect(page.getByText("spec.targetNodes: 2 → 40")).toBeVisible();
  await page.keyboard.type("c");
  expect(await editorText(page)).toMatch(/targetNodes: 40\n.*team: abc/s);
  await submit(page);
  expect(await specOf(cluster)).toMatchObject({ targetNodes: 40, nodeLabels: { team: "abc" } });
});

test("the same field changed by two people is put to the second, and other fields are kept", async ({
  cluster,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 409/);
  await page.getByLabel("Target Nodes").fill("3");
  await page.getByLabel("Value of label 1").fill("mine");
  await cluster.patchPool("p", {
    spec: { targetNodes: 5, gpu: { version: "580" }, nodeLabels: { team: "theirs" } },
  });
  await button(page, "Review").click();
  await expect(page.getByRole("row", { name: /spec.targetNodes/ }).getByRole("cell")).toHaveText([
    "spec.targetNodes",
    "2",
    "3",
    "5",
  ]);
  await page.setViewportSize({ width: 700, height: 900 });
  const heading = (cell) => getComputedStyle(cell, "::before").content;
  expect(await dialog(page).getByRole("cell").nth(2).evaluate(heading)).toBe('"Mine"');
  await page.getByLabel("Theirs for spec.targetNodes").check();
  await page.getByLabel("Mine for spec.nodeLabels.team").check();
  await button(page, "Keep these and review").click();
  await button(page, "Submit").click();
  await expect
    .poll(() => specOf(cluster))
    .toMatchObject({ targetNodes: 5, gpu: { version: "580" }, nodeLabels: { team: "mine" } });
});

test("slips are marked at their field and mended with one click", async ({ page }) => {
  await replaceText(page, "targetNodes: 2", "targetNode: 2\n  gpu: {version: 580}");
  await expect(findings(page)).toContainText(
    "There is no field targetNode. Did you mean targetNodes?",
  );
  await expect(button(page, "Review")).toBeDisabled();
  await button(findings(page), "Change to targetNodes").click();
  await button(findings(page), 'Change to "580"').click();
  expect(await editorText(page)).toContain('targetNodes: 2\n  gpu: {version: "580"}');
  await expect(findings(page)).toBeEmpty();
});

test("undoing broken YAML clears the error", async ({ page }) => {
  await editor(page).getByText("targetNodes").click();
  await page.keyboard.press("End");
  await page.keyboard.type(": x");
  await expect(findings(page)).toContainText("not valid YAML");
  await expect(page.getByLabel("Target Nodes")).toBeDisabled();
  await page.keyboard.press("ControlOrMeta+z");
  await expect(findings(page)).toBeEmpty();
});

test("form and YAML stay in step, comments survive, and what was last shown is submitted", async ({
  cluster,
  page,
}) => {
  await replaceText(page, "targetNodes: 2", "targetNodes: 4 # agreed\n  sandboxExtras: {odd: 1}");
  await expect(page.getByLabel("Target Nodes")).toHaveValue("4");
  await page.getByLabel("Target Nodes").fill("");
  await page.getByLabel("Target Nodes").pressSequentially("12");
  await button(page, "Add label").click();
  await page.getByLabel("Key of label 2").pressSequentially("note.io/x");
  await page.getByLabel("Value of label 2").pressSequentially("yes");
  await button(page, "Add taint").click();
  await page.getByLabel("Key of taint 1").pressSequentially("gpu");
  await page.getByLabel("Driver major version").fill("580");
  await page.getByLabel("Prefill", { exact: true }).selectOption("On");
  await page.getByLabel(/^Autoscaling/).check();
  await page.getByLabel("Maximum Nodes").fill("20");
  await expect(page.getByRole("group", { name: "Prefill" })).toContainText(
    "does not apply while autoscaling is on",
  );
  expect(await editorText(page)).toContain("targetNodes: 12 # agreed\n  sandboxExtras: {odd: 1}");
  await replaceText(page, "maxNodes: 20", "maxNodes: 30");
  await submit(page);
  expect(await specOf(cluster)).toMatchObject({
    targetNodes: 12,
    maxNodes: 30,
    sandboxExtras: { odd: 1 },
    nodeLabels: { team: "a", "note.io/x": "yes" },
    nodeTaints: [{ key: "gpu", effect: "NoSchedule" }],
    gpu: { version: "580" },
    prefill: { enabled: true },
  });
});

test("the editor completes and explains fields, the cluster's own too", async ({ page }) => {
  // Help comes when the pointer comes to rest, which may be before the page has settled.
  await expect(async () => {
    await page.mouse.move(0, 0);
    await editor(page).getByText("targetNodes").hover();
    await expect(page.locator(".field-help")).toContainText("How many Nodes the pool should have", {
      timeout: 3000,
    });
  }).toPass({ timeout: 30_000 });
  await editor(page).getByText("targetNodes").click();
  await page.keyboard.press("End");
  await page.keyboard.type("\nsandb");
  await page.getByRole("option", { name: /sandboxExtras/ }).click();
  expect(await editorText(page)).toContain("  sandboxExtras:");
});

test("the API server's refusal appears at its field, and the draft stays", async ({
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 422/);
  await replaceText(page, "targetNodes: 2", "targetNodes: 2\n  sandboxLimit: 20");
  await button(page, "Review").click();
  await expect(findings(page)).toContainText(
    /Error at 11:3The cluster refused this.*less than or equal to 10/s,
  );
  await expect(editor(page)).toContainText("sandboxLimit: 20");
});

test("a draft survives a reload and a restart, and no change says so", async ({
  deck,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(CONNECTION_ERRORS);
  await replaceText(page, "kind:", "# my note\nkind:");
  await deck.stop();
  await deck.resume();
  await page.reload();
  await expect(editor(page)).toContainText("# my note");
  await expect(page.getByText("Your draft was restored.")).toBeVisible();
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText("No change");
});

test("a dropped file of several pools is reviewed together, with a result for each", async ({
  cluster,
  deck,
  page,
}) => {
  await page.goto(deck.link("/new"));
  const text = [
    pool("p", { targetNodes: 3 }),
    pool("fresh"),
    pool("bad", { targetNodes: -1 }),
    { apiVersion: "v1", kind: "Secret" },
  ]
    .map((doc) => stringify(doc))
    .join("---\n");
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "pools.yaml"));
    return transfer;
  }, text);
  await editor(page).dispatchEvent("drop", { dataTransfer });
  await expect(editor(page)).toContainText("fresh");
  await button(page, "Review").click();
  await expect(dialog(page).getByRole("heading", { level: 3 })).toHaveText([
    "Change the existing pool p",
    "Create fresh",
    "Refused: bad",
  ]);
  await button(page, "Submit 2 pools").click();
  await expect(dialog(page).getByText("Accepted by the API server")).toHaveCount(2);
  expect([
    await specOf(cluster),
    await cluster.pool("fresh"),
    await cluster.pool("bad"),
  ]).toMatchObject([
    { targetNodes: 3, nodeLabels: { team: "a" } },
    { kind: "NodePool" },
    undefined,
  ]);
});

test("a write that CKS rejects afterwards is reported", async ({ deck, page }) => {
  await page.goto(deck.link("/new"));
  await setText(page, stringify(pool("late", { instanceType: "b300-8x" })));
  await submit(page);
  await expect(page.getByRole("region", { name: "Outcome for late" })).toContainText(
    /Saved, but CKS has rejected it.*not offered in this zone/s,
  );
});

test("a panic shows a message and keeps the draft", async ({ page, expectedErrors }) => {
  expectedErrors.push(/unreachable/);
  await page.getByLabel("Target Nodes").fill("7");
  await expect(editor(page)).toContainText("targetNodes: 7");
  // Leptos unwraps this call when it builds the review dialog.
  await page.evaluate(() => {
    const real = document.createElement.bind(document);
    document.createElement = (tag) => {
      document.createElement = real;
      throw new Error(`no ${tag}`);
    };
    [...document.querySelectorAll("button")]
      .find((button) => button.textContent === "Review")
      .click();
  });
  await expect(page.getByRole("alertdialog")).toContainText("Your draft is saved");
  await button(page, "Reload").click();
  await expect(page.getByRole("alertdialog")).toBeHidden();
  await expect(editor(page)).toContainText("targetNodes: 7");
});

test("with a second pool pasted below, the opened one is still an edit of what was opened", async ({
  cluster,
  page,
}) => {
  await setText(
    page,
    `${(await editorText(page)).replace("team: a", "team: b")}---\n${stringify(pool("second"))}`,
  );
  await cluster.patchPool("p", { spec: { targetNodes: 40 } });
  await expect(editor(page)).toContainText("targetNodes: 40");
  await button(page, "Review").click();
  await button(page, "Submit 2 pools").click();
  await expect(dialog(page).getByText("Accepted by the API server")).toHaveCount(2);
  expect(await specOf(cluster)).toMatchObject({ targetNodes: 40, nodeLabels: { team: "b" } });
});

test("two tabs on one pool each keep their draft", async ({ deck, page, context }) => {
  const other = await context.newPage();
  await other.goto(deck.link("/pools/p/edit"));
  for (const [tab, nodes] of [
    [other, "5"],
    [page, "9"],
  ]) {
    await tab.getByLabel("Target Nodes").fill(nodes);
    await expect(tab.getByText("Draft saved")).toBeVisible();
  }
  await other.reload();
  await expect(editor(other)).toContainText("targetNodes: 5");
});

test("a new pool cannot take the name of one that exists", async ({ deck, page }) => {
  await page.goto(deck.link("/new"));
  await page.getByLabel("Name", { exact: true }).fill("p");
  await expect(page.getByText("A pool named p exists already")).toBeVisible();
  await expect(button(page, "Review")).toBeDisabled();
});

test("a finding on a label far out of view does not have the whole form laid out anew", async ({
  browser,
  page,
}) => {
  const nodeLabels = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`key-${n}`, "a"]));
  await setText(page, stringify(pool("p", { nodeLabels }, PAUSED)).trimEnd());
  await expect(page.locator(".form .list > .row")).toHaveCount(200);
  // The new rows are laid out over the next frames.
  for (let frame = 0; frame < 5; frame++) await page.evaluate("new Promise(requestAnimationFrame)");
  await browser.startTracing(page, { categories: ["devtools.timeline"] });
  await page.keyboard.press("!");
  await expect(page.locator(".form .mark.danger")).toHaveCount(1);
  await expect(page.locator(".cm-lintRange-error")).toHaveText("a!");
  await page.keyboard.press("Backspace");
  await expect(page.locator(".form .mark.danger, .cm-lintRange-error")).toHaveCount(0);
  const { traceEvents } = JSON.parse((await browser.stopTracing()).toString());
  const layouts = traceEvents.filter(({ name }) => name === "Layout");
  const most = (field) => Math.max(...layouts.map(({ args }) => args.beginData[field]));
  expect(most("dirtyObjects")).toBeGreaterThan(0);
  expect(most("dirtyObjects")).toBeLessThan(most("totalObjects") / 4);
});
