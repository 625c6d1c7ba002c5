// The Node table has elements only for the rows in view, and uses them again as it scrolls.
import { button, expect, test } from "../support/fixtures";

const NAMES = Array.from({ length: 100 }, (_, index) => `g${100000 + index}`);
const ROW_PIXELS = 36;
const ROWS_ABOVE_THE_VIEW = 3;

const links = (page) => page.locator(".nodes td a");

test.beforeEach(async ({ cluster, deck, page }) => {
  await Promise.all(
    NAMES.map((name) => cluster.write("POST", "/api/v1/nodes", { metadata: { name } })),
  );
  await deck.open(page, "/nodes");
  await expect(page.getByText("100 Nodes", { exact: true })).toBeVisible();
  await expect(links(page).first()).toHaveText(NAMES[0]);
});

test("it fits every window until more columns are asked for", async ({ page }) => {
  const headings = page.locator(".nodes th button");
  const overflow = () =>
    page.locator(".nodes").evaluate((table) => table.scrollWidth - table.clientWidth);
  const columnsByWidth = [
    [1440, 8],
    [1240, 7],
    [720, 5],
    [320, 3],
    [390, 3],
  ];
  for (const [width, columns] of columnsByWidth) {
    await page.setViewportSize({ width, height: 900 });
    await expect(headings).toHaveCount(columns);
    expect(await overflow(), `at ${width} px`).toBe(0);
  }
  await button(page, "Columns").click();
  await page.getByLabel("Node Pool", { exact: true }).click();
  await expect.poll(overflow).toBeGreaterThan(0);
  await page.setViewportSize({ width: 1280, height: 900 });
  await expect(headings).toHaveText(["Name", "Status", "Node Pool", "Runs"]);
});

test("a cordon's reason is in words, with its code in the tooltip", async ({ cluster, page }) => {
  await cluster.write("PATCH", `/api/v1/nodes/${NAMES[7]}`, {
    metadata: { annotations: { "node.coreweave.cloud/cordonReason": "GPUFallenOffBus" } },
    spec: { unschedulable: true },
  });
  const cell = page.getByRole("cell", { name: "GPU lost: its jobs end" });
  await expect(cell).toHaveAttribute("title", "GPU lost: its jobs end\nGPUFallenOffBus");
  await page.getByLabel("Search Nodes").fill("gpu lost");
  await expect(links(page)).toHaveText([NAMES[7]]);
});

test("rows stay in order however it is scrolled, searched and sorted", async ({ page }) => {
  const rows = await links(page).count();
  const expectRows = (names, first) =>
    expect(links(page)).toHaveText(names.slice(first, first + rows));
  for (const first of [1, 9, 4, 22, 60, 45, 0]) {
    const top = (first + ROWS_ABOVE_THE_VIEW) * ROW_PIXELS;
    await page.locator(".nodes").evaluate((table, top) => table.scrollTo(0, top), top);
    await expectRows(NAMES, first);
  }
  for (const search of ["g10001", "g100015", "nothing", "5", ""]) {
    await page.getByLabel("Search Nodes").fill(search);
    const found = NAMES.filter((name) => name.includes(search));
    await expectRows(found, 0);
  }
  await page.getByLabel("Search Nodes").fill("g10001");
  await expectRows(NAMES.slice(10, 20), 0);
  await page.locator("th[data-column=name] button").click();
  await expectRows(NAMES.slice(10, 20).toReversed(), 0);
});

test("the keyboard goes down and up without losing its place", async ({ page }) => {
  const box = (name) => page.getByLabel(`Select ${name}`, { exact: true });
  const walk = async (names, key) => {
    for (const name of names) {
      await box(name).waitFor();
      // A row has a link too.
      await page.keyboard.press(key);
      await page.keyboard.press(key);
      await expect(box(name)).toBeFocused();
      const headings = await page.locator(".nodes th").first().boundingBox();
      expect((await box(name).boundingBox()).y).toBeGreaterThan(headings.y + headings.height);
    }
  };
  await box(NAMES[0]).focus();
  await walk(NAMES.slice(1, 41), "Tab");
  await walk(NAMES.slice(0, 40).toReversed(), "Shift+Tab");
});

test("the focus never passes to another Node with a row that is used again", async ({ page }) => {
  await page.getByLabel(`Select ${NAMES[5]}`).click();
  await page.locator(".nodes").evaluate((table) => table.scrollTo(0, 1e6));
  await expect(links(page).last()).toHaveText(NAMES.at(-1));
  await page.keyboard.press("Space");
  await expect(page.locator(".nodes tbody :is(:focus, :checked)")).toHaveCount(0);
  await expect(page.getByText("1 selected")).toBeVisible();
});

test("a window that grows is filled with rows", async ({ page }) => {
  await page.setViewportSize({ width: 1280, height: 2400 });
  await expect(links(page).nth(44)).toBeInViewport();
});
