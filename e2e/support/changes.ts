// Every kind of change that the page makes, and ways to disturb the request that makes it.

import { EventEmitter, once } from "node:events";
import { stringify } from "yaml";
import { PAUSED, POOLS, pool } from "./cluster";
import { button, choose, dialog, setText } from "./fixtures";

const cordonOf = async (cluster, node) =>
  (await cluster.get("node", node)).status.conditions.find(
    ({ type }) => type === "AdminTemporaryFailure",
  );
const pausedPool = (cluster) => cluster.write("POST", POOLS, pool("p", {}, PAUSED));
const hasTarget = (target) => async (cluster) =>
  (await cluster.pool("p")).spec.targetNodes === target;

export async function reviewScale(page, target) {
  await choose(page, "p", "Scale");
  await page.getByLabel("Target Nodes").fill(String(target));
  await button(page, "Review").click();
}

/**
 * `review` leads up to the dialog's button, whose name is `send`, and gives what the change is
 * about. `isMade` asks the cluster.
 */
export const CHANGES = {
  "an edit": {
    send: "Submit",
    async review(cluster, deck, page) {
      await pausedPool(cluster);
      await deck.open(page, "/pools/p/edit");
      await page.getByLabel("Target Nodes").fill("3");
      await button(page, "Review").click();
      return "p";
    },
    isMade: hasTarget(3),
  },
  "a new pool": {
    send: "Submit",
    async review(_, deck, page) {
      await deck.open(page, "/new");
      await setText(page, stringify(pool("p", {}, PAUSED)));
      await button(page, "Review").click();
      return "p";
    },
    isMade: async (cluster) => (await cluster.pool("p")) !== undefined,
  },
  Scale: {
    send: "Submit",
    async review(cluster, deck, page) {
      await pausedPool(cluster);
      await deck.open(page);
      await reviewScale(page, 3);
      return "p";
    },
    isMade: hasTarget(3),
  },
  Revert: {
    send: "Submit",
    async review(cluster, deck, page) {
      await pausedPool(cluster);
      const edit = await deck.draft("p", (spec) => Object.assign(spec, { targetNodes: 1 }));
      await deck.api("PUT", "/pools/p/manifest", edit);
      await deck.open(page, "/history?only=own");
      await button(page, "Revert").first().click();
      return "p";
    },
    isMade: hasTarget(2),
  },
  Delete: {
    send: "Delete the pool",
    async review(cluster, deck, page) {
      await pausedPool(cluster);
      await deck.open(page);
      await choose(page, "p", "Delete");
      await page.getByLabel("Type p to confirm").fill("p");
      return "p";
    },
    isMade: async (cluster) => (await cluster.pool("p")) === undefined,
  },
  "a cordon": {
    send: "Cordon: 1 Node",
    async review(cluster, deck, page) {
      const [node] = await cluster.filledPool("p", { targetNodes: 1 });
      await deck.open(page, `/nodes/${node}`);
      await choose(page, node, /^Cordon/);
      await page.getByLabel("Reason").fill("a fan");
      return node;
    },
    isMade: async (cluster, node) => (await cordonOf(cluster, node))?.status === "True",
  },
  cwic: {
    send: "Stage the configuration",
    async review(cluster, deck, page) {
      const manual = { nodeConfigurationUpdateStrategy: { type: "Manual" } };
      await cluster.filledPool("p", { targetNodes: 1, ...manual });
      await cluster.patchPool("p", { spec: { gpu: { version: "595" } } });
      await deck.open(page, "/pools/p/configuration");
      await button(page, "Stage it").click();
      return "p";
    },
    isMade: async (cluster) => !(await cluster.pool("p")).status.pendingNodeConfiguration,
  },
};

export const dock = (page) => page.getByRole("complementary", { name: "Live status" });
export const report = (page, subject) =>
  page.getByRole("region", { name: `Outcome for ${subject}` });
export const send = (page, change) => button(dialog(page), change.send).click();

/** Holds the page's next write, and gives a promise of its route for the test to finish. */
export async function holdWrite(page) {
  const writes = new EventEmitter();
  const held = once(writes, "write").then(([route]) => route);
  await page.route("**/api/**", (route) => {
    const isHeld = route.request().headers()["idempotency-key"] && writes.emit("write", route);
    if (!isHeld) return route.fallback();
  });
  return { held };
}

/** The write is made, and its answer never reaches the page. */
export async function loseAnswer(route) {
  await route.fetch();
  await route.abort("connectionreset");
}

export const refuse = (route) =>
  route.fulfill({
    status: 503,
    json: { type: "urn:pooldeck:cluster", status: 503, title: "No cluster", detail: "It is down." },
  });
