// The month of a fleet of 20 clusters, each with a generated year.
import { Console } from "../support/console";
import { folder, sleep, until } from "../support/processes";
import { isRecording, kubectlNodes } from "./backend";
import { median, repeat, report, timed } from "./figures";
import { clusterOf, USUAL } from "./fleet";

const CLUSTERS = 20;

export async function reportMoney(large) {
  const kubectl = await kubectlNodes(large);
  const [cluster, args] = [await clusterOf(USUAL), ["--data-dir", folder()]];
  const generator = await Console.start({
    kubeconfig: cluster.admin,
    args: [...args, "--simulate-year"],
  });
  await until("the year", async () => (await sleep(3000)) ?? isRecording(generator), 1200);
  await generator.stop("SIGTERM");

  // One API server and its ledger stand for every cluster, and each is read anew.
  const entry = (_, number) => ({ name: `cluster-${number}`, kubeconfig: cluster.admin });
  const clusters = Array.from({ length: CLUSTERS }, entry);
  const deck = await Console.start({ settings: { clusters }, cluster: clusters[0].name, args });
  const isLoaded = async () => !(await deck.api("GET", "/api/v1/fleet/search")).body.partial;
  await until("every cluster", isLoaded, 300);
  await sleep(10_000);
  const today = new Date();
  const month = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - 2));
  const route = `/api/v1/fleet/statement?basis=invoice&month=${month.toISOString().slice(0, 7)}`;
  const time = median(await repeat(7, () => timed(() => deck.api("GET", route))));
  const { rows, clusters: counted } = (await deck.api("GET", route)).body;
  report(
    `A month's statement for ${counted.length} clusters and ${rows.length} teams`,
    `${Math.round(time)} ms: ${(time / kubectl).toFixed(2)} × kubectl`,
    "0.5 ×",
    time <= kubectl / 2 && counted.length === CLUSTERS && rows.length > 100,
  );
  await deck.stop();
  await cluster.stop();
}
