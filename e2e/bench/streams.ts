// Streams of the pools, as pages open them.
import { randomBytes } from "node:crypto";
import { get } from "node:http";
import { TOKEN } from "../support/console";
import { sleep } from "../support/processes";

const withToken = (_): object => ({ authorization: `Bearer ${TOKEN}` });

/** Frames are not decoded, since the cores are shared. Each read has at least a part of one. */
function openStream(deck, credentials) {
  const headers = {
    ...credentials,
    connection: "Upgrade",
    upgrade: "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": randomBytes(16).toString("base64"),
  };
  return new Promise((opened, failed) => {
    get(`${deck.url}/api/v1/clusters/test/stream?info=true`, { headers, agent: false })
      .on("upgrade", (_, socket) => {
        const stream = { socket, reads: 0 };
        socket.on("error", () => {}).on("data", () => stream.reads++);
        opened(stream);
      })
      .on("response", ({ statusCode }) => failed(new Error(`A stream got ${statusCode}.`)))
      .on("error", failed);
  });
}

/** Waits until their first rows have all come. */
export async function openStreams(deck, count, credentialsOf = withToken) {
  const streams = [];
  while (streams.length < count)
    streams.push(await openStream(deck, credentialsOf(streams.length)));
  const reads = () => streams.reduce((sum, stream) => sum + stream.reads, 0);
  // Heartbeats go on, but are few.
  for (let last = -Infinity; reads() - last > count / 2; await sleep(1000)) last = reads();
  return streams;
}

export function closeAll(streams) {
  for (const { socket } of streams) socket.destroy();
}
