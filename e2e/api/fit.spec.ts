// The rule of fit against the real kube-scheduler. Each seed's run grows until it no longer fits,
// and the scheduler tries the sizes on both sides of that edge, where a wrong rule shows.

import { stringify } from "yaml";
import { test as base, expect } from "../support/fixtures";
import { addPriorityClasses, refusalOf, startScheduler } from "../support/kubernetes";
import { until } from "../support/processes";
import { NAMESPACES, PRIORITY_CLASSES, seededFleet } from "../support/seeded-fleets";

const FLEETS = Number(process.env.POOLDECK_FLEETS ?? 50);
const FIRST_SEED = Number(process.env.POOLDECK_SEED ?? 0);
const LARGEST_GROUP = 16;
const NODES = "/api/v1/nodes";
const HOST = "kubernetes.io/hostname";

const podsIn = (namespace) => `/api/v1/namespaces/${namespace}/pods`;
const PODS = podsIn("default");
const soon = (what, test) => until(what, test, 60, 15);

class Oracle {
  witnesses = 0;

  constructor(cluster, deck) {
    this.cluster = cluster;
    this.deck = deck;
  }

  /** In place of the last one. */
  async build({ nodes, occupants }) {
    const { cluster } = this;
    for (const namespace of NAMESPACES)
      await cluster.write("DELETE", `${podsIn(namespace)}?gracePeriodSeconds=0`);
    await cluster.write("DELETE", NODES);
    await Promise.all(nodes.map((node) => cluster.write("POST", NODES, node)));
    const settle = async ({ pod, fate }) => {
      const pods = podsIn(pod.metadata.namespace);
      await cluster.write("POST", pods, pod);
      const path = `${pods}/${pod.metadata.name}`;
      if (fate === "Terminating") await cluster.write("DELETE", path);
      else if (fate) await cluster.write("PATCH", `${path}/status`, { status: { phase: fate } });
    };
    await Promise.all(occupants.map(settle));
    await this.catchUp();
  }

  /**
   * Waits until the scheduler and Pooldeck have seen all that was written. Watches keep their
   * order, so it is enough that both know a newer Node with a newer Pod. That Node ends up full.
   */
  async catchUp() {
    const { cluster, deck } = this;
    const name = `witness-${this.witnesses++}`;
    const [containers, labels] = [[{ name: "main", image: "x" }], { [HOST]: name }];
    const status = { allocatable: { pods: "2" }, conditions: [{ type: "Ready", status: "True" }] };
    await cluster.write("POST", NODES, { metadata: { name, labels }, status });
    const first = { metadata: { name, labels }, spec: { nodeName: name, containers } };
    await cluster.write("POST", PODS, first);
    const beside = [{ topologyKey: HOST, labelSelector: { matchLabels: labels } }];
    const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: beside } };
    const second = { metadata: { name: `beside-${name}` }, spec: { containers, affinity } };
    await cluster.write("POST", PODS, second);
    const isFull = async () => (await deck.api("GET", `/nodes/${name}`)).body.pods.length === 2;
    await soon(`both Pods on ${name}`, isFull);
  }

  async ask(run) {
    const { status, body } = await this.deck.api("POST", "/fit", {
      yaml: stringify(run.manifest(), { aliasDuplicateObjects: false }),
    });
    if (status !== 200) throw new Error(JSON.stringify(body));
    return body;
  }

  /** What the scheduler says of those that it leaves Pending. The fleet is then as before. */
  async refusals(pods) {
    const trial = `${PODS}?labelSelector=trial`;
    for (const pod of pods) await this.cluster.write("POST", PODS, pod);
    const pending = await soon("the scheduler to try every Pod", async () => {
      const { items } = await this.cluster.write("GET", trial);
      const pending = items.filter(({ spec }) => !spec.nodeName);
      return items.length === pods.length && pending.every(refusalOf) && pending;
    });
    await this.cluster.write("DELETE", `${trial}&gracePeriodSeconds=0`);
    return pending.map(refusalOf);
  }

  /** The answers for the largest size that may fit and the smallest that does not, if there are any. */
  async edge(run) {
    const sides = [];
    for (let pods = 1; pods <= LARGEST_GROUP && !sides[1]; pods++) {
      const answer = await this.ask(run.sized(pods));
      sides[answer.verdict === "no" ? 1 : 0] = { ...answer, run: run.sized(pods) };
    }
    return sides.filter(Boolean);
  }

  /** How the scheduler contradicts the answer, if it does. */
  async objection({ verdict, placement, run }) {
    const refusals = await this.refusals(run.pods(verdict === "yes" ? placement : undefined));
    if (verdict === "yes") return refusals[0];
    return refusals.length > 0 ? undefined : "It bound every Pod.";
  }
}

const test = base.extend({
  oracle: async ({ cluster, deck, own }, use) => {
    // The simulated controller would place Pods itself.
    await cluster.cks.stop();
    // At its usual 50 requests a second, the test would mostly wait.
    const scheduler = startScheduler(cluster, "--kube-api-qps=1000", "--kube-api-burst=1000");
    for (const namespace of NAMESPACES) await cluster.namespace(namespace);
    await own(addPriorityClasses(cluster, PRIORITY_CLASSES));
    await use(new Oracle(cluster, deck));
    await scheduler.stop();
    await cluster.startCks();
  },
});

test("the scheduler binds every placement, and leaves a Pod Pending after every no", async ({
  oracle,
}) => {
  test.setTimeout(120_000 + FLEETS * 5000);
  const counts = { yes: 0, no: 0, unknown: 0, yesToJobSet: 0, noAfterYes: 0 };
  for (let seed = FIRST_SEED; seed < FIRST_SEED + FLEETS; seed++) {
    const fleet = seededFleet(seed);
    await oracle.build(fleet);
    const answers = await oracle.edge(fleet.run);
    for (const [place, answer] of answers.entries()) {
      const { verdict, why, run } = answer;
      const about = `Seed ${seed}, ${run.groups.at(-1).pods} Pods in the last group: ${why}`;
      counts[verdict]++;
      if (verdict === "unknown") {
        expect.soft(why, about).toContain(fleet.doubt ?? "no doubt was put in");
        continue;
      }
      if (place > 0) await oracle.catchUp();
      expect.soft(await oracle.objection(answer), about).toBeUndefined();
      if (verdict === "no") continue;
      // Tolerating a cordon matters only where the other Nodes are too few.
      expect.soft([undefined, "cordoned Nodes"], about).toContain(fleet.doubt);
      counts.yesToJobSet += Number(run.groups.length > 1);
      counts.noAfterYes += answers.length - 1;
    }
  }
  console.log(`${FLEETS} fleets: ${JSON.stringify(counts)}`);
  const leastShares = { yes: 0.4, no: 0.6, unknown: 0.02, yesToJobSet: 0.1, noAfterYes: 0.3 };
  for (const [kind, share] of Object.entries(leastShares))
    expect(counts[kind], kind).toBeGreaterThanOrEqual(Math.floor(share * FLEETS));
});

test("the scheduler objects to a false placement and to a false no", async ({ oracle }) => {
  const fleet = seededFleet(1);
  await oracle.build(fleet);
  const [yes, no] = await oracle.edge(fleet.run);
  expect([yes.verdict, no.verdict]).toEqual(["yes", "no"]);
  expect(await oracle.objection({ ...yes, verdict: "no" })).toBe("It bound every Pod.");
  await oracle.catchUp();
  const placement = [...yes.placement, { ...yes.placement.at(-1), pods: 1 }];
  expect(await oracle.objection({ ...yes, run: no.run, placement })).toContain(
    "nodes are available",
  );
});
