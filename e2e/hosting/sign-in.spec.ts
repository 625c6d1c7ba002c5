import { PAUSED, POOLS, pool } from "../support/cluster";
import { button, CONNECTION_ERRORS, editor, expect, row, submit, test } from "../support/fixtures";
import { nginx, PASS_WEBSOCKETS } from "../support/nginx";
import { file, freePort } from "../support/processes";
import { CLIENT_SECRET, logIn, signIn } from "../support/provider";
import { as, behindProxy, TRUSTED_PROXY, withOidc } from "../support/team";

// The browser does not know the provider's private CA. Pooldeck is given it.
test.use({ ignoreHTTPSErrors: true });

test.beforeEach(async ({ cluster, expectedErrors }) => {
  expectedErrors.push(/status of 401/);
  await cluster.write("POST", POOLS, pool("p", {}, PAUSED));
});

const cookieOf = async (page) => {
  const { name, value } = (await page.context().cookies()).find(
    ({ name }) => name === "pooldeck_session",
  );
  return { cookie: `${name}=${value}` };
};

test("a user in 200 groups signs in with PKCE, and the session is an encrypted record for any replica", async ({
  cluster,
  own,
  page,
}) => {
  const { idp, deck, replica } = await withOidc(cluster, own);
  idp.accounts.operator.groups.unshift(
    ...Array.from({ length: 199 }, (_, index) => `an-organisation-with-a-long-name/team-${index}`),
  );
  await signIn(page, deck.link("/pools/p/manifest#content"), "operator");
  expect(page.url()).toBe(deck.link("/pools/p/manifest#content"));
  await page.setViewportSize({ width: 1280, height: 720 });
  await expect(button(page, /^Account/)).toBeInViewport({ ratio: 1 });
  expect(idp.authorizations).toMatchObject([
    { code_challenge_method: "S256", state: expect.any(String), nonce: expect.any(String) },
  ]);

  const cookies = (await page.context().cookies()).filter(({ name }) =>
    name.startsWith("pooldeck"),
  );
  expect(cookies).toMatchObject([
    { httpOnly: true, sameSite: "Lax", value: expect.stringMatching(/^[\w-]{43}$/) },
  ]);
  const { items } = await cluster.write("GET", "/api/v1/namespaces/pooldeck/secrets");
  const sealed = items.map(({ data }) => atob(data.session));
  expect(sealed[0]).toMatch(/^v1\./);
  expect(
    JSON.stringify(items) + sealed.map((text) => Buffer.from(text.slice(3), "base64url")),
  ).not.toMatch(new RegExp(`example.com|${cookies[0].value}`));
  expect(deck.process.stdout + deck.process.stderr).not.toMatch(
    new RegExp(`${CLIENT_SECRET}|${cookies[0].value}|eyJ`),
  );

  expect(
    (await (await replica()).api("GET", "/api/v1/session", undefined, await cookieOf(page))).body
      .user,
  ).toBe("operator@example.com");
});

test("signing out ends the session on every replica, and its open stream", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  // The page's own stream ends too, and may try again before the page is left.
  expectedErrors.push(CONNECTION_ERRORS);
  const { deck, replica } = await withOidc(cluster, own);
  await signIn(page, deck.link(), "viewer");
  const [other, cookie] = [await replica(), await cookieOf(page)];
  const { stream } = await other.api("GET", "/stream", undefined, cookie);
  await button(page, /^Account/).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { name: "You are signed out" })).toBeVisible();
  expect(await new Response(stream).text()).toContain('"name":"p"');
  expect((await other.api("GET", "/pools", undefined, cookie)).status).toBe(401);
});

test("short tokens are renewed through a key rotation without interrupting work, and a lost group is noticed", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  const { idp, deck, replica } = await withOidc(cluster, own, {
    provider: { tokenSeconds: 10, configuration: { rotateRefreshToken: true } },
    oidc: { recheckSeconds: 2 },
  });
  await signIn(page, deck.link("/pools/p/edit"), "operator");
  await page.getByLabel("Target Nodes").fill("3");
  idp.rotateKey();
  // The provider revokes a refresh token that is used twice, so the replicas must not race.
  const [replicas, cookie, before, statuses] = [
    [deck, await replica()],
    await cookieOf(page),
    idp.refreshes,
    new Set(),
  ];
  const pools = async (replica) => (await replica.api("GET", "/pools", undefined, cookie)).status;
  await expect
    .poll(async () => {
      for (const status of await Promise.all([...replicas, ...replicas].map(pools)))
        statuses.add(status);
      return idp.refreshes - before;
    })
    .toBeGreaterThanOrEqual(3);
  await submit(page);
  expect([
    [...statuses],
    idp.authorizations.length,
    (await cluster.pool("p")).spec.targetNodes,
  ]).toEqual([[200], 1, 3]);

  expectedErrors.push(/status of 403/, CONNECTION_ERRORS);
  idp.accounts.operator.groups = [];
  await expect(
    page.getByText("operator@example.com has no access to this cluster").first(),
  ).toBeVisible();
  await expect.poll(() => pools(replicas[1])).toBe(403);
});

