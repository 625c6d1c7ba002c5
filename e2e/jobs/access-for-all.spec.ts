import AxeBuilder from "@axe-core/playwright";
import { PAUSED, POOLS, pool } from "../support/cluster";
import { button, choose, dialog, expect, test } from "../support/fixtures";
import { TOUR, visit } from "../support/tour";

const WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
/** A theme changes only colours, and these are the rules that look at them. */
const OF_COLOUR = ["color-contrast", "link-in-text-block"];

const axe = (page) => new AxeBuilder({ page }).setLegacyMode();
const violations = async (builder) =>
  (await builder.analyze()).violations.flatMap(({ id, nodes }) =>
    nodes.slice(0, 2).map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );

test("no page or dialog has an axe violation in either theme, or overflows 390 px", async ({
  demo,
  page,
}) => {
  test.setTimeout(480_000);
  await demo.signIn(page);
  for (const stop of TOUR) {
    await page.emulateMedia({ colorScheme: "light" });
    await page.setViewportSize({ width: 1440, height: 900 });
    await visit(page, demo, stop);
    expect.soft(await violations(axe(page).withTags(WCAG)), stop[0]).toEqual([]);
    await page.emulateMedia({ colorScheme: "dark" });
    await expect(page.locator("body")).toHaveCSS("background-color", "rgb(16, 17, 20)");
    expect.soft(await violations(axe(page).withRules(OF_COLOUR)), `${stop[0]}, dark`).toEqual([]);
    await page.setViewportSize({ width: 390, height: 800 });
    expect
      .soft(await page.evaluate(() => document.documentElement.scrollWidth), stop[0])
      .toBeLessThanOrEqual(390);
  }
});

async function tabTo(page, target) {
  await target.waitFor();
  for (
    let presses = 0;
    presses < 80 && !(await target.evaluate((element) => element === document.activeElement));
    presses++
  )
    await page.keyboard.press("Tab");
  await expect(target).toBeFocused();
}

async function palette(page, words) {
  await page.keyboard.press("Control+k");
  await page.keyboard.type(words);
  await expect(page.getByRole("listbox").getByRole("option").first()).toContainText(
    new RegExp(words, "i"),
  );
  await page.keyboard.press("Enter");
}

test("a pool is created, scaled and deleted, and a Node cordoned, by keyboard alone", async ({
  cluster,
  deck,
  page,
}) => {
  const activate = async (target) => {
    await tabTo(page, target);
    await page.keyboard.press("Enter");
  };
  await deck.open(page);
  await expect(page.getByText("No Node Pools yet")).toBeVisible();
  await palette(page, "new node pool");
  await tabTo(page, page.getByLabel("Name", { exact: true }));
  await page.keyboard.type("keys");
  await activate(button(page, "Review"));
  await activate(button(page, "Submit"));
  await expect(page.getByRole("region", { name: "Outcome for keys" })).toContainText(
    "1 of 1 Nodes",
  );

  const [node] = await cluster.nodes("keys");
  await palette(page, `cordon ${node}`);
  await tabTo(page, page.getByLabel("Reason"));
  await page.keyboard.type("by keyboard");
  await activate(button(page, "Cordon: 1 Node"));
  await activate(button(page, "Done"));
  await expect.poll(async () => (await cluster.get("node", node)).spec.unschedulable).toBe(true);

  await palette(page, "scale keys");
  await expect(page.getByLabel("Target Nodes")).toBeFocused();
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("Enter");
  await activate(button(page, "Submit"));
  await expect(dialog(page)).toBeHidden();
  expect((await cluster.pool("keys")).spec.targetNodes).toBe(2);

  await activate(button(page, "Actions for keys"));
  for (const key of ["End", "Enter"]) await page.keyboard.press(key);
  await tabTo(page, page.getByLabel("Type keys to confirm"));
  await page.keyboard.type("keys");
  await activate(button(dialog(page), /^Delete/));
  await expect.poll(() => cluster.pool("keys")).toBeUndefined();
});

test("Scale minds its field, a dialog gives the focus back, slash searches, and a theme stays", async ({
  cluster,
  deck,
  page,
}) => {
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const racks = { instanceType: "gb200-4x", targetNodes: 18 };
  await cluster.write("POST", POOLS, pool("racks", racks, PAUSED));
  await deck.open(page);
  await button(page, "Actions for p").click();
  await page.getByRole("menuitem", { name: "Scale" }).click();
  await expect(page.getByLabel("Target Nodes")).toBeFocused();
  await page.keyboard.type("4");
  await expect(page.getByLabel("Target Nodes")).toHaveValue("4");
  await button(page, "Cancel").click();
  await expect(button(page, "Actions for p")).toBeFocused();
  await choose(page, "racks", "Scale");
  await page.getByLabel("Target Nodes").fill("20");
  await expect(page.getByLabel("Target Nodes")).toHaveAccessibleDescription(/Choose 18 or 36/);
  await expect(button(page, "Review")).toBeDisabled();
  await button(page, "Cancel").click();
  await page.keyboard.press("/");
  await expect(page.getByLabel("Search pools")).toBeFocused();
  await button(page, "Theme").click();
  await page.getByRole("menuitem", { name: "Dark" }).click();
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(16, 17, 20)");
});
