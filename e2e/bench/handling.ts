// Whether the page stays quick and small while it is used, and the fleet changes.
import { megabytes, settledDeck } from "./backend";
import { report } from "./figures";
import { behindKubectl, handling, keystroke, launch, podBurst, tabMemory } from "./page";

const round = Math.round;
const within = (what, milliseconds, most) =>
  report(what, `${round(milliseconds)} ms`, `${most} ms`, milliseconds <= most);

export async function reportHandling(cluster) {
  const [browser, deck] = [await launch(), await settledDeck(cluster)];
  const lag = await behindKubectl(browser, deck, cluster);
  within("A change painted, after `kubectl get --watch`, p95", lag, 100);
  within("A keystroke until findings, 200 lines, p95", await keystroke(browser, deck), 50);
  const { longest, steps, rate } = await handling(browser, deck, cluster);
  const what = `The longest task in ${steps} sorts, keys and scrolls, ${rate} changes a second`;
  within(what, longest, 50);
  const inBurst = await podBurst(browser, deck, cluster);
  within("The longest task while 3,000 Pods are created", inBurst, 50);
  const peak = megabytes(deck.process.pid, "VmHWM");
  report("Backend memory, peak, through all that", `${round(peak)} MB`, "150 MB", peak <= 150);
  await Promise.all([browser.close(), deck.stop()]);
}

export async function reportTab(cluster) {
  const [browser, deck] = [await launch(), await settledDeck(cluster)];
  const tab = await tabMemory(browser, deck, cluster, 10);
  const steady = Math.max(...tab.slice(5)) <= 1.05 * Math.max(...tab.slice(0, 5));
  report(
    "A tab's memory under churn, minute by minute",
    `${tab.map(round).join(", ")} MB`,
    "150 MB, not growing",
    Math.max(...tab) < 150 && steady,
  );
  await Promise.all([browser.close(), deck.stop()]);
}
