// The backend as a process.
import { readFileSync } from "node:fs";
import { Console } from "../support/console";
import { sleep, until } from "../support/processes";
import { median, repeat, timed } from "./figures";
import { poolName } from "./fleet";

export const megabytes = (pid, field) =>
  (Number(readFileSync(`/proc/${pid}/status`, "utf8").match(new RegExp(`${field}:\\s*(\\d+)`))[1]) *
    1024) /
  1e6;

/** In milliseconds, of all its threads, in the kernel too. */
export function processorTime({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ");
  return 10 * (Number(fields[13]) + Number(fields[14]));
}

const sources = async (deck, headers) =>
  (await deck.api("GET", `/pools/${poolName(0)}/diagnosis`, undefined, headers)).body.sources;
export const allLive = (deck, headers = undefined) =>
  until(
    "every watch",
    async () => Object.values(await sources(deck, headers)).every(({ state }) => state === "live"),
    300,
  );

export const kubectlNodes = async (cluster) =>
  median(await repeat(5, () => timed(() => cluster.kubectl("get", "nodes"))));

/** After a backend has listed everything, the API server is still collecting garbage. */
export async function settledDeck(cluster) {
  const deck = await Console.start({ kubeconfig: cluster.admin });
  await allLive(deck);
  await sleep(10_000);
  return deck;
}

export async function isRecording(deck, headers = undefined) {
  const path = `/usage?by=type&from=${Math.floor(Date.now() / 1000) - 8}`;
  return (await deck.api("GET", path, undefined, headers)).body.recordedSeconds > 0;
}
