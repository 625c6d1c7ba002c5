// The ways through Git in the page, previews, and the limits by size.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { pool } from "../support/cluster";
import { Console, program } from "../support/console";
import { button, choose, dialog, downloaded, expect, replaceText, test } from "../support/fixtures";
import { standIn } from "../support/forge-stand-ins";
import { gitea } from "../support/gitea";
import { run } from "../support/processes";
import { git, writeFiles } from "../support/repository";
import { as, behindProxy } from "../support/team";

const MANAGED = { labels: { "kustomize.toolkit.fluxcd.io/name": "infra" } };

async function reviewScale(page, nodes) {
  await choose(page, "p", "Scale");
  await page.getByLabel("Target Nodes").fill(nodes);
  await button(page, "Review").click();
}

test("a protected pool is shrunk by a pull request, which is followed until it arrives", async ({
  cluster,
  own,
  page,
  context,
}) => {
  test.slow();
  const forge = await own(gitea());
  await forge.checkout.push({ "pools/p.yaml": pool("p") });
  await cluster.filledPool("p");
  const settings = {
    repositories: [forge.settings],
    protectedPools: ["p"],
    limits: { emergencyOnly: true },
  };
  const deck = await own(behindProxy(cluster, { settings }));
  await context.setExtraHTTPHeaders(as("operator"));
  const second = await context.newPage();
  for (const tab of [page, second]) {
    await tab.goto(deck.link());
    await reviewScale(tab, "1");
    await expect(dialog(tab)).toContainText(
      /1 Node to be removed.*changes pools\/p.yaml.*p is protected/s,
    );
    await expect(button(tab, "Write to the cluster now")).toBeDisabled();
    await expect(button(tab, "Propose change")).toHaveClass("primary");
  }
  for (const tab of [page, second]) {
    await button(tab, "Propose change").click();
    await expect(
      dialog(tab).getByRole("link", { name: "#1 Scale p from 2 to 1 Node" }),
    ).toBeVisible();
  }
  await expect(dialog(second)).toContainText("It was proposed already");
  expect([(await forge.requests()).length, (await cluster.pool("p")).spec.targetNodes]).toEqual([
    1, 2,
  ]);

  await page.goto(deck.link("/pools/p"));
  const proposals = page.getByRole("region", { name: "Proposals" });
  await expect(proposals).toContainText("Open");
  await forge.merge(1);
  await forge.checkout.pull();
  await cluster.kubectl("apply", "-f", join(forge.checkout.path, "pools"));
  await expect(proposals).toContainText("The cluster has it", { timeout: 40_000 });

  await page.goto(deck.link());
  await choose(page, "p", "Delete");
  await button(page, "Propose change").click();
  await expect(dialog(page)).toContainText("#2 Delete the Node Pool p");
  await page.keyboard.press("Escape");

  await reviewScale(page, "3");
  await expect(dialog(page)).toContainText("waits to be merged#2 Delete the Node Pool p");
  await expect(dialog(page)).toContainText("A direct write is for emergencies");
  await expect(button(page, "Write to the cluster now")).toBeDisabled();
  await page.getByLabel("Reason").fill("an outage");
  await button(page, "Write to the cluster now").click();
  await expect(dialog(page)).toBeHidden();
  expect((await cluster.pool("p")).spec.targetNodes).toBe(3);

  const creation = { action: "create", yaml: stringify(pool("fresh")) };
  expect((await deck.api("POST", "/pools/fresh/proposals", creation, as("operator"))).status).toBe(
    200,
  );
  // A page that stayed open would be refused, as another user's.
  await Promise.all([second.close(), page.goto("about:blank")]);
  await context.setExtraHTTPHeaders(as("viewer"));
  await page.goto(deck.link());
  await expect(page.getByRole("group", { name: "Proposed pools" })).toContainText(
    "#3 Add the Node Pool fresh",
  );
  await choose(page, "p", "Preview deleting it");
  await expect(dialog(page)).toContainText("This is only a preview");
  await expect(button(page, "Propose change")).toBeHidden();
});

