import { parse } from "yaml";
import {
  button,
  choose,
  dialog,
  downloaded,
  editor,
  expect,
  replaceText,
  test,
} from "../support/fixtures";

test("Run on this pool gives a spec with the pool's tolerations, and counts room @shared-demo", async ({
  demo,
  page,
}) => {
  await demo.open(page);
  await choose(page, "gb200-frontier", "Run on this pool");
  await expect(page.getByText("35 Nodes match, and 1 has room now")).toBeVisible();
  await page.getByLabel("Kind").selectOption("Pod");
  await page.getByLabel("GPUs").fill("2");
  await expect(page.getByRole("group", { name: "Spec" })).toContainText(
    /kind: Pod.*nvidia.com\/gpu: 2/s,
  );
  const { spec } = parse(await downloaded(page, () => button(page, "Download").click()));
  expect(spec.tolerations).toContainEqual({
    key: "team",
    operator: "Equal",
    value: "frontier",
    effect: "NoSchedule",
  });
});

test("Fuzzball's files are generated, edited and checked against the cluster @shared-demo", async ({
  demo,
  page,
}) => {
  await demo.open(page);
  await page.getByRole("navigation").getByRole("link", { name: "Fuzzball" }).click();
  await expect(page.getByRole("row", { name: /gh200-fuzzball/ })).toContainText(
    "On every Nodegh200-fuzzballv3.2.06666",
  );
  await page.getByLabel("gh200-fuzzball").check();
  await page.getByLabel("Add dynamic definitions too").check();
  await button(page, "Add to the files").click();
  await expect(editor(page, "Provisioner definitions")).toContainText(
    /provisioner: static.*costPerHour: 6.5.*provisioner: coreweave/s,
  );
  await expect(page.getByRole("group", { name: "Commands" })).toContainText(
    "--version v3.2.0 --values values.yaml",
  );
  await replaceText(page, "v3.2.0", "v3.3.0", "Helm values");
  await expect(page.getByText(/from v3.2.0 to v3.3.0.*ends the workflows/)).toBeVisible();
  const buffer = Buffer.from(
    "imageTag: v3.2.0\ntargets:\n" +
      "- {name: a, definitionId: lost, nodeSelector: {compute.coreweave.com/node-pool: none}}\n",
  );
  await page
    .getByRole("region", { name: "Helm values" })
    .getByLabel("Open a file")
    .setInputFiles({ name: "values.yaml", mimeType: "text/yaml", buffer });
  await expect(page.getByRole("list", { name: "Findings in Helm values" })).toContainText(
    /No provisioner definition has the id lost.*matches no Node Pool/s,
  );

  await page.goto(demo.link());
  await choose(page, "gh200-fuzzball", "Delete");
  await expect(dialog(page)).toContainText("may be busy though it looks idle");
});

test("an edit keeps the taint that Fuzzball's chart added meanwhile, and without Fuzzball there is no link", async ({
  cluster,
  deck,
  page,
}) => {
  await cluster.filledPool("p", { targetNodes: 0 });
  const taints = ["fuzzball", "mine"].map((key) => ({ key, effect: "NoSchedule" }));
  const edit = await deck.draft("p", (spec) => Object.assign(spec, { nodeTaints: [taints[1]] }));
  await cluster.patchPool("p", { spec: { nodeTaints: [taints[0]] } });
  await deck.api("PUT", "/pools/p/manifest", edit);
  expect((await cluster.pool("p")).spec.nodeTaints).toEqual(taints);
  await deck.open(page);
  await expect(page.getByRole("link", { name: "p", exact: true })).toBeVisible();
  await expect(page.getByRole("navigation").getByRole("listitem")).toHaveText([
    /Inbox/,
    /Node Pools/,
    /Nodes/,
    /Workloads/,
    /Tasks/,
    /Usage/,
  ]);
});
