import { defineConfig } from "@playwright/test";
import { launchOptions } from "./support/browser";

// Kubernetes, etcd and Gitea collect their garbage less often, for memory that we can spare.
process.env.GOGC = "400";

export default defineConfig({
  outputDir: "../target/e2e",
  // Only `make test-browsers` asks for Firefox and WebKit.
  testIgnore: process.env.POOLDECK_BROWSERS ? [] : "browsers/**",
  reporter: [["./support/slow-tests.ts"], ["list"], ["./support/failures.ts"]],
  // Twice the two cores, since tests also wait for Nodes and controllers.
  workers: 4,
  // A worker serves one project, so the shared demo runs only while its tests do.
  projects: [
    { name: "own", grepInvert: /@shared-demo/ },
    { name: "shared-demo", grep: /@shared-demo/, workers: 1 },
  ],
  forbidOnly: true,
  // These only end a failure, so they leave room for a busy machine.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: {
    launchOptions,
    viewport: { width: 1440, height: 900 },
    actionTimeout: 30_000,
    screenshot: "only-on-failure",
  },
});
