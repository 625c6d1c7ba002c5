// From a Node's fault to a person: the inbox, Slack's stand-in and a real Alertmanager.
import { Console } from "../support/console";
import { button, expect, test } from "../support/fixtures";
import { alertmanager, slack } from "../support/receivers";

test("a lost Node reaches Slack and Alertmanager, is worked by keyboard, and is resolved there", async ({
  cluster,
  own,
  page,
}) => {
  const [node] = await cluster.filledPool("p");
  await cluster.runPod(node, "train-0");
  const [channel, manager] = [await own(slack()), await own(alertmanager())];
  const notifications = [
    { slackUrlFile: channel.urlFile },
    { alertmanagerUrl: manager.url, level: "critical" },
  ];
  const deck = await own(Console.start({ kubeconfig: cluster.admin, settings: { notifications } }));
  await expect
    .poll(async () => (await deck.api("GET", "/usage")).body.recordedSeconds)
    .toBeGreaterThan(0);
  await cluster.write("DELETE", `/api/v1/nodes/${node}`);

  await expect.poll(manager.alerts).toMatchObject([
    {
      labels: { alertname: "PooldeckIncident", severity: "critical", pool: "p", team: "default" },
      annotations: { summary: `Job/train in default lost Node ${node}` },
    },
  ]);
  const [{ generatorURL }] = await manager.alerts();
  await deck.signIn(page);
  await page.goto(generatorURL);
  await expect(page.getByRole("main")).toContainText("Can train restart?");
  await page.getByLabel("Note").fill("Restarting it");
  await button(page, "Take it").click();
  await expect(page.getByRole("main")).toContainText(/Taken by local.*Restarting it/s);
  await expect.poll(() => JSON.stringify(channel.messages)).toContain(`<${generatorURL}|`);

  await page.getByRole("link", { name: "The inbox" }).click();
  const items = page.getByRole("list", { name: "Items" });
  await expect(items).toContainText("lost Node");
  await page.keyboard.press("j");
  await page.keyboard.press("a");
  const incident = page.getByRole("link", { name: /lost Node/ });
  await expect(incident).toHaveCount(0);
  await expect(button(page, "Undo")).toBeVisible();
  await page.keyboard.press("u");
  await expect(incident).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("main")).toContainText(/reopened it.*Restarting it/s);
  await page.keyboard.press("a");
  await expect(page.getByRole("main")).toContainText("It no longer needs attention");
  await expect(button(page, "Reopen")).toBeVisible();
  await page.getByRole("link", { name: "The inbox" }).click();

  channel.isArchived = true;
  await button(page.getByRole("row", { name: /^slack/ }), "Send a test").click();
  await expect(items).toContainText("Notifications do not reach slack");
  await expect(page.getByRole("main")).toContainText("410 Gone (channel_is_archived)");
  await expect.poll(manager.alerts).toEqual([]);
});
