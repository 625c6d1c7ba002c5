// Proposals, on a real Gitea and on stand-ins for GitHub and GitLab.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { PAUSED, pool } from "../support/cluster";
import { expect, test } from "../support/fixtures";
import { standIn, unreliable } from "../support/forge-stand-ins";
import { gitea } from "../support/gitea";
import { file } from "../support/processes";
import { as, behindProxy } from "../support/team";

const FORGES = { Gitea: gitea, GitHub: () => standIn("github"), GitLab: () => standIn("gitlab") };
const FOLDER = "clusters/prod";
const commented = (name) =>
  stringify(pool(name, {}, PAUSED)).replace("targetNodes: 2", "targetNodes: 2   # agreed");

/** The pools p and q, in the repository and in the cluster. */
async function fleet(cluster, forge) {
  await forge.checkout.push({
    [`${FOLDER}/kustomization.yaml`]: "resources:\n  - p.yaml\n  - q.yaml\n",
    [`${FOLDER}/p.yaml`]: commented("p"),
    [`${FOLDER}/q.yaml`]: commented("q"),
    "clusters/staging/p.yaml": commented("p"),
  });
  const sync = async () => {
    await forge.checkout.pull();
    await cluster.kubectl("apply", "-k", join(forge.checkout.path, FOLDER));
  };
  await sync();
  return sync;
}

/** The pool p, where a shrink can end the run secret-model. */
async function poolWithSecretRun(cluster, forge) {
  const spec = { lifecycle: { scaleDownStrategy: "PreferIdle" } };
  const [node] = await cluster.filledPool("p", spec);
  await cluster.runPod(node, "job-0", { owner: "secret-model" });
  await forge.checkout.push({ [`${FOLDER}/p.yaml`]: pool("p", spec) });
}

const hosted = (cluster, forge, more = {}, options = {}) =>
  behindProxy(cluster, {
    settings: { repositories: [{ ...forge.settings, folder: FOLDER, ...more }] },
    ...options,
  });

async function propose(deck, targetNodes, { user = "operator", name = "p", ...more } = {}) {
  const edit = await deck.draft(name, (spec) => Object.assign(spec, { targetNodes }), as(user));
  const request = { action: "update", ...edit, ...more };
  return deck.api("POST", `/pools/${name}/proposals`, request, as(user));
}

const states = async (deck, name) => {
  const { body } = await deck.api("GET", `/pools/${name}/proposals`, undefined, as("viewer"));
  return body.requests.map(({ number, state }) => `${number} ${state}`);
};

