import { join } from "node:path";
import { expect, test } from "../support/fixtures";
import {
  askBoth,
  askPooldeck,
  cleanEnvironment,
  httpProxy,
  issue,
  P256,
  plugin,
  socksProxy,
  tlsGateway,
} from "../support/kubeconfigs";
import { file, folder, must } from "../support/processes";

test("each goes through a proxy exactly when the other does", async ({ cluster, own }) => {
  const login = "me:p@ss:word";
  const written = "me:p%40ss%3Aword";
  const [plain, guarded, secure, socks, guardedSocks] = [
    await own(httpProxy(cluster)),
    await own(httpProxy(cluster, { login })),
    await own(httpProxy(cluster, { secure: true })),
    await own(socksProxy(cluster)),
    await own(socksProxy(cluster, { login })),
  ];
  // Only a proxy knows this name.
  const far = { server: `https://api.cks.invalid:${cluster.port}`, "tls-server-name": "127.0.0.1" };
  // This address leads to loopback, and is not exempt as such.
  const near = { server: `https://0.0.0.0:${cluster.port}`, "tls-server-name": "127.0.0.1" };
  const HTTPS_PROXY = `http://${plain.address}`;
  for (const [name, server, env, through] of [
    ["HTTPS_PROXY", far, { HTTPS_PROXY }, plain],
    ["in lower case, without a scheme", far, { https_proxy: plain.address }, plain],
    ["NO_PROXY ends in a comma", far, { HTTPS_PROXY, NO_PROXY: "localhost,.svc," }, plain],
    ["NO_PROXY as on Windows", far, { HTTPS_PROXY, NO_PROXY: "<local>;10.*, ,s.invalid" }, plain],
    ["NO_PROXY has another port", near, { HTTPS_PROXY, NO_PROXY: "0.0.0.0:1" }, plain],
    ["NO_PROXY has the address", near, { HTTPS_PROXY, no_proxy: "a, 0.0.0.0," }],
    ["NO_PROXY has the network", near, { HTTPS_PROXY, NO_PROXY: "0.0.0.0/8" }],
    ["NO_PROXY is a star", near, { HTTPS_PROXY, NO_PROXY: "*" }],
    ["only HTTP_PROXY and ALL_PROXY", near, { HTTP_PROXY: HTTPS_PROXY, ALL_PROXY: HTTPS_PROXY }],
    ["a loopback server", {}, { HTTPS_PROXY }],
    ["proxy-url beside NO_PROXY", { "proxy-url": HTTPS_PROXY }, { NO_PROXY: "127.0.0.1,*" }, plain],
    ["a password", far, { HTTPS_PROXY: `http://${written}@${guarded.address}/` }, guarded],
    ["TLS to the proxy", { "proxy-url": `https://${secure.address}` }, { HTTPS_PROXY }, secure],
    ["SOCKS, as by ssh -D", { ...far, "proxy-url": `socks5://${socks.address}` }, {}, socks],
    [
      "SOCKS with a password",
      far,
      { HTTPS_PROXY: `socks5://${written}@${guardedSocks.address}` },
      guardedSocks,
    ],
  ]) {
    const all = [plain, guarded, secure, socks, guardedSocks];
    const used = () =>
      all.flatMap((proxy) => [...new Set(proxy.asked.splice(0))].map((to) => [proxy.address, to]));
    let byKubectl = [];
    used();
    const files = [file("config", cluster.config({ server }))];
    const { kubectl, pooldeck } = await askBoth({ files, env }, () => {
      byKubectl = used();
    });
    const expected = through ? [[through.address, new URL(server.server ?? cluster.url).host]] : [];
    expect.soft([kubectl.code, byKubectl], `kubectl: ${name}`).toEqual([0, expected]);
    expect
      .soft([pooldeck.body, used()], `Pooldeck: ${name}`)
      .toMatchObject([{ pools: [] }, expected]);
  }
});

