// Every change goes through one state machine, so each fault is tried on each kind of change.
import {
  CHANGES,
  dock,
  holdWrite,
  loseAnswer,
  refuse,
  report,
  reviewScale,
  send,
} from "../support/changes";
import { PAUSED, POOLS, pool } from "../support/cluster";
import {
  button,
  CONNECTION_ERRORS,
  choose,
  dialog,
  expect,
  openFromMore,
  test,
} from "../support/fixtures";

const sentBy = (deck) => deck.audit().map(({ outcome }) => outcome);

for (const [kind, change] of Object.entries(CHANGES)) {
  test(`${kind} outlives its dialog, says that it failed, and is made once though an answer is lost`, async ({
    cluster,
    deck,
    page,
    expectedErrors,
  }) => {
    expectedErrors.push(CONNECTION_ERRORS, /status of 503/);
    const subject = await change.review(cluster, deck, page);
    const failing = await holdWrite(page);
    await send(page, change);
    await expect(button(dialog(page), "Sending…")).toBeDisabled();
    const before = sentBy(deck).length;
    await page.keyboard.press("Escape");
    await expect(report(page, subject)).toContainText("Sending…");
    await refuse(await failing.held);
    await expect(report(page, subject)).toContainText(/was not made.*It is down/s);
    expect(await change.isMade(cluster, subject)).toBe(false);

    await button(report(page, subject), "Open").click();
    const lost = await holdWrite(page);
    await send(page, change);
    await loseAnswer(await lost.held);
    await expect(dialog(page)).toContainText("may or may not have been made");
    await page.keyboard.press("Escape");
    await expect(report(page, subject)).toContainText("It is unknown whether it was made");
    await expect.poll(() => change.isMade(cluster, subject)).toBe(true);

    await button(report(page, subject), "Open").click();
    const again = await holdWrite(page);
    await send(page, change);
    await page.keyboard.press("Escape");
    await expect(report(page, subject)).toContainText("Sending…");
    await page.keyboard.press("?");
    await expect(dialog(page)).toContainText("Show these keys");
    await (await again.held).continue();
    await expect(dock(page)).toContainText(/Done|Requested for 1 Node/);
    await expect(dialog(page), "a late answer closes no other dialog").toBeVisible();
    await expect.poll(() => sentBy(deck).slice(before)).toEqual(["done", "unchanged"]);
  });
}

