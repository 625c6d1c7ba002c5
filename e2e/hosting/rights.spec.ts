// In RBAC mode, Pooldeck gives the answers of `kubectl auth can-i`.
import { Cluster, PAUSED, POOLS, pool, RESOURCE } from "../support/cluster";
import { button, CONNECTION_ERRORS, choose, dialog, expect, row, test } from "../support/fixtures";
import { as, behindProxy } from "../support/team";

const settings = { rbac: { prefix: "pd:", groups: ["team"] } };
const NODES = ["n1", "n2"];

/** Each rule is `VERBS RESOURCES [NAMES]`, with commas between several. */
function bind(cluster, name, rules, { namespace = undefined, subject = undefined } = {}) {
  const apiVersion = "rbac.authorization.k8s.io/v1";
  const rule = (text) => {
    const [verbs, resources, resourceNames] = text.split(" ").map((list) => list.split(","));
    return { apiGroups: ["", "compute.coreweave.com"], verbs, resources, resourceNames };
  };
  const id = `${name}-${namespace ?? "cluster"}`;
  const binding = {
    apiVersion,
    kind: namespace ? "RoleBinding" : "ClusterRoleBinding",
    metadata: { name: id, namespace },
    subjects: [subject ?? { kind: "User", name: `pd:${name}` }],
    roleRef: { kind: "ClusterRole", name: id, apiGroup: "rbac.authorization.k8s.io" },
  };
  const role = { apiVersion, kind: "ClusterRole", metadata: { name: id }, rules: rules.map(rule) };
  return cluster.apply({ apiVersion: "v1", kind: "List", items: [role, binding] });
}

const inNamespace = (namespace) => (namespace ? `?namespace=${namespace}` : "");

async function kubectlSays(cluster, user, pools, namespaces) {
  const who = ["--as", `pd:${user}`, ...(user === "member" ? ["--as-group", "pd:team"] : [])];
  const asked = new Map();
  const can = (verb, object, namespace, ...rest) => {
    const words = [verb, object, ...(namespace ? ["-n", namespace] : ["-A"]), ...rest];
    // It exits with an error for a no.
    const no = (error) => (/^no\b/m.test(error.message) ? false : Promise.reject(error));
    const ask = () => cluster.kubectl("auth", "can-i", ...words, ...who).then(Boolean, no);
    if (!asked.has(`${words}`)) asked.set(`${words}`, ask());
    return asked.get(`${words}`);
  };
  const allowed = [];
  for (const { name, namespace } of pools) {
    const [get, list, patch, remove] = await Promise.all(
      ["get", "list", "patch", "delete"].map((verb) => can(verb, `${RESOURCE}/${name}`, namespace)),
    );
    // Like kubectl's own edit, a change starts by reading the pool.
    const verdicts = { see: get || list, edit: get && patch, delete: get && remove };
    for (const [what, yes] of Object.entries(verdicts))
      if (yes) allowed.push(`${what} ${name}/${namespace}`);
  }
  for (const namespace of namespaces)
    if (await can("create", RESOURCE, namespace)) allowed.push(`create ${namespace}`);
  for (const node of (await can("list", "nodes")) ? NODES : []) {
    allowed.push(`see ${node}`);
    const patch = can("patch", `nodes/${node}`, undefined, "--subresource", "status");
    if ((await patch) && (await can("get", `nodes/${node}`))) allowed.push(`cordon ${node}`);
  }
  return allowed.sort();
}

