// Whether one change costs the same however large the fleet is, and however many Pods wait.
import { Console } from "../support/console";
import { sleep, until } from "../support/processes";
import { allLive, isRecording, processorTime } from "./backend";
import { report } from "./figures";
import { clusterOf, inParallel, PODS, pod, poolName, removePod, USUAL } from "./fleet";
import { closeAll, openStreams } from "./streams";

const [PENDING, PENDING_RUNS] = [2000, 20];
/** Two of the periods in which the backend judges every pool again. */
const SECONDS = 30;
/** Longer than the time within which a stream puts changes in one frame. */
const GAP_MS = 60;

const placed = (turn) => pod(10 * (turn % USUAL), 0);

/** Each run asks for a pool of its own. */
function pending(number) {
  const run = number % PENDING_RUNS;
  const { metadata, spec } = pod(10 * run, 0);
  const nodeSelector = { "compute.coreweave.com/node-pool": poolName(run) };
  return {
    metadata: { ...metadata, name: `pending-${number}` },
    spec: { containers: spec.containers, nodeSelector },
  };
}

/**
 * Ends Pods and makes them again, and gives how many changes that was. It does not catch up after a
 * slow write: changes in a burst share a frame, and would look cheaper.
 */
async function change(cluster, podOf) {
  const end = performance.now() + SECONDS * 1000;
  let turns = 0;
  for (; performance.now() < end; turns++) {
    await removePod(cluster, PODS, podOf(turns)).then(() => sleep(GAP_MS));
    await cluster.write("POST", PODS, podOf(turns)).then(() => sleep(GAP_MS));
  }
  return 2 * turns;
}

/** Milliseconds of processor time for a change, beyond what the backend uses at rest. */
async function costOfChange({ cluster, deck }, podOf) {
  const streams = await openStreams(deck, 1);
  const atStart = processorTime(deck.process);
  await sleep(SECONDS * 1000);
  const resting = processorTime(deck.process) - atStart;
  streams[0].reads = 0;
  const made = await change(cluster, podOf);
  const busy = processorTime(deck.process) - atStart - resting;
  closeAll(streams);
  return { cost: (busy - resting) / made, wasTold: streams[0].reads > 0.9 * made };
}

async function watched(cluster) {
  const deck = await Console.start({ kubeconfig: cluster.admin });
  await allLive(deck);
  await until("recording", () => isRecording(deck), 120);
  return { cluster, deck };
}

function compare(what, one, other, most) {
  const [ratio, wereTold] = [one.cost / other.cost, one.wasTold && other.wasTold];
  const figure = `${one.cost.toFixed(2)} ms: ${ratio.toFixed(2)} × ${other.cost.toFixed(2)} ms`;
  const met = wereTold && ratio > 0 && ratio <= most;
  report(what, figure + (wereTold ? "" : "; frames are missing"), `${most} ×`, met);
}

export async function reportChanges(cluster) {
  const [usual, large] = [await watched(await clusterOf(USUAL)), await watched(cluster)];
  // At the same time, so that a machine that slows down affects both alike.
  const [few, many] = await Promise.all([usual, large].map((site) => costOfChange(site, placed)));
  await Promise.all([usual.deck.stop(), usual.cluster.stop()]);
  compare("One Pod's change in a 10-Node pool, at 5,000 Nodes against 500", many, few, 1.5);

  await inParallel(0, PENDING, (number) => cluster.write("POST", PODS, pending(number)));
  const waiting = await costOfChange(large, pending);
  await large.deck.stop();
  compare("One Pending Pod's change among 2,000, against a placed Pod's", waiting, many, 3);
}
