import { stringify } from "yaml";
import { Cluster, LIMITED_TOKEN, PAUSED, POOLS, pool, RESOURCE } from "../support/cluster";
import { Console, TOKEN } from "../support/console";
import { expect, test } from "../support/fixtures";
import { must } from "../support/processes";

for (const namespace of [undefined, "tenant-a"]) {
  test(`the fixed routes work with curl when pools are ${namespace ? "namespaced" : "cluster-scoped"}`, async ({
    own,
    cluster: shared,
  }) => {
    const cluster = namespace ? await own(Cluster.start({ namespaced: true })) : shared;
    if (namespace) await cluster.namespace(namespace);
    const name = "org/prod:1";
    const deck = await own(
      Console.start({ kubeconfig: cluster.kubeconfig({ name }), cluster: name }),
    );
    const curl = async (method, path, body = undefined) => {
      const query = namespace ? `${path.includes("?") ? "&" : "?"}namespace=${namespace}` : "";
      const url = `${deck.url}/api/v1/clusters/${deck.cluster}${path}${query}`;
      const data = body ? ["--data", JSON.stringify(body)] : [];
      const [text, status] = (
        await must("curl", [
          "-s",
          "-X",
          method,
          "-H",
          `Authorization: Bearer ${TOKEN}`,
          "-w",
          "\n%{http_code}",
          ...data,
          url,
        ])
      ).split("\n");
      return { status: Number(status), body: text && JSON.parse(text) };
    };
    const live = () => cluster.get(RESOURCE, "p", ...(namespace ? ["-n", namespace] : []));

    expect((await curl("POST", "/pools", { yaml: stringify(pool("p")) })).status).toBe(201);
    expect((await curl("POST", "/pools", { yaml: stringify(pool("p")) })).status).toBe(409);
    expect(
      (await curl("POST", "/pools", { yaml: stringify(pool("q", { targetNodes: -1 })) })).status,
    ).toBe(422);
    await expect.poll(async () => (await curl("GET", "/nodes")).body.nodes.length).toBe(2);
    expect((await curl("GET", "/pools")).body.pools.map((found) => found.name)).toEqual(["p"]);
    await expect
      .poll(async () => (await curl("GET", "/pools/p/diagnosis")).body.findings)
      .toEqual([]);

    const { yaml: base, uid } = (await curl("GET", "/pools/p/manifest")).body;
    expect(base).not.toMatch(/status|resourceVersion|managedFields|finalizers/);
    const yaml = base.replace("targetNodes: 2", "targetNodes: 3");
    expect((await curl("PUT", "/pools/p/manifest", { base, yaml, uid: "other" })).status).toBe(409);
    expect(
      (
        await curl("PUT", "/pools/p/manifest", {
          base,
          yaml: base.replace("gd-8xl40s-i128", "b200-8x"),
          uid,
        })
      ).status,
    ).toBe(422);
    expect((await curl("PUT", "/pools/p/manifest", { base, yaml, uid })).status).toBe(200);
    expect((await live()).spec.targetNodes).toBe(3);

    for (const [query, status] of [
      [`confirm=q&uid=${uid}`, 428],
      ["confirm=p&uid=other", 409],
      ["confirm=p", 400],
    ]) {
      expect((await curl("DELETE", `/pools/p?${query}`)).status).toBe(status);
    }
    expect((await live()).metadata.deletionTimestamp).toBeUndefined();
    expect((await curl("DELETE", `/pools/p?confirm=p&uid=${uid}`)).status).toBe(202);
    await expect.poll(live).toBeUndefined();

    if (!namespace) return;
    await curl("POST", "/pools", { yaml: stringify(pool("mine")) });
    await cluster.grant("tenant", [["nodepools", "get list watch"]], { namespace });
    const tenant = await own(
      Console.start({
        kubeconfig: cluster.kubeconfig({ user: { token: LIMITED_TOKEN }, namespace }),
      }),
    );
    expect((await tenant.api("GET", "/pools")).body.pools).toMatchObject([
      { name: "mine", namespace },
    ]);
  });
}

