// What a Pod's change costs when the users who watch have different rights.
import { get } from "node:http";
import { sleep, until } from "../support/processes";
import { as, behindProxy } from "../support/team";
import { allLive, processorTicks } from "./backend";
import { report } from "./figures";
import { inParallel, makeReady, PODS, pod } from "./fleet";

const USERS = 40;
/** Two of the periods in which the backend judges every pool again. */
const SECONDS = 30;
/** Longer than the time within which a stream puts changes in one frame. */
const GAP_MS = 50;

const team = (number) => `team-${number}`;
const podsOf = (number) => `/api/v1/namespaces/${team(number)}/pods`;
/**
 * Each team works on a Node in a pool of its own, past those that the burst of Pods has filled. On a
 * Node that is full or not ready, a Pod would change no row.
 */
const nodeOf = (number) => 1000 + 10 * number;
const work = (number) => pod(nodeOf(number), 0);
const remove = (cluster, pods, { metadata }) =>
  cluster.write("DELETE", `${pods}/${metadata.name}?gracePeriodSeconds=0`);

/** Each user sees all but the Pods, and of those only one namespace's. */
async function addTeams(cluster) {
  const everyone = { kind: "Group", name: "pd:teams" };
  const shared = [["nodepools nodes events daemonsets", "get list"]];
  await cluster.grant("teams", shared, { subject: everyone });
  await inParallel(0, USERS, async (number) => {
    const namespace = team(number);
    const subject = { kind: "User", name: `pd:${namespace}` };
    await cluster.namespace(namespace);
    await cluster.grant(namespace, [["pods", "list"]], { subject, namespace });
    await cluster.write("POST", podsOf(number), pod(nodeOf(number), 1));
    await makeReady(cluster, nodeOf(number));
    await remove(cluster, PODS, work(number));
  });
}

/** A stream as a page opens it, with a count of the frames that had rows. */
function follow(deck, number) {
  const stream = { changes: 0, hasInfo: false };
  const url = `${deck.url}/api/v1/clusters/test/stream?info=true`;
  stream.request = get(url, { headers: as(team(number), "teams") }, (response) =>
    response.setEncoding("latin1").on("data", (text) => {
      stream.changes += text.split('"put":[{').length - 1;
      stream.hasInfo ||= text.includes('"info":{');
    }),
  ).on("error", () => {});
  return stream;
}

/**
 * The teams start and end their Pods in turn, and this gives how many changes that made. It does
 * not catch up after a slow write: changes in a burst share a frame, and would look cheaper.
 */
async function change(cluster) {
  const end = performance.now() + SECONDS * 1000;
  const paced = (write) => write.then(() => sleep(GAP_MS));
  let turns = 0;
  while (performance.now() < end) {
    const number = turns++ % USERS;
    await paced(cluster.write("POST", podsOf(number), work(number)));
    await paced(remove(cluster, podsOf(number), work(number)));
  }
  return 2 * turns;
}

/** Milliseconds of processor time for a change, beyond what the same streams cost at rest. */
async function costOfChange(cluster, deck, users) {
  const streams = Array.from({ length: users }, (_, number) => follow(deck, number));
  await until("the streams", () => streams.every(({ hasInfo }) => hasInfo), 120);
  const atStart = processorTicks(deck);
  await sleep(SECONDS * 1000);
  const resting = processorTicks(deck) - atStart;
  const made = await change(cluster);
  const busy = processorTicks(deck) - atStart - resting;
  for (const { request } of streams) request.destroy();
  const wereTold = streams.every(({ changes }) => changes > 0.9 * made);
  return { cost: (10 * (busy - resting)) / made, resting: resting / SECONDS, made, wereTold };
}

export async function reportRights(cluster) {
  await cluster.namespace("pooldeck");
  await addTeams(cluster);
  const rbac = { prefix: "pd:", groups: ["teams"] };
  const deck = await behindProxy(cluster, { settings: { rbac } });
  await allLive(deck, as(team(0), "teams"));
  const one = await costOfChange(cluster, deck, 1);
  const all = await costOfChange(cluster, deck, USERS);
  await deck.stop();
  const ratio = all.cost / one.cost;
  const wereTold = one.wereTold && all.wereTold;
  report(
    `Processor time for a Pod change, ${USERS} users of differing rights`,
    `${all.cost.toFixed(1)} ms: ${ratio.toFixed(1)} × one user's, of ${all.made} changes; ` +
      `${all.resting.toFixed(1)}% of a core at rest${wereTold ? "" : "; frames are missing"}`,
    "3 ×",
    wereTold && ratio <= 3,
  );
}
