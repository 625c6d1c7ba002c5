// The speed and size of the record, with a generated year of the fleet.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { Console } from "../support/console";
import { postgres } from "../support/postgres";
import { folder, must, sleep, until } from "../support/processes";
import { allLive, isRecording, kubectlNodes, megabytes } from "./backend";
import { median, repeat, report, timed } from "./figures";
import { churn } from "./fleet";

const DAY = 86_400;
const CHURN_SECONDS = 45;

export async function sqlite() {
  const data = folder();
  const sizes = () => readdirSync(data).map((name) => statSync(join(data, name)).size);
  const size = async () => sizes().reduce((sum, bytes) => sum + bytes);
  return { name: "SQLite", args: ["--data-dir", data], env: {}, size, stop() {} };
}

export async function postgresql() {
  const { url, stop } = await postgres();
  const query = "SELECT pg_database_size(current_database())";
  const size = async () => Number(await must("psql", [url, "-tAc", query]));
  const env = { POOLDECK_DATABASE_URL: url };
  return { name: "PostgreSQL", args: ["--data-dir", folder()], env, size, stop };
}

export async function reportRecord(cluster, startDatabase) {
  const { name, args, env, size, stop } = await startDatabase();
  const options = { kubeconfig: cluster.admin, args, env };
  const generator = await Console.start({ ...options, args: [...args, "--simulate-year"] });
  await until("the year", async () => (await sleep(3000)) ?? isRecording(generator), 1200);
  await generator.stop("SIGTERM");
  const gigabytes = (await size()) / 1e9;
  report(`${name}: a year`, `${gigabytes.toFixed(2)} GB`, "2 GB", gigabytes <= 2);

  const deck = await Console.start(options);
  await allLive(deck);
  await until("recording", () => isRecording(deck), 120);
  const kubectl = await kubectlNodes(cluster);
  const now = Math.floor(Date.now() / 1000);
  const today = new Date();
  // In New York, so that both ends fall inside a day.
  const month = (back) => Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - back, 1, 5) / 1000;
  // At some hours, no generated run has failed within the last day.
  const { stalls } = (await deck.api("GET", `/reliability?from=${now - 7 * DAY}`)).body;
  const [{ run }] = stalls.byRun;
  const queries = [
    ["a run's page", `/run?name=${run}`, ({ attempts, restart }) => attempts.length > 1 && restart],
    ["a year's chart", `/usage/chart?from=${now - 365 * DAY}`, ({ bars }) => bars.length > 360],
    [
      "a month's table by team",
      `/usage?by=team&from=${month(2)}&to=${month(1)}`,
      ({ rows }) => rows.length > 200,
    ],
  ];
  for (const [what, route, isWhole] of queries) {
    const time = median(await repeat(7, () => timed(() => deck.api("GET", route))));
    const met = time <= kubectl / 10 && isWhole((await deck.api("GET", route)).body);
    const figure = `${Math.round(time)} ms: 1/${(kubectl / time).toFixed(1)} of kubectl`;
    report(`${name}: ${what}`, figure, "1/10", met);
  }
  const stopChurn = churn(cluster, true);
  await sleep(CHURN_SECONDS * 1000);
  await stopChurn();
  const peak = megabytes(deck.process.pid, "VmHWM");
  report(`${name}: backend memory, peak`, `${Math.round(peak)} MB`, "150 MB", peak <= 150);
  await deck.stop();
  stop();
}
