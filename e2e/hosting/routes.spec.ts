// Every route, with every role and with none. A route that is not listed here fails the test.
import Ajv from "ajv/dist/2020.js";
import { stringify } from "yaml";
import { POOLS, pool } from "../support/cluster";
import { expect, standInCwic, test } from "../support/fixtures";
import { standIn } from "../support/forge-stand-ins";
import { Guard } from "../support/guard";
import { folder, freePort, until } from "../support/processes";
import { as, behindProxy, ROLES, TRUSTED_PROXY } from "../support/team";

const USERS = ["nobody", "stranger", "viewer", "operator", "admin"];
const C = "/api/v1/clusters/{cluster}";

/**
 * Method, route, the least user who may, and the body or query. Each is a request that succeeds
 * when allowed.
 */
function requests({ node, spare, drained, uid, edit, user }) {
  const drain = { kind: "drain", nodes: [drained], reason: user };
  const wish = { by: "pool", value: "p", job: true, name: "x", image: "x" };
  const reads = [
    "",
    "/stream",
    "/pools",
    "/schema",
    "/history",
    "/nodes",
    "/runs",
    "/nodes/{name}",
    "/placement",
    "/components",
    "/queues",
    "/capacity",
    "/waiting",
    "/doctor",
    "/usage",
    "/usage/chart",
    "/usage/billed",
    "/incidents",
    "/blocked",
    "/blocked/{id}",
    "/events",
    "/search",
    "/reliability",
    "/nodes/{name}/attempts",
    "/nodes/{name}/ticket",
    "/tasks",
    "/tasks/{id}",
  ];
  const poolReads = [
    "",
    "/manifest",
    "/deletion",
    "/diagnosis",
    "/ticket",
    "/proposals",
    "/donors",
  ].map((rest) => `/pools/{name}${rest}`);
  return [
    ["GET", "/api/v1/session", "stranger"],
    ["GET", "/api/v1/tokens", "stranger"],
    ["POST", "/api/v1/tokens", "viewer", { name: "second", scope: "read", days: 1 }],
    ["DELETE", "/api/v1/tokens/{id}", "viewer"],
    ["GET", "/api/v1/inbox", "stranger"],
    ["GET", "/api/v1/inbox/{id}", "viewer"],
    ["POST", "/api/v1/inbox/{id}", "operator", { action: "take" }],
    ["POST", "/api/v1/notifications/{name}/test", "admin"],
    ["GET", "/api/v1/fleet", "stranger"],
    ["GET", "/api/v1/fleet/search", "stranger"],
    ["GET", "/api/v1/fleet/usage", "stranger"],
    ["GET", "/api/v1/fleet/usage/chart", "stranger"],
    ["GET", "/api/v1/fleet/statement", "stranger"],
    ["GET", "/api/v1/fleet/projection", "viewer"],
    ["GET", "/api/v1/fleet/reservations", "viewer"],
    ["GET", "/api/v1/fleet/reservations/{name}", "viewer"],
    ["GET", "/api/v1/fleet/stream", "stranger", "?cluster=test"],
    ...[...reads, ...poolReads].map((route) => ["GET", C + route, "viewer"]),
    ["GET", `${C}/run`, "viewer", "?name=Job/train in default"],
    ["GET", `${C}/waiting/ways`, "viewer", "?name=Job/queued in default"],
    ["POST", `${C}/fit`, "viewer", { instanceType: pool("p").spec.instanceType, nodes: 1 }],
    ["POST", `${C}/incidents/{id}/acknowledgement`, "operator", {}],
    ["POST", `${C}/blocked/{id}/release`, "admin", { confirm: "drained" }],
    ["DELETE", `${C}/blocked/{id}`, "admin", { dryRun: true }],
    ["POST", `${C}/placement`, "viewer", wish],
    ["POST", `${C}/plans`, "viewer", { yaml: stringify(pool("planned")) }],
    ["POST", `${C}/pools`, "operator", { yaml: stringify(pool(user, { targetNodes: 0 })) }],
    ["POST", `${C}/pools/{name}/plan`, "viewer", edit],
    ["POST", `${C}/sync-plan`, "viewer", { yaml: edit.yaml }],
    ["POST", `${C}/pools/{name}/proposals`, "operator", { action: "delete", uid }],
    ["PUT", `${C}/pools/{name}/manifest`, "operator", edit],
    ["POST", `${C}/pools/{name}/cwic`, "operator", { operation: "stopRollout", uid }],
    ["POST", `${C}/pools/{name}/schedule/resume`, "operator"],
    ["PUT", `${C}/nodes/{name}/aside`, "operator", { aside: false }],
    ["POST", `${C}/nodes/{name}/release`, "operator", { dryRun: true }],
    ["POST", `${C}/task-plan`, "operator", drain],
    ["POST", `${C}/tasks`, "operator", drain],
    ["POST", `${C}/tasks/{id}/pause`, "operator"],
    ["POST", `${C}/tasks/{id}/resume`, "operator", { dryRun: true }],
    ["POST", `${C}/tasks/{id}/cancel`, "operator", { dryRun: true }],
    ["POST", `${C}/node-actions`, "operator", { action: "cordon", nodes: [node], reason: user }],
    [
      "POST",
      `${C}/node-actions`,
      "admin",
      { action: "immediateReboot", nodes: [spare], confirm: spare },
    ],
    ["DELETE", `${C}/pools/{name}`, "admin", `?confirm=p&uid=${uid}`],
  ];
}

