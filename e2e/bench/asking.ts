// The speed of `pooldeck why` on a kubeconfig.
import { program } from "../support/console";
import { must } from "../support/processes";
import { kubectlNodes } from "./backend";
import { median, repeat, report, timed } from "./figures";
import { poolName } from "./fleet";

export async function reportAsking(cluster) {
  let sawTheWork = true;
  const why = async () => {
    const flags = ["--kubeconfig", cluster.admin, "--format", "json"];
    const { row } = JSON.parse(await must(program, ["why", poolName(7), ...flags]));
    sawTheWork &&= row.usage.gpusInUse === 80;
  };
  const [time, listing] = [median(await repeat(7, () => timed(why))), await kubectlNodes(cluster)];
  report(
    "`pooldeck why` of one pool",
    `${Math.round(time)} ms: ${(time / listing).toFixed(2)} × kubectl${sawTheWork ? "" : ", work unknown"}`,
    "0.5 ×",
    sawTheWork && time <= listing / 2,
  );
}
