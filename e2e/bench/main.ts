// Prints the figures of docs/performance.md, for the parts that are named or else for all. It needs
// Linux and about 8 GB of memory.
import { cpus } from "node:os";
import { reportAsking } from "./asking";
import { reportChanges } from "./changes";
import { reportChurn } from "./churn";
import { clusterOf, LARGE } from "./fleet";
import { reportGuard } from "./guard";
import { reportHandling, reportTab } from "./handling";
import { reportMoney } from "./money";
import { reportOpening } from "./opening";
import { reportPlanning } from "./plan";
import { postgresql, reportRecord, sqlite } from "./record";
import { reportMemory, reportStarting } from "./starting";
import { reportTraffic } from "./traffic";
import { reportWaiting } from "./waiting";

const PARTS = {
  churn: reportChurn,
  changes: reportChanges,
  opening: reportOpening,
  handling: reportHandling,
  traffic: reportTraffic,
  tab: reportTab,
  starting: reportStarting,
  memory: reportMemory,
  plan: reportPlanning,
  guard: reportGuard,
  why: reportAsking,
  waiting: reportWaiting,
  money: reportMoney,
  sqlite: (cluster) => reportRecord(cluster, sqlite),
  postgresql: (cluster) => reportRecord(cluster, postgresql),
};

const [all, named] = [Object.keys(PARTS), process.argv.slice(2)];
const unknown = named.find((name) => !all.includes(name));
if (unknown) {
  console.error(`There is no part ${unknown}. The parts are: ${all.join(", ")}.`);
  process.exit(2);
}

console.log(`${cpus().length} × ${cpus()[0].model}.\n`);
console.log("| | Measured | Target | Met |\n|---|---|---|---|");
for (const name of named.length > 0 ? named : all) {
  const cluster = await clusterOf(LARGE);
  await PARTS[name](cluster);
  await cluster.stop();
}
