import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

// The headless shell comes first: it draws no window around each page, so it takes much less time.
const onPath = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
  .find(existsSync);

/** Without either, Playwright uses its own download. */
export const launchOptions = { executablePath: process.env.CHROMIUM ?? onPath };
