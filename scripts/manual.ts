// Checks that each relative link in a Markdown file leads to a file, and to a heading if it names one.
// Run it from the project's root: tsx scripts/manual.ts
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const FENCED_CODE = /^ *```[\s\S]*?^ *```/gm;
const INLINE_CODE = /`[^`\n]*`/g;
/** The target of `[text](target)`, or of `[name]: target`. */
const LINK = /\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)/gm;
const HAS_SCHEME = /^[a-z][a-z+]*:/i;

function withoutCodeBlocks(file: string): string {
  return readFileSync(file, "utf8").replace(FENCED_CODE, "");
}

/** As GitHub makes them, with a number on a heading that repeats. */
function anchorsOf(file: string): Set<string> {
  const anchors = new Set<string>();
  for (const [, heading = ""] of withoutCodeBlocks(file).matchAll(/^#+ +(.*)/gm)) {
    const words = heading.replace(/\]\([^)]*\)/g, "").replace(/[^\p{L}\p{N}_ -]/gu, "");
    const plain = words.trim().toLowerCase().replaceAll(" ", "-");
    let anchor = plain;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${plain}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

function complaintAbout(file: string, link: string): string | undefined {
  const [path = "", anchor] = link.split("#").map(decodeURIComponent);
  const target = path ? join(dirname(file), path) : file;
  if (!existsSync(target)) return `${file}: ${link} leads to no file.`;
  if (anchor && target.endsWith(".md") && !anchorsOf(target).has(anchor)) {
    return `${file}: ${link} leads to no heading.`;
  }
  return undefined;
}

function complaintsAbout(file: string): string[] {
  const found = withoutCodeBlocks(file).replace(INLINE_CODE, "").matchAll(LINK);
  return Array.from(found, ([, inline, defined]) => inline ?? defined ?? "")
    .filter((link) => !HAS_SCHEME.test(link))
    .flatMap((link) => complaintAbout(file, link) ?? []);
}

const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.md"];
const files = execFileSync("git", listing, { encoding: "utf8" }).split("\0").filter(existsSync);
const complaints = files.flatMap(complaintsAbout);
for (const complaint of complaints) console.error(complaint);
if (complaints.length > 0) process.exitCode = 1;
