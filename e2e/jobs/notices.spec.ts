// What the page says when Pooldeck's own set-up or record is in trouble.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import AxeBuilder from "@axe-core/playwright";
import { PAUSED, POOLS, pool } from "../support/cluster";
import { Console } from "../support/console";
import { button, choose, dialog, expect, openFromMore, submit, test } from "../support/fixtures";
import { folder } from "../support/processes";

const banner = (page) => page.getByRole("list", { name: "Notices about Pooldeck" });
const dock = (page) => page.getByRole("complementary", { name: "Live status" });

async function scale(page, nodes) {
  await choose(page, "p", "Scale");
  await page.getByLabel("Target Nodes").fill(nodes);
  await submit(page);
}

test("a protected name that no pool has is shown above the page, until there is such a pool", async ({
  cluster,
  own,
  page,
}) => {
  const args = ["--protect", "trian"];
  const deck = await own(Console.start({ kubeconfig: cluster.admin, args }));
  await page.setViewportSize({ width: 390, height: 800 });
  await deck.open(page);
  await expect(banner(page)).toContainText("trian");
  const notice = await banner(page).boundingBox();
  const header = await page.getByRole("banner").boundingBox();
  const title = await page.getByRole("heading", { level: 1 }).boundingBox();
  expect(header.height, "one row of tools, and one of pages").toBeLessThan(90);
  const navigation = page.getByRole("navigation", { name: "Main" });
  expect(await navigation.evaluate((it) => it.scrollWidth - it.clientWidth)).toBe(0);
  expect(notice.y).toBeGreaterThanOrEqual(header.y + header.height);
  expect(notice.y + notice.height).toBeLessThanOrEqual(title.y);
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);

  await cluster.write("POST", POOLS, pool("trian", {}, PAUSED));
  await expect(banner(page)).toBeHidden({ timeout: 40_000 });
});

test("with a damaged database every kind of change works, and says what was not kept", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 503/);
  const [node] = await cluster.filledPool("p", { targetNodes: 1 });
  const data = folder();
  const deck = await own(Console.start({ kubeconfig: cluster.admin, args: ["--data-dir", data] }));
  await deck.stop("SIGTERM");
  for (const entry of readdirSync(data, { withFileTypes: true })) {
    if (entry.isFile()) writeFileSync(join(data, entry.name), "not a database".repeat(1000));
  }
  await deck.resume();
  const isWarnedAbout = async (subject) => {
    const warning = dock(page).getByRole("alert");
    await expect(warning).toContainText(`your change to ${subject}Only the audit line has this`);
    await expect(warning).toBeInViewport({ ratio: 1 });
    await button(warning, "Understood").click();
    await expect(warning).toBeHidden();
  };

  await deck.open(page, `/nodes/${node}`);
  await expect(banner(page)).toContainText("History is not being saved");
  await choose(page, node, /^Cordon/);
  await page.getByLabel("Reason").fill("a fan");
  await button(page, "Cordon: 1 Node").click();
  await expect(dialog(page)).toContainText("Only the audit line has this change");
  await button(page, "Done").click();
  await isWarnedAbout(node);

  await page.getByRole("link", { name: "Node Pools", exact: true }).click();
  await scale(page, "2");
  await isWarnedAbout("p");
  await choose(page, "p", "Delete");
  await page.getByLabel("Type p to confirm").fill("p");
  await button(dialog(page), /^Delete/).click();
  await isWarnedAbout("p");

  await openFromMore(page, "History");
  await expect(page.getByRole("main").getByRole("alert")).toContainText("cannot be used");
  await expect(page.getByText("No changes yet")).toBeHidden();
});

test("History works without a namespace, and claims no more than it knows", async ({
  cluster,
  own,
  page,
}) => {
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const deck = await own(Console.start({ kubeconfig: cluster.admin }));
  await deck.open(page, "/pools/p/history");
  await expect(page.getByText("Nothing yet")).toBeVisible();
  await scale(page, "3");
  await expect(page.getByRole("table")).toContainText("spec.targetNodes: 2 → 3");
  await expect(button(page, "Revert")).toBeVisible();

  const { changes } = (await deck.api("GET", "/history?pool=p")).body;
  const reloadWith = async (json) => {
    await page.route(/\/api\/.*\/history/, (route) => route.fulfill({ json }));
    await page.reload();
  };
  await reloadWith({ changes: [{ ...changes[0], unknown: true }] });
  await expect(page.getByRole("table")).toContainText(/2 → 3.*Outcome unknown/s);
  await expect(button(page, "Revert")).toBeHidden();
  await reloadWith({ changes: [], warnings: ["Recent changes may be missing."] });
  await expect(page.getByRole("main")).toContainText("Recent changes may be missing.");
  await expect(page.getByText("Nothing yet")).toBeHidden();
});
