// A running `pooldeck`.

import { parse, stringify } from "yaml";
import { binary, file, folder, freePort, start, until } from "./processes";

export const TOKEN = "console-token";
export const program = process.env.POOLDECK_BINARY ?? binary("pooldeck");

export class Console {
  static async start({
    command = "serve",
    kubeconfig = undefined,
    settings = undefined,
    args = [],
    env = {},
    port = 0,
    cluster = "test",
    path = program,
  } = {}) {
    const deck = new Console();
    deck.port = port || (await freePort());
    deck.url = `http://127.0.0.1:${deck.port}`;
    deck.cluster = encodeURIComponent(command === "demo" ? "demo" : cluster);
    const flags = [
      ...(kubeconfig ? ["--kubeconfig", kubeconfig] : []),
      ...(settings ? ["--settings", file("settings.yaml", stringify(settings))] : []),
    ];
    // Its own, so that one console never shows the history of another.
    deck.dataHome = folder();
    deck.launch = (more = {}) =>
      start(path, [command, "--no-open", "--listen", `127.0.0.1:${deck.port}`, ...flags, ...args], {
        POOLDECK_TOKEN: TOKEN,
        XDG_DATA_HOME: deck.dataHome,
        ...env,
        ...more,
      });
    await deck.resume();
    return deck;
  }

  async resume(env = {}) {
    this.process = this.launch(env);
    await until(
      () => `pooldeck:\n${this.process.stderr}`,
      () => /is running/.test(this.process.stdout + this.process.stderr),
      90,
    );
  }

  stop(signal = "SIGKILL") {
    return this.process.stop(signal);
  }

  /** Moves a debug build's clock on by 16 seconds, past any lease or remembered permission. */
  skipTime() {
    process.kill(this.process.pid, "SIGUSR1");
  }

  link(path = "") {
    return `${this.url}/c/${this.cluster}${path}`;
  }

  async signIn(page) {
    await page.request.get(`${this.url}/?token=${TOKEN}`);
  }

  async open(page, path = "") {
    await this.signIn(page);
    await page.goto(this.link(path));
  }

  /** `path` is under the cluster, unless it starts with /api. */
  async api(method, path, body = undefined, headers = { authorization: `Bearer ${TOKEN}` }) {
    const url =
      this.url + (path.startsWith("/api") ? path : `/api/v1/clusters/${this.cluster}${path}`);
    const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) });
    // Node cancels a body that nothing reads yet, as soon as its response is collected.
    if (response.headers.get("content-type") === "text/event-stream")
      return { status: response.status, stream: response.body.pipeThrough(new TransformStream()) };
    const text = await response.text();
    return {
      status: response.status,
      headers: response.headers,
      text,
      body: text ? JSON.parse(text) : undefined,
    };
  }

  /** The body of an edit that changes the manifest as `change` does. */
  async draft(name, change, headers = undefined) {
    const { yaml: base, uid } = (
      await this.api("GET", `/pools/${name}/manifest`, undefined, headers)
    ).body;
    const manifest = parse(base);
    change(manifest.spec, manifest);
    return { base, uid, yaml: JSON.stringify(manifest, null, 2) };
  }

  /** Waits until the watches have caught up with what a test has set up. */
  sees(name, test = (_) => true, headers = undefined) {
    const seen = async () => {
      const { status, body } = await this.api("GET", `/pools/${name}`, undefined, headers);
      return status === 200 && test(body) && body;
    };
    return until(`pooldeck to see ${name}`, seen, 30);
  }

  audit() {
    return this.process.stdout
      .split("\n")
      .filter((line) => line.startsWith('{"audit"'))
      .map((line) => JSON.parse(line));
  }
}