/** Gives the id of an incident, in a pool of its own. */
async function anIncident(cluster, deck) {
  const [node] = await cluster.filledPool("failing", { targetNodes: 1 });
  await cluster.runPod(node, "train-0");
  await deck.sees(
    "failing",
    ({ workloads }) => workloads.some(({ isWork }) => isWork),
    as("admin"),
  );
  await cluster.write("DELETE", `/api/v1/nodes/${node}`);
  const newest = async () =>
    (await deck.api("GET", "/incidents", undefined, as("admin"))).body.incidents[0]?.id;
  return until("an incident", newest);
}

/** Gives the id of a task that waits, and a Node for each user to take out. */
async function aTask(cluster, deck, starter) {
  const [busy, ...idle] = await cluster.filledPool("drained", { targetNodes: USERS.length + 1 });
  await cluster.runPod(busy, "held-0", { owner: "held" });
  for (const each of new Set([deck, starter]))
    await each.sees("drained", ({ row }) => row.usage.idleNodes === idle.length, as("admin"));
  const request = { kind: "drain", nodes: [busy] };
  return { task: (await starter.api("POST", "/tasks", request, as("admin"))).body.id, idle };
}

/** It selects no pool of these, so that no review is about it. */
async function aRunThatWaits(cluster, deck) {
  const ownerReferences = [{ apiVersion: "batch/v1", kind: "Job", name: "queued", uid: "queued" }];
  await cluster.write("POST", "/api/v1/namespaces/default/pods", {
    metadata: { name: "queued-0", ownerReferences },
    spec: { nodeSelector: { absent: "true" }, containers: [{ name: "main", image: "x" }] },
  });
  const first = async () =>
    (await deck.api("GET", "/waiting", undefined, as("admin"))).body.runs[0];
  await until("a run that waits", first);
}

/** Gives its route. */
async function aBlockedChange(cluster) {
  const { body } = await cluster.call("DELETE", `${POOLS}/drained`);
  return body.message.match(/\/blocked\/\w+/)[0];
}

/** With a guard that enforces. */
async function guarded(cluster, settings, args) {
  const port = await freePort();
  const hosted = {
    publicUrl: `http://127.0.0.1:${port}`,
    trustedProxy: TRUSTED_PROXY,
    roles: ROLES,
    schedules: true,
    notifications: [{ alertmanagerUrl: `http://127.0.0.1:${await freePort()}`, kinds: ["budget"] }],
  };
  return Guard.start(cluster, "enforce", { ...hosted, ...settings }, { port, args });
}

/** `starter` shares its database with `deck`, and may write. */
async function walk(cluster, deck, users, check, starter = deck) {
  const { task, idle } = await aTask(cluster, deck, starter);
  const blocked = await aBlockedChange(cluster);
  const incident = await anIncident(cluster, deck);
  await aRunThatWaits(cluster, deck);
  const steady = '{timeZone: UTC, steps: [{cron: "0 0 * * *", targetNodes: 2}]}';
  const [node, spare] = await cluster.filledPool(
    "p",
    { nodeConfigurationUpdateStrategy: { type: "RolloutOnCommand" } },
    { annotations: { "pooldeck.dev/schedule": steady } },
  );
  await deck.sees("p", ({ row }) => row.usage.idleNodes === 2, as("admin"));
  const document = (await deck.api("GET", "/api/v1/openapi.json", undefined, as("admin"))).body;
  const { items } = (await deck.api("GET", "/api/v1/inbox", undefined, as("admin"))).body;
  for (const user of users) {
    const edit = await deck.draft(
      "p",
      (spec) => Object.assign(spec, { nodeLabels: { by: user } }),
      as("admin"),
    );
    const first = { name: "first", scope: "read", days: 1 };
    const { token } = (
      await deck.api("POST", "/api/v1/tokens", first, as(user === "nobody" ? "stranger" : user))
    ).body;
    const all = requests({ node, spare, drained: idle.pop(), uid: edit.uid, edit, user });
    const described = Object.entries(document.paths).flatMap(([route, item]) =>
      Object.keys(item).map((method) => `${method.toUpperCase()} ${route}`),
    );
    expect(new Set(all.map(([method, route]) => `${method} ${route}`))).toEqual(new Set(described));
    for (const [method, route, least, given] of all) {
      const path = route
        .replace("{cluster}", "test")
        .replace("/reservations/{name}", `/reservations/${pool("p").spec.instanceType}`)
        .replace("/blocked/{id}", blocked)
        .replace("/inbox/{id}", `/inbox/${items.find(({ kind }) => kind === "blocked").id}`)
        .replace("/notifications/{name}", "/notifications/alertmanager")
        .replace("/tokens/{id}", `/tokens/${token?.id}`)
        .replace("{id}", route.includes("/tasks/") ? task : incident)
        .replace("{name}", route.includes("/nodes/") ? node : "p");
      const [query, body] = typeof given === "string" ? [given, undefined] : ["", given];
      const answer = await deck.api(method, path + query, body, user === "nobody" ? {} : as(user));
      await answer.stream?.cancel();
      check({
        user,
        least,
        method,
        route,
        body,
        answer,
        document,
        label: `${user}: ${method} ${route}`,
      });
    }
  }
}

