// `pooldeck apply`, and that a plan says what kubectl then does.
import { parse, stringify } from "yaml";
import { PAUSED, POOLS, pool } from "../support/cluster";
import { Console, program, TOKEN } from "../support/console";
import { expect, test } from "../support/fixtures";
import { file, folder, run, start } from "../support/processes";
import { writeFiles } from "../support/repository";

const SEQUENCES = Number(process.env.POOLDECK_SEQUENCES ?? 6);
const FILES_IN_A_SEQUENCE = 6;
const FORCING = { lifecycle: { scaleDownStrategy: "PreferIdle" } };

/** The arguments with which `script` gives Pooldeck a terminal. */
function onTerminal(...args) {
  const command = [program, ...args].map((word) => `'${word}'`).join(" ");
  return ["-qec", command, "/dev/null"];
}

/** The same numbers for the same seed. */
function chooser(seed) {
  let state = seed + 1;
  return (...options) => {
    state = (state * 48271) % 2147483647;
    return options[Math.floor(state / 7) % options.length];
  };
}

function someFields(choose) {
  const map = () => choose(undefined, { a: choose("1", "2") }, { b: "1" }, { a: "1", b: "2" });
  const taints = (...keys) => keys.map((key) => ({ key, effect: "NoSchedule" }));
  return {
    metadata: { labels: map(), annotations: map() },
    spec: {
      targetNodes: choose(1, 2),
      computeClass: choose(undefined, "default"),
      nodeLabels: map(),
      nodeTaints: choose(undefined, taints("a"), taints("a", "b")),
      gpu: choose(undefined, { version: "580" }, { version: "595" }),
      prefill: choose(undefined, { enabled: true }, { enabled: false, timeout: "1h" }),
    },
  };
}

/** What a person has written, without maps that are empty. */
function written({ metadata: { labels, annotations }, spec }) {
  const isEmpty = (key, value) =>
    key.startsWith("kubectl.kubernetes.io") ||
    (value && typeof value === "object" && JSON.stringify(value, drop) === "{}");
  const drop = (key, value) => (key && isEmpty(key, value) ? undefined : value);
  return JSON.parse(JSON.stringify({ labels, annotations, spec }, drop));
}

for (const flags of [[], ["--server-side", "--force-conflicts"]]) {
  test(`a plan says what kubectl apply ${flags[0] ?? "on the client"} then does, file after file`, async ({
    cluster,
    deck,
  }) => {
    test.setTimeout(30_000 + SEQUENCES * 15_000);
    let removals = 0;
    let compared = 0;
    for (let seed = 0; seed < SEQUENCES; seed++) {
      const choose = chooser(seed);
      const name = `p${seed}`;
      for (let step = 0; step < FILES_IN_A_SEQUENCE; step++) {
        const { metadata, spec } = someFields(choose);
        const yaml = stringify(pool(name, spec, metadata));
        const { body } = await deck.api("POST", "/sync-plan", { yaml });
        const before = (await cluster.call("GET", `${POOLS}/${name}`)).body;
        const output = ["-o", "json", "-f", file("p.yaml", yaml)];
        const applied = await run("kubectl", [
          "--kubeconfig",
          cluster.admin,
          "apply",
          ...flags,
          ...output,
        ]);
        // The API server refuses its own result when it empties a map that someone else has made.
        if (flags.length > 0 && /must be of type object: "null"/.test(applied.stderr)) continue;
        const after = JSON.parse(applied.stdout);
        compared++;
        const planned = body.action === "none" ? before : parse(body.result);
        expect(written(planned), `seed ${seed}, file ${step}:\n${yaml}`).toEqual(written(after));
        removals += Number(/^-\s+\w+:$/m.test(body.diff));
        // Someone else writes between two files.
        if (choose(true, false)) await cluster.patchPool(name, someFields(choose));
      }
    }
    expect(compared).toBeGreaterThan(0.75 * SEQUENCES * FILES_IN_A_SEQUENCE);
    expect(removals).toBeGreaterThan(SEQUENCES);
  });
}

