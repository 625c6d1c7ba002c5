// Every page and dialog of the demo, each with the steps that lead to it.

import { expect } from "@playwright/test";

const click = (page, name) => page.getByRole("button", { name, exact: true }).first().click();
const menu = (pool, item) => async (page) => {
  await click(page, `Actions for ${pool}`);
  if (item) await page.getByRole("menuitem", { name: item }).click();
};
const then =
  (...steps) =>
  async (page) => {
    for (const step of steps) await (typeof step === "string" ? click(page, step) : step(page));
  };
const fill = (label, text) => (page) => page.getByLabel(label, { exact: true }).fill(text);
const follow = (name) => (page) => page.getByRole("link", { name }).click();
const showing = (text) => (page) => page.getByText(text).first().waitFor();
const press = (key) => async (page) => {
  await page.getByRole("table").waitFor();
  await page.keyboard.press(key);
};

/** Name, path, text that shows it has loaded, and steps. */
export const TOUR = [
  ["dashboard", "", "h100-training"],
  [
    "status",
    "",
    "Target 12 · queued",
    then((page) => page.getByRole("button", { name: "Attention" }).first().focus()),
  ],
  ["menu", "", "Download YAML", menu("b200-eval")],
  ["scale", "", "owns this number", menu("l40s-inference", "Scale")],
  [
    "review",
    "",
    "interruptible Pods on idle",
    then(menu("a100-spot", "Scale"), fill("Target Nodes", "2"), "Review"),
  ],
  ["delete", "", "Show the Nodes that go", menu("h100-slurm", "Delete")],
  ["palette", "", "Find anything", press("Control+k")],
  ["keys", "", "Show these keys", press("?")],
  ["create", "/new", "apiVersion"],
  ["edit", "/pools/gb200-frontier/edit", "Error at", fill("Timeout, up to 24h", "2d")],
  ["pool", "/pools/h100-training", "Drain starts in"],
  ["schedule", "/../research/pools/l40s-dev", "Its next step sets"],
  ["edit-schedule", "/../research/pools/l40s-dev/edit", "Add a step"],
  ["stalled", "/pools/rtx-render", "crash-looping"],
  ["racks", "/pools/gb200-frontier", "has 17 of 18"],
  ["stranded", "/pools/h200-finetune", "would fit on"],
  ["ticket", "/pools/h100-training", "Zone:", then("Prepare a ticket")],
  ["workloads", "/pools/rtx-render/workloads", "render-farm"],
  ["activity", "/pools/h100-training/activity", "was lost after"],
  ["configuration", "/pools/h100-slurm/configuration", "Update the Nodes of[^]*Needs a reboot"],
  ["cwic", "/pools/h100-training/configuration", "Pooldeck runs", then("Stage it")],
  ["manifest", "/pools/h100-slurm/manifest", "apiVersion"],
  ["nodes", "/nodes", "Cordon reason[^]*atlas"],
  ["columns", "/nodes", "Pending state", then("Columns")],
  ["map-runs", "/nodes?view=map&colour=run", "atlas-70b"],
  ["map", "/nodes?view=map", "rack"],
  ["node", "/nodes/g9e3779", "cwic node shell"],
  ["reboot", "/nodes/g9e3779", "to confirm", menu("g9e3779", "Immediate reboot")],
  ["all-workloads", "/workloads", "runs wait[^]*atlas-70b[^]*GPUs waiting"],
  ["ways", "/workloads", "Clear \\d+ Pod", follow("Job/rlhf-large in research")],
  [
    "make-room",
    "/workloads",
    "Open the Nodes all at once",
    then(
      follow("Job/rlhf-large in research"),
      "Make room",
      (page) => page.getByLabel("The Pods in its way").selectOption("evict"),
      "Review",
    ),
  ],
  ["capacity", "/capacity?type=gb200-4x&nodes=16&within=rack", "One rack[^]*does not fit now"],
  ["map-racks", "/nodes?view=map&group=rack", "1 tray missing"],
  ["story", "/workloads/run?name=JobSet/atlas-70b in pretraining", "GPUFallenOffBus"],
  [
    "bad-node",
    "/workloads/run?name=Job/ablation-17 in pretraining",
    "is likely to blame[^]*Uptime",
  ],
  [
    "bad-program",
    "/workloads/run?name=Job/sweep-lr in research",
    "fails wherever it runs[^]*Uptime",
  ],
  [
    "suspect",
    "/workloads/run?name=Job/ablation-17 in pretraining",
    "likely to be killing runs[^]*The runs that failed on it",
    follow(/^Open g/),
  ],
  ["usage", "/usage", "Show as a table[^]*Estimated cost[^]*Shared"],
  ["usage-by-pool", "/usage?range=7d&by=pool", "Its runs"],
  ["fleet-usage", "/../../usage?stack=team", "Other teams[^]*The change is in cost"],
  ["statement", "/../../usage/statement", "Total[^]*fullest"],
  ["reservations", "/usage/reservations", "of Flex"],
  ["renewal", "/usage/reservations?type=gb200-4x&range=30d", "The cheapest would have been"],
  ["pool-usage", "/pools/h100-training/usage?range=30d", "Show as a table"],
  ["reliability", "/reliability", "Acknowledge[^]*By rack[^]*By demo"],
  ["tasks", "/tasks", "Waiting for Nodes to fall idle"],
  ["task-rollout", "/tasks", "by version and run", follow("Update the Nodes of")],
  ["task-move", "/tasks", "Target now", follow("Move 4 Nodes")],
  [
    "task-cancel",
    "/tasks",
    "Review the undo",
    then(follow(/^Take g/), showing("to end"), "Cancel"),
  ],
  ["drain", "/nodes/g9e3779", "When it is empty", then("Take out")],
  [
    "drain-review",
    "/nodes/gdaa66b",
    "Pod is evicted",
    then("Take out", (page) => page.getByLabel("The work on it").selectOption("evict"), "Review"),
  ],
  [
    "hold",
    "/nodes/g9e3779",
    "Lift the hold at",
    then("Take out", (page) => page.getByLabel("When it is empty").selectOption("hold")),
  ],
  ["move", "", "Idle now", menu("h100-training", "Move Nodes here")],
  [
    "rollout",
    "/pools/h100-training/configuration",
    "Cordon these runs",
    then(
      "Stage it",
      "Stage the configuration",
      showing("The cluster shows it"),
      "Close",
      "Roll out by itself",
    ),
  ],
  ["run", "/run?value=h100-training", "have room now"],
  [
    "fuzzball",
    "/fuzzball",
    "definitionId",
    then((page) => page.getByLabel("gh200-fuzzball").check(), "Add to the files"),
  ],
  ["owners", "/owners?layer=fabric", "cks-kueue"],
  ["doctor", "/doctor", "confirmed, "],
  ["history", "/history", "GPU 5 runs hot"],
  ["fleet", "/../..", "all live[^]*Show as a table[^]*Tasks under way"],
  ["inbox", "/../../inbox", "things need attention[^]*Incident"],
  [
    "inbox-item",
    "/../../inbox",
    "restart\\?[^]*Take it",
    (page) =>
      page
        .getByRole("link", { name: /lost Node/ })
        .first()
        .click(),
  ],
  ["gone", "/pools/absent", "does not exist"],
];

export async function visit(page, demo, [, path, text, steps]) {
  await page.goto(demo.link(path));
  await steps?.(page);
  await expect(page.locator("body")).toContainText(new RegExp(text), { timeout: 20_000 });
}
