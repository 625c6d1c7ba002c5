// What the guard adds to a write.
import { POOLS, RESOURCE } from "../support/cluster";
import { answers, Guard, removeGuard } from "../support/guard";
import { sleep, until } from "../support/processes";
import { allLive, kubectlNodes } from "./backend";
import { median, repeat, report, timed } from "./figures";
import { poolName } from "./fleet";
import { addLargePool } from "./plan";

/** Each is harmless in another way. The second makes the guard ask who minds the label. */
const HARMLESS = {
  "a growth": (turn) => ({ targetNodes: 11 + turn }),
  "a new label for the Nodes": (turn) => ({ nodeLabels: { turn: `${turn}` } }),
};

async function reportHarmless(cluster, guard, what, change, name) {
  let turn = 0;
  const patch = () =>
    cluster.kubectl(
      "patch",
      RESOURCE,
      name,
      "--type=merge",
      "-p",
      JSON.stringify({ spec: change(turn++ % 8) }),
    );
  const [guarded, plain] = [[], []];
  // In turn, so that a machine that slows down affects both alike.
  for (let round = 0; round < 5; round++) {
    await removeGuard(cluster);
    await until("the guard to be gone", async () => !(await answers(cluster)));
    plain.push(...(await repeat(8, () => timed(patch))));
    await guard.install();
    guarded.push(...(await repeat(8, () => timed(patch))));
  }
  const ratio = median(guarded) / median(plain);
  const figure = `${Math.round(median(guarded))} ms: ${ratio.toFixed(2)} × without`;
  report(`\`kubectl patch\` of ${what}, with the guard`, figure, "1.2 ×", ratio <= 1.2);
}

export async function reportGuard(cluster) {
  const { spec } = await addLargePool(cluster);
  const guard = await Guard.start(cluster, "enforce");
  await allLive(guard.deck);
  await sleep(10_000);
  for (const [place, [what, change]] of Object.entries(HARMLESS).entries())
    await reportHarmless(cluster, guard, what, change, poolName(place));

  let sawTheWork = true;
  const shrink = async () => {
    const { body } = await cluster.call("PATCH", `${POOLS}/large`, { spec });
    sawTheWork &&= body.message?.includes("Can end work-");
  };
  const [time, listing] = [
    median(await repeat(9, () => timed(shrink))),
    await kubectlNodes(cluster),
  ];
  report(
    "The guard's refusal of a 100-Node pool's shrink",
    `${Math.round(time)} ms: ${(time / listing).toFixed(2)} × kubectl${sawTheWork ? "" : ", work unknown"}`,
    "0.5 ×",
    sawTheWork && time <= listing / 2,
  );
  await guard.stop();
}
