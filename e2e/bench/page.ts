// What is measured in the browser. A paint is taken to be over at the first task after its
// animation frame.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chromium } from "@playwright/test";
import { stringify } from "yaml";
import { launchOptions } from "../support/browser";
import { pool, RESOURCE } from "../support/cluster";
import { sleep, until } from "../support/processes";
import { megabytes } from "./backend";
import { quantile, repeat } from "./figures";
import { churn, inParallel, PODS, pod, poolName } from "./fleet";

const PROBES = `
  window.painted = (test) => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!test()) return;
      observer.disconnect();
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(performance.now());
      requestAnimationFrame(() => port2.postMessage(0));
    });
    observer.observe(document, { subtree: true, childList: true, characterData: true });
  });
  window.firstRows = painted(() => document.querySelector("tbody td"));
  addEventListener("keydown", (event) => { window.pressedAt = event.timeStamp; }, true);`;

export const launch = () => chromium.launch(launchOptions);

/** A page in a context of its own, so with an empty cache. */
export async function open(browser, deck, path = "", { link = deck.link(), script = "" } = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.addInitScript(PROBES + script);
  await deck.signIn(page);
  // The tab exists before anyone types an address in it.
  await sleep(500);
  await page.goto(link + path, { waitUntil: "commit" });
  return page;
}

export async function firstRows(browser, deck) {
  const page = await open(browser, deck);
  return page.evaluate("firstRows").finally(() => page.close());
}

/** The p95 of how long after `kubectl get --watch` prints a change the page has painted it. */
export async function behindKubectl(browser, deck, cluster) {
  const page = await open(browser, deck);
  await page.evaluate("firstRows");
  const watch = spawn("kubectl", [
    "--kubeconfig",
    cluster.admin,
    "get",
    RESOURCE,
    poolName(0),
    "--watch",
  ]);
  await once(watch.stdout, "data");
  await sleep(1000);
  const lags = await repeat(60, async (turn) => {
    const targetNodes = 100 + turn;
    await page.evaluate(
      `window.seen = painted(() => document.querySelector("tbody tr").textContent.includes("/ ${targetNodes}")); 0`,
    );
    const printed = once(watch.stdout, "data").then(() => Date.now());
    await cluster.patchPool(poolName(0), { spec: { targetNodes } });
    const lag =
      -(await printed) + (await page.evaluate("seen.then((at) => performance.timeOrigin + at)"));
    await sleep(150);
    return lag;
  });
  watch.kill();
  await page.close();
  await cluster.patchPool(poolName(0), { spec: { targetNodes: 10 } });
  return quantile(lags, 0.95);
}

/**
 * Playwright finds elements with a script of its own in the page, so that is done before the
 * measuring starts.
 */
async function centres(page, selectors) {
  const boxes = await Promise.all(
    selectors.map((selector) => page.locator(selector).first().boundingBox()),
  );
  return boxes.map(({ x, y, width, height }) => [x + width / 2, y + height / 2]);
}

export async function handling(browser, deck, cluster) {
  const page = await open(browser, deck, "/nodes");
  await page.evaluate("firstRows");
  const headers = ["status", "pool", "gpus", "name"].map(
    (column) => `th[data-column=${column}] button`,
  );
  const [table, search, ...sorts] = await centres(page, [
    ".nodes",
    "input[type=search]",
    ...headers,
  ]);
  const stop = churn(cluster, true);
  await sleep(5000);
  const steps = [
    ...sorts.flatMap((at) => [at, at]).map((at) => () => page.mouse.click(...at)),
    () => page.mouse.click(...search),
    ...["p", "o", "o", "l", "-", "1", "2", ...Array(7).fill("Backspace")].map(
      (key) => () => page.keyboard.press(key),
    ),
    () => page.mouse.move(...table),
    ...[...Array(20).fill(300), ...Array(10).fill(9000), -1e6].map(
      (pixels) => () => page.mouse.wheel(0, pixels),
    ),
  ];
  const longest = await longestTask(page, async () => {
    for (const step of [...steps, ...steps, ...steps]) await step().then(() => sleep(150));
  });
  const rate = await stop();
  await page.close();
  return { longest, rate, steps: steps.length * 3 };
}

/** The most processor time that one task of the page's main thread takes during `work`. */
async function longestTask(page, work) {
  const browser = page.context().browser();
  await browser.startTracing(undefined, {
    categories: ["devtools.timeline", "disabled-by-default-devtools.timeline"],
  });
  // The mark tells the page's thread, and leaves out the start of the tracing itself.
  await page.evaluate("console.timeStamp()");
  await work();
  const events = JSON.parse((await browser.stopTracing()).toString()).traceEvents;
  const mark = events.find(({ name }) => name === "TimeStamp");
  const main = events.filter(({ pid, tid }) => pid === mark.pid && tid === mark.tid);
  const tasks = main.filter(({ name, ts }) => name === "RunTask" && ts > mark.ts);
  if (tasks.length === 0) throw new Error("The trace has no task of the page.");
  return tasks.reduce((most, { tdur = 0 }) => Math.max(most, tdur), 0) / 1000;
}

export async function podBurst(browser, deck, cluster) {
  const page = await open(browser, deck);
  await page.evaluate("firstRows");
  // The other screens are fetched meanwhile.
  await sleep(5000);
  const work = (index) => ({ ...pod(index % 500, 0), metadata: { name: `burst-${index}` } });
  const burst = () => inParallel(0, 3000, (index) => cluster.write("POST", PODS, work(index)));
  return longestTask(page, burst).finally(() => page.close());
}

/** The renderer's private memory, once a minute, on the Node table. */
export async function tabMemory(browser, deck, cluster, minutes) {
  const page = await open(browser, deck, "/nodes");
  await page.evaluate("firstRows");
  const [session, stop] = [await browser.newBrowserCDPSession(), churn(cluster, true)];
  const samples = await repeat(minutes, async () => {
    await sleep(60_000);
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    return Math.max(
      ...processInfo
        .filter(({ type }) => type === "renderer")
        .map(({ id }) => megabytes(id, "RssAnon")),
    );
  });
  await stop();
  await page.close();
  return samples;
}

/** The p95 of the time from a key that makes or mends an error until the findings are painted. */
export async function keystroke(browser, deck) {
  const page = await open(browser, deck, "/new");
  const nodeLabels = Object.fromEntries(
    Array.from({ length: 192 }, (_, index) => [`example.com/label-${index}`, `value-${index}`]),
  );
  await page.locator(".cm-content").click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(stringify(pool("long", { nodeLabels })).trimEnd());
  await until("the form", async () => (await page.locator(".form .row").count()) > 192);
  await sleep(500);
  const times = await repeat(60, async (turn) => {
    await page.evaluate(
      `window.seen = painted(() => document.querySelectorAll(".remarks li").length === ${1 - (turn % 2)}); 0`,
    );
    await page.keyboard.press(turn % 2 ? "Backspace" : "!");
    return page.evaluate("seen.then((at) => at - pressedAt)").finally(() => sleep(100));
  });
  await page.close();
  return quantile(times, 0.95);
}
