// How long the dashboard and the fleet page take to open.
import { Console } from "../support/console";
import { sleep, until } from "../support/processes";
import { kubectlNodes, settledDeck } from "./backend";
import { inTurn, median, repeat, report } from "./figures";
import { clusterOf, USUAL } from "./fleet";
import { firstRows, launch, open } from "./page";

const CLUSTERS = 20;

/** Until rows are painted, and the page counts this many pools. */
async function paints(browser, deck, link, pools) {
  const counted = `window.counted = painted(() =>
    document.querySelector("tbody td") &&
    document.querySelector(".toolbar .note")?.textContent === "${pools} of ${pools}")`;
  const page = await open(browser, deck, "", { link, script: counted });
  return page.evaluate("counted").finally(() => page.close());
}

/** One API server stands for every cluster. */
async function fleetPage(browser, cluster, pools) {
  const entry = (_, number) => ({ name: `cluster-${number}`, kubeconfig: cluster.admin });
  const clusters = Array.from({ length: CLUSTERS }, entry);
  const deck = await Console.start({ settings: { clusters }, cluster: clusters[0].name });
  const isLoaded = async () => !(await deck.api("GET", "/api/v1/fleet/search")).body.partial;
  await until("every cluster", isLoaded, 300);
  await sleep(10_000);
  const times = await repeat(15, () => paints(browser, deck, deck.url, CLUSTERS * pools));
  await deck.stop();
  return median(times);
}

export async function reportOpening(cluster) {
  const [browser, usualCluster] = [await launch(), await clusterOf(USUAL)];
  const decks = await Promise.all([usualCluster, cluster].map(settledDeck));
  const kubectl = await kubectlNodes(cluster);
  const openings = decks.map((deck) => () => firstRows(browser, deck));
  const [usual, large] = (await inTurn(15, openings)).map(median);
  await Promise.all(decks.map((deck) => deck.stop()));
  const fleet = await fleetPage(browser, usualCluster, USUAL);
  await Promise.all([browser.close(), usualCluster.stop()]);

  const againstKubectl = (what, time, share) => {
    const figure = `${Math.round(time)} ms: 1/${(kubectl / time).toFixed(1)} of kubectl`;
    report(what, figure, `1/${share}`, time <= kubectl / share);
  };
  againstKubectl("Dashboard, empty cache, until rows are painted", large, 5);
  const figure = `${(large / usual).toFixed(2)} × ${Math.round(usual)} ms`;
  report("The same, against the usual fleet", figure, "1.5 ×", large <= 1.5 * usual);
  againstKubectl(`The fleet page with ${CLUSTERS} usual clusters, until all are painted`, fleet, 3);
}