test("the fleet page lists a proposed pool under its cluster", async ({ cluster, own, page }) => {
  const forge = await own(standIn("github"));
  await forge.checkout.push({ "pools/p.yaml": pool("p") });
  const clusters = ["test", "other"].map((name) => ({ name, kubeconfig: cluster.admin }));
  const repositories = [{ ...forge.settings, cluster: "test" }];
  const deck = await own(Console.start({ settings: { clusters, repositories } }));
  const creation = { action: "create", yaml: stringify(pool("fresh")) };
  expect((await deck.api("POST", "/pools/fresh/proposals", creation)).status).toBe(200);
  await deck.signIn(page);
  await page.goto(deck.url);
  await expect(page.getByRole("heading", { name: /^Proposed/ })).toHaveText([
    "Proposed for test, and not merged yet",
  ]);
  await expect(page.getByRole("group", { name: "Proposed pools" })).toContainText(
    "#1 Add the Node Pool fresh",
  );
});

test("a pool that has drifted says so, and the page, plan and the pull request agree", async ({
  cluster,
  expectedErrors,
  own,
  page,
}) => {
  test.slow();
  const forge = await own(standIn("github"));
  const spec = { targetNodes: 1, lifecycle: { scaleDownStrategy: "PreferIdle" } };
  await forge.checkout.push({ "pools/p.yaml": pool("p", spec) });
  const nodes = await cluster.filledPool("p", { ...spec, targetNodes: 4 });
  for (const node of nodes) await cluster.runPod(node, `on-${node}`, { owner: "atlas" });
  const deck = await own(behindProxy(cluster, { settings: { repositories: [forge.settings] } }));
  await page.setExtraHTTPHeaders(as("operator"));

  await page.goto(deck.link("/pools/p/edit"));
  await replaceText(page, "targetNodes: 4", "targetNodes: 4\n  nodeLabels: {team: ml}");
  await button(page, "Review").click();
  const merged = page.getByRole("region", { name: "If it is proposed and merged" });
  await expect(merged.getByText("spec.targetNodes: 4 → 1")).toBeInViewport();
  const shown = await merged.locator(".verdict").innerText();
  expect(shown).toMatch(/^Can end Job\/atlas in default, .*\$39k a month/);
  await button(page, "Propose change").click();
  await expect(dialog(page).getByRole("link", { name: /^#1 / })).toBeVisible();
  const [{ body, branch }] = await forge.requests();
  const proposed = writeFiles({ "p.yaml": forge.store.git(["show", `${branch}:pools/p.yaml`]) });
  const flags = ["--base", join(forge.checkout.path, "pools"), "--kubeconfig", cluster.admin];
  const plan = (await run(program, ["plan", proposed, ...flags, "--format", "markdown"])).stdout;
  // The verdict, and the table of Nodes, GPUs and money.
  const head = (markdown) => markdown.split("####")[0];
  expect(head(body)).toBe(head(plan));
  expect(head(body).replaceAll("`", "")).toContain(`### ⚠️ ${shown}\n`);

  await page.goto(deck.link("/pools/p"));
  await expect(page.getByRole("main")).toContainText(
    /Differs from Git.*The next sync: Can end Job\/atlas.*spec.targetNodes14.*Findings/s,
  );
  await expect(page.getByRole("main")).not.toContainText("Healthy");
  await page.goto(deck.link());
  expectedErrors.push(/status of 409/);
  await reviewScale(page, "1");
  await expect(dialog(page)).toContainText(/Git has this already.*The next sync: Can end/s);
  await expect(button(page, "Leave it to the sync")).toHaveClass("primary");
  await button(page, "Leave it to the sync").click();
  await reviewScale(page, "4");
  await expect(dialog(page)).toContainText(/No change.*Git differs from the cluster/s);
  await button(page, "Propose the cluster's values").click();
  await expect(merged).toContainText(
    /prevents a sync that can end Job\/atlas.*spec.targetNodes: 1 → 4/s,
  );
  await button(page, "Propose change").click();
  await expect(dialog(page)).toContainText("#2 Keep targetNodes of p as in the cluster");

  await forge.stop();
  expectedErrors.push(/status of 504/);
  await page.goto(deck.link());
  await reviewScale(page, "5");
  await expect(dialog(page)).toContainText(/did not answer.*next sync may undo a direct write/s);
  await expect(button(page, "Commit this instead")).toHaveClass("primary");
  await expect(button(page, "Write to the cluster now")).not.toHaveClass("primary");
  const drifted = writeFiles({ "p.yaml": pool("p", { ...spec, nodeLabels: { old: "x" } }) });
  await page.getByLabel("Choose the pool's file").setInputFiles(join(drifted, "p.yaml"));
  await expect(dialog(page)).toContainText(/differs from the cluster.*spec.nodeLabels.old/s);
});

test("without a forge, the user's own file comes back edited, and as a patch that Git takes", async ({
  cluster,
  deck,
  page,
}) => {
  await cluster.filledPool("p", {}, MANAGED);
  const lines = `\ufeff${stringify({ spec: pool("p").spec, ...pool("p") })}---\n# Not ours\n${stringify(pool("q"))}`;
  const text = lines
    .replace("targetNodes: 2", "targetNodes: 2 # agreed")
    .replaceAll("\n", "\r\n")
    .trimEnd();
  const wanted = text.replace("2 # agreed", "3 # agreed");
  const repository = writeFiles({ "prod/pools.yaml": text, "other.yaml": pool("q") });
  await git(repository, ["init", "--quiet"]);
  await deck.open(page);
  await reviewScale(page, "3");
  await expect(button(page, "Commit this instead")).toHaveClass("primary");
  await expect(button(page, "Write to the cluster now")).not.toHaveClass("primary");
  const asked = page.waitForEvent("filechooser");
  await button(page, "Commit this instead").click();
  await (await asked).setFiles(join(repository, "other.yaml"));
  const chooser = page.getByLabel("Choose the pool's file");
  await expect(dialog(page)).toContainText("other.yaml does not define the pool p");
  await chooser.setInputFiles(join(repository, "prod/pools.yaml"));
  const download = (name) =>
    downloaded(page, () => button(page.getByRole("group", { name }), "Download").click());
  expect(await download("Your file, edited")).toBe(wanted);
  await page.getByLabel("Its path").fill("prod/pools.yaml");
  await expect(page.getByRole("group", { name: "Patch" })).toContainText("a/prod/pools.yaml");
  await git(repository, ["apply"], { input: await download("Patch") });
  expect(readFileSync(join(repository, "prod/pools.yaml"), "utf8")).toBe(wanted);
});

test("a viewer previews a change and a delete, and can send neither", async ({
  cluster,
  own,
  page,
}) => {
  const [node] = await cluster.filledPool("p");
  await cluster.runPod(node, "job-0", { owner: "atlas" });
  const deck = await own(behindProxy(cluster));
  await page.setExtraHTTPHeaders(as("viewer"));
  await page.goto(deck.link());
  await choose(page, "p", "Preview deleting it");
  await expect(dialog(page)).toContainText(/Job\/atlas.*needs the admin role/s);
  await expect(button(page, "Delete 2 Nodes")).toBeDisabled();
  await page.keyboard.press("Escape");
  await choose(page, "p", "Preview a change");
  await replaceText(page, "targetNodes: 2", "targetNodes: 0");
  await button(page, "Review").click();
  await expect(dialog(page)).toContainText(
    /It will stall 1 Node.*has not checked.*only a preview/s,
  );
  await expect(button(page, /^Submit/)).toBeDisabled();
});

test("a very large growth asks for the name, and above the cap it takes an admin", async ({
  cluster,
  own,
  page,
}) => {
  await cluster.filledPool("p");
  await cluster.patchPool("p", {
    metadata: { annotations: { "sandbox.pooldeck.dev/paused": "true" } },
  });
  const deck = await own(
    behindProxy(cluster, { settings: { limits: { monthlyIncrease: { operator: 250000 } } } }),
  );
  const reviewAs = async (user) => {
    await page.goto("about:blank");
    await page.setExtraHTTPHeaders(as(user));
    await page.goto(deck.link());
    await reviewScale(page, "2000");
    await expect(dialog(page)).toContainText("up to 1,998 Nodes more, at $26.3M a month");
    await expect(button(page, "Submit")).toBeDisabled();
  };
  await reviewAs("operator");
  await expect(dialog(page)).toContainText(/your limit is \$250,000.*ask an admin/);
  await reviewAs("admin");
  await page.getByLabel("Type p to confirm").fill("p");
  await button(page, "Submit").click();
  await expect(dialog(page)).toBeHidden();
  expect((await cluster.pool("p")).spec.targetNodes).toBe(2000);
});
