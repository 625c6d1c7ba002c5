// Holds what is measured of the pages and their streams against the targets.
import { Console } from "../support/console";
import { sleep } from "../support/processes";
import {
  allLive,
  apiNodes,
  kubectlNodes,
  megabytes,
  memoryWithRelist,
  stolenTime,
  streams,
} from "./backend";
import { CLUSTERS } from "./clusters";
import { inTurn, median, quantile, repeat, report } from "./figures";
import {
  behindKubectl,
  firstRows,
  handling,
  keystroke,
  longestOnProcessor,
  open,
  podBurst,
  tabMemory,
} from "./page";
import { HUGE, traffic, trafficOfHugePool } from "./traffic";

/** After a backend has listed everything, the API server is still collecting garbage. */
const SETTLING = 10_000;

const round = Math.round;
const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;

async function startUp(browser, cluster) {
  const start = Date.now();
  const deck = await Console.start({ kubeconfig: cluster.admin });
  const page = await open(browser, deck);
  const rows = (await page.evaluate("firstRows.then((at) => performance.timeOrigin + at)")) - start;
  await page.close();
  await allLive(deck);
  const loadedBesidePage = Date.now() - start;
  await sleep(SETTLING);
  return { deck, rows, loadedBesidePage };
}

/** From starting the program until all Nodes and Pods are known. */
async function loading(cluster) {
  const start = performance.now();
  const deck = await Console.start({ kubeconfig: cluster.admin });
  await allLive(deck);
  const time = performance.now() - start;
  await deck.stop();
  return time;
}

/** What is measured on both fleets. The backend is left running. */
export async function basics(browser, cluster) {
  const memory = await memoryWithRelist(cluster);
  const loaded = median(await repeat(5, () => loading(cluster)));
  const started = await startUp(browser, cluster);
  const kubectl = await kubectlNodes(cluster);
  return { ...started, memory, loaded, kubectl };
}

async function dashboards(browser, usualCluster, largeDeck) {
  const usualDeck = await Console.start({ kubeconfig: usualCluster.admin });
  await allLive(usualDeck);
  await sleep(SETTLING);
  const openings = [usualDeck, largeDeck].map((deck) => () => firstRows(browser, deck));
  const [usual, large] = (await inTurn(15, openings)).map(median);
  await usualDeck.stop();
  return { usual, large };
}

export async function reportOpening({ browser, deck }, usualCluster, large) {
  const dashboard = await dashboards(browser, usualCluster, deck);
  const [faster, slower] = [large.kubectl / dashboard.large, dashboard.large / dashboard.usual];
  report(
    "Dashboard, empty cache, until rows are painted",
    `${round(dashboard.large)} ms: 1/${faster.toFixed(1)} of kubectl`,
    "1/5",
    faster >= 5,
  );
  report(
    "The same, against the usual fleet",
    `${slower.toFixed(2)} × ${round(dashboard.usual)} ms`,
    "1.5 ×",
    slower <= 1.5,
  );
  const api = await apiNodes(deck);
  report(
    "All Nodes from the API",
    `${round(api)} ms: ${round(large.kubectl / api)} × faster than kubectl`,
    "50 ×",
    large.kubectl / api >= 50,
  );
  report(
    "Start-up until all Nodes and Pods are known",
    `${seconds(large.loaded)}: ${(large.loaded / large.kubectl).toFixed(2)} × kubectl`,
    "2 ×",
    large.loaded <= 2 * large.kubectl,
  );
  report(
    "Pools on screen after start-up",
    `${seconds(large.rows)}; Nodes and Pods at ${seconds(large.loadedBesidePage)}`,
    "earlier",
    large.rows < large.loadedBesidePage,
  );
}

export function reportFleetPage({ one, all }) {
  report(
    `The fleet page with ${CLUSTERS} usual clusters, until all are painted`,
    `${round(all)} ms: ${(all / one).toFixed(2)} × one cluster's dashboard`,
    "1.5 ×",
    all <= 1.5 * one,
  );
}

