// How long the backend takes to list a fleet, and how much memory.
import { Console, TOKEN } from "../support/console";
import { must, until } from "../support/processes";
import { FaultProxy } from "../support/proxy";
import { allLive, kubectlNodes, megabytes, settledDeck } from "./backend";
import { median, repeat, report, timed } from "./figures";
import { clusterOf, USUAL } from "./fleet";
import { launch, open } from "./page";

const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;

/** From starting the program until all Nodes and Pods are known. */
async function loading(cluster) {
  const start = performance.now();
  const deck = await Console.start({ kubeconfig: cluster.admin });
  await allLive(deck);
  const time = performance.now() - start;
  await deck.stop();
  return time;
}

async function loadingBesidePage(cluster) {
  const browser = await launch();
  const start = Date.now();
  const deck = await Console.start({ kubeconfig: cluster.admin });
  const page = await open(browser, deck);
  const rows = (await page.evaluate("firstRows.then((at) => performance.timeOrigin + at)")) - start;
  await page.close();
  await allLive(deck);
  const all = Date.now() - start;
  await Promise.all([deck.stop(), browser.close()]);
  return { rows, all };
}

async function apiNodes(deck) {
  const url = `${deck.url}/api/v1/clusters/test/nodes`;
  const curl = ["-sf", "-o", "/dev/null", "-H", `Authorization: Bearer ${TOKEN}`, url];
  return median(await repeat(15, () => timed(() => must("curl", curl))));
}

export async function reportStarting(cluster) {
  const loaded = median(await repeat(5, () => loading(cluster)));
  const { rows, all } = await loadingBesidePage(cluster);
  const deck = await settledDeck(cluster);
  const [kubectl, api] = [await kubectlNodes(cluster), await apiNodes(deck)];
  await deck.stop();
  report(
    "Start-up until all Nodes and Pods are known",
    `${seconds(loaded)}: ${(loaded / kubectl).toFixed(2)} × kubectl`,
    "2 ×",
    loaded <= 2 * kubectl,
  );
  const figure = `${seconds(rows)}; Nodes and Pods at ${seconds(all)}`;
  report("Pools on screen after start-up", figure, "earlier", rows < all);
  report(
    "All Nodes from the API",
    `${Math.round(api)} ms: ${Math.round(kubectl / api)} × faster than kubectl`,
    "50 ×",
    kubectl / api >= 50,
  );
}

/** The peak of a backend that lists everything, and then again because every watch has expired. */
async function memoryWithRelist(cluster) {
  const proxy = await FaultProxy.start(cluster);
  const deck = await Console.start({ kubeconfig: proxy.kubeconfig });
  await allLive(deck);
  await deck.api("GET", "/nodes");
  const [expired, resumed] = [new Set(), new Set()];
  proxy.intercept = ({ url }, response) => {
    if (!url.includes("watch=true")) return false;
    const { pathname, searchParams } = new URL(url, cluster.url);
    const feed = `${pathname} ${searchParams.get("fieldSelector")}`;
    if (expired.has(feed)) return !resumed.add(feed);
    return expired.add(feed) && response.writeHead(410).end("{}");
  };
  await until("every list", () => resumed.size === 7, 300);
  await allLive(deck);
  await deck.api("GET", "/nodes");
  const peak = megabytes(deck.process.pid, "VmHWM");
  await deck.stop();
  proxy.stop();
  return peak;
}

export async function reportMemory(cluster) {
  const usualCluster = await clusterOf(USUAL);
  const usual = await memoryWithRelist(usualCluster);
  await usualCluster.stop();
  const large = await memoryWithRelist(cluster);
  report(
    "Backend memory, peak, with a relist",
    `${Math.round(large)} MB: ${(large / usual).toFixed(1)} × the usual fleet's`,
    "150 MB, 10 ×",
    large <= Math.min(150, 10 * usual),
  );
}