test("an edit keeps what it did not touch, and is written once", async ({ cluster, deck }) => {
  await cluster.apply(pool("p", { sandboxExtras: { unheardOf: [1] } }, PAUSED));
  const edit = await deck.draft("p", (spec, { metadata }) => {
    spec.nodeLabels = { ready: "yes" };
    delete metadata.annotations;
  });
  await cluster.patchPool("p", { spec: { targetNodes: 4 } });
  const answers = await Promise.all([1, 2].map(() => deck.api("PUT", "/pools/p/manifest", edit)));
  expect(answers.map(({ body }) => body.changed).sort()).toEqual([false, true]);
  const { spec, metadata } = await cluster.pool("p");
  expect(spec).toMatchObject({
    targetNodes: 4,
    nodeLabels: { ready: "yes" },
    sandboxExtras: { unheardOf: [1] },
  });
  expect([metadata.generation, Object.keys(metadata.annotations)]).toEqual([
    3,
    ["kubectl.kubernetes.io/last-applied-configuration"],
  ]);
});

test("a change that can end work needs the name, and a review that still holds", async ({
  cluster,
  deck,
}) => {
  const nodes = await cluster.filledPool("p", {
    targetNodes: 3,
    lifecycle: { scaleDownStrategy: "PreferIdle" },
  });
  for (const index of [0, 1]) await cluster.runPod(nodes[index], `job-${index}`);
  await deck.sees("p", ({ row }) => row.usage.gpusInUse === 16);
  const edit = await deck.draft("p", (spec) => Object.assign(spec, { targetNodes: 1 }));
  const unconfirmed = await deck.api("PUT", "/pools/p/manifest", edit);
  expect([unconfirmed.status, unconfirmed.body.impact.effects[0].title]).toEqual([
    428,
    "1 busy Node must go",
  ]);

  await cluster.runPod(nodes[2], "job-2");
  await deck.sees("p", ({ row }) => row.usage.gpusInUse === 24);
  const outgrown = await deck.api("PUT", "/pools/p/manifest", {
    ...edit,
    confirm: "p",
    reviewed: unconfirmed.body.impact,
  });
  expect([outgrown.status, (await cluster.pool("p")).spec.targetNodes]).toEqual([428, 3]);
  expect(
    (
      await deck.api("PUT", "/pools/p/manifest", {
        ...edit,
        confirm: "p",
        reviewed: outgrown.body.impact,
      })
    ).status,
  ).toBe(200);
  expect((await cluster.pool("p")).spec.targetNodes).toBe(1);
});

/** `make test-long` takes 50. */
const TURNS = Number(process.env.POOLDECK_TURNS ?? 8);

test("twenty writers and an autoscaler lose no accepted change and invent none", async ({
  cluster,
  deck,
  own,
}) => {
  test.setTimeout(120_000 + TURNS * 25_000);
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const replicas = [deck, await own(Console.start({ kubeconfig: cluster.admin }))];
  const [accepted, refused] = [{}, []];
  let [target, autoscaler] = [2, Promise.resolve()];
  // The target must still be what the autoscaler last set: nobody else may write it.
  const moveTarget = () => {
    const patch = [
      { op: "test", path: "/spec/targetNodes", value: target },
      { op: "replace", path: "/spec/targetNodes", value: ++target },
    ];
    return cluster.write("PATCH", `${POOLS}/p`, patch, "json-patch");
  };
  const writer = async (_, id) => {
    for (let turn = 0; turn < TURNS; turn++) {
      const [replica, key] = [replicas[id % 2], `w${id}-${turn % 3}`];
      const edit = await replica.draft("p", (spec) =>
        Object.assign(spec, { nodeLabels: { ...spec.nodeLabels, [key]: `v${turn}` } }),
      );
      const { status, body } = await replica.api("PUT", "/pools/p/manifest", edit);
      if (status === 200) accepted[key] = `v${turn}`;
      else refused.push(body.type);
      // It moves while the next writes are under way. By the clock, it would outrun a busy machine.
      autoscaler = autoscaler.then(moveTarget).then(moveTarget);
    }
  };
  await Promise.all(Array.from({ length: 20 }, writer));
  await autoscaler;
  const { spec, metadata } = await cluster.pool("p");
  expect([spec.nodeLabels, spec.targetNodes]).toEqual([accepted, target]);
  expect(metadata.generation).toBe(1 + (target - 2) + 20 * TURNS - refused.length);
  expect(refused.filter((type) => type !== "urn:pooldeck:raced")).toEqual([]);
  expect(refused.length).toBeLessThan(TURNS);
});
