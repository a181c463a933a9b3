import { expect, test } from "vitest";
import { findCommand } from "../../src/commands/shared/parse.ts";
import { mayAskForFix } from "../../src/threads/answers/requests.ts";

const NAMES = ["agent", "retry", "help"];
const find = (body, bare = true) => findCommand(body, NAMES, { bare, app: "acme-bot[bot]" });
const command = (name, text, above) => ({ kind: "command", name, text, above });

test.each([
  ["@acme-bot please fix this", "please fix this"],
  ["@ACME-Bot[bot], fix this\r\n\r\n> an error", "fix this\n\n> an error"],
  ["  @acme-bot: 12-b go on", "12-b go on"],
  ["@acme-bot --base dev Greet", "--base dev Greet"],
  ["@acme-bot /tmp is full", "/tmp is full"],
  ["@acme-bot /usr/bin/env is missing", "/usr/bin/env is missing"],
  ["@acme-bot", ""],
  ["@acme-bot Go\n\nOn Tue, 3 Mar 2026 at 10:02, acme-bot[bot] ***@***.***> wrote:\n> /retry", "Go"],
])("%j is /agent, with the text after the mention", (body, text) => {
  expect(find(body, false)).toEqual(command("agent", text));
});

test.each([
  "The null case is missing.\n\nCould @acme-bot add it?\n\nAnd a test.",
  "Fix this, @acme-bot.",
  "(@acme-bot) see `x`",
  "**@acme-bot** fix",
  "_@acme-bot_ fix",
  "- one\n- two, @acme-bot",
  "## For @acme-bot",
  "| a |\n|---|\n| @acme-bot |",
  "> quoted\n\n@alice and @acme-bot: go",
  "<details>\n@acme-bot go\n</details>",
  "请@acme-bot修复",
  "@acme-bot --verbose should be the default",
])("%j is /agent, with all of its text", (body) => {
  expect(find(body)).toEqual(command("agent", body));
});

test.each([
  "@coppice fix",
  "@acme-bot-other fix",
  "@acme-bots fix",
  "@acme-bot_emu fix",
  "@acme fix",
  "@acme-bot/team fix",
  "Write to me@acme-bot",
  "Write to first.@acme-bot.com",
  "https://example.com/@acme-bot",
  "[a](https://example.com 'for @acme-bot')",
  "\\@acme-bot",
  "@\u2060acme-bot",
  "> @acme-bot fix",
  "> quoted\n@acme-bot fix",
  "- > @acme-bot fix",
  "> # @acme-bot",
  "<blockquote>\n\n@acme-bot fix\n\n</blockquote>",
  "Type `@acme-bot fix`",
  "Type <code>@acme-bot</code>",
  "```\n@acme-bot\n```",
  "    @acme-bot",
  "<!-- @acme-bot -->",
  "<!--\n\n@acme-bot",
  "![@acme-bot](a.png)",
  "[a]: b '@acme-bot'",
  "[^1]: Ask @acme-bot to do it",
  "Thanks\n\n-----Original Message-----\n\n@acme-bot fix",
  "Thanks\n\nOn Tue, 3 Mar 2026 at 10:02, Ann ***@***.***> wrote:\n\n@acme-bot fix",
])("%j is no mention", (body) => {
  expect(find(body)).toBeUndefined();
});

test.each([true, false])("a command after a mention is that command, with bare commands %s", (bare) => {
  expect(find("@acme-bot /Retry now\nand more", bare)).toEqual(command("retry", "now\nand more"));
  expect(find("Nearly. @acme-bot /coppice retry", bare)).toEqual(command("retry", "", "Nearly."));
  expect(find("@acme-bot\n/retry now", bare)).toMatchObject({ name: "retry", text: "now" });
  expect(find("@acme-bot /retyr", bare)).toEqual({ kind: "unknown", name: "retyr" });
  expect(find("@acme-bot see above\n/coppice retry", bare)).toEqual(
    command("retry", "", "@acme-bot see above"),
  );
});

test.each([
  "Spell this number out.",
  "Typo",
  "Looks good, but the name is odd",
  "Nice work. Rename `x` before we merge.",
  "Why?",
  "```suggestion\nhi\n```",
  "Hier fehlt ein Test.",
  "请加测试",
])("%j may ask for a fix", (text) => {
  expect(mayAskForFix(text)).toBe(true);
});

test.each(["LGTM", "Looks good to me, thanks :+1:", "> please fix\n\nNice!", "<!-- fix -->", "👍", ""])(
  "%j asks for nothing",
  (text) => {
    expect(mayAskForFix(text)).toBe(false);
  },
);
