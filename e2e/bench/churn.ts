// What the backend costs under churn, against the least that kubectl can do with the same changes.
import { Console } from "../support/console";
import { sleep, start, until } from "../support/processes";
import { as, behindProxy } from "../support/team";
import { allLive, isRecording, megabytes, processorTime } from "./backend";
import { repeat, report } from "./figures";
import { churn, inParallel, PODS, pod, removePod, steadily } from "./fleet";
import { closeAll, openStreams } from "./streams";
import { addWaitingRuns, RUNS } from "./waiting";

const [USERS, STREAMS] = [40, 500];
const POD_CHANGES_A_SECOND = 20;
/** Two of the periods in which the backend judges every pool again. */
const SECONDS = 30;

const team = (number) => `team-${number}`;
const asTeam = (number) => as(team(number), "teams");
const podsOf = (number) => `/api/v1/namespaces/${team(number)}/pods`;
/** Each team works on a Node in a pool of its own. */
const nodeOf = (number) => 10 * number;
const work = (number) => pod(nodeOf(number), 0);

/** Each user sees all but the Pods, and of those only one namespace's. */
async function addTeams(cluster) {
  await cluster.namespace("pooldeck");
  const everyone = { kind: "Group", name: "pd:teams" };
  const shared = [["nodepools nodes events daemonsets", "get list"]];
  await cluster.grant("teams", shared, { subject: everyone });
  await inParallel(0, USERS, async (number) => {
    const namespace = team(number);
    const subject = { kind: "User", name: `pd:${namespace}` };
    await cluster.namespace(namespace);
    await cluster.grant(namespace, [["pods", "list"]], { subject, namespace });
    await cluster.write("POST", podsOf(number), pod(nodeOf(number), 1));
    await removePod(cluster, PODS, work(number));
  });
}

/** Nodes change, and the teams start and end their Pods in turn. */
function churnBoth(cluster) {
  const working = new Set();
  const changePod = (turn) => {
    const number = turn % USERS;
    if (working.delete(number)) return removePod(cluster, podsOf(number), work(number));
    working.add(number);
    return cluster.write("POST", podsOf(number), work(number));
  };
  return async (during) => {
    const stops = [churn(cluster, true), steadily(POD_CHANGES_A_SECOND, changePod)];
    return { ...(await during()), rates: await Promise.all(stops.map((stop) => stop())) };
  };
}

/** Each lists everything before it watches, which is not counted. */
async function startKubectls(cluster, underChurn) {
  const watch = ["--kubeconfig", cluster.admin, "--watch-only", "-o", "name"];
  const kubectls = [["nodes"], ["pods", "-A"]].map((what) =>
    start("kubectl", ["get", ...what, ...watch]),
  );
  const areWatching = async () => {
    await underChurn(() => sleep(200));
    return kubectls.every(({ stdout }) => stdout) || sleep(3000);
  };
  await until("both kubectls", areWatching, 600);
  return kubectls;
}

async function watchCount(cluster) {
  const count = async () => {
    const lines = (await cluster.write("GET", "/metrics")).match(
      /^apiserver_longrunning_requests.*"WATCH".*$/gm,
    );
    return lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  };
  // A watch that is being renewed is missing for a moment.
  return Math.max(...(await repeat(3, count)));
}

export async function reportChurn(cluster) {
  await addTeams(cluster);
  await addWaitingRuns(cluster);
  const underChurn = churnBoth(cluster);
  const kubectls = await startKubectls(cluster, underChurn);

  /** Gives the API server's watches while the streams were open. */
  async function measure(what, most, deck, streams) {
    const processes = [deck.process, ...kubectls];
    const { shares, fewestFrames, rates } = await underChurn(async () => {
      await sleep(3000);
      const before = processes.map(processorTime);
      for (const stream of streams) stream.reads = 0;
      await sleep(SECONDS * 1000);
      return {
        shares: processes.map((each, at) => (processorTime(each) - before[at]) / SECONDS / 10),
        fewestFrames: Math.min(...streams.map(({ reads }) => reads)),
      };
    });
    const [own, theirs] = [shares[0], shares[1] + shares[2]];
    const wereTold = fewestFrames >= 2 * SECONDS;
    report(
      `Processor time under churn, recording, ${RUNS} runs waiting, ${what}`,
      `${own.toFixed(1)}% of a core: ${(own / theirs).toFixed(2)} × the kubectls' ` +
        `${theirs.toFixed(1)}%, at ${rates.join(" Nodes and ")} Pods a second` +
        (wereTold ? "" : "; frames are missing"),
      `${most} ×`,
      wereTold && own < most * theirs,
    );
    return watchCount(cluster).finally(() => closeAll(streams));
  }

  const deck = await Console.start({ kubeconfig: cluster.admin });
  await allLive(deck);
  await until("recording", () => isRecording(deck), 120);
  const one = await measure("with one page open", 1, deck, await openStreams(deck, 1));
  const many = await measure(`with ${STREAMS} streams`, 4, deck, await openStreams(deck, STREAMS));
  const watches = `${many}, and ${one} with one`;
  report(`The API server's watches, ${STREAMS} streams`, watches, "no more", many <= one);
  const peak = megabytes(deck.process.pid, "VmHWM");
  report("Backend memory, peak, through both", `${Math.round(peak)} MB`, "150 MB", peak <= 150);
  await deck.stop();

  const rbac = { prefix: "pd:", groups: ["teams"] };
  const hosted = await behindProxy(cluster, { settings: { rbac } });
  await allLive(hosted, asTeam(0));
  await until("recording", () => isRecording(hosted, asTeam(0)), 120);
  const users = await openStreams(hosted, USERS, asTeam);
  await measure(`with ${USERS} users of differing rights`, 2, hosted, users);
  await Promise.all([hosted, ...kubectls].map((each) => each.stop()));
}
