// Stands between Pooldeck and the API server, and misbehaves on request.

import { once } from "node:events";
import { createServer } from "node:http";
import { request } from "node:https";
import { freePort } from "./processes";

export class FaultProxy {
  /** May answer a request itself, by returning true. */
  intercept = (_request, _response, _forward) => false;
  open = new Set();

  static async start(cluster) {
    const proxy = new FaultProxy();
    const port = await freePort();
    proxy.server = createServer(async (incoming, response) => {
      const forward = (onAnswer) => {
        const upstream = request(
          cluster.url + incoming.url,
          { method: incoming.method, headers: incoming.headers, agent: cluster.agent },
          onAnswer,
        );
        upstream.on("error", () => response.destroy());
        response.on("close", () => response.writableFinished || upstream.destroy());
        incoming.pipe(upstream);
      };
      if (await proxy.intercept(incoming, response, forward)) return;
      forward((answer) => {
        const exchange = { url: incoming.url, answer, response };
        proxy.open.add(exchange);
        response.on("close", () => proxy.open.delete(exchange));
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.on("error", () => response.destroy()).pipe(response);
      });
    }).listen(port, "127.0.0.1");
    // As the API server does.
    proxy.server.keepAliveTimeout = 90_000;
    await once(proxy.server, "listening");
    proxy.kubeconfig = cluster.kubeconfig({ server: { server: `http://127.0.0.1:${port}` } });
    return proxy;
  }

  /** Open answers stop without closing, and new requests get none. */
  goSilent() {
    for (const { answer, response } of this.open) answer.unpipe(response);
    this.intercept = () => true;
  }

  cut() {
    this.server.closeAllConnections();
  }

  heal() {
    this.intercept = () => false;
  }

  stop() {
    this.cut();
    this.server.close();
  }
}
