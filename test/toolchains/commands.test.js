import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { serve } from "../sandbox/fixtures.js";
import { PATH } from "../support/coppice.js";
import { test, testWith } from "../support/fixtures.js";
import { expectOwnServers } from "./servers.js";

/** A server of the test's that is on no allow-list, and a command that fails to reach it through the proxy. */
async function startUnlistedServer() {
  const { url } = await serve(undefined, { host: "127.0.0.2", port: 0 });
  return { host: new URL(url).host, fetch: `git ls-remote ${url}/project` };
}

test("`env` reaches setup, the agent, verify and the batch, and a change of it is not hidden by a cache", async ({
  newRepo,
}) => {
  const { host, fetch } = await startUnlistedServer();
  const config = (level) => `
setup: echo "$LEVEL $NODE_OPTIONS" > made
verify: test "$(cat made) $STRICT $OPENAI_BASE_URL" = "1 --no-warnings true nowhere" || ${fetch}
autofix: { rounds: 0 }
env: { LEVEL: ${level}, STRICT: true, NODE_OPTIONS: --no-warnings, OPENAI_BASE_URL: nowhere }`;
  const repo = await newRepo({ config: config(1) });
  const issue = await repo.labelIssue("Add a greeting");
  const turn = await issue.turn();
  expect(await turn.sh('echo "$LEVEL,$STRICT,$NODE_OPTIONS,$OPENAI_BASE_URL"')).toBe("1,true,,");
  expect(turn.prompt).toContain("- NODE_OPTIONS='--no-warnings'\n- OPENAI_BASE_URL='nowhere'");
  expect(turn.prompt).not.toContain("`PORT`");
  await turn.does("echo hello > greeting.txt");
  const pull = await issue.pull();
  expect(await issue.shows("Checks pass.")).not.toContain("Detected");

  await repo.push({ ".github/coppice.yml": config(2) });
  const refusal = `The sandbox refused ${host}. The operator can list hosts under network.allow in server.yml.`;
  await expect.poll(async () => JSON.stringify(await pull.check("together"))).toContain(refusal);
  await pull.push({ "greeting.txt": "hi\n" });
  await issue.shows("Checks fail on the base too.");
  expect((await pull.get()).body).toContain(refusal);
});

test("a refused host is named when setup fails, and when an agent gives up", async ({ newRepo }) => {
  const { host, fetch } = await startUnlistedServer();
  const refusal = `The sandbox refused \`${host}\`. The operator can list hosts under \`network.allow\``;
  const unset = await (await newRepo({ config: { setup: fetch } })).labelIssue("Add a greeting");
  expect(await unset.reply()).toContain(refusal);

  const issue = await (await newRepo({ config: null })).labelIssue("Add a greeting");
  await (await issue.turn()).does(`! ${fetch}`, "I could not download it.");
  expect(await issue.reply()).toContain(refusal);
  await issue.shows("| Detected | Nothing to run, so nothing is verified.");
});

const withoutInstalls = testWith({ config: { tools: { install: false } } });

withoutInstalls("a detected tool that cannot be had is named, and no agent starts", async ({ newRepo }) => {
  const manifests = { pnpm: "pnpm-workspace.yaml", go: "go.mod", deno: "deno.json" };
  const tool = Object.keys(manifests).find(
    (name) => !PATH.split(":").some((bin) => existsSync(join(bin, name))),
  );
  expect(tool, "a tool that is not among this machine's system programs").toBeDefined();
  const repo = await newRepo({ config: null, files: { [manifests[tool]]: tool === "deno" ? "{}" : "" } });
  const reply = await (await repo.labelIssue("Add a greeting")).reply();
  expect(reply).toContain(`This project needs \`${tool}\`, but installs are turned off`);
  expect(reply).toContain("set `tools.install: true`");
  expect(repo.turns()).toEqual([]);
});

test("two agents each run a server on port 3000", async ({ repo }) => {
  const issues = [await repo.labelIssue("Serve one page"), await repo.labelIssue("Serve another")];
  const turns = await Promise.all(issues.map((issue) => issue.turn()));
  await expectOwnServers(turns, "3000");
});
