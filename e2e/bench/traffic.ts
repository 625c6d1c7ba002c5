// Every byte that the backend sends to a page, counted on the wire.
import { connect, createServer } from "node:net";
import { POOLS, pool } from "../support/cluster";
import { freePort, sleep } from "../support/processes";
import { settledDeck } from "./backend";
import { repeat, report } from "./figures";
import { churn, inParallel, NODES, nodeName, PODS, pod, removePod } from "./fleet";
import { launch, open } from "./page";

const HUGE = 1500;

async function openCounted(browser, deck, path) {
  let bytes = 0;
  const port = await freePort();
  const counter = createServer((socket) => {
    const upstream = connect(deck.port, "127.0.0.1").on("data", (data) => {
      bytes += data.length;
    });
    for (const [from, to] of [
      [socket, upstream],
      [upstream, socket],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  }).listen(port, "127.0.0.1");
  const link = deck.link().replace(deck.url, `http://127.0.0.1:${port}`);
  const page = await open(browser, deck, path, { link });
  page.on("close", () => counter.close());
  return { page, sent: () => bytes };
}

/** Until the dashboard has its first rows and its typeface, and then under heartbeats. */
async function traffic(browser, deck, cluster) {
  const { page, sent } = await openCounted(browser, deck, "");
  await page.evaluate("firstRows.then(() => document.fonts.ready).then(() => 0)");
  const download = sent();
  await sleep(3000);
  const [before, stop] = [sent(), churn(cluster, false)];
  await sleep(30_000);
  const [perSecond, rate] = [(sent() - before) / 30, await stop()];
  await page.close();
  return { download, perSecond, rate };
}

/** Moves Nodes of the fleet into one pool, and gives the most that ending a Pod there sends. */
async function trafficOfHugePool(browser, deck, cluster) {
  const first = NODES - HUGE;
  const spec = { instanceType: "gd-8xh100ib-i128", targetNodes: HUGE };
  await cluster.write("POST", POOLS, pool("huge", spec));
  await cluster.patchPool("huge", { status: { currentNodes: HUGE } });
  const metadata = { labels: { "compute.coreweave.com/node-pool": "huge" } };
  await inParallel(first, NODES, (index) =>
    cluster.write("PATCH", `/api/v1/nodes/${nodeName(index)}`, { metadata }),
  );
  const { page, sent } = await openCounted(browser, deck, "/pools/huge");
  const showsAllocated = (busy) =>
    page
      .getByText([busy, HUGE].map((count) => (8 * count).toLocaleString("en")).join(" of "))
      .waitFor();
  await showsAllocated(HUGE);
  await sleep(5000);
  const costs = await repeat(10, async (turn) => {
    const before = sent();
    await removePod(cluster, PODS, pod(first + 100 * turn, 0));
    await showsAllocated(HUGE - turn - 1);
    await sleep(500);
    return sent() - before;
  });
  await page.close();
  return Math.max(...costs);
}

export async function reportTraffic(cluster) {
  const [browser, deck] = [await launch(), await settledDeck(cluster)];
  const { download, perSecond, rate } = await traffic(browser, deck, cluster);
  const bytes = await trafficOfHugePool(browser, deck, cluster);
  await Promise.all([browser.close(), deck.stop()]);
  const first = "Download before the first rows, with the typeface";
  report(first, `${Math.round(download / 1000)} KB`, "450 KB", download <= 450_000);
  const quiet = `Traffic under ${rate} heartbeats a second`;
  report(quiet, `${Math.round(perSecond)} B/s`, "1 KB/s", perSecond < 1000);
  const huge = `Traffic to the page of a ${HUGE.toLocaleString("en")}-Node pool when one Pod ends`;
  report(huge, `${bytes} bytes at most`, "2 KB", bytes < 2000);
}
