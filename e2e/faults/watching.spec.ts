// After each fault the page must agree with kubectl, without a reload, and in between it must say
// that it is stale.
import { writeFileSync } from "node:fs";
import { Cluster, LIMITED_TOKEN, PAUSED, POOLS, pool, RESOURCE } from "../support/cluster";
import { Console } from "../support/console";
import { agreesWithKubectl, button, expect, isStale, row, test } from "../support/fixtures";
import { FaultProxy } from "../support/proxy";

async function watching(cluster, own, page, kubeconfig) {
  for (const name of ["kept", "doomed"]) await cluster.write("POST", POOLS, pool(name, {}, PAUSED));
  const deck = await own(Console.start({ kubeconfig, settings: { watchSeconds: 2 } }));
  await deck.open(page);
  await agreesWithKubectl(page, cluster);
  return deck;
}

async function changePools(cluster) {
  await cluster.write("DELETE", `${POOLS}/doomed`);
  await cluster.patchPool("kept", { spec: { targetNodes: 7 } });
  await cluster.write("POST", POOLS, pool("new", {}, PAUSED));
}

const refuse = (response, code, headers = {}) =>
  response
    .writeHead(code, headers)
    .end(JSON.stringify({ kind: "Status", code, message: "on purpose" }));

test("the API server restarts; then the CRD is removed and installed again, with another scope", async ({
  own,
  page,
}) => {
  test.setTimeout(150_000);
  const cluster = await own(Cluster.start({ controller: false }));
  await watching(cluster, own, page, cluster.admin);
  await cluster.apiServer.stop();
  await isStale(page, "The API server cannot be reached");
  await expect(row(page, "doomed"), "the last that was seen stays").toBeVisible();
  await cluster.startApiServer();
  await changePools(cluster);
  await agreesWithKubectl(page, cluster);

  await cluster.kubectl("delete", "crd", RESOURCE);
  await expect(page.getByRole("main")).toContainText("This cluster has no CKS Node Pools");
  await cluster.installCrd(true);
  await cluster.write(
    "POST",
    POOLS.replace("/nodepools", "/namespaces/default/nodepools"),
    pool("namespaced"),
  );
  await agreesWithKubectl(page, cluster);
  await page.getByRole("link", { name: "namespaced" }).click();
  await button(page, "Edit").click();
  await expect(page.getByRole("textbox", { name: "Manifest" })).toContainText("namespace: default");
});

test("a connection goes silent without closing, and pools are deleted during the gap", async ({
  cluster,
  own,
  page,
}) => {
  const proxy = await own(FaultProxy.start(cluster));
  await watching(cluster, own, page, proxy.kubeconfig);
  proxy.goSilent();
  await changePools(cluster);
  await isStale(page, "no answer in time");
  proxy.heal();
  await agreesWithKubectl(page, cluster);
  await page.getByRole("link", { name: "kept" }).click();
  await page.getByRole("link", { name: "Activity" }).click();
  await expect(page.getByRole("group", { name: "Activity" })).toContainText("were not seen for");
});

test("watches expire, and what went meanwhile is gone after the new list", async ({
  cluster,
  own,
  page,
}) => {
  const proxy = await own(FaultProxy.start(cluster));
  await cluster.write("POST", "/api/v1/nodes", { metadata: { name: "leaving" } });
  const deck = await watching(cluster, own, page, proxy.kubeconfig);
  const nodes = async () => (await deck.api("GET", "/nodes")).body.nodes.map(({ name }) => name);
  expect(await nodes()).toEqual(["leaving"]);

  // Every watch is told that it has expired, as the API server does it, and the lists that follow
  // are held back.
  let release = (_) => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  proxy.intercept = async ({ url }, response) => {
    if (!url.includes("watch=true")) return released;
    return response.end(
      `${JSON.stringify({ type: "ERROR", object: { kind: "Status", code: 410, reason: "Expired" } })}\n`,
    );
  };
  await isStale(page, "The watch expired");
  await changePools(cluster);
  await cluster.write("DELETE", "/api/v1/nodes/leaving");
  proxy.heal();
  release(false);
  await agreesWithKubectl(page, cluster);
  expect(await nodes()).toEqual([]);
});

