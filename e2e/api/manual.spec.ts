// The reference has all that the program has, and nothing else.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { binary, file, must, root, run } from "../support/processes";

const pooldeck = binary("pooldeck");
const manual = (name) => readFileSync(join(root, "docs", name), "utf8");
const all = (pattern, text) => Array.from(text.matchAll(pattern), ([, found]) => found);
const sorted = (names) => [...new Set(names)].sort();
/** The cells of each table row that starts with code. */
const rows = (text) => all(/^\| (`.*)\|$/gm, text).map((row) => row.split("|"));
const code = (text) => all(/`([^`]+)`/g, text);

test("the reference has every command, each with exactly its flags", async () => {
  const page = manual("commands.md");
  const [connection] = page.match(/^The connection is .*/m);
  const documented = rows(page).map(([command, , flags]) => [
    code(command)[0],
    sorted(code(flags.replace("The connection", connection))),
  ]);

  const commands = all(/^ {2}([a-z][\w-]*) /gm, await must(pooldeck, ["--help"]));
  const actual = {};
  for (const command of commands.filter((name) => name !== "help")) {
    const flags = all(/^ {2}(?:-\w, | {4})(--[\w-]+)/gm, await must(pooldeck, [command, "--help"]));
    actual[command] = sorted(flags.filter((flag) => flag !== "--help"));
  }
  expect(Object.fromEntries(documented)).toEqual(actual);
});

test("the reference has exactly the top-level settings", async () => {
  // These sections give the fields of one setting without its name.
  const nested = /^## (Notifications|Repositories|Prometheus)\n.*?(?=^## )/gms;
  const fields = rows(manual("settings.md").replace(nested, "")).flatMap(([first]) => code(first));

  const settings = file("settings.yaml", "noSuchSetting: 1");
  const { stderr } = await run(pooldeck, ["check", "--settings", settings, "-"]);
  expect(stderr).toContain("use one of: ");
  const known = all(/(\w+)/g, stderr.split("use one of: ")[1]);
  expect(sorted(fields.map((field) => field.split(".")[0]))).toEqual(sorted(known));
});