test("a taint that one file adds and the next omits is removed, whoever applies them", async ({
  cluster,
  deck,
}) => {
  const tainted = (name) =>
    stringify(pool(name, { nodeTaints: [{ key: "a", effect: "NoSchedule" }] }, PAUSED));
  const ways = {
    kubectl: (yaml) => cluster.apply(yaml),
    command: (input) =>
      run(
        program,
        ["apply", "-", "--yes", "--wait=0", "--confirm=p", "--kubeconfig", cluster.admin],
        { input },
      ),
    page: async (yaml) => {
      const [{ plan }] = (await deck.api("POST", "/plans", { yaml })).body.pools;
      await deck.api("PUT", "/pools/p/manifest", { ...plan.edit, confirm: "p" });
    },
  };
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  for (const [first, add] of Object.entries(ways)) {
    for (const [second, omit] of Object.entries(ways)) {
      await add(tainted("p"));
      expect((await cluster.pool("p")).spec.nodeTaints, first).toHaveLength(1);
      await omit(stringify(pool("p", {}, PAUSED)));
      expect((await cluster.pool("p")).spec.nodeTaints, `${first}, then ${second}`).toBeUndefined();
    }
  }
});

test("the review warns of the conflict that the next server-side apply then meets", async ({
  cluster,
  deck,
}) => {
  const apply = ["apply", "--server-side", "-f", file("p.yaml", pool("p", {}, PAUSED))];
  await cluster.kubectl(...apply);
  for (const [change, conflicts] of [
    [{ nodeAnnotations: { a: "b" } }, []],
    [{ targetNodes: 3 }, ["spec.targetNodes"]],
  ]) {
    const edit = await deck.draft("p", (spec) => Object.assign(spec, change));
    const { effects } = (await deck.api("POST", "/pools/p/plan", edit)).body.impact;
    expect(effects.find(({ code }) => code === "taken-over")?.evidence ?? []).toEqual(conflicts);
    await deck.api("PUT", "/pools/p/manifest", edit);
    const { stderr } = await run("kubectl", ["--kubeconfig", cluster.admin, ...apply]);
    expect(stderr.match(/spec\.\w+/g) ?? []).toEqual(conflicts);
  }
});

for (const way of ["a kubeconfig", "a server"]) {
  test(`through ${way} and without a terminal, apply writes all that was confirmed or nothing`, async ({
    cluster,
    own,
  }) => {
    const [node] = await cluster.filledPool("p", FORCING);
    await cluster.runPod(node, "job-0");
    await cluster.filledPool("old", { targetNodes: 1 });
    await cluster.filledPool("stranger", { targetNodes: 1 });
    const data = ["--data-dir", folder()];
    const deck = await own(Console.start({ kubeconfig: cluster.admin, args: data }));
    const target =
      way === "a server" ? ["--server", deck.url] : ["--kubeconfig", cluster.admin, ...data];
    const base = writeFiles({
      "p.yaml": pool("p", FORCING),
      "old.yaml": pool("old", { targetNodes: 1 }),
    });
    const files = writeFiles({
      "p.yaml": pool("p", { ...FORCING, targetNodes: 0 }),
      "new.yaml": pool("new"),
    });
    const apply = (flags) =>
      run(program, ["apply", files, "--base", base, ...target, ...flags.split(" ")], {
        env: { POOLDECK_TOKEN: TOKEN },
      });
    const sizes = async () =>
      (await cluster.write("GET", POOLS)).items.map(
        ({ metadata, spec }) => `${metadata.name} ${spec.targetNodes}`,
      );

    for (const [flags, advice] of [
      ["--confirm p --confirm old", "add --yes"],
      ["--yes --confirm old", "Add --confirm p"],
      ["--yes --confirm p", "add --confirm old"],
      ["--yes --confirm p --confirm old --fail-on ends-work", "Nothing was written"],
    ]) {
      expect(await apply(flags)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(advice),
      });
      expect(await sizes()).toEqual(["old 1", "p 2", "stranger 1"]);
    }
    const all = "--yes --confirm p --confirm old --confirm stranger --reason launch --wait 60";
    const { code, stdout } = await apply(all);
    expect(stdout).toMatch(
      /p: Written, and at its target.*new: Written, and at its target: 2 of 2.*old: Deleted/s,
    );
    expect([code, await sizes()]).toEqual([0, ["new 2", "p 0", "stranger 1"]]);
    const { changes } = (await deck.api("GET", "/history")).body;
    expect(changes.map(({ action, reason }) => `${action} ${reason}`).sort()).toEqual([
      "Create launch",
      "Delete launch",
      "Edit launch",
    ]);
    expect(await apply(all)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("No pool changes"),
    });
  });
}