/** What its buttons offer, and what works when it is tried. */
async function pooldeckSays(deck, user, pools, namespaces) {
  const api = (method, path, body = undefined) =>
    deck.api(method, path, body, as(user, user === "member" ? "team" : "others"));
  const info = await api("GET", "");
  if (info.status === 403) return { offered: [], works: [] };
  const offers = (ability, namespace, name) => {
    const here = (info.body.exceptions ?? []).filter(
      (each) => each.ability === ability && each.namespace === namespace,
    );
    const exception = here.find((each) => each.name === name) ?? here.find((each) => !each.name);
    return exception ? !exception.reason : info.body.denials.every((no) => no.ability !== ability);
  };
  const [offered, works] = [[], []];
  const note = (what, isOffered, doesWork) => {
    if (isOffered) offered.push(what);
    if (doesWork) works.push(what);
  };
  const listed = (await api("GET", "/pools")).body.pools;
  for (const { name, namespace } of pools) {
    const [path, query] = [`/pools/${name}`, inNamespace(namespace)];
    const isListed = listed.some(
      (each) => each.name === name && each.namespace === (namespace ?? null),
    );
    note(`see ${name}/${namespace}`, isListed, (await api("GET", path + query)).status === 200);
    const { yaml: base = "", uid } = (await api("GET", `${path}/manifest${query}`)).body;
    const edit = { base, uid, yaml: base.replace("targetNodes: 2", "targetNodes: 3") };
    const planned = await api("POST", `${path}/plan${query}`, edit);
    const mayEdit = isListed && offers("edit", namespace, name);
    note(`edit ${name}/${namespace}`, mayEdit, passedDryRun(planned.body));
    // Only the last user really deletes, so that the others find the pools.
    const deleted = user.startsWith("deletes")
      ? (await api("DELETE", path + query, { confirm: name, uid })).status === 202
      : undefined;
    const mayDelete = isListed && offers("delete", namespace, name);
    note(`delete ${name}/${namespace}`, mayDelete, deleted ?? mayDelete);
  }
  for (const namespace of namespaces) {
    const yaml = JSON.stringify(pool("new", {}, { namespace }));
    const planned = await api("POST", `/plans${inNamespace(namespace)}`, { yaml });
    const there = (await api("GET", inNamespace(namespace))).body.denials;
    const isOffered = there.every(({ ability }) => ability !== "create");
    note(`create ${namespace}`, isOffered, passedDryRun(planned.body.pools[0].plan));
  }
  const nodes = (await api("GET", "/nodes")).body.nodes ?? [];
  for (const { name } of nodes) {
    note(`see ${name}`, true, (await api("GET", `/nodes/${name}`)).status === 200);
    const cordon = { action: "cordon", nodes: [name], reason: "a test" };
    const [result] = (await api("POST", "/node-actions", cordon)).body.nodes;
    note(`cordon ${name}`, offers("tendNodes", undefined, name), !result.refusal);
    if (!result.refusal) await api("POST", "/node-actions", { ...cordon, action: "uncordon" });
  }
  return { offered: offered.sort(), works: works.sort() };
}

/** Anyone who sees a pool gets a plan. Only the API server's own yes leaves it checked. */
function passedDryRun(plan) {
  return Boolean(plan?.impact?.effects.every(({ code }) => code !== "unchecked"));
}

async function furnished(own, pools, namespaces) {
  const namespaced = Boolean(namespaces[0]);
  const cluster = await own(Cluster.start({ namespaced, controller: false }));
  for (const name of ["pooldeck", ...namespaces.filter(Boolean)]) await cluster.namespace(name);
  for (const metadata of pools) await cluster.apply(pool(metadata.name, {}, metadata));
  for (const [place, name] of NODES.entries()) {
    const labels = { "compute.coreweave.com/node-pool": pools[place].name };
    const conditions = [{ type: "PhaseState", status: "True", reason: "production" }];
    const node = { metadata: { name, labels }, status: { conditions } };
    await cluster.write("POST", "/api/v1/nodes", node);
  }
  return { cluster, deck: await own(behindProxy(cluster, { settings })) };
}

/** `roles` gives each user's rules and where they are bound. */
async function compare(own, pools, namespaces, roles) {
  const { cluster, deck } = await furnished(own, pools, namespaces);
  const answers = new Set();
  for (const [user, ...bindings] of roles) {
    for (const [rules, where] of bindings) await bind(cluster, user, rules, where);
    const expected = await kubectlSays(cluster, user, pools, namespaces);
    const said = await pooldeckSays(deck, user, pools, namespaces);
    expect.soft(said, user).toEqual({ offered: expected, works: expected });
    answers.add(`${expected}`);
  }
  expect(answers.size, "the roles differ").toBeGreaterThanOrEqual(roles.length - 1);
  return deck;
}