export async function reportStreams({ browser, cluster, deck, nodes }) {
  const lag = await behindKubectl(browser, deck, cluster);
  report(
    "A change painted, after `kubectl get --watch`, p95",
    `${round(lag)} ms`,
    "100 ms",
    lag <= 100,
  );
  const wire = await traffic(browser, deck, cluster, nodes);
  report(
    "Download before the first rows, with the typeface",
    `${round(wire.download / 1000)} KB`,
    "400 KB",
    wire.download <= 400_000,
  );
  report(
    `Traffic under ${wire.rate} heartbeats a second`,
    `${round(wire.perSecond)} B/s`,
    "1 KB/s",
    wire.perSecond < 1000,
  );
  const measures = [1, 500].map((count) => () => streams(cluster, deck, count));
  const [one, many] = (await inTurn(3, measures)).map((rounds) => ({
    delay: quantile(
      rounds.flatMap(({ delays }) => delays),
      0.95,
    ),
    watches: rounds.map(({ watches }) => watches),
  }));
  // Only the first round is free of what 500 streams may leave behind.
  const [before, most] = [one.watches[0], Math.max(...many.watches)];
  report(
    "The API server's watches, 500 streams",
    `${most}, and ${before} with one`,
    "no more",
    most <= before,
  );
  report(
    "Delay with 500 streams, p95",
    `${round(many.delay)} ms: ${(many.delay / one.delay).toFixed(1)} × that of one`,
    "2 ×",
    many.delay <= 2 * one.delay,
  );
}

const longest = (tasks) =>
  tasks.length > 0 ? `${tasks.length}, the longest ${round(Math.max(...tasks))} ms` : "none";

export async function reportHandling({ browser, cluster, deck, nodes }) {
  const typing = await keystroke(browser, deck);
  report(
    "A keystroke until findings, 200 lines, p95",
    `${round(typing)} ms`,
    "50 ms",
    typing <= 50,
  );
  const handle = () => handling(browser, deck, cluster, nodes);
  const stolenBefore = stolenTime();
  const { steps, rate, tasks } = await handle();
  const stolen = stolenTime() - stolenBefore;
  report(
    `Tasks over 50 ms in ${steps} sorts, keys and scrolls, ${rate} changes a second`,
    `${longest(tasks)}; the host withheld the cores for ${stolen} ms`,
    "none",
    tasks.length === 0,
  );
  const onProcessor = await longestOnProcessor(browser, handle);
  report(
    "The same again: the longest task in processor time",
    `${round(onProcessor)} ms`,
    "50 ms",
    onProcessor <= 50,
  );
}

export async function reportMemory({ browser, cluster, deck, nodes }, usual, large) {
  const tab = await tabMemory(browser, deck, cluster, nodes, 10);
  const steady = Math.max(...tab.slice(5)) <= 1.05 * Math.max(...tab.slice(0, 5));
  report(
    "A tab's memory under churn, minute by minute",
    `${tab.map(round).join(", ")} MB`,
    "150 MB, not growing",
    Math.max(...tab) < 150 && steady,
  );
  const burst = await podBurst(browser, deck, cluster);
  const what = "Tasks over 50 ms while 3,000 Pods are created";
  report(what, longest(burst), "none", burst.length === 0);
  report(
    "Backend memory, peak, with a relist",
    `${round(large.memory)} MB: ${(large.memory / usual.memory).toFixed(1)} × the usual fleet's`,
    "150 MB, 10 ×",
    large.memory <= Math.min(150, 10 * usual.memory),
  );
  const peak = megabytes(deck.process.pid, "VmHWM");
  const after = "Backend memory, peak, through all of the above";
  report(after, `${round(peak)} MB`, "150 MB", peak <= 150);
}

export async function reportHugePool({ browser, cluster, deck, nodes }) {
  const bytes = await trafficOfHugePool(browser, deck, cluster, nodes);
  const what = `Traffic to the page of a ${HUGE.toLocaleString("en")}-Node pool when one Pod ends`;
  report(what, `${bytes} bytes at most`, "2 KB", bytes < 2000);
}
