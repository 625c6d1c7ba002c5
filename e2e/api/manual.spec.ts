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

/** The fields that the program takes where these settings have `noSuchField`. */
async function fieldsKnownIn(settings) {
  const flags = ["--settings", file("settings.yaml", settings)];
  const { stderr } = await run(pooldeck, ["check", ...flags, "-"]);
  expect(stderr).toContain("use one of: ");
  return sorted(all(/(\w+)/g, stderr.split("use one of: ")[1]));
}

test("the reference has exactly the settings, and the fields of each", async () => {
  const unknown = { noSuchField: 1 };
  const fieldsIn = (text) => rows(text).flatMap(([first]) => code(first));
  // These sections give the fields of one setting without its name.
  const own = /^## (Notifications|Repositories|Prometheus)\n.*?(?=^## )/gms;
  const page = manual("settings.md");
  const paths = fieldsIn(page.replace(own, "")).map((field) => field.split("."));
  expect(sorted(paths.map(([name]) => name))).toEqual(await fieldsKnownIn(unknown));

  for (const [section, title] of page.matchAll(own)) {
    const settings = { [title.toLowerCase()]: title === "Prometheus" ? unknown : [unknown] };
    expect(sorted(fieldsIn(section)), title).toEqual(await fieldsKnownIn(settings));
  }
  const nested = paths.filter((path) => path.length > 1);
  for (const name of sorted(nested.map(([name]) => name))) {
    const fields = nested.filter(([first]) => first === name).map(([, field]) => field);
    expect(sorted(fields), name).toEqual(await fieldsKnownIn({ [name]: unknown }));
  }
});
