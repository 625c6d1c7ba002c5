// The guard as the chart installs it.

import { parseAllDocuments, stringify } from "yaml";
import { CHART, EXAMPLE, mountedAt, render, settingsOf, test } from "../support/chart";
import { PAUSED, POOLS, pool, RESOURCE } from "../support/cluster";
import { program } from "../support/console";
import { expect } from "../support/fixtures";
import { answers, kubectl } from "../support/guard";
import { certificates, file, freePort, must, until } from "../support/processes";
import { as, ROLES, TRUSTED_PROXY } from "../support/team";

const WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
const HOSTED = { publicUrl: "http://localhost", trustedProxy: TRUSTED_PROXY, roles: ROLES };

test("the chart renders the same each time, and the same rules as `pooldeck guard`", async () => {
  const template = () => must("helm", ["template", "pooldeck", CHART, "--values", EXAMPLE]);
  expect(await template()).toBe(await template());
  const usual = await render();
  expect(usual.ValidatingWebhookConfiguration.webhooks[0].failurePolicy).toBe("Ignore");
  expect([settingsOf(usual.ConfigMap).guard.mode, usual.ValidatingAdmissionPolicy]).toEqual([
    undefined,
    undefined,
  ]);
  for (const yaml of [
    "{guard: {enabled: false}, settings: {guard: {mode: enforce}}}",
    "accessOnly: true",
  ])
    expect(Object.keys(await render(yaml)).join()).not.toContain("Validating");
  expect((await render("settings: {guard: {mode: block}}")).refusal).toContain("enforce");

  const { cert, key } = await certificates();
  const files = { certFile: cert, keyFile: key, secretFile: file("secret", "x".repeat(32)) };
  const protectedPools = ["b, a", "cks/c", "cks / d", "other/e", "a", "cpu-control-plane"];
  for (const exempt of [undefined, [], ["ada", "system:serviceaccount:flux:*"]]) {
    const guard = { mode: "protect", exempt };
    const chart = await render(stringify({ settings: { protectedPools, guard } }));
    const { name } = settingsOf(chart.ConfigMap).guard;
    const settings = {
      protectedPools,
      guard: { ...guard, ...files, name, url: "https://example.com" },
    };
    const printed = await must(program, [
      "guard",
      "--cluster=cks",
      "--settings",
      file("s.yaml", stringify(settings)),
    ]);
    const [webhook, ...others] = parseAllDocuments(printed).map((document) => document.toJS());
    expect(others[0].spec.variables[0].expression).toBe('["a","b","c","d"]');
    for (const { kind, spec } of others) expect(chart[kind].spec).toEqual(spec);
    const rules = ({ webhooks }) => ({ ...webhooks[0], clientConfig: null });
    expect(rules(chart.ValidatingWebhookConfiguration)).toEqual(rules(webhook));
  }

  const managed = await render("guard: {issuer: {name: ours, kind: ClusterIssuer}}");
  const { metadata, spec } = managed.Certificate;
  expect(managed.ValidatingWebhookConfiguration.metadata.annotations).toEqual({
    "cert-manager.io/inject-ca-from": `${metadata.namespace}/${metadata.name}`,
  });
  const folder = settingsOf(managed.ConfigMap).guard.certFile.replace("/tls.crt", "");
  expect(mountedAt(managed.Deployment, folder).secret.secretName).toBe(spec.secretName);
});

test("Pooldeck makes its own keys, which outlast an upgrade, and uninstalling ends the guard", async ({
  cluster,
  own,
  releaseIn,
}) => {
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
  const release = await releaseIn("chart-guard");
  const port = await freePort();
  // No Pod runs here, so the Service leads to this machine.
  const upgrade = async (settings) => {
    const values = { image: { repository: "example.com/p" }, settings: { ...HOSTED, ...settings } };
    await release.helm(
      CHART,
      "--values",
      file("values.yaml", stringify(values)),
      "--force-conflicts",
    );
    await cluster.write("PATCH", release.path("services"), {
      spec: {
        type: "ExternalName",
        externalName: "localhost",
        clusterIP: null,
        clusterIPs: null,
        ipFamilies: null,
        ipFamilyPolicy: null,
      },
    });
    const service = { port };
    const patch = { webhooks: [{ name: "guard.pooldeck.dev", clientConfig: { service } }] };
    await cluster.write(
      "PATCH",
      `${WEBHOOKS}/chart-guard-pooldeck-guard`,
      patch,
      "strategic-merge-patch",
    );
  };
  const start = async () => {
    const { guard } = settingsOf(await release.get("configmaps"));
    return own(
      release.start({ settings: { ...HOSTED, guard: { ...guard, listen: `127.0.0.1:${port}` } } }),
    );
  };
  const status = async (deck) => (await deck.api("GET", "", undefined, as("viewer"))).body.guard;

  await upgrade({});
  expect(await answers(cluster)).toBe(false);
  const first = await start();
  await expect
    .poll(() => status(first))
    .toMatchObject({ mode: "warn", answers: true, isPolicyCurrent: true });
  const keys = (await release.get("secrets", "pooldeck-guard")).data;
  const can = (name) => release.can("patch", `validatingwebhookconfigurations/${name}`);
  expect([await can("chart-guard-pooldeck-guard"), await can("another")]).toEqual([true, false]);

  await first.stop();
  await cluster.write("DELETE", release.path("services"));
  const { webhooks } = await cluster.write("GET", `${WEBHOOKS}/chart-guard-pooldeck-guard`);
  await upgrade({ guard: { mode: "enforce" }, protectedPools: ["p"] });
  expect((await cluster.write("GET", `${WEBHOOKS}/chart-guard-pooldeck-guard`)).webhooks).toEqual(
    webhooks,
  );
  const second = await start();
  await expect
    .poll(() => status(second))
    .toMatchObject({ mode: "enforce", answers: true, isPolicyCurrent: true, inPolicy: ["p"] });
  expect((await release.get("secrets", "pooldeck-guard")).data).toEqual(keys);
  const remove = async () => (await kubectl(cluster.admin, ["delete", RESOURCE, "p"])).passed;
  expect(await remove()).toBe(false);

  await must("helm", [
    "uninstall",
    "pooldeck",
    "--kubeconfig",
    cluster.admin,
    "-n",
    release.namespace,
  ]);
  await until("the guard to be gone", remove);
});