test("without a refresh token the session expires, and one sign-in returns to the same page and draft", async ({
  cluster,
  own,
  page,
  expectedErrors,
}) => {
  expectedErrors.push(CONNECTION_ERRORS);
  const { idp, deck } = await withOidc(cluster, own, {
    provider: { client: { grant_types: ["authorization_code"] } },
    oidc: { withoutRefreshSeconds: 15 },
  });
  await signIn(page, deck.link("/pools/p/edit"), "operator");
  await page.getByLabel("Target Nodes").fill("7");
  await page.context().clearCookies({ name: /^_session/ });
  await page.waitForURL(/interaction/, { timeout: 40_000 });
  await logIn(page, "operator");
  await expect(editor(page)).toContainText("targetNodes: 7");
  expect([page.url(), idp.authorizations.length]).toEqual([deck.link("/pools/p/edit"), 2]);

  await page.context().clearCookies();
  await signIn(page, deck.link("/pools/p/edit"), "admin");
  await expect(editor(page), "another user does not get the draft").toContainText("targetNodes: 2");
});

test("an unverified address is no identity, a forged callback no sign-in, and a stranger sees nothing", async ({
  cluster,
  own,
  page,
}) => {
  const { idp, deck } = await withOidc(cluster, own);
  idp.accounts.admin.email_verified = false;
  await page.goto(deck.link());
  await logIn(page, "admin");
  await expect(page.getByText("Your e-mail address is not verified")).toBeVisible();
  await page.goto(`${deck.url}/auth/callback?code=stolen&state=forged`);
  await expect(page.getByText("was not started in this browser")).toBeVisible();

  await page.context().clearCookies();
  await page.goto(`${deck.url}/auth/login?to=https://elsewhere.example`);
  await logIn(page, "stranger");
  await expect(page.getByText("stranger@example.com has no access to any cluster")).toBeVisible();
  expect(page.url()).toBe(`${deck.url}/`);
  await expect(page.getByRole("alert")).toContainText("Your groups are others");
  await page.getByRole("link", { name: "Use another account" }).click();
  await logIn(page, "viewer");
  await expect(row(page, "p")).toBeVisible();
});

test("a stock provider's session renews, outlasts a fault, and ends when it is revoked", async ({
  cluster,
  own,
  page,
}) => {
  const { idp, deck } = await withOidc(cluster, own, {
    provider: { client: { token_endpoint_auth_method: "client_secret_post" } },
    oidc: { recheckSeconds: 1 },
  });
  idp.accounts.viewer.email_verified = "true";
  await signIn(page, deck.link(), "viewer");
  const cookie = await cookieOf(page);
  await page.close();
  const status = async () => (await deck.api("GET", "/pools", undefined, cookie)).status;
  const worksUntil = (done) =>
    expect.poll(async () => [await status(), done()]).toEqual([200, true]);
  await worksUntil(() => idp.refreshes > 0);

  idp.faults["/token"] = [503, { error: "temporarily_unavailable" }];
  await worksUntil(() => deck.process.stderr.includes("was not renewed, and is kept"));
  const before = idp.refreshes;
  idp.faults = {};
  await worksUntil(() => idp.refreshes > before);

  delete idp.accounts.viewer;
  await expect.poll(status).toBe(401);
});

test("a failed sign-in shows its cause and setting, logs them, and can be tried again", async ({
  cluster,
  own,
  page,
}) => {
  const { idp, deck } = await withOidc(cluster, own);
  const markup = `'"><img src=x> & so on`;
  idp.faults["/token"] = [401, { error: "invalid_client", error_description: markup }];
  await page.goto(deck.link("/pools/p/manifest"));
  await logIn(page, "viewer");
  await expect(page.getByRole("heading", { name: "Signing in failed" })).toBeVisible();
  await expect(page.getByRole("alert")).toContainText(`invalid_client: ${markup}`);
  await expect(page.getByRole("region", { name: "What to do" })).toContainText("clientSecretFile");
  await expect.poll(() => deck.process.stderr).toMatch(/a sign-in failed: .*clientSecretFile/);
  expect(page.url(), "the code is not left in the address").toBe(deck.link("/pools/p/manifest"));

  idp.faults = {};
  await page.getByRole("link", { name: "Try again" }).click();
  await expect(button(page, "Account: viewer@example.com")).toBeVisible();
  expect(page.url()).toBe(deck.link("/pools/p/manifest"));
});

