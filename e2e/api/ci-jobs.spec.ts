// The scripts of the jobs in deploy/ci, run as their runners would, on real Git repositories.
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { PAUSED, pool } from "../support/cluster";
import { program } from "../support/console";
import { expect, test } from "../support/fixtures";
import { folder, must, root, run } from "../support/processes";
import { checkout, git, writeFiles } from "../support/repository";

const job = (name) => parse(readFileSync(join(root, "deploy/ci", name), "utf8"));
const file = (name, targetNodes) => ({
  [`clusters/prod/${name}.yaml`]: pool(name, { targetNodes }, PAUSED),
});
const bash = (script, cwd, env) =>
  run("bash", ["--noprofile", "--norc", "-eo", "pipefail", "-c", script], { cwd, env });

/** As `make dist` packs it. */
async function archive() {
  const path = writeFiles({ "dist/pooldeck": `#!/bin/sh\nexec "${program}" "$@"\n` });
  chmodSync(join(path, "dist/pooldeck"), 0o755);
  await must("tar", ["-czf", "dist.tar.gz", "dist"], { cwd: path });
  return `file://${path}/dist.tar.gz`;
}

/** Each takes the runner's checkout, and gives the exit code, the log and the comment. */
const JOBS = {
  async GitHub({ path, secrets, TERRAFORM = "" }) {
    const workflow = job("github-actions.yml");
    const [fetching, planning, commenting] = workflow.jobs.plan.steps;
    expect(fetching.with["fetch-depth"], "all branches, as they are now").toBe(0);
    await git(path, ["fetch", "--quiet", "origin"]);
    // Without the secrets, the token cannot write either.
    const gh = `#!/bin/sh\ncase "$*" in *--method*) ${secrets ? "cp plan.md posted.md" : "exit 1"};; esac\n`;
    const temp = writeFiles({ gh, output: "" });
    chmodSync(join(temp, "gh"), 0o755);
    const env = {
      ...workflow.env,
      TERRAFORM,
      PATH: `${temp}:${process.env.PATH}`,
      RUNNER_TEMP: temp,
      GITHUB_OUTPUT: join(temp, "output"),
      TARGET: "origin/main",
      POOLDECK_DOWNLOAD: secrets?.download ?? "",
      READ_ONLY_KUBECONFIG: secrets ? readFileSync(secrets.kubeconfig, "utf8") : "",
    };
    const planned = await bash(planning.run, path, env);
    const UNTOUCHED = readFileSync(env.GITHUB_OUTPUT, "utf8").replace("untouched=", "").trim();
    const commented = await bash(commenting.run, path, { ...env, UNTOUCHED });
    const posted = join(temp, "posted.md");
    return {
      code: planned.code || commented.code,
      log: planned.stdout + planned.stderr,
      comment: existsSync(posted) ? readFileSync(posted, "utf8") : "",
    };
  },

  async GitLab({ path, remote, start, secrets, TERRAFORM = "" }) {
    const { script, variables } = job("gitlab-ci.yml")["pooldeck-plan"];
    const { code, stdout, stderr } = await bash(script.join("\n"), path, {
      ...variables,
      TERRAFORM,
      CI_PROJECT_DIR: path,
      CI_REPOSITORY_URL: remote,
      CI_MERGE_REQUEST_DIFF_BASE_SHA: start,
      CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "main",
      POOLDECK_DOWNLOAD: secrets?.download ?? "",
      READ_ONLY_KUBECONFIG: secrets?.kubeconfig ?? "",
    });
    const plan = join(path, "plan.md");
    const comment = existsSync(plan) ? readFileSync(plan, "utf8") : "";
    return { code, log: stdout + stderr, comment };
  },
};

for (const [forge, runJob] of Object.entries(JOBS)) {
  test(`the ${forge} job plans the merge with today's target, and needs secrets only for pools`, async ({
    cluster,
  }) => {
    const remote = folder();
    await git(remote, ["init", "--quiet", "--bare", "--initial-branch=main"]);
    const main = await checkout(remote);
    const app = (image) => ({ "clusters/prod/app.yaml": `kind: Deployment\nimage: ${image}\n` });
    await main.push({ ...file("a", 2), ...file("b", 2), ...app("app:1") });
    const start = (await git(main.path, ["rev-parse", "HEAD"])).trim();
    const request = async (files) => {
      const { path, pull } = await checkout(remote);
      await pull();
      writeFiles(files, path);
      await git(path, ["commit", "--quiet", "--all", "--message", "Ask for a change"]);
      return { path, remote, start };
    };
    const growsB = await request(file("b", 3));
    const bumpsImage = await request(app("app:2"));
    const shrinksA = await request(file("a", 1));

    await main.push({ ...file("a", 8), ...file("c", 1) });
    await cluster.kubectl("apply", "-f", join(main.path, "clusters/prod/a.yaml"));
    for (const manifest of Object.values({ ...file("b", 2), ...file("c", 1) }))
      await cluster.apply(manifest);
    const secrets = { download: await archive(), kubeconfig: cluster.admin };

    for (const time of ["first", "second, on the same runner"]) {
      const { code, log, comment } = await runJob({ ...growsB, secrets });
      expect(code, `${time}: ${log}`).toBe(0);
      expect(comment.match(/^\| `.*?` \| \w+/gm)).toEqual(["| `b` | update"]);
      expect(comment).toContain("2 pools unchanged");
    }
    expect(await runJob({ ...shrinksA, secrets })).toMatchObject({
      code: 1,
      comment: expect.stringContaining("conflicts with its target"),
    });
    expect(await runJob(bumpsImage)).toMatchObject({
      code: 0,
      log: expect.stringContaining("touches no pool"),
    });
    const change = { actions: ["delete"], before: { manifest: pool("c") } };
    const plan = {
      terraform_version: "1",
      resource_changes: [{ address: "c", type: "kubernetes_manifest", change }],
    };
    const tools = writeFiles({
      tofu: `#!/bin/sh\nif [ "$2" = show ]; then echo '${JSON.stringify(plan)}'; fi\n`,
    });
    chmodSync(join(tools, "tofu"), 0o755);
    const { comment } = await runJob({ ...bumpsImage, secrets, TERRAFORM: join(tools, "tofu") });
    expect(comment).toContain("| `c` | delete");
    expect(await runJob(growsB)).toMatchObject({
      code: 1,
      log: expect.stringContaining("has no READ_ONLY_KUBECONFIG"),
    });
  });
}