test("what cannot connect gets its real cause, and leaks nothing", async ({ cluster, own }) => {
  const user = (user) => cluster.config({ user });
  const server = (server) => cluster.config({ server, user: { token: "leaked" } });
  const ec = await issue(cluster, P256);
  const encrypted = await must("openssl", [
    "pkey",
    "-in",
    ec["client-key"],
    "-aes128",
    "-passout",
    "pass:leaked",
  ]);
  const guarded = await own(httpProxy(cluster, { login: "me:right" }));
  // What `openssl req -x509` makes unless told otherwise: an authority's own certificate.
  const cwd = folder();
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=s -keyout key -out cert";
  await must("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], { cwd });
  const gateway = await own(tlsGateway(cluster, join(cwd, "cert"), join(cwd, "key")));
  const selfSigned = { server: gateway.url, "certificate-authority": join(cwd, "cert") };
  const hint = { command: "cw-login", installHint: "Install it with\n  brew install cw-login\n" };
  for (const [config, cause, kubectlTakesIt = false] of [
    [user(await issue(cluster, "genrsa 1024")), "TLS library refuses the client key", true],
    [
      user(await issue(cluster, "ecparam -name secp521r1 -genkey")),
      "TLS library refuses the client key",
      true,
    ],
    [cluster.config({ server: selfSigned }), "It is an authority's own certificate", true],
    [user({ ...ec, "client-key": cluster.tls.key }), "does not belong to the client certificate"],
    [user({ ...ec, "client-key": file("key", encrypted) }), "is encrypted"],
    [user({ ...ec, "client-key": undefined }), "no client-key"],
    [
      user({ "client-certificate-data": "leaked!", "client-key-data": "leaked!" }),
      "client-certificate-data is not base64",
    ],
    [user({ tokenFile: "/absent" }), "tokenFile /absent"],
    [user({ token: "leaked\nleaked" }), "line break"],
    [user({ "auth-provider": { name: "gcp" } }), "exec plugin"],
    [
      user(plugin("", hint).user),
      "cw-login is not installed. Install it with\n  brew install cw-login.",
    ],
    [user(plugin("", { interactiveMode: "Always" }).user), "standard input is not a terminal"],
    [
      user(plugin("echo leaked; echo leaked >&2; exit 3", { args: ["leaked"] }).user),
      "sign-in failed (exit status: 3)",
    ],
    [user(plugin("echo leaked").user), "printed no ExecCredential"],
    [server({ server: `127.0.0.1:${cluster.port}` }), "plain HTTP was tried"],
    [server({ server: `http://127.0.0.1:${cluster.port}` }), "The server speaks HTTPS"],
    [server({ server: `https://${guarded.address}` }), "does not speak TLS"],
    [server({ server: "https://me:leaked@<cluster>" }), "is not a URL"],
    [server({ server: `https://localhost:${cluster.port}` }), 'not valid for name "localhost"'],
    [
      server({ "certificate-authority": ec["client-certificate"] }),
      "No authority that the kubeconfig trusts",
    ],
    [server({ "certificate-authority": cluster.tls.key }), "holds no certificate"],
    [
      server({ "proxy-url": `http://me:leaked@${guarded.address}` }),
      `the proxy http://${guarded.address}: tunnel error: proxy authorization required`,
    ],
    [server({ "proxy-url": "ftp://me:leaked@proxy.invalid" }), "proxy-url is not an http://"],
  ]) {
    const { kubectl, pooldeck } = await askBoth(config);
    expect.soft(kubectl.code === 0, `${cause}: ${kubectl.stderr}`).toBe(kubectlTakesIt);
    expect.soft(pooldeck.body.detail).toContain(cause);
    expect.soft(pooldeck.text + pooldeck.log, cause).not.toMatch(/leaked|VPN|panicked/);
  }
});

test("--kubeconfig wins over the settings, but never puts one cluster under another's name", async ({
  cluster,
}) => {
  const kubeconfig = cluster.kubeconfig({ user: { token: "wrong" } });
  for (const [clusters, status] of [
    [[{ kubeconfig }], 200],
    [[{ inCluster: true }], 200],
    [
      [
        { kubeconfig, context: "test" },
        { name: "b", kubeconfig, context: "test" },
      ],
      200,
    ],
    [[{ name: "a", kubeconfig }, { name: "b" }], 503],
  ]) {
    const answer = await askPooldeck({
      kubeconfig: cluster.admin,
      settings: { clusters },
      env: cleanEnvironment(),
    });
    expect([answer.status, answer.log.includes("--kubeconfig does not replace")]).toEqual([
      status,
      status === 503,
    ]);
  }
});
