// Takes the README's screenshot; or, given a folder, every page and dialog: light and dark, wide
// and narrow.

import { join } from "node:path";
import { chromium } from "@playwright/test";
import { launchOptions } from "./support/browser";
import { Console } from "./support/console";
import { root, sleep } from "./support/processes";
import { TOUR, visit } from "./support/tour";

const [folder, ...only] = process.argv.slice(2);
const [demo, browser] = [
  await Console.start({ command: "demo" }),
  await chromium.launch(launchOptions),
];
// The demo takes a moment to make up its past.
await sleep(15_000);
const looks = [
  ["light", 1280, 1000],
  ["dark", 1280, 1000],
  ["light", 390, 1000],
  ["dark", 390, 1000],
];
for (const [colorScheme, width, height] of folder ? looks : [["light", 1280, 948]]) {
  const page = await browser.newPage({ colorScheme, viewport: { width, height } });
  await demo.signIn(page);
  for (const stop of folder
    ? TOUR.filter(([name]) => only.length === 0 || only.includes(name))
    : TOUR.filter(([name]) => name === "fleet")) {
    await visit(page, demo, stop);
    await page.screenshot({
      fullPage: Boolean(folder) && (await page.getByRole("dialog").count()) === 0,
      path: folder
        ? join(folder, `${stop[0]}-${colorScheme}-${width}.png`)
        : join(root, "docs/dashboard.png"),
    });
  }
  await page.close();
}
await browser.close();
await demo.stop();
