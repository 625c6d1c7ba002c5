// Takes the pictures that docs/tour.md shows; or, given a folder, every page and dialog: light and
// dark, wide and narrow.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "@playwright/test";
import { launchOptions } from "./support/browser";
import { Console } from "./support/console";
import { root, sleep } from "./support/processes";
import { TOUR, visit } from "./support/tour";

const [folder, ...only] = process.argv.slice(2);
const manual = readFileSync(join(root, "docs/tour.md"), "utf8");
const pictures = Array.from(manual.matchAll(/\(pictures\/([\w-]+)\.png\)/g), ([, name]) => name);
const wanted = folder ? only : pictures;
const unknown = wanted.filter((name) => !TOUR.some(([stop]) => stop === name));
if (unknown.length > 0) throw new Error(`support/tour.ts has no stop ${unknown.join(", ")}.`);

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
const page = await browser.newPage();
await demo.signIn(page);
const isWanted = ([name]) => wanted.length === 0 || wanted.includes(name);
// Each stop is visited once, because some change the demo.
for (const stop of TOUR.filter(isWanted)) {
  await page.setViewportSize({ width: 1280, height: 1000 });
  await visit(page, demo, stop);
  for (const [colorScheme, width, height] of folder ? looks : [["light", 1280, 948]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height });
    await page.screenshot({
      fullPage: Boolean(folder) && (await page.getByRole("dialog").count()) === 0,
      path: folder
        ? join(folder, `${stop[0]}-${colorScheme}-${width}.png`)
        : join(root, `docs/pictures/${stop[0]}.png`),
    });
  }
}
await browser.close();
await demo.stop();