test("429 and 5xx are met with a growing, jittered pause, and slow answers are waited for", async ({
  cluster,
  own,
  page,
}) => {
  const proxy = await own(FaultProxy.start(cluster));
  await watching(cluster, own, page, proxy.kubeconfig);
  const asked = { "/api/v1/nodes": [], "/api/v1/pods": [], "/api/v1/namespaces": [] };
  proxy.intercept = ({ url }, response) => {
    asked[url.split("?")[0]]?.push(performance.now());
    return url.startsWith("/api/v1/nodes")
      ? refuse(response, 429, { "retry-after": "2" })
      : refuse(response, 503);
  };
  await isStale(page, "is not answering properly");
  await changePools(cluster);
  await expect
    .poll(() => Object.values(asked).map((times, index) => times.length >= (index === 0 ? 3 : 5)))
    .toEqual([true, true, true]);
  // Only lower bounds: a busy machine makes a pause longer, never shorter.
  const [nodes, pods] = Object.values(asked).map((times) =>
    times.slice(1).map((time, index) => time - times[index]),
  );
  expect(Math.min(...nodes)).toBeGreaterThanOrEqual(2000);
  for (const [round, pause] of pods.slice(0, 4).entries())
    expect(pause).toBeGreaterThanOrEqual(200 * 2 ** round);

  proxy.intercept = ({ url }) =>
    new Promise((resolve) => setTimeout(resolve, url.includes("watch=true") ? 0 : 2000, false));
  await agreesWithKubectl(page, cluster);
});

test("a token is revoked and replaced in the kubeconfig; a permission is withdrawn and given back", async ({
  cluster,
  own,
  page,
}) => {
  const everything = [["nodepools nodes pods events namespaces daemonsets", "get list watch"]];
  await cluster.kubectl("create", "serviceaccount", "rotated");
  await cluster.grant("rotated", everything, {
    subject: { kind: "ServiceAccount", name: "rotated", namespace: "default" },
  });
  await cluster.grant("limited", everything);
  const kubeconfig = cluster.kubeconfig({
    user: { token: (await cluster.kubectl("create", "token", "rotated")).trim() },
  });
  await watching(cluster, own, page, kubeconfig);

  await cluster.kubectl("delete", "serviceaccount", "rotated");
  await isStale(page, "The cluster rejected the credentials");
  await changePools(cluster);
  writeFileSync(kubeconfig, JSON.stringify(cluster.config({ user: { token: LIMITED_TOKEN } })));
  await agreesWithKubectl(page, cluster);

  await cluster.grant("limited", [["nodes pods events", "get list watch"]]);
  await isStale(page, "A permission is missing");
  await cluster.write("DELETE", `${POOLS}/new`);
  await cluster.grant("limited", everything);
  await agreesWithKubectl(page, cluster);
});

test("a status of an unexpected shape spoils no other pool, and markup stays text", async ({
  cluster,
  deck,
  page,
}) => {
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  for (const name of ["fine", "odd", "marked"])
    await cluster.write("POST", POOLS, pool(name, {}, PAUSED));
  await cluster.patchPool("fine", { status: { currentNodes: 2 } });
  await cluster.patchPool("odd", {
    status: { inProgress: "two", conditions: { Ready: [1] }, rackStatus: 7 },
  });
  await cluster.patchPool("marked", {
    status: {
      conditions: [null, { type: "Validated", status: "False", reason: markup, message: markup }],
    },
  });
  await deck.open(page);
  await expect(row(page, "fine")).toContainText(/Healthy.*2 \/ 2/s);
  await expect(row(page, "odd")).toContainText(/Unknown.*unknown \/ 2/s);
  await expect(page.locator(".tiles")).toContainText("1 unreadable pool not counted");
  await page.getByRole("link", { name: markup }).click();
  await expect(page.getByRole("group", { name: "Conditions" })).toContainText(markup);
  await expect(page.locator("main img")).toHaveCount(0);
});