test("with pools of the whole cluster, each role may do what kubectl says", async ({ own }) => {
  test.slow();
  const group = (name) => ({ subject: { kind: "Group", name } });
  await compare(
    own,
    [{ name: "p" }, { name: "q" }],
    [undefined],
    [
      ["bound-in-a-namespace", [["* nodepools"], { namespace: "default" }]],
      ["edits-one", [["get,list nodepools", "patch,create nodepools p"]]],
      ["sees-one", [["get,patch nodepools q", "get,list nodes", "patch nodes/status"]]],
      ["lists-one", [["list nodepools p"]]],
      ["cannot-get", [["list,patch,create nodepools", "list nodes", "patch nodes/status"]]],
      ["tends-one", [["get nodepools", "get,list nodes", "patch */status n2"]]],
      ["member", [["* *"], group("pd:team")]],
      ["anyone", [["get,patch nodepools q"], group("system:authenticated")]],
      ["deletes-one", [["get,delete nodepools p"]]],
    ],
  );
});

test("with namespaced pools, each role may do what kubectl says", async ({ own }) => {
  test.slow();
  const pools = [
    { name: "p", namespace: "a" },
    { name: "q", namespace: "a" },
    { name: "p", namespace: "b" },
  ];
  const [a, b, empty] = ["a", "b", "empty"].map((namespace) => ({ namespace }));
  const deck = await compare(
    own,
    pools,
    ["a", "b", "empty"],
    [
      ["starts", [["get,list,create,patch nodepools"], empty]],
      ["only-creates", [["create nodepools"], b]],
      ["owns-b", [["get,list nodepools"]], [["patch,create nodepools"], b]],
      ["edits-one", [["get,patch nodepools p"], a], [["get,list nodes", "patch nodes/status"]]],
      ["deletes-namesakes", [["list nodepools", "get,delete nodepools p"]]],
    ],
  );
  const homeOf = async (user) => (await deck.api("GET", "", undefined, as(user))).body.namespace;
  expect([await homeOf("starts"), await homeOf("owns-b")]).toEqual(["empty", "b"]);
});

test("an open page follows a role both ways, pool by pool", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  test.slow();
  expectedErrors.push(CONNECTION_ERRORS, /status of 403/);
  for (const name of ["p", "q"]) await cluster.write("POST", POOLS, pool(name, {}, PAUSED));
  await bind(cluster, "ada", ["get,list nodepools", "patch nodepools p"]);
  const deck = await own(behindProxy(cluster, { settings }));
  await page.setExtraHTTPHeaders(as("ada"));
  await page.goto(deck.link());
  const soon = { timeout: 40_000 };
  const scale = page.getByRole("menuitem", { name: "Scale" });

  await button(page, "Actions for q").click();
  await expect(scale).toContainText("Kubernetes does not allow you to patch nodepools.");
  await expect(page.getByText("View only")).toBeHidden();
  await page.keyboard.press("Escape");
  await button(page, "Actions for p").click();
  await expect(scale).toBeEnabled();

  await bind(cluster, "ada", ["get nodepools p"]);
  deck.skipTime();
  await expect(scale).toBeDisabled(soon);
  await expect(page.getByText("View only")).toBeVisible();
  await expect(row(page, "q")).toBeHidden();

  await bind(cluster, "ada", ["get events"]);
  deck.skipTime();
  await expect(page.getByRole("main")).toContainText("ada has no access to this cluster", soon);
  await expect(row(page, "p")).toBeHidden();

  await bind(cluster, "ada", ["* nodepools"]);
  deck.skipTime();
  await expect(row(page, "q")).toBeVisible(soon);
  await expect(button(page, "New Node Pool")).toBeEnabled();
  await expect(page.getByText("View only")).toBeHidden();
});

test("a manifest with hidden values is not handed over as a file", async ({
  cluster,
  own,
  page,
}) => {
  await cluster.write("POST", POOLS, pool("p", { nodeAnnotations: { note: "atlas" } }, PAUSED));
  await bind(cluster, "ada", ["get,list nodepools"]);
  const deck = await own(behindProxy(cluster, { settings }));
  await page.setExtraHTTPHeaders(as("ada"));
  await page.goto(deck.link());
  await choose(page, "p", "Download YAML");
  await expect(dialog(page)).toContainText(/not downloaded.*kubectl get nodepool p -o yaml/s);
  await page.goto(deck.link("/pools/p/manifest"));
  await expect(button(page, "Copy")).toBeVisible();
  await expect(button(page, "Download")).toBeHidden();
});