test.describe("on one pool", () => {
  test.beforeEach(async ({ cluster, deck, page }) => {
    await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
    await page.clock.install();
    await deck.open(page);
  });
  const targetOf = async (cluster) => (await cluster.pool("p")).spec.targetNodes;

  test("a late success leaves the next review open, and the report follows to another page", async ({
    cluster,
    page,
  }) => {
    await reviewScale(page, 3);
    const { held } = await holdWrite(page);
    await button(page, "Submit").click();
    await page.keyboard.press("Escape");
    await choose(page, "p", "Delete");
    await page.getByLabel("Type p to confirm").fill("p");
    await (await held).continue();
    await expect(dock(page)).toContainText("Saved");
    await expect(page.getByLabel("Type p to confirm")).toHaveValue("p");
    await page.keyboard.press("Escape");
    await cluster.patchPool("p", { spec: { targetNodes: 2 } });
    await openFromMore(page, "History");
    await expect(report(page, "p")).toContainText("overwritten");
  });

  test("a write that hangs can be sent again, and the first try still counts", async ({
    deck,
    page,
  }) => {
    await reviewScale(page, 3);
    const first = await holdWrite(page);
    await button(page, "Submit").click();
    await page.clock.fastForward(21_000);
    await expect(dialog(page)).toContainText("No answer yet");
    const second = await holdWrite(page);
    await button(page, "Submit").click();
    await (await first.held).continue();
    await expect(dialog(page)).toBeHidden();
    await (await second.held).continue();
    await expect.poll(() => sentBy(deck)).toEqual(["done", "unchanged"]);
    await expect(report(page, "p")).toContainText("Saved");
  });

  test("a refusal after a lost answer does not say that nothing was made", async ({
    page,
    expectedErrors,
  }) => {
    expectedErrors.push(CONNECTION_ERRORS, /status of 503/);
    await reviewScale(page, 3);
    for (const fault of [loseAnswer, refuse]) {
      const { held } = await holdWrite(page);
      await button(page, "Submit").click();
      await fault(await held);
    }
    await expect(dialog(page)).toContainText(/It is down.*may have been made/s);
    await page.keyboard.press("Escape");
    await expect(report(page, "p")).toContainText(/This try failed.*may have been made/s);
  });

  test("a review that could not be fetched is fetched again", async ({ page, expectedErrors }) => {
    expectedErrors.push(CONNECTION_ERRORS);
    await page.route("**/plan", (route) => route.abort(), { times: 1 });
    await reviewScale(page, 3);
    await expect(dialog(page)).toContainText("Pooldeck did not answer");
    await expect(dialog(page)).not.toContainText("may not have been made");
    await button(page, "Check again").click();
    await expect(button(page, "Submit")).toBeEnabled();
  });

  test("Scale's conflicts are settled in the dialog, however often the field changes", async ({
    cluster,
    page,
    expectedErrors,
  }) => {
    expectedErrors.push(/status of 409/);
    const mine = page.getByLabel("Mine for spec.targetNodes");
    const theirsIs = (target) =>
      expect(page.getByLabel(`Theirs for spec.targetNodes: ${target}`)).toBeVisible();
    const overtake = (targetNodes) => cluster.patchPool("p", { spec: { targetNodes } });
    await reviewScale(page, 9);
    await expect(button(page, "Submit")).toBeEnabled();
    await overtake(4);
    await button(page, "Submit").click();
    await theirsIs(4);
    await mine.check();
    await overtake(5);
    await button(page, "Keep these and review").click();
    await theirsIs(5);
    await expect(mine).not.toBeChecked();
    await mine.check();
    await button(page, "Keep these and review").click();
    await expect(dialog(page)).toContainText(/- {2}targetNodes: 5.*\+ {2}targetNodes: 9/s);

    await overtake(6);
    const { held } = await holdWrite(page);
    await button(page, "Submit").click();
    await page.keyboard.press("Escape");
    await (await held).continue();
    await button(report(page, "p"), "Choose what stays").click();
    await theirsIs(6);
    await mine.check();
    await button(page, "Keep these and review").click();
    await button(page, "Submit").click();
    await expect.poll(() => targetOf(cluster)).toBe(9);
  });

  test("a success clears itself, and comes back if the change is undone", async ({
    cluster,
    page,
  }) => {
    await reviewScale(page, 3);
    await button(page, "Submit").click();
    await cluster.patchPool("p", { status: { currentNodes: 3 } });
    await expect(report(page, "p").locator("strong")).toHaveText("Saved");
    await page.clock.fastForward(11_000);
    await expect(report(page, "p")).toBeHidden();
    await cluster.patchPool("p", { spec: { targetNodes: 2 } });
    await expect(report(page, "p")).toContainText(/overwritten.*spec.targetNodes: 3 → 2/s);
    await page.clock.fastForward(11_000);
    await button(report(page, "p"), "Dismiss").click();
    await expect(report(page, "p")).toBeHidden();
  });

  test("an edit of a rejected pool says that it is still rejected", async ({ cluster, page }) => {
    const invalid = { type: "Validated", status: "False", reason: "Invalid", message: "No zone." };
    const conditions = [{ ...invalid, lastTransitionTime: "2026-01-01T00:00:00Z" }];
    await cluster.patchPool("p", { status: { conditions } });
    await reviewScale(page, 3);
    await button(page, "Submit").click();
    await expect(report(page, "p")).toContainText(/still rejected.*No zone/s);
    await expect(report(page, "p")).not.toContainText("no problem so far");
  });

  test("a pool that is deleted or made again under a dialog is not written to", async ({
    cluster,
    page,
    expectedErrors,
  }) => {
    expectedErrors.push(/status of 40[49]/);
    await reviewScale(page, 3);
    await expect(button(page, "Submit")).toBeEnabled();
    await cluster.write("DELETE", `${POOLS}/p`);
    await button(page, "Submit").click();
    await expect(dialog(page)).toContainText("Not found");
    await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
    await button(page, "Submit").click();
    await expect(dialog(page)).toContainText("may have been made again");
    await page.keyboard.press("Escape");
    await expect(report(page, "p"), "the dialog has said it").toBeHidden();
    expect(await targetOf(cluster)).toBe(2);
  });

  test("a gateway's own error is not taken for a refusal", async ({ page, expectedErrors }) => {
    expectedErrors.push(/status of 502/);
    await reviewScale(page, 3);
    const { held } = await holdWrite(page);
    await button(page, "Submit").click();
    await (await held).fulfill({ status: 502, json: { status: 502, title: "Bad Gateway" } });
    await expect(dialog(page)).toContainText("may or may not have been made");
  });

  test("Scale follows the pool while it is open", async ({ cluster, page }) => {
    await choose(page, "p", "Scale");
    await cluster.patchPool("p", { status: { currentNodes: 7 } });
    await expect(dialog(page)).toContainText("It has 7 Nodes now");
    await cluster.write("DELETE", `${POOLS}/p`);
    await expect(dialog(page)).toContainText("may have been deleted");
  });

  test("the dock covers no control, on a phone either", async ({ cluster, page }) => {
    for (const name of ["q", "r", "s", "t"])
      await cluster.write("POST", POOLS, pool(name, {}, PAUSED));
    await reviewScale(page, 3);
    await button(page, "Submit").click();
    await expect(report(page, "p")).toContainText("Saved");
    await cluster.patchPool("p", { spec: { targetNodes: 2 } });
    await expect(report(page, "p")).toContainText("overwritten");
    await page.setViewportSize({ width: 390, height: 600 });
    await expect(report(page, "p")).toBeInViewport({ ratio: 1 });
    const covered = await page.evaluate(() => {
      const top = () => document.querySelector(".dock").getBoundingClientRect().top;
      const isCovered = (control) => {
        control.focus();
        return document.activeElement === control && control.getBoundingClientRect().bottom > top();
      };
      const controls = [...document.querySelectorAll("main :is(a, button, input, select)")];
      return controls.filter(isCovered).map((control) => control.outerHTML);
    });
    expect(covered).toEqual([]);
  });
});