test("on a terminal apply asks for the name, and it fails when CKS rejects the pool", async ({
  cluster,
}) => {
  const [node] = await cluster.filledPool("p", FORCING);
  await cluster.runPod(node, "job-0");
  const shrink = file("p.yaml", pool("p", { ...FORCING, targetNodes: 0 }));
  const type = (input, ...more) =>
    run("script", onTerminal("apply", shrink, "--kubeconfig", cluster.admin, ...more), { input });
  for (const refused of [
    await type("q\ny\n"),
    await type("p\n\n"),
    await type("p\ny\n", "--protect", "p"),
  ]) {
    expect(refused).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Nothing was written"),
    });
  }
  expect((await cluster.pool("p")).spec.targetNodes).toBe(2);
  expect(await type("p\ny\n")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Type p to confirm"),
  });
  expect((await cluster.pool("p")).spec.targetNodes).toBe(0);

  const input = stringify(pool("wrong", { instanceType: "b300-8x" }));
  const rejected = await run(program, ["apply", "-", "--yes", "--kubeconfig", cluster.admin], {
    input,
  });
  expect(rejected).toMatchObject({ code: 1, stdout: expect.stringContaining("CKS rejects it") });
});

test("apply does not end a run that started while it waited for the name", async ({
  cluster,
  own,
}) => {
  const [first, second] = await cluster.filledPool("p", FORCING);
  await cluster.runPod(first, "job-0");
  const shrink = file("p.yaml", pool("p", { ...FORCING, targetNodes: 0 }));
  const args = ["apply", shrink, "--yes", "--kubeconfig", cluster.admin];
  const terminal = await own(start("script", onTerminal(...args)));
  await expect.poll(() => terminal.stdout).toContain("Type p to confirm");
  await cluster.runPod(second, "late-0", { owner: "late" });
  terminal.type("p\n");
  expect((await terminal.exited)[0]).toBe(1);
  await expect.poll(() => terminal.stdout).toContain("Not written. The consequences have grown");
  expect((await cluster.pool("p")).spec.targetNodes).toBe(2);
});

test("a plan shows its progress on a terminal, and leaves a log without it", async ({
  cluster,
}) => {
  const files = writeFiles({ "a.yaml": pool("a"), "b.yaml": pool("b") });
  const args = ["plan", files, "--kubeconfig", cluster.admin];
  const env = { TERM: "xterm" };
  const watched = await run("script", onTerminal(...args), { env });
  expect(watched.stdout).toMatch(/Reading the cluster: \d of 2 pools/);
  const piped = await run(program, args, { env });
  expect([piped.code, piped.stderr]).toEqual([0, ""]);
  expect(piped.stdout).not.toContain("Reading the cluster");
});

test("pools that are above the cap only together are all left unwritten", async ({ cluster }) => {
  const settings = file("settings.yaml", { limits: { monthlyIncrease: { admin: 30000 } } });
  const files = writeFiles({ "a.yaml": pool("a"), "b.yaml": pool("b") });
  const flags = ["--yes", "--settings", settings, "--data-dir", folder()];
  const { code, stderr } = await run(program, [
    "apply",
    files,
    "--kubeconfig",
    cluster.admin,
    ...flags,
  ]);
  expect(stderr).toContain("can add $52,560 a month, and your limit leaves $30,000");
  expect([code, (await cluster.write("GET", POOLS)).items]).toEqual([1, []]);
});
