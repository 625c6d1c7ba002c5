// A real Prometheus scrapes real Pooldecks, with the sample rules.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { LIMITED_TOKEN, PAUSED, POOLS, pool } from "../support/cluster";
import { Console } from "../support/console";
import { expect, test } from "../support/fixtures";
import { Guard, removeGuard } from "../support/guard";
import { freePort, root } from "../support/processes";
import { prometheus } from "../support/prometheus";

const RULES = join(root, "deploy/alerts.yaml");

const SAMPLE = readFileSync(RULES, "utf8");

const QUICK = SAMPLE.replaceAll(/^( +for:) .*/gm, "$1 1s");

test("each sample alert fires for its cause, once for two replicas", async ({ cluster, own }) => {
  test.slow();
  await cluster.write("POST", POOLS, pool("wrong", { instanceType: "b300-8x" }));
  const grant = (resources) => cluster.grant("alerts", [[resources, "list watch"]]);
  await grant("nodepools");
  const targets = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const kubeconfig = cluster.kubeconfig({ user: { token: LIMITED_TOKEN } });
  const replica = (metricsListen) =>
    own(Console.start({ kubeconfig, settings: { metricsListen, watchSeconds: 1 } }));
  const decks = [await replica(targets[0]), await replica(targets[1])];
  const { firing } = await own(prometheus(targets, QUICK));
  const fires = (...alerts) => expect.poll(firing, { timeout: 45_000 }).toEqual(alerts);

  const failing = "NodePoolFailing: wrong in test: invalid, owned by you";
  const blindTo = (source) =>
    `PooldeckPartlyBlind: Pooldeck cannot see the ${source} of test, so findings are missing`;
  await fires(failing, ...["events", "nodes", "pods"].map(blindTo));

  await cluster.write("DELETE", `${POOLS}/wrong`);
  await grant("nodepools nodes pods events");
  const [busy] = await cluster.filledPool("shrinking");
  const [broken] = await cluster.filledPool("cordoned", { targetNodes: 3 });
  await fires();

  await cluster.runPod(busy, "job");
  await cluster.patchPool("shrinking", { spec: { targetNodes: 0 } });
  await cluster.patchPool("cordoned", { metadata: PAUSED });
  await cluster.write("PATCH", `/api/v1/nodes/${broken}`, {
    metadata: { annotations: { "node.coreweave.cloud/cordonReason": "AdminPermanentFailure" } },
    spec: { unschedulable: true },
  });
  await fires(
    expect.stringMatching(/^NodePoolNeedsATicket: cordoned in test: .* is CoreWeave's to fix$/),
    "ScaleDownStalled: shrinking in test keeps Nodes above its target",
  );

  await grant("namespaces");
  await fires("PooldeckBlind: Pooldeck cannot see the Node Pools of test");

  for (const deck of decks) await deck.stop();
  await fires("PooldeckBlind: No Pooldeck is being scraped");
});

test("the guard's alerts fire for a blocked change, for its absence, and for what passed then", async ({
  cluster,
  own,
}) => {
  const [node] = await cluster.filledPool("p", { targetNodes: 1 });
  await cluster.runPod(node, "job");
  const metricsListen = `127.0.0.1:${await freePort()}`;
  await own(Guard.start(cluster, "enforce", { metricsListen }));
  const { firing } = await own(prometheus([metricsListen], QUICK));
  const afterDelete = async () => (await cluster.call("DELETE", `${POOLS}/p`)) && firing();
  await expect
    .poll(afterDelete)
    .toEqual(["ChangeBlocked: A change of p in test waits for an admin's release"]);
  await removeGuard(cluster);
  await expect
    .poll(afterDelete, { timeout: 60_000 })
    .toEqual([
      "GuardNotAnswering: Changes to the pools of test pass unreviewed",
      "HarmfulChange: A change outside Pooldeck ended work in, or deleted, p in test",
    ]);
});

test("the sample loads as it is, and an alert waits before it fires", async ({ own }) => {
  const { firing, loaded } = await own(prometheus([], SAMPLE));
  const waits = async () =>
    (await loaded()).map(({ name, duration, state }) => [name, duration / 60, state]);
  await expect.poll(waits).toEqual([
    ["NodePoolFailing", 5, "inactive"],
    ["NodePoolNeedsATicket", 15, "inactive"],
    ["ScaleDownStalled", 60, "inactive"],
    ["PooldeckBlind", 5, "pending"],
    ["PooldeckPartlyBlind", 5, "inactive"],
    ["RunLostANode", 0, "inactive"],
    ["TaskPaused", 5, "inactive"],
    ["HarmfulChange", 0, "inactive"],
    ["GuardNotAnswering", 5, "inactive"],
    ["ChangeBlocked", 5, "inactive"],
  ]);
  expect(await firing()).toEqual([]);
});
