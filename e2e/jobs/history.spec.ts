import { PAUSED, POOLS, pool } from "../support/cluster";
import { Console } from "../support/console";
import { button, editor, expect, submit, test } from "../support/fixtures";
import { folder } from "../support/processes";

async function scale(deck, name, targetNodes) {
  const edit = await deck.draft(name, (spec) => Object.assign(spec, { targetNodes }));
  expect((await deck.api("PUT", `/pools/${name}/manifest`, edit)).status).toBe(200);
  return edit.uid;
}

// Whether the record saw a pool being created depends on which came first, the pool or the leader.
const changes = (page) =>
  page.locator(":is(.history, .activity) tbody tr").filter({ hasNotText: "Outside Pooldeck" });

test("History turns pages, and shows a change made through another replica by itself", async ({
  cluster,
  own,
  page,
}) => {
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const args = ["--data-dir", folder()];
  const replica = () => own(Console.start({ kubeconfig: cluster.admin, args }));
  const [deck, other] = [await replica(), await replica()];
  for (let target = 3; target <= 54; target++) await scale(deck, "p", target);
  await deck.open(page, "/history");
  await expect(changes(page)).toHaveCount(50);

  await scale(other, "p", 55);
  await expect(changes(page).first()).toContainText("54 → 55");
  await button(page, "Older changes").click();
  await page.reload();
  await expect(changes(page)).toHaveText([/4 → 5/, /3 → 4/, /2 → 3/]);
  await expect(page.getByText("There are no older changes.")).toBeVisible();
  await button(page, "Newest changes").click();
  await expect(changes(page)).toHaveCount(50);
  const who = await changes(page).first().getByRole("cell").nth(1).boundingBox();
  expect(who.width, "room for an address").toBeGreaterThan(200);

  await page.goto(deck.link("/pools/p/activity"));
  const edits = page.getByRole("row").filter({ hasText: "spec.targetNodes" });
  await expect(edits).toHaveCount(50);
  await button(page, "Show older").click();
  await expect(edits).toHaveCount(53);
});

test("a deleted pool's history opens, and its changes cannot be reverted on a namesake", async ({
  cluster,
  own,
  page,
}) => {
  const deck = await own(Console.start({ kubeconfig: cluster.admin }));
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const uid = await scale(deck, "p", 3);
  await deck.api("DELETE", `/pools/p?confirm=p&uid=${uid}`);
  await deck.open(page, "/pools/p/history");
  await expect(changes(page)).toHaveText([/Deleted.*Bring back/, /Deleted.*2 → 3/]);

  await cluster.write("POST", POOLS, pool("p", { targetNodes: 3 }, PAUSED));
  await scale(deck, "p", 4);
  await expect(changes(page)).toHaveText([/3 → 4By local Revert/]);
  await page.getByRole("link", { name: "Include other pools of this name" }).click();
  await expect(changes(page)).toHaveText([/3 → 4Revert$/, /earlier pool.*Delete$/, /2 → 3$/]);
  await changes(page).last().getByRole("link", { name: "p" }).click();
  await expect(changes(page)).toHaveText([/Delete$/, /2 → 3$/]);
});

test("a manifest that is no longer valid opens in the editor, from Revert and Bring back", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 422/);
  const deck = await own(Console.start({ kubeconfig: cluster.admin }));
  const gpu = { version: "570.86" };
  const driverOf = async (name) => (await cluster.pool(name))?.spec.gpu.version;
  const mend = async (name, action) => {
    await deck.open(page, `/history?pool=${name}`);
    await button(changes(page), action).click();
    await expect(editor(page)).toContainText("570.86");
    await expect(page.getByText("From History. It is no longer valid as it was.")).toBeVisible();
    await button(page.getByRole("list", { name: "Findings" }), 'Change to "570"').click();
    await submit(page);
    await expect.poll(() => driverOf(name)).toBe("570");
  };

  await cluster.write("POST", POOLS, pool("edited", { gpu }, PAUSED));
  const edit = await deck.draft("edited", (spec) => Object.assign(spec.gpu, { version: "580" }));
  await deck.api("PUT", "/pools/edited/manifest", edit);
  await cluster.patchPool("edited", { spec: { targetNodes: 7 } });
  await mend("edited", "Revert");
  expect((await cluster.pool("edited")).spec.targetNodes).toBe(7);

  const { metadata } = await cluster.write("POST", POOLS, pool("deleted", { gpu }, PAUSED));
  await deck.api("DELETE", `/pools/deleted?confirm=deleted&uid=${metadata.uid}`);
  await mend("deleted", "Bring back");
});
