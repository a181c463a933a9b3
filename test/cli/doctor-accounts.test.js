import { join } from "node:path";
import { expect } from "vitest";
import { writeFiles } from "../support/files.js";
import { findingsAbout, test } from "./doctor-fixtures.js";

test("a subscription gets its provider's terms, a `bearer-command` is tried, and a wrong address is named", async ({
  operator,
  directory,
}) => {
  const tokens = { access_token: "a", refresh_token: "b", account_id: "c" };
  writeFiles(directory, { "auth.json": JSON.stringify({ tokens }) });
  operator.configure(`harnesses:
  mine:
    type: command
    command: [sh]
    api: anthropic
    accounts:
      key: { key: SECRET }
      plan: { token: SECRET }
      local: { url: "http://127.0.0.1:1" }
      cloud: { url: "http://127.0.0.1:1", bearer-command: [/bin/sh, -c, "echo $SECRET"] }
      broken: { url: "http://127.0.0.1:1", bearer-command: [/bin/sh, -c, "exit 2"] }
  other: { type: command, command: [sh], accounts: { plus: { login: ${join(directory, "auth.json")} } } }
  lab:
    type: command
    command: [sh]
    accounts:
      good: { url: "http://me:secret-one@127.0.0.1:1/v1/", protocol: chat-completions }
      long: { url: "http://127.0.0.1:1/v1/chat/completions", protocol: chat-completions }
      versioned: { url: "http://127.0.0.1:1/v1", api: anthropic }
  unused:
    type: command
    command: [sh]
    env: { ANTHROPIC_BASE_URL: "http://127.0.0.1:1" }
    accounts: { key: { key: SECRET, api: anthropic } }
`);
  const { code, json, stdout } = await operator.run(["doctor", "--json"], { SECRET: "secret-one" });

  expect(findingsAbout(json, "mine", "sign-in").map(({ level, text }) => `${level} ${text}`)).toEqual([
    expect.stringMatching(/^fine mine@key: /),
    expect.stringMatching(/^fine mine@plan: /),
    "fine mine@local: It uses an account with no key, through the proxy.",
    expect.stringMatching(/^fine mine@cloud: It uses the bearer token from `sh`/),
    "problem mine@broken: It cannot sign in: `/bin/sh` ended with code 2.",
  ]);
  const warning = (text, fix) => ({
    level: "warning",
    text: expect.stringMatching(text),
    fix: expect.stringMatching(fix),
  });
  expect(json.findings.filter(({ topic }) => topic === "terms")).toMatchObject([
    warning(/^mine@plan: Anthropic's terms/, /^Use an API key.*https:\/\/code.claude.com\//),
    warning(/^other@plus: OpenAI's terms/, /^Use an API key.*https:\/\/openai.com\//),
  ]);
  expect(findingsAbout(json, "lab", "address")).toMatchObject([
    { level: "fine", text: "lab@good: Its requests go to http://127.0.0.1:1/v1/chat/completions." },
    warning(/^lab@long: /, /^Remove `\/chat\/completions` from the end of the account's `url`/),
    warning(/\/v1\/v1\/messages, which has `\/v1` twice/, /^Remove `\/v1` from/),
  ]);
  expect(findingsAbout(json, "lab", "model")).toMatchObject([warning(/no `model`/, /harnesses.lab.model/)]);
  expect(findingsAbout(json, "unused", "address")).toMatchObject([
    warning(/api.anthropic.com.*`ANTHROPIC_BASE_URL` in its `env` is not used/, /^Move it/),
  ]);
  expect(code).toBe(1);
  expect(stdout).not.toContain("secret-one");
});
