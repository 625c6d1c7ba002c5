// The fleet page, against one cluster's dashboard.
import { Console } from "../support/console";
import { sleep, until } from "../support/processes";
import { inTurn, median } from "./figures";
import { open } from "./page";

export const CLUSTERS = 20;

/** Until rows are painted, and the page counts this many pools. */
async function paints(browser, deck, link, pools) {
  const counted = `window.counted = painted(() =>
    document.querySelector("tbody td") &&
    document.querySelector(".toolbar .note")?.textContent === "${pools} of ${pools}")`;
  const page = await open(browser, deck, "", { link, script: counted });
  return page.evaluate("counted").finally(() => page.close());
}

/** One API server stands for every cluster. */
export async function fleetPage(browser, cluster, pools) {
  const entry = (_, number) => ({ name: `cluster-${number}`, kubeconfig: cluster.admin });
  const clusters = Array.from({ length: CLUSTERS }, entry);
  const deck = await Console.start({ settings: { clusters }, cluster: clusters[0].name });
  const isLoaded = async () => !(await deck.api("GET", "/api/v1/fleet/search")).body.partial;
  await until("every cluster", isLoaded, 300);
  await sleep(10_000);
  const times = await inTurn(15, [
    () => paints(browser, deck, deck.link(), pools),
    () => paints(browser, deck, deck.url, CLUSTERS * pools),
  ]);
  await deck.stop();
  const [one, all] = times.map(median);
  return { one, all };
}
