import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { DRIVERS } from "../../src/agents/harnesses.ts";
import { fetchListing } from "../../src/agents/acp-registry/listing.ts";
import { getCandidate } from "../../src/agents/acp-registry/candidates.ts";
import { writeFiles } from "../support/files.js";
import { test } from "./harness-fixtures.js";

test("the list names harnesses, accounts and what could be installed, and runs nothing", async ({
  operator,
  directory,
}) => {
  const ran = join(directory, "ran");
  writeFiles(operator.bin, { codex: `#!/bin/sh\n: > ${ran}\n` });
  operator.configure(`harnesses:
  claude: { type: claude, command: [/nowhere/claude], accounts: { work: { key: WORK_KEY }, home: { token: HOME_TOKEN } } }`);
  const env = { WORK_KEY: "secret-one", OPENAI_API_KEY: "secret-two" };

  const { json, stdout } = await operator.run(["harness", "list", "--json"], env);
  const words = await operator.run(["harness", "list"], env);

  expect(json.harnesses).toMatchObject([
    {
      name: "claude",
      missing: true,
      accounts: [
        { name: "claude@work", signIn: { kind: "key", proxied: true } },
        { name: "claude@home", signIn: { problem: expect.stringContaining("HOME_TOKEN") } },
      ],
    },
    { name: "codex", type: "codex", program: join(operator.bin, "codex"), missing: false },
  ]);
  expect(json.notInstalled.map(({ type }) => type).toSorted()).toEqual([
    "claude",
    "cursor",
    "gemini",
    "opencode",
    "pi",
  ]);
  expect(words.stdout).toMatch(/claude@work +the API key in `WORK_KEY`[^]*Gemini CLI +npm install -g/);
  expect(stdout + words.stdout).not.toContain("secret-");
  expect(existsSync(ran)).toBe(false);
});

test("a search shows what matches as plain text, and a typo gets the nearest name", async ({
  operator,
  registry,
}) => {
  const npx = { package: "any" };
  registry.list("cage", { npx }, { description: "Holds a \u001b]0;title\u0007parrot\u202e\nFAKE line" });
  registry.list("parrot-acp", { binary: {} });
  registry.list("gemini", { npx });
  registry.list("../parrot", { npx });
  registry.list("parrot-two", { npx: { ...npx, args: ["\u001b[2J"] } });
  const search = (...args) => operator.run(["harness", "search", ...args], registry.env);

  const found = await search("Parrot");
  expect(found.stdout.split("\n").slice(0, 4)).toEqual([
    "ID          VERSION  FROM           DESCRIPTION",
    "parrot-acp  1.2.3    no build here  An agent for tests",
    "cage        1.2.3    npm            Holds a parrot FAKE line",
    "",
  ]);
  expect(found).toMatchObject({ code: 0, stderr: expect.stringContaining("Left out: 2 entries") });
  expect(await search("parot", "--json")).toMatchObject({
    code: 1,
    json: { agents: [] },
    stderr: expect.stringContaining("Did you mean `parrot-acp`?"),
  });
});

test("the registry is read through this machine's proxy, and its errors are reported", async ({
  registry,
}) => {
  registry.list("gemini", { npx: { package: "any" } });
  const read = (url, env = {}) => fetchListing(url, env, new AbortController().signal);

  const { agents } = await read("http://registry.invalid/registry.json", { HTTP_PROXY: registry.origin });
  expect(agents).toMatchObject([{ id: "gemini" }]);
  expect(registry.requests).toEqual(["http://registry.invalid/registry.json"]);

  const loop = registry.serve("/loop", (response) => response.writeHead(302, { location: "/loop" }).end());
  await expect(read(loop)).rejects.toThrow("redirects too often");
  await expect(read(`${registry.origin}/gone?token=1`, registry.env)).rejects.toThrow(
    "/gone cannot be read: it answered 404",
  );
  await expect(read(registry.serve("/page", "<html>"))).rejects.toThrow("is not an ACP registry");
  await expect(read("registry.json")).rejects.toThrow("must be the http or https URL");
});

test("an adapter is replaced by the tested version of the harness that it adapts", () => {
  const distribution = { npx: { package: "adapter@1.0.0", args: ["--acp"], env: {} } };
  const version = DRIVERS.codex.tested.at(-1);
  expect(getCandidate({ id: "codex-acp", distribution })).toMatchObject({
    type: "codex",
    distribution: { npx: { package: `@openai/codex@${version}`, args: [] } },
  });
  expect(getCandidate({ id: "gemini", distribution })).toMatchObject({ type: "gemini", distribution });
});
