import { test as base, expect } from "@playwright/test";
import { Cluster, POOLS } from "./cluster";
import { Console } from "./console";
import { Kubernetes } from "./kubernetes";
import { binary, file } from "./processes";

export { expect };

export const standInCwic = () =>
  file("cwic", `#!/bin/sh\nexec '${binary("pooldeck-sandbox")}' cwic "$@"\n`, 0o700);

export const test = base.extend({
  /** One API server for each worker, with the simulated controller. */
  sharedCluster: [
    async ({ browserName: _ }, use) => {
      const cluster = await Cluster.start();
      await cluster.namespace("pooldeck");
      await use(cluster);
      await cluster.stop();
    },
    { scope: "worker", timeout: 120_000 },
  ],

  cluster: async ({ sharedCluster }, use) => {
    await use(sharedCluster);
    await sharedCluster.clear();
  },

  /** The test's cluster gets the real scheduler and controllers, and Pods that start and end. */
  kubernetes: async ({ cluster }, use) => {
    const kubernetes = await Kubernetes.start(cluster);
    await use(kubernetes);
    await kubernetes.stop();
  },

  /** Registers something with a `stop`, to be stopped after the test. */
  own: async ({ browserName: _ }, use) => {
    const owned = [];
    await use(async (starting) => owned[owned.push(await starting) - 1]);
    for (const thing of owned.reverse()) await thing.stop();
  },

  deck: async ({ cluster, own }, use) => {
    await use(
      await own(
        Console.start({
          kubeconfig: cluster.admin,
          args: ["--namespace", "pooldeck", "--cwic", standInCwic()],
        }),
      ),
    );
  },

  /** Gives a demo that runs from its first use until the worker ends. */
  sharedDemo: [
    async ({ browserName: _ }, use) => {
      let starting = null;
      await use(() => {
        starting ??= Console.start({ command: "demo" });
        return starting;
      });
      await (await starting)?.stop();
    },
    { scope: "worker" },
  ],

  /** A fresh demo. A test that changes nothing in it says `@shared-demo`, and skips the start. */
  demo: async ({ own, sharedDemo }, use, { tags }) => {
    const isShared = tags.includes("@shared-demo");
    const demo = await (isShared ? sharedDemo() : own(Console.start({ command: "demo" })));
    await use(demo);
    // The demo's own task goes on, and at some hours its schedule takes a step.
    const isOwn = ({ user, reason }) => user === "pooldeck:schedule" || /^Task /.test(reason);
    if (isShared) expect(demo.audit().filter((line) => !isOwn(line))).toEqual([]);
  },

  /**
   * A browser logs each refused request. A test that provokes one names it here; anything else
   * fails the test.
   */
  expectedErrors: async ({ browserName: _ }, use) => {
    await use([]);
  },

  // It depends on `own` so that pages close before their servers do.
  context: async ({ context, expectedErrors, own: _ }, use) => {
    const errors = [];
    context.on("console", (message) => {
      if (message.type() === "error") errors.push(`${message.text()} ${message.location().url}`);
    });
    context.on("weberror", (error) => errors.push(String(error.error().stack)));
    await use(context);
    await Promise.all(context.pages().map((page) => page.close()));
    expect(
      errors.filter((error) => !expectedErrors.some((pattern) => pattern.test(error))),
    ).toEqual([]);
  },
});

export const CONNECTION_ERRORS = /WebSocket connection|net::ERR_/;

export const row = (page, name) =>
  page.getByRole("row").filter({ has: page.getByRole("link", { name, exact: true }) });
export const button = (scope, name) =>
  scope.getByRole("button", { name, exact: typeof name === "string" });
export const dialog = (page) => page.getByRole("dialog");
export const editor = (page, name = "Manifest") => page.getByRole("textbox", { name, exact: true });

export async function choose(page, pool, action) {
  await button(page, `Actions for ${pool}`).click();
  await page.getByRole("menuitem", { name: action }).click();
}

/** Goes to a page that the sidebar has in its menu. */
export async function openFromMore(page, name) {
  await button(page, "More pages").click();
  await page.getByRole("menuitem", { name }).click();
}

export async function editorText(page, name = "Manifest") {
  await expect(editor(page, name)).toContainText(":");
  return (await editor(page, name).locator(".cm-line").allTextContents()).join("\n");
}

export async function setText(page, text, name = "Manifest") {
  await editor(page, name).click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

export async function replaceText(page, from, to, name = "Manifest") {
  await expect(editor(page, name)).toContainText(from.trim());
  await setText(page, (await editorText(page, name)).replace(from, to), name);
}

export async function submit(page) {
  await button(page, "Review").click();
  await button(dialog(page), /^Submit/).click();
  await expect(dialog(page)).toBeHidden();
}

export async function downloaded(page, trigger) {
  const [download] = await Promise.all([page.waitForEvent("download"), trigger()]);
  return Buffer.concat(await (await download.createReadStream()).toArray()).toString();
}

export async function isStale(page, why) {
  await expect(page.locator(".liveness")).toHaveText("Stale");
  await expect(page.getByRole("complementary", { name: "Live status" })).toContainText(why);
}

/** The dashboard says that it is live, and lists the pools and targets that kubectl does. */
export async function agreesWithKubectl(page, cluster) {
  const { items } = JSON.parse(await cluster.kubectl("get", "--raw", POOLS));
  await expect(page.locator(".liveness")).toHaveText("Live");
  await expect(page.locator(".pools tbody tr")).toHaveCount(items.length);
  for (const { metadata, spec } of items)
    await expect(row(page, metadata.name)).toContainText(`/ ${spec.targetNodes}`);
}
