import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export { sleep };
export const root = resolve(import.meta.dirname, "../..");
export const binary = (name) => join(root, "target/debug", name);

const scratch = mkdtempSync(join(tmpdir(), "pooldeck-"));
// No program that a test starts may open the database of whoever runs the tests.
process.env.XDG_DATA_HOME = scratch;
// kubectl remembers an API server by its port, which the next run gives to another.
process.env.KUBECACHEDIR = join(scratch, "kubectl");
delete process.env.POOLDECK_DATA_DIR;
delete process.env.POOLDECK_DATABASE_URL;
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});

export const folder = () => mkdtempSync(join(scratch, "t-"));

export function file(name, content, mode = 0o600) {
  const path = join(folder(), name);
  writeFileSync(
    path,
    typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    {
      mode,
    },
  );
  return path;
}

// Each worker has its own range, below the ports that the system hands out.
let nextPort = 20_000 + Number(process.env.TEST_PARALLEL_INDEX ?? 9) * 1000;
export async function freePort() {
  for (;;) {
    const port = ++nextPort;
    const server = createServer().listen(port, "127.0.0.1");
    if (await once(server, "listening").catch(() => false)) {
      await new Promise((closed) => server.close(closed));
      return port;
    }
  }
}

export function start(command, args, env = {}) {
  const child = spawn(command, args, { env: { ...process.env, ...env } });
  const running = {
    pid: child.pid,
    /** Stops reading its standard output, as a log collector that hangs does. */
    ignoreOutput: () => child.stdout.pause(),
    type: (text) => child.stdin.write(text),
    stdout: "",
    stderr: "",
    exited: once(child, "exit").finally(() => children.delete(child)),
    stop(signal = "SIGKILL") {
      child.kill(signal);
      return running.exited;
    },
  };
  children.add(child);
  for (const stream of ["stdout", "stderr"]) {
    child[stream].on("data", (data) => {
      running[stream] += data;
    });
  }
  return running;
}

export function run(command, args, { input = "", env = {}, cwd = root } = {}) {
  return new Promise((done) => {
    const options = { env: { ...process.env, ...env }, cwd, maxBuffer: 1 << 28 };
    const child = execFile(command, args, options, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}

export async function must(command, args, options = {}) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(" ")}: ${code}\n${stderr}${stdout}`);
  return stdout;
}

export async function until(what, test, seconds = 60, pause = 100) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(pause)) {
    const result = await Promise.resolve()
      .then(test)
      .catch(() => false);
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${typeof what === "function" ? what() : what}`);
}

/** An RSA key would take a good part of a second to make. */
const NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";

/** A certificate for 127.0.0.1 and the private CA that signed it. */
export async function certificates() {
  const cwd = folder();
  const request = (name, rest) =>
    must(
      "openssl",
      `req -x509 ${NEW_KEY} -days 2 -subj /CN=${name} -keyout ${name}.key -out ${name}.crt ${rest}`
        .trim()
        .split(" "),
      { cwd },
    );
  await request("ca", "");
  await request(
    "leaf",
    "-CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
  );
  return { ca: join(cwd, "ca.crt"), cert: join(cwd, "leaf.crt"), key: join(cwd, "leaf.key") };
}
