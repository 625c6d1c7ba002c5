// What takes notifications: a real Alertmanager, and a stand-in for Slack's incoming webhooks.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { file, folder, freePort, run, start, until } from "./processes";

export async function alertmanager() {
  const address = `127.0.0.1:${await freePort()}`;
  // Debian has its own name for it.
  const { stdout } = await run("sh", ["-c", "command -v prometheus-alertmanager alertmanager"]);
  const server = start(stdout.split("\n")[0], [
    `--config.file=${file("alertmanager.yaml", "route: {receiver: none}\nreceivers: [{name: none}]")}`,
    `--storage.path=${folder()}`,
    `--web.listen-address=${address}`,
    "--cluster.listen-address=",
  ]);
  const url = `http://${address}`;
  const alerts = () =>
    fetch(`${url}/api/v2/alerts`).then(
      (response) => response.json(),
      () => undefined,
    );
  await until("Alertmanager", alerts);
  return { url, alerts, stop: server.stop };
}

/** Slack's objection, by its documents on incoming webhooks and Block Kit. */
function objection({ text, blocks = [] }) {
  if (!text && blocks.length === 0) return "no_text";
  const isText = (it) =>
    ["plain_text", "mrkdwn"].includes(it?.type) &&
    it.text.length > 0 &&
    [...it.text].length <= 3000;
  const isBlock = (it) =>
    it.type === "section"
      ? isText(it.text)
      : it.type === "context" && it.elements.length <= 10 && it.elements.every(isText);
  return blocks.length <= 50 && blocks.every(isBlock) ? undefined : "invalid_blocks";
}

/** Set `isArchived` to have it refuse all. Like Slack, it takes one message a second. */
export async function slack() {
  const channel = { messages: [], isArchived: false };
  let last = 0;
  const server = createServer(async (request, response) => {
    const message = JSON.parse(await text(request));
    if (channel.isArchived) return response.writeHead(410).end("channel_is_archived");
    if (objection(message)) return response.writeHead(400).end(objection(message));
    if (Date.now() - last < 1000)
      return response.writeHead(429, { "retry-after": "1" }).end("rate_limited");
    last = Date.now();
    channel.messages.push(message);
    response.end("ok");
  }).listen(await freePort(), "127.0.0.1");
  await new Promise((done) => server.once("listening", done));
  const urlFile = file(
    "slack-url",
    `http://127.0.0.1:${server.address().port}/services/T0/B0/secret\n`,
  );
  return Object.assign(channel, { urlFile, stop: () => server.close() });
}
