// Splits the wasm that Trunk has compiled in two: what the dashboard needs, and the rest (see
// src/shell/later.rs).
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Split {
  /** wasm-bindgen's JavaScript. */
  loader: string;
  /** File names in `assets`. */
  first: string;
  later: string;
}

const LATER = "split_later.wasm";
const FEATURES = ["--enable-bulk-memory", "--enable-nontrapping-float-to-int"];
/** Building the control flow anew saves 4 KB of the first download, which has little to spare. */
const SHRINK = ["-Oz", "--flatten", "--rereloop", "-Oz", "-Oz", "--strip-producers"];

function run(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
}

export function split(scratch: string, assets: string, release: boolean): Split {
  const { target_directory: target } = JSON.parse(
    run("cargo", "metadata", "--no-deps", "--format-version", "1"),
  );
  run(
    "wasm-split-cli",
    join(target, "wasm32-unknown-unknown", release ? "wasm" : "debug", "pooldeck-frontend.wasm"),
    scratch,
  );
  run(
    "wasm-bindgen",
    "--target",
    "web",
    "--keep-lld-exports",
    "--no-demangle",
    "--no-typescript",
    "--out-dir",
    scratch,
    join(scratch, "main.wasm"),
  );

  const publish = (file: string, stem: string): string => {
    const path = join(scratch, file);
    if (release) run("wasm-opt", ...FEATURES, ...SHRINK, path, "-o", path);
    const hash = createHash("sha256").update(readFileSync(path)).digest("hex");
    const name = `${stem}-${hash.slice(0, 16)}.wasm`;
    renameSync(path, join(assets, name));
    return name;
  };
  const first = publish("main_bg.wasm", "first");
  const later = publish(LATER, "later");
  const link = join(scratch, "__wasm_split.js");
  writeFileSync(link, readFileSync(link, "utf8").replace(LATER, later));
  return { loader: join(scratch, "main.js"), first, later };
}