for (const [name, start] of Object.entries(FORGES)) {
  test(`on ${name}, a change, a new pool and a delete are proposed, merged and arrive`, async ({
    cluster,
    own,
  }) => {
    test.slow();
    const forge = await own(start());
    const sync = await fleet(cluster, forge);
    const deck = await own(hosted(cluster, forge));
    const read = (path) => readFileSync(join(forge.checkout.path, path), "utf8");

    const preview = await propose(deck, 5, { dryRun: true });
    expect(preview.body).toMatchObject({ files: [`${FOLDER}/p.yaml`], request: null });
    expect(await forge.requests()).toEqual([]);
    expect((await propose(deck, 5, { reason: "a launch" })).body.request).toMatchObject({
      number: 1,
      title: "Scale p from 2 to 5 Nodes",
    });
    expect((await forge.requests())[0].body).toMatch(/^### .*a month.*by `operator`.*a launch/s);
    expect((await cluster.pool("p")).spec.targetNodes).toBe(2);

    const others = [
      ["r", { action: "create", yaml: stringify(pool("r", {}, PAUSED)) }],
      ["q", { action: "delete", uid: (await cluster.pool("q")).metadata.uid }],
    ];
    for (const [index, [other, request]] of others.entries()) {
      const { body } = await deck.api("POST", `/pools/${other}/proposals`, request, as("operator"));
      expect(body.request).toMatchObject({ number: index + 2 });
      await forge.merge(index + 2);
    }
    await propose(deck, 9);
    await forge.close(4);
    await forge.merge(1);
    await expect.poll(() => states(deck, "p")).toEqual(["4 closed", "1 merged"]);
    await sync();
    expect([await states(deck, "p"), await states(deck, "r")]).toEqual([
      ["4 closed", "1 arrived"],
      ["2 arrived"],
    ]);
    expect(read(`${FOLDER}/p.yaml`)).toBe(commented("p").replace("Nodes: 2", "Nodes: 5"));
    expect(read("clusters/staging/p.yaml")).toBe(commented("p"));
    expect(read(`${FOLDER}/kustomization.yaml`)).toBe("resources:\n  - p.yaml\n  - r.yaml\n");
    expect(existsSync(join(forge.checkout.path, FOLDER, "q.yaml"))).toBe(false);
    expect(deck.audit()[0]).toMatchObject({
      action: "Propose",
      user: "operator",
      object: "p",
      outcome: "done",
      reason: "a launch",
    });

    // The branch of the closed request is still there, and the pool moves on under the next.
    expect((await propose(deck, 7)).body.request.number).toBe(5);
    await forge.close(5);
    expect((await propose(deck, 7, { user: "admin" })).body.request.number).toBe(6);
    await cluster.patchPool("p", { spec: { targetNodes: 10 } });
    expect((await propose(deck, 7)).body.request.number).toBe(7);
    const [outdated, current] = (await forge.requests()).slice(5);
    expect([outdated.title, current.title]).toEqual([
      "[Outdated] Scale p from 5 to 7 Nodes",
      "Scale p from 10 to 7 Nodes",
    ]);
    const credited = async () => {
      const { body } = await deck.api(
        "GET",
        "/history?pool=p&outside=true",
        undefined,
        as("admin"),
      );
      return body.changes.filter(({ proposals }) => proposals);
    };
    await expect
      .poll(credited, { timeout: 40_000 })
      .toMatchObject([{ user: "operator", reason: "a launch", proposals: [{ number: 1 }] }]);
  });

  test(`on ${name}, one change is one request, whatever is lost or moves`, async ({
    cluster,
    own,
  }) => {
    test.slow();
    const forge = await own(start());
    await fleet(cluster, forge);
    const way = await own(unreliable(forge));
    const decks = [
      await own(hosted(cluster, forge, { url: way.url })),
      await own(hosted(cluster, forge)),
    ];
    const numbers = (answers) => answers.map(({ body }) => body.request?.number ?? body.detail);
    expect(
      numbers(await Promise.all([...decks, ...decks].map((deck) => propose(deck, 3)))),
    ).toEqual([1, 1, 1, 1]);

    const once = (pattern, act) => {
      way.intercept = async (line) => {
        if (!pattern.test(line)) return;
        way.intercept = async () => undefined;
        return act();
      };
    };
    const branching = /^POST .*(contents|git\/refs|repository\/commits)$/;
    const opening = /^POST .*(pulls|merge_requests)$/;
    once(/^GET .*branches/, () => "request");
    expect(numbers([await propose(decks[0], 3)])).toEqual([1]);
    once(branching, () => "answer");
    expect(numbers([await propose(decks[0], 4)])).toEqual([2]);
    once(opening, () => "answer");
    expect(numbers([await propose(decks[0], 5)])).toEqual([3]);
    once(opening, () => "request");
    expect((await propose(decks[0], 6)).body.type).toBe("urn:pooldeck:outcome-unknown");
    expect(numbers([await propose(decks[0], 6)])).toEqual([4]);

    // Someone edits the same file after it was read. Their line survives the merge.
    const theirs = `# Owned by research\n${commented("p")}`;
    once(branching, () => forge.checkout.push({ [`${FOLDER}/p.yaml`]: theirs }));
    expect(numbers([await propose(decks[0], 7), await propose(decks[1], 7)])).toEqual([5, 5]);
    await forge.merge(5);
    await forge.checkout.pull();
    expect(readFileSync(join(forge.checkout.path, FOLDER, "p.yaml"), "utf8")).toBe(
      theirs.replace("Nodes: 2", "Nodes: 7"),
    );
    expect((await propose(decks[0], 8)).body.detail).toContain("a change is on its way");
    expect(await forge.requests()).toHaveLength(5);

    const wrong = "f".repeat(40);
    const locked = await own(hosted(cluster, forge, { tokenFile: file("token", wrong) }));
    const { text } = await propose(locked, 9);
    expect(text).toContain("tokenFile");
    const said =
      [...decks, locked].map(({ process }) => process.stdout + process.stderr).join() + text;
    for (const secret of [wrong, forge.token]) expect(said).not.toContain(secret);
  });
}

test("who may propose, and what the repository learns, follow the settings", async ({
  cluster,
  own,
}) => {
  const forge = await own(standIn("github"));
  await poolWithSecretRun(cluster, forge);
  const usual = await own(hosted(cluster, forge, {}, { args: ["--protect", "p"] }));
  const open = await own(hosted(cluster, forge, { viewersMayPropose: true, hideRuns: true }));
  const readOnly = await own(
    hosted(cluster, forge, { viewersMayPropose: true }, { args: ["--read-only"] }),
  );
  expect((await propose(usual, 0, { user: "viewer" })).status).toBe(403);
  expect((await propose(readOnly, 0, { user: "admin" })).body.detail).toContain("read-only");
  expect(await forge.requests()).toEqual([]);

  expect((await propose(usual, 0)).status).toBe(200);
  const [named] = await forge.requests();
  expect(named.body).toContain("Can end `Job/secret-model in default`");
  // Anyone can give a fork's branch that name, so it does not stand for the proposal.
  named.isFork = true;
  named.branch += "-of-a-fork";
  expect((await propose(open, 0, { user: "viewer" })).body.request.number).toBe(2);
  const { body } = (await forge.requests())[1];
  expect(body).toContain("Can end");
  expect(body).not.toMatch(/secret-model|job-0/);
  expect((await cluster.pool("p")).metadata.generation).toBe(1);
});

test("in RBAC mode a proposal takes the right to edit that pool, and names no hidden run", async ({
  cluster,
  own,
}) => {
  const forge = await own(standIn("github"));
  await poolWithSecretRun(cluster, forge);
  const reading = ["nodepools nodes", "get list"];
  const grant = (user, rules) =>
    cluster.grant(user, rules, { subject: { kind: "User", name: `pd:${user}` } });
  await grant("viewer", [reading]);
  await grant("editor", [reading, ["nodepools", "update patch"]]);
  const repositories = [{ ...forge.settings, folder: FOLDER }];
  const settings = { repositories, rbac: { prefix: "pd:" } };
  const deck = await own(behindProxy(cluster, { settings }));

  expect((await propose(deck, 0, { user: "viewer" })).status).toBe(403);
  expect(await forge.requests()).toEqual([]);

  const answer = await propose(deck, 0, { user: "editor" });
  expect(answer.body.request).toMatchObject({ number: 1, title: "Scale p to 0 Nodes" });
  const [{ body }] = await forge.requests();
  expect(body).toContain("Can end");
  expect(body + JSON.stringify(answer.body)).not.toMatch(/secret-model|job-0/);
  expect((await cluster.pool("p")).metadata.generation).toBe(1);
});
