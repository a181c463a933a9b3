import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { writeFiles } from "../support/files.js";
import { test } from "./harness-fixtures.js";

const MODULE = new URL("../../dist/src/cli/commands/demo/own-harness.js", import.meta.url).href;
/** The demo reads its own process's variables, so it is asked in a process that has only the test's. */
const ASK = `
const { loadOwnHarness } = await import(process.argv[1]);
const answer = (name) => loadOwnHarness(name).then(({ env }) => Object.keys(env).sort(), ({ message }) => message);
console.log(JSON.stringify(await Promise.all(process.argv.slice(2).map(answer))));`;

test("the demo passes on only what the chosen harness signs in with", ({ operator }) => {
  writeFiles(operator.bin, { codex: "#!/bin/sh\n", gemini: "#!/bin/sh\n" });
  operator.configure(`harnesses:
  paid: { type: codex, accounts: { work: { key: WORK_KEY }, home: { key: HOME_KEY } } }
  own: { type: acp, command: [sh], secrets: [OWN_KEY] }
  plain: { type: command, command: [sh] }
`);
  const keys = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "WORK_KEY", "HOME_KEY", "OWN_KEY", "GITHUB_TOKEN"];
  const env = {
    ...Object.fromEntries(keys.map((name) => [name, "dummy"])),
    OPENAI_BASE_URL: "http://127.0.0.1/v1",
    PATH: operator.bin,
    COPPICE_HOME: operator.home,
  };
  const names = ["codex", "paid@home", "own", "plain", "gemini", "pi", "paid@wrok"];

  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", ASK, MODULE, ...names], {
    env,
  });

  expect(JSON.parse(printed)).toEqual([
    ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
    ["HOME_KEY", "OPENAI_BASE_URL"],
    ["OWN_KEY"],
    [],
    expect.stringContaining("Set `GEMINI_API_KEY`"),
    expect.stringContaining("`pi` is not on PATH. Install Pi"),
    expect.stringContaining("Did you mean `paid@work`?"),
  ]);
});