/**
 * Adds `additionalProperties: false` where it is safe to, so that a field that the document lacks
 * is a failure.
 */
function closed(schema, inAllOf = false) {
  if (Array.isArray(schema)) return schema.map((item) => closed(item, inAllOf));
  if (typeof schema !== "object" || schema === null) return schema;
  const copy = Object.fromEntries(
    Object.entries(schema).map(([key, value]) => [key, closed(value, key === "allOf")]),
  );
  return schema.type === "object" && schema.properties && !inAllOf
    ? { additionalProperties: false, ...copy }
    : copy;
}

function validator(document) {
  // These are flattened into other types, which add fields.
  const flattened = [
    ..."Pool PoolRow Place Cwic Period Fit ReservedType".split(" "),
    ..."Goal DrainGoal RolloutGoal MoveGoal TaskRow".split(" "),
  ];
  const { schemas } = document.components;
  const open = Object.fromEntries(flattened.map((name) => [name, schemas[name]]));
  const components = { schemas: { ...closed(schemas), ...open } };
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema({ components }, "api");
  const withinApi = (schema) => JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"api#/'));
  return (schema, value) => (ajv.validate(withinApi(schema), value) ? "valid" : ajv.errorsText());
}

test("each route takes the role that it should, and answers as the OpenAPI document says", async ({
  cluster,
  own,
}) => {
  const forge = await own(standIn("github"));
  const spec = { nodeConfigurationUpdateStrategy: { type: "RolloutOnCommand" } };
  await forge.checkout.push({ "p.yaml": pool("p", spec) });
  const settings = { repositories: [forge.settings] };
  const { deck } = await own(guarded(cluster, settings, ["--cwic", standInCwic()]));
  let validate = null;
  await walk(
    cluster,
    deck,
    USERS,
    ({ user, least, method, route, body, answer, document, label }) => {
      validate ??= validator(document);
      const { responses, requestBody } = document.paths[route][method.toLowerCase()];
      const allowed = USERS.indexOf(user) >= USERS.indexOf(least);
      // A stranger can have no token, so there is none to revoke.
      if (user === "stranger" && route.endsWith("/tokens/{id}"))
        return expect(answer.status).toBe(404);
      // Where there are two, 200 is for a dry run.
      const success = Number(Object.keys(responses).findLast((status) => status !== "default"));
      expect
        .soft(answer.status, `${label} ${answer.text}`)
        .toBe(allowed ? success : user === "nobody" ? 401 : 403);
      if (body)
        expect
          .soft(validate(requestBody.content["application/json"].schema, body), label)
          .toBe("valid");
      if (!answer.body) return;
      const { schema } = (responses[answer.status] ?? responses.default).content[
        answer.headers.get("content-type")
      ];
      expect.soft(validate(schema, answer.body), label).toBe("valid");
    },
  );
  const writers = deck
    .audit()
    .filter(({ outcome, request }) => outcome === "done" && !/^admission|\/tokens/.test(request))
    .map(({ user }) => user);
  expect(new Set(writers)).toEqual(new Set(["operator", "admin"]));
  expect([await cluster.pool("viewer"), (await cluster.pool("operator")).kind]).toEqual([
    undefined,
    "NodePool",
  ]);
});

test("--read-only refuses every write, an admin's too", async ({ cluster, own }) => {
  const args = ["--data-dir", folder()];
  const { deck } = await own(guarded(cluster, {}, [...args, "--read-only"]));
  const check = ({ least, route, answer, label }) => {
    const reachesNoCluster = /\/(incidents|blocked|inbox|notifications)\//.test(route);
    const isWrite = ["operator", "admin"].includes(least) && !reachesNoCluster;
    expect
      .soft(answer.status === 403 && answer.body.detail, label)
      .toBe(isWrite && "This Pooldeck is read-only.");
  };
  await walk(cluster, deck, ["admin"], check, await own(behindProxy(cluster, { args })));
  expect((await cluster.pool("p")).metadata.generation).toBe(1);
});
