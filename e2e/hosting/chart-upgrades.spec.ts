// Real Helm upgrades each release's own chart to this one, on the real API server.
import { join } from "node:path";
import { stringify } from "yaml";
import { fixture, POOL } from "../released/fixtures";
import { CHART, mountedAt, releasedChart, test } from "../support/chart";
import { expect } from "../support/fixtures";
import { file, root } from "../support/processes";
import { as, ROLES, TRUSTED_PROXY } from "../support/team";

const valuesOf = (release, ...names) =>
  names.flatMap((name) => ["--values", join(root, "released", release, `chart-${name}.yaml`)]);
const NEEDS_POSTGRES = "several replicas need PostgreSQL";
const ON_CKS = {
  accessModes: ["ReadWriteMany"],
  storageClassName: "shared-vast",
  resources: { requests: { storage: "10Gi" } },
};

async function installed(releaseIn, version, name, ...flags) {
  const release = await releaseIn(`${name}-${version}`);
  const example = valuesOf(version, "example-values");
  const before = await release.upgrade(releasedChart(version), ...example, ...flags);
  return { release, example, before };
}

function expectAVolume({ deployment, settings, claim }, spec = ON_CKS) {
  expect([deployment.spec.replicas, settings.exclusiveDataDir]).toEqual([1, true]);
  expect(deployment.spec.strategy.rollingUpdate?.maxSurge ?? 0).toBe(0);
  expect(mountedAt(deployment, settings.dataDir).persistentVolumeClaim.claimName).toBe("pooldeck");
  expect(claim.spec).toMatchObject(spec);
}

function expectPostgres({ deployment, settings }, replicas) {
  expect(deployment.spec).toMatchObject({ replicas, strategy: { rollingUpdate: { maxSurge: 1 } } });
  const [, secrets, path] = settings.database.urlFile.match(/(.*)\/(.*)/);
  const secret = { secretName: "db", items: [{ key: "uri", path }] };
  expect(mountedAt(deployment, secrets).secret).toMatchObject(secret);
  expect(settings.exclusiveDataDir).toBeUndefined();
}

const TO_POSTGRES = ["--set", "database.postgres.secretName=db,database.postgres.key=uri"];

for (const version of ["bc41694", "2284f2b"]) {
  test(`the defaults of ${version} get a volume with their history, and can go on to PostgreSQL`, async ({
    cluster,
    own,
    releaseIn,
  }) => {
    const { release, example, before } = await installed(releaseIn, version, "defaults");
    expect([before.deployment.spec.replicas, before.claim]).toEqual([2, undefined]);
    const map = JSON.parse(fixture("history.json"));
    await cluster.write("POST", release.path("configmaps", ""), map);

    expectAVolume(await release.upgrade(CHART, ...example));
    const behindProxy = { oidc: null, trustedProxy: TRUSTED_PROXY, roles: ROLES };
    const deck = await own(release.start({ settings: behindProxy }));
    const history = () => deck.api("GET", `/history?pool=${POOL}`, undefined, as("viewer"));
    await expect
      .poll(async () => (await history()).body)
      .toMatchObject({ changes: JSON.parse(map.data.changes) });

    const again = await release.upgrade(CHART, ...example);
    expect(again.deployment.spec.strategy).toEqual({ type: "Recreate" });
    const onPostgres = await release.upgrade(CHART, ...example, ...TO_POSTGRES);
    expectPostgres(onPostgres, 2);
    expect(onPostgres.claim.metadata.deletionTimestamp).toBeUndefined();
  });

  test(`replicas: 2 of ${version} is refused and left running, until PostgreSQL is named`, async ({
    releaseIn,
  }) => {
    const two = ["--values", file("values.yaml", stringify({ replicas: 2 }))];
    const { release, example, before } = await installed(releaseIn, version, "two", ...two);
    for (const flags of [[...example, ...two], ["--reuse-values"]])
      expect(await release.refusal(CHART, ...flags)).toContain(NEEDS_POSTGRES);
    expect(await release.get("deployments")).toEqual(before.deployment);

    const after = await release.upgrade(CHART, "--reuse-values", ...TO_POSTGRES);
    expectPostgres(after, 2);
    expect(after.claim).toBeUndefined();
  });
}

test("--reuse-values gives the defaults of either release all that a new one has", async ({
  releaseIn,
}) => {
  // The first release's own values.yaml says replicas: 2.
  const first = (await installed(releaseIn, "bc41694", "reuse")).release;
  expect(await first.refusal(CHART, "--reuse-values")).toContain("add --set replicas=1");
  const second = (await installed(releaseIn, "2284f2b", "reuse")).release;
  const fresh = await releaseIn("reuse-fresh");
  const podOf = ({ deployment: { spec } }) => [spec.template.metadata.labels, spec.template.spec];
  const usual = podOf(await fresh.upgrade(CHART, ...valuesOf("2284f2b", "example-values")));

  for (const [release, ...flags] of [[first, "--set", "replicas=1"], [second], [second]]) {
    const after = await release.upgrade(CHART, "--reuse-values", ...flags);
    expectAVolume(after);
    expect(podOf(after)).toEqual(usual);
  }
});

test("PostgreSQL of 2284f2b stays as it was", async ({ releaseIn }) => {
  const values = valuesOf("2284f2b", "postgres-values");
  const { release, example, before } = await installed(releaseIn, "2284f2b", "postgres", ...values);
  for (const flags of [["--reuse-values"], [...example, ...values]]) {
    const after = await release.upgrade(CHART, ...flags);
    expectPostgres(after, 3);
    expect([after.settings, after.claim]).toEqual([
      { ...before.settings, guard: expect.any(Object) },
      undefined,
    ]);
  }
});

test("a volume of 2284f2b is kept, and its 1Gi grows where its class allows that", async ({
  cluster,
  releaseIn,
}) => {
  const values = valuesOf("2284f2b", "volume-values");
  const sized = await installed(releaseIn, "2284f2b", "sized", ...values);
  const after = await sized.release.upgrade(CHART, ...sized.example, ...values);
  expectAVolume(after, sized.before.claim.spec);

  const volume = ["--set", "database.volume.enabled=true,database.volume.storageClassName=small"];
  const { release, example, before } = await installed(releaseIn, "2284f2b", "small", ...volume);
  const classes = "/apis/storage.k8s.io/v1/storageclasses";
  await cluster.write("POST", classes, { metadata: { name: "small" }, provisioner: "a.b/c" });
  const bound = { status: { phase: "Bound", capacity: { storage: "1Gi" } } };
  await cluster.write("PATCH", `${release.path("persistentvolumeclaims")}/status`, bound);
  const kept = await release.upgrade(CHART, "--reuse-values");
  expectAVolume(kept, before.claim.spec);
  expect(kept.notes).toContain("The volume has 1Gi");

  await cluster.write("PATCH", `${classes}/small`, { allowVolumeExpansion: true });
  const grown = await release.upgrade(CHART, ...example);
  expectAVolume(grown, { ...before.claim.spec, resources: ON_CKS.resources });
  expect(grown.claim.metadata.uid).toBe(before.claim.metadata.uid);
});
