// The speed of `pooldeck plan` and `pooldeck check`.
import { stringify } from "yaml";
import { POOLS, pool } from "../support/cluster";
import { program } from "../support/console";
import { file, must, run } from "../support/processes";
import { kubectlNodes } from "./backend";
import { median, repeat, report, timed } from "./figures";
import { inParallel, node, PODS, pod } from "./fleet";

const NODES = 100;
/** Past the numbers of the fleet's own Nodes. */
const FIRST = 100_000;

/** Adds the busy pool `large` to the fleet, and gives a manifest that shrinks it. */
export async function addLargePool(cluster) {
  const spec = { instanceType: "gd-8xh100ib-i128", lifecycle: { scaleDownStrategy: "PreferIdle" } };
  await cluster.write("POST", POOLS, pool("large", { ...spec, targetNodes: NODES }));
  await cluster.patchPool("large", { status: { currentNodes: NODES } });
  await inParallel(FIRST, FIRST + NODES, async (index) => {
    const member = node(index);
    member.metadata.labels["compute.coreweave.com/node-pool"] = "large";
    await cluster.write("POST", "/api/v1/nodes", member);
    for (let place = 0; place < 10; place++) await cluster.write("POST", PODS, pod(index, place));
  });
  return pool("large", { ...spec, targetNodes: 10 });
}

/** A plan that misses the work is no answer. */
async function planOfLargePool(cluster) {
  const shrink = file("large.yaml", await addLargePool(cluster));
  let sawTheWork = true;
  const plan = async () => {
    const text = await must(program, ["plan", shrink, "--kubeconfig", cluster.admin]);
    sawTheWork &&= text.includes("Can end Job/");
  };
  const time = median(await repeat(5, () => timed(plan)));
  return { time, sawTheWork };
}

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const INPUTS = {
  labels: (count) =>
    pool("p", { nodeLabels: Object.fromEntries(many(count, (n) => [`key ${n}`, n])) }),
  "Fuzzball targets": (count) => ({
    imageTag: "v1",
    targets: many(count, (n) => ({
      name: `t${n}`,
      definitionId: "a",
      nodeSelector: { n: `${n}` },
    })),
  }),
};

/** For each kind of input, how many times as long ten times as much takes to check. */
async function growthOfCheck() {
  const ratios = [];
  for (const [kind, make] of Object.entries(INPUTS)) {
    const time = async (count) => {
      const path = file("input.yaml", stringify(make(count)));
      return median(await repeat(5, () => timed(() => run(program, ["check", path]))));
    };
    ratios.push([kind, (await time(10_000)) / (await time(1000))]);
  }
  return ratios;
}

export async function reportPlanning(cluster) {
  const { time: planning, sawTheWork } = await planOfLargePool(cluster);
  const listing = await kubectlNodes(cluster);
  report(
    "`pooldeck plan` of a 100-Node pool",
    `${Math.round(planning)} ms: ${(planning / listing).toFixed(2)} × kubectl${sawTheWork ? "" : ", work unknown"}`,
    "1 ×",
    sawTheWork && planning <= listing,
  );
  for (const [kind, ratio] of await growthOfCheck()) {
    report(
      `\`pooldeck check\` of ten times as many ${kind}`,
      `${ratio.toFixed(1)} ×`,
      "about 10 ×",
      ratio <= 12,
    );
  }
}
