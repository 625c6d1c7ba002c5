// Prints the figures of docs/performance.md. It needs Linux, about 8 GB of memory, and half an hour.
import { cpus } from "node:os";
import { chromium } from "@playwright/test";
import { launchOptions } from "../support/browser";
import { Console } from "../support/console";
import { allLive } from "./backend";
import { fleetPage } from "./clusters";
import { clusterOf, nodeName, PODS, pod } from "./fleet";
import { reportPlanning } from "./plan";
import { theRecord } from "./record";
import {
  basics,
  reportFleetPage,
  reportHandling,
  reportHugePool,
  reportMemory,
  reportOpening,
  reportStreams,
} from "./reports";
import { reportRights } from "./rights";

const [USUAL, LARGE] = [50, 500];
const nodes = LARGE * 10;

const browser = await chromium.launch(launchOptions);
const usualCluster = await clusterOf(USUAL);
const usual = await basics(browser, usualCluster);
await usual.deck.stop();
const fleet = await fleetPage(browser, usualCluster, USUAL);
const cluster = await clusterOf(LARGE);
const { deck, ...large } = await basics(browser, cluster);

const size = async (path) =>
  (JSON.stringify(await cluster.write("GET", path)).length / 1000).toFixed(1);
console.log(`${cpus().length} × ${cpus()[0].model}, Chromium ${browser.version()}.`);
console.log(
  `A Node is ${await size(`/api/v1/nodes/${nodeName(0)}`)} KB ` +
    `and a Pod ${await size(`${PODS}/${pod(0, 1).metadata.name}`)} KB.`,
);
const [slow, quick] = [large, usual].map(({ kubectl }) => Math.round(kubectl));
console.log(`kubectl get nodes: ${slow} ms; on the usual fleet, ${quick} ms.\n`);
console.log("| | Measured | Target | Met |\n|---|---|---|---|");

const site = { browser, cluster, deck, nodes };
await reportOpening(site, usualCluster, large);
await usualCluster.stop();
reportFleetPage(fleet);
await reportStreams(site);
await reportHandling(site);
await reportMemory(site, usual, large);
await deck.stop();

// These change the fleet, so they come last.
await reportRights(cluster);
await reportPlanning(cluster);
await theRecord(cluster, nodes);
const last = await Console.start({ kubeconfig: cluster.admin });
await allLive(last);
await reportHugePool({ ...site, deck: last });
await Promise.all([browser.close(), last.stop(), cluster.stop()]);
