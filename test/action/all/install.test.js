import { homedir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { buildSuite, repositoryAt } from "../../cli/fixtures.js";
import { PATH } from "../../support/coppice.js";
import { runComposite, useOldNode } from "../composite.js";
import { execute, ROOT, test } from "../fixtures.js";

/** Where this machine's npm has its cache and its registry, which a job's scratch home would hide. */
async function npmSettings() {
  const own = Object.entries(process.env).filter(([name]) =>
    /^npm_config_(cache|registry|userconfig)$/i.test(name),
  );
  const env = { PATH, HOME: homedir(), ...Object.fromEntries(own) };
  const { stdout } = await execute("npm", ["config", "get", "cache", "registry"], { cwd: ROOT, env });
  const settings = [...stdout.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [
    `npm_config_${name}`,
    value,
  ]);
  return {
    ...Object.fromEntries(settings),
    npm_config_update_notifier: "false",
    npm_config_prefer_offline: "true",
  };
}

test("the Action installs and builds itself in a clean clone, where the job's Node is too old", async ({
  directory,
  shop,
  as,
  job: newJob,
}) => {
  const files = { a: "a", ...buildSuite({ "has a": 'fs.existsSync("a")' }) };
  const job = newJob("pull_request", { pull_request: await shop.propose("a", files) });
  repositoryAt(directory).git("-c", "safe.directory=*", "clone", "--shared", ROOT, "coppice");
  useOldNode(job, directory);
  Object.assign(job.env, await npmSettings(), { NODE_ENV: "production" });

  const given = { run: `test "$(node --version)" = v16.20.2\n"${process.execPath}" --test` };
  const { steps, outputs } = await runComposite(
    join(directory, "coppice/action"),
    job,
    given,
    as.actions.token,
  );

  expect(steps.map(({ code }) => code)).toEqual([0, 0]);
  expect(outputs).toMatchObject({ passing: "[1]", runs: "1" });
  // Only the hooks, which are not in dist, can tell a test's name.
  expect(JSON.parse(outputs.evidence).proving).toEqual([{ name: "has a", file: "shop.test.js" }]);
  expect(job.read("PATH") + job.read("ENV")).toBe("");
});
