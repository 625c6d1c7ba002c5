// The guard in the real API server's admission, as kubectl meets it.

import { readFileSync } from "node:fs";
import { request } from "node:https";
import { parseAllDocuments, stringify } from "yaml";
import { LIMITED_TOKEN, PAUSED, POOLS, pool, RESOURCE } from "../support/cluster";
import { program } from "../support/console";
import { button, dialog, expect, row, test } from "../support/fixtures";
import { answers, Guard, kubectl, REMOVAL } from "../support/guard";
import { emptyDatabase } from "../support/postgres";
import { file, freePort, run, until } from "../support/processes";

const PREFER_IDLE = { lifecycle: { scaleDownStrategy: "PreferIdle" } };
const SCALE_TO_0 = ["scale", RESOURCE, "p", "--replicas=0"];
const DELETE = ["delete", RESOURCE, "p", "--wait=false"];
const patching = (spec, name = "p") => [
  "patch",
  RESOURCE,
  name,
  "--type=merge",
  "-p",
  JSON.stringify({ spec }),
];
const QUIET = { passed: true, said: "" };
const refused = (pattern) => ({ passed: false, said: expect.stringMatching(pattern) });

/** The pool `p`, with the Job `train` on both of its Nodes. */
async function busyPool(cluster) {
  for (const node of await cluster.filledPool("p", PREFER_IDLE))
    await cluster.runPod(node, `on-${node}`);
}

test("warn mode prints the verdict, and what was ended all the same is an incident with its user", async ({
  cluster,
  own,
  page,
}) => {
  await busyPool(cluster);
  const { deck } = await own(Guard.start(cluster, "warn", { protectedPools: ["p"] }));
  const admin = (...args) => kubectl(cluster.admin, args.flat());
  const verdict = /^Warning: p: Can end train \(2 Nodes\)\. Saves \$[\d,.k]+ a month\.\n/;
  expect(await admin(patching({ nodeAnnotations: { a: "b" } }))).toEqual(QUIET);
  expect(await admin("annotate", RESOURCE, "p", "a=b")).toEqual(QUIET);
  expect((await admin(SCALE_TO_0, "--dry-run=server")).said).toMatch(verdict);
  const shrunk = pool("p", { ...PREFER_IDLE, targetNodes: 0 });
  expect((await admin("diff", "-f", file("p.json", shrunk))).said).toContain("Can end train");

  await cluster.grant("guard-limited", [["nodepools", "get delete"]]);
  const limited = cluster.kubeconfig({ user: { token: LIMITED_TOKEN } });
  await deck.open(page);
  await expect(row(page, "p")).toContainText("Protected in Pooldeck only");
  const { passed, said } = await kubectl(limited, DELETE);
  expect([passed, said]).toEqual([true, expect.stringContaining("Warning: p: Can end ")]);
  expect(said).not.toContain("train");

  await page.getByRole("link", { name: /Deleting p ended Job\/train/ }).click();
  const card = page.getByRole("region", { name: "Open incidents" });
  await expect(card).toContainText("limited did it outside Pooldeck");
  await expect
    .poll(() => deck.audit())
    .toMatchObject([
      { user: "admin", action: "Edit", outcome: "done" },
      { user: "limited", action: "Delete", outcome: "done", object: "p" },
    ]);
  await button(card, "Bring back").click();
  await button(dialog(page), /^Submit/).click();
  await expect.poll(async () => (await cluster.pool("p"))?.spec.targetNodes).toBe(2);
});

test("protect mode holds without Pooldeck, says when it lags behind the settings, and can be taken away", async ({
  cluster,
  own,
}) => {
  const names = {
    p: {},
    free: {},
    "cpu-control-plane": {},
    racks: { instanceType: "gb200-4x", targetRacks: 2 },
    auto: { autoscaling: true, minNodes: 0, maxNodes: 4 },
  };
  for (const [name, spec] of Object.entries(names))
    await cluster.write("POST", POOLS, pool(name, spec, PAUSED));
  const protectedPools = ["p", "racks", "auto", "cpu-control-plane"];
  const guard = await own(Guard.start(cluster, "protect", { protectedPools }));
  const admin = (...args) => kubectl(cluster.admin, args.flat());
  const doctor = async (more = {}) => {
    const settings = file("settings.yaml", stringify({ ...guard.settings, ...more }));
    const flags = ["--kubeconfig", cluster.admin, "--settings", settings, "--format=json"];
    const { checks, writers } = JSON.parse((await run(program, ["doctor", ...flags])).stdout);
    return [
      ...checks.filter(({ id }) => id.startsWith("guard-")).map(({ verdict }) => verdict),
      writers,
    ];
  };
  const asController = [
    "--as=system:serviceaccount:cw-pools:controller",
    "--as-group=system:masters",
  ];
  expect(await admin(asController, patching({ targetNodes: 1 }))).toEqual(QUIET);
  const writers = ["system:serviceaccount:cw-pools:controller (exempt)"];
  await expect.poll(doctor).toEqual(["confirmed", "confirmed", writers]);
  expect(await doctor({ protectedPools: ["p"] })).toEqual(["confirmed", "contradicted", writers]);
  const draft = await guard.deck.draft("p", (spec) => Object.assign(spec, { targetNodes: 0 }));
  expect((await guard.deck.api("POST", "/pools/p/plan", draft)).status).toBe(200);

  await guard.deck.stop();
  expect((await doctor()).slice(0, 2)).toEqual(["contradicted", "confirmed"]);
  const isProtected = refused(/is protected\. To unprotect it, take it out of protectedPools/);
  const asArgo = ["--as=system:serviceaccount:argocd:argocd", "--as-group=system:masters"];
  for (const harm of [
    DELETE,
    [...asArgo, ...DELETE],
    [
      "--as=system:serviceaccount:kube-system:generic-garbage-collector",
      "--as-group=system:masters",
      ...DELETE,
    ],
    SCALE_TO_0,
    patching({ targetNodes: 0 }),
    patching({ targetRacks: 1 }, "racks"),
    patching({ maxNodes: 1 }, "auto"),
  ])
    expect(await admin(harm), harm.join(" ")).toEqual(isProtected);
  for (const harmless of [
    patching({ targetNodes: 3 }),
    patching({ maxNodes: 2 }, "auto"),
    patching({ targetRacks: 3 }, "racks"),
    patching({ targetNodes: 1 }, "cpu-control-plane"),
    [...asController, ...SCALE_TO_0],
  ])
    expect(await admin(harmless), harmless.join(" ")).toEqual(QUIET);
  expect((await cluster.call("DELETE", POOLS)).status).toBe(403);
  for (const name of ["p", "racks", "auto"])
    expect((await cluster.pool(name)).metadata.deletionTimestamp).toBeUndefined();

  expect(readFileSync("docs/guard.md", "utf8").slice(0, 600)).toContain(
    `kubectl ${REMOVAL.join(" ")}`,
  );
  await cluster.kubectl(...REMOVAL);
  await expect.poll(() => admin(DELETE)).toEqual(QUIET);
});