test("a scope that the provider refuses is named", async ({ cluster, own, page }) => {
  const provider = { client: { scope: "openid email profile offline_access" } };
  const { deck } = await withOidc(cluster, own, { provider });
  await page.goto(deck.link());
  await expect(page.getByRole("alert")).toContainText("invalid_scope");
  await expect(page.getByRole("region", { name: "What to do" })).toContainText("oidc.scopes");
});

test("the user and the groups can come from other claims", async ({ cluster, own, page }) => {
  const { idp, deck } = await withOidc(cluster, own, {
    oidc: { userClaim: "preferred_username", groupsClaim: "realm.roles" },
  });
  idp.accounts.stranger = {
    preferred_username: "guest",
    email_verified: false,
    realm: { roles: ["viewers"] },
  };
  await signIn(page, deck.link(), "stranger");
  await expect(button(page, "Account: guest")).toBeVisible();
  await expect(row(page, "p")).toBeVisible();
});

test("scripts use a token for Pooldeck's audience, and sign-in is rate-limited", async ({
  cluster,
  own,
}) => {
  const { idp, deck, replica } = await withOidc(cluster, own, {
    settings: { signInsPerMinute: 2, trustForwardedFor: true },
  });
  const status = async (token, at = deck) =>
    (await at.api("GET", "/pools", undefined, { authorization: `Bearer ${token}` })).status;
  const token = await idp.token("pooldeck");
  const [header, payload] = token.split(".");
  const unsigned = `${Buffer.from('{"alg":"none"}').toString("base64url")}.${payload}.`;
  const refused = [
    await idp.token("another-app"),
    `${header}.${payload}.AAAA`,
    unsigned,
    "console-token",
  ];
  expect(await Promise.all([token, ...refused].map((token) => status(token)))).toEqual([
    200, 401, 401, 401, 401,
  ]);
  idp.rotateKey();
  await expect.poll(async () => status(await idp.token("pooldeck"))).toBe(200);
  expect(await status(token)).toBe(401);

  const fresh = await replica();
  const logins = [];
  for (const client of ["192.0.2.1", "192.0.2.1", "192.0.2.9, 192.0.2.1", "192.0.2.2"]) {
    logins.push(
      (
        await fetch(`${fresh.url}/auth/login`, {
          redirect: "manual",
          headers: { "x-forwarded-for": client },
        })
      ).status,
    );
  }
  expect(logins).toEqual([303, 303, 429, 303]);
});

for (const websockets of [true, false]) {
  const transport = `${websockets ? "with" : "without"} WebSockets`;
  test(`behind nginx under a sub-path, ${transport}, two replicas sign in, renew and stream`, async ({
    cluster,
    own,
    page,
    expectedErrors,
  }) => {
    if (!websockets) expectedErrors.push(/WebSocket connection/);
    const port = await freePort();
    const publicUrl = `http://127.0.0.1:${port}/pooldeck`;
    const { idp, deck, replica } = await withOidc(cluster, own, {
      oidc: { recheckSeconds: 2 },
      settings: { publicUrl },
    });
    await own(nginx(port, [deck, await replica()], websockets ? PASS_WEBSOCKETS : ""));
    await signIn(page, `${publicUrl}/c/test/pools/p/edit`, "admin");
    await page.getByLabel("Target Nodes").fill("3");
    await submit(page);
    await page.getByRole("link", { name: "Node Pools", exact: true }).click();
    await page.getByLabel("Search pools").fill("p");
    await expect(page).toHaveURL(`${publicUrl}/c/test?q=p`);
    await expect.poll(() => idp.refreshes).toBeGreaterThan(0);
    await cluster.patchPool("p", { spec: { targetNodes: 9 } });
    await expect(row(page, "p")).toContainText("/ 9");
    await page.getByRole("link", { name: "Pooldeck" }).click();
    await expect(page).toHaveURL(`${publicUrl}/c/test`);
  });
}

test("a proxy's headers count only with its secret", async ({ cluster, own }) => {
  const secret = "a-shared-secret-of-the-proxy";
  const deck = await own(
    behindProxy(cluster, {
      settings: { trustedProxy: { ...TRUSTED_PROXY, secretFile: file("secret", `${secret}\n`) } },
    }),
  );
  const status = async (headers) => (await deck.api("GET", "/pools", undefined, headers)).status;
  const proven = { "x-pooldeck-proxy-secret": secret };
  const tries = [
    { ...as("viewer"), ...proven },
    as("viewer"),
    { ...as("viewer"), "x-pooldeck-proxy-secret": "guess" },
    proven,
  ];
  expect(await Promise.all(tries.map(status))).toEqual([200, 401, 401, 401]);
});
