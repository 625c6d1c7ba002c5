// What is measured without a browser.
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { Console, TOKEN } from "../support/console";
import { must, sleep, until } from "../support/processes";
import { FaultProxy } from "../support/proxy";
import { median, repeat, timed } from "./figures";
import { poolName } from "./fleet";

export const megabytes = (pid, field) =>
  (Number(readFileSync(`/proc/${pid}/status`, "utf8").match(new RegExp(`${field}:\\s*(\\d+)`))[1]) *
    1024) /
  1e6;

/** In hundredths of a second. */
export function processorTicks(deck) {
  const fields = readFileSync(`/proc/${deck.process.pid}/stat`, "utf8").split(" ");
  return Number(fields[13]) + Number(fields[14]);
}

/** How long the host of a virtual machine has kept its cores waiting, in milliseconds. */
export const stolenTime = () => 10 * Number(readFileSync("/proc/stat", "utf8").split(/ +/)[8]);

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

export async function apiNodes(deck) {
  const curl = [
    "-sf",
    "-o",
    "/dev/null",
    "-H",
    `Authorization: Bearer ${TOKEN}`,
    `${deck.url}/api/v1/clusters/test/nodes`,
  ];
  return median(await repeat(15, () => timed(() => must("curl", curl))));
}

/** The peak of a backend that lists everything, and then again because every watch has expired. */
export async function memoryWithRelist(cluster) {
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

/** The times from sending a change until a stream has it, and the API server's watches meanwhile. */
export async function streams(cluster, deck, count) {
  let [arrivals, opened, marker] = [[], 0, "never"];
  const sockets = Array.from({ length: count }, () => {
    let tail = "";
    const socket = connect(deck.port, "127.0.0.1")
      .setEncoding("latin1")
      .on("data", (text) => {
        if (text.includes(marker)) arrivals.push(performance.now());
        if (tail !== null) {
          tail = (tail + text).includes('"more":false') ? null : text.slice(-20);
          if (tail === null) opened++;
        }
      });
    socket.write(
      `GET /api/v1/clusters/test/stream HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${TOKEN}\r\n\r\n`,
    );
    return socket;
  });
  await until("the snapshots", () => opened === count);
  const delays = await repeat(100, async (turn) => {
    await sleep(100);
    const driver = `${count}00${turn}`;
    [arrivals, marker] = [[], `"driver":"${driver}"`];
    const start = performance.now();
    await cluster.patchPool(poolName(0), { spec: { gpu: { version: driver } } });
    await until("the change", () => arrivals.length === count);
    return arrivals.map((at) => at - start);
  });
  const watches = await watchCount(cluster);
  for (const socket of sockets) socket.destroy();
  return { delays: delays.flat(), watches };
}