test("enforce mode blocks a change until an admin releases it in the page, whichever replica is asked", async ({
  cluster,
  own,
  page,
}) => {
  await busyPool(cluster);
  const env = { POOLDECK_DATABASE_URL: (await own(emptyDatabase())).url };
  const guard = await own(Guard.start(cluster, "enforce", {}, { env }));
  const admin = (...args) => kubectl(cluster.admin, args.flat());
  const isBlocked = refused(/p: Can end train \(2 Nodes\).* An admin can release it at http/);
  expect(await admin(SCALE_TO_0, "--dry-run=server")).toEqual(isBlocked);
  expect((await cluster.call("DELETE", POOLS)).body.message).toContain("Can end train");
  const { said } = await admin(patching({ targetNodes: 0 }));

  await guard.deck.open(page);
  await expect(page.getByRole("region", { name: "Needs attention" })).toContainText(
    /(tried to .*){2}/s,
  );
  await page.goto(said.match(/http\S+/)[0]);
  await expect(page.getByRole("main")).toContainText(/Can end Job\/train.*Tries so far2/s);
  await expect(button(page, "Release")).toBeDisabled();
  await page.getByLabel("Type p to confirm").fill("p");
  await button(page, "Release").click();
  await expect(page.getByRole("main")).toContainText("Argo CD needs a new sync");
  expect((await cluster.pool("p")).spec.targetNodes).toBe(2);

  // Pooldeck's own write is asked about at the other replica, and passes.
  const listen = `127.0.0.1:${await freePort()}`;
  const other = await guard.replica(listen, { env });
  await guard.install({ url: `https://${listen}` });
  await until("the other replica to be asked", async () =>
    (await admin(DELETE)).said.includes(other.url),
  );
  const taint = { nodeTaints: [{ key: "a", effect: "NoExecute" }] };
  await cluster.patchPool("p", { metadata: PAUSED });
  for (const change of [taint, { nodeTaints: undefined }]) {
    const edit = await guard.deck.draft("p", (spec) => Object.assign(spec, change));
    const answer = await guard.deck.api("PUT", "/pools/p/manifest", { ...edit, confirm: "p" });
    expect([answer.status, answer.body.warnings ?? []], answer.text).toEqual([200, []]);
  }
  expect(await admin(patching(taint), "--field-manager=pooldeck")).toEqual(isBlocked);
  expect(await admin(patching(taint), "--field-manager=pooldeck-review")).toEqual(isBlocked);

  expect(await admin(SCALE_TO_0)).toEqual({
    passed: true,
    said: expect.stringContaining("has released it"),
  });
  await other.stop();
  await expect(page.getByRole("main")).toContainText("There is nothing left to release");
  await page.getByRole("link", { name: "See its history" }).click();
  await expect(page.getByRole("row", { name: /2 → 0/ })).toContainText(
    /adminOutside Pooldeck.*Released by local/,
  );

  expect(await answers(cluster)).toBe(false);
  expect(await admin(DELETE)).toEqual(QUIET);
});

test("whoever only reaches the port is told nothing, and leaves no trace", async ({
  cluster,
  own,
}) => {
  await busyPool(cluster);
  const guard = await own(Guard.start(cluster, "enforce"));
  const { url } = parseAllDocuments(await guard.objects())[0].toJS().webhooks[0].clientConfig;
  const userInfo = { username: "forged", groups: ["system:masters"] };
  const review = {
    request: { uid: "1", operation: "DELETE", userInfo, oldObject: await cluster.pool("p") },
  };
  const post = (address, body = JSON.stringify(review)) =>
    new Promise((done, fail) => {
      const sent = request(
        address,
        { method: "POST", ca: readFileSync(guard.tls.ca) },
        async (answer) =>
          done([answer.statusCode, Buffer.concat(await answer.toArray()).toString()]),
      );
      sent.on("error", fail).end(body);
    });
  for (const path of ["/", "/review/", `/review/${"0".repeat(64)}`, "/api/v1/session"])
    expect(await post(guard.settings.guard.url + path), path).toEqual([404, ""]);
  expect((await guard.deck.api("GET", "/blocked")).body.changes).toEqual([]);
  expect(await post(url, "{")).toEqual([400, ""]);
  expect(await post(url)).toEqual([200, expect.stringContaining("train")]);
  const { stdout, stderr } = guard.deck.process;
  expect(stdout + stderr + (await guard.deck.api("GET", "/doctor")).text).not.toContain(
    url.split("/").at(-1),
  );
});
