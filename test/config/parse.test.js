import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ConfigError } from "../../src/text/errors.ts";
import { nearest } from "../../src/text/nearest.ts";
import { parseConfig } from "../../src/config/read/parse.ts";
import { repositorySchema } from "../../src/config/schema/repository.ts";
import { serverSchema } from "../../src/config/schema/server.ts";

function refusal(schema, text) {
  try {
    parseConfig(schema, text, "c.yml");
  } catch (error) {
    if (error instanceof ConfigError) return error;
    throw error;
  }
  throw new Error("The file was accepted.");
}

describe("a valid file", () => {
  test.each(["", "\n\n", "# nothing yet\n", "---\n", "\uFEFF"])("%j gives the defaults", (text) => {
    expect(parseConfig(repositorySchema, text, "c.yml")).toEqual(repositorySchema.parse({}));
  });

  test("may come from Windows", () => {
    const config = parseConfig(
      repositorySchema,
      "\uFEFFlabel: bot\r\nverify:\r\n  - a\r\n  - b\r\n",
      "c.yml",
    );
    expect(config).toMatchObject({ label: "bot", verify: ["a", "b"] });
  });

  test("may use anchors and merge keys", () => {
    const text = "harnesses:\n  a: &a { type: claude, model: x }\n  b:\n    <<: *a\n    model: y\n";
    expect(parseConfig(serverSchema, text, "c.yml").harnesses.b).toMatchObject({
      type: "claude",
      model: "y",
    });
  });
});

test.each([
  ["label: a\nverfy: x", "2: `verfy` is not a known key. Did you mean `verify`?"],
  ["maxOpenPRs: 3", "1: `maxOpenPRs` is not a known key. Did you mean `max-open-prs`?"],
  ["max_open_prs: 3", "1: `max_open_prs` is not a known key. Did you mean `max-open-prs`?"],
  ["autofix:\n\n  round: 1", "3: `autofix.round` is not a known key. Did you mean `rounds`?"],
  ["budget:\n  monthly: 1", "2: `budget.monthly` is not a known key. Use `run`, `issue`, `day` or `tokens`."],
  ["__proto__: 1", "1: `__proto__` is not a known key."],
  [
    "verify: true",
    "1: `verify` must be text or a list, not `true`. If you mean it as text, put it in quotes.",
  ],
  ["verify:\n  - a\n  - 7", "3: `verify[1]` must be text, not `7`."],
  ["verify: []", "1: `verify` must be a list of at least 1 item."],
  ["verify: ''", "1: `verify` must be text of at least 1 character."],
  ["label: a\nverify:\n", "2: `verify` has no value. Set it to text or a list, or remove it."],
  ["setup: [a]", "1: `setup` must be text, not a list."],
  ["concurrency: 0", "1: `concurrency` must be at least 1, not `0`."],
  ["concurrency: 1.5", "1: `concurrency` must be a whole number, not `1.5`."],
  ["concurrency: many", "1: `concurrency` must be a number, not text."],
  ["- label: a", "1: The file must be a set of `key: value` lines, not a list."],
  ["label agent", "1: The file must be a set of `key: value` lines, not text."],
  ["label: a\n\nlabel: b", "3: `label` is set more than once. Keep one."],
  ["budget:\n  day: 9\n\trun: 1", "3: This line is indented with a tab"],
  ["label: a\n---\nlabel: b", "2: A second YAML document starts here"],
  ["verify: echo a: b", "1: This is not valid YAML. Put a value that holds `: ` in quotes"],
  ["label: a\nverify: *.sh", "2: YAML reads a value that starts with `*` as an alias."],
  ["verify: !grep x", "1: YAML reads a value that starts with `!` as a tag."],
  ["verify: ! grep x", "1: YAML reads a value that starts with `!` as a tag."],
  ["verify: 'open", "1: This is not valid YAML: Missing closing 'quote."],
  ['"a`\\n@b": 1', "1: `a??@b` is not a known key."],
])("a repository's %j is refused", (text, problem) => {
  expect(refusal(repositorySchema, text).problems).toEqual([expect.stringContaining(`c.yml:${problem}`)]);
});

test.each([
  ["sandbox: bublewrap", "1: `sandbox` must be `bubblewrap` or `none`. Did you mean `bubblewrap`?"],
  ["harnesses:\n  a:\n    type: comand", /3: `harnesses.a.type` must be .*Did you mean `command`\?/],
  ["harnesses:\n  a:\n    command: [x]", "2: `harnesses.a.type` is missing. Set it to `command`"],
  ["harnesses:\n  a:\n    type: command", "2: `harnesses.a.command` is missing. Set it to a list."],
  ["harnesses:\n  a:\n    type: claude\n    modle: x", /4: `harnesses.a.modle` .* Did you mean `model`\?/],
  ["harnesses:\n  a: { type: command, command: [x], flavour: x }", /flavour` is not a known key. Use `type`/],
  [
    "harnesses:\n  My One: { type: claude }",
    "2: `harnesses.My One` is not a valid name. Use a name of small",
  ],
  ["limits:\n  run: 30", "2: `limits.run` must be a time with its unit"],
  ["mounts:\n  - /a\n  - b", "3: `mounts[1]` must be an absolute path."],
])("an operator's %j is refused", (text, problem) => {
  const { problems, message } = refusal(serverSchema, text);
  expect(problems).toHaveLength(1);
  expect(message).toMatch(problem);
});

test("every mistake is listed, in the order of the file", () => {
  const error = refusal(repositorySchema, "lable: a\nconcurrency: x\nsetup: a\nsetup: b\nharnes: c\n");
  expect(error.problems.map((line) => line.split(": ")[0])).toEqual([1, 2, 4, 5].map((n) => `c.yml:${n}`));
  expect(error.message).toBe(error.problems.join("\n"));
});

test("a union is explained by the option that was meant", () => {
  const schema = z.strictObject({ land: z.union([z.literal("never"), z.strictObject({ after: z.int() })]) });
  expect(refusal(schema, "land: nevr").message).toMatch("Did you mean `never`?");
  expect(refusal(schema, "land:\n  after: 1\n  aftr: 1").message).toMatch(/:3: `land.aftr` .*mean `after`/);
});

test("aliases that multiply, or contain themselves, are refused", () => {
  const levels = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${`*k${n},`.repeat(9)}]`);
  expect(refusal(repositorySchema, ["k0: &k0 [x]", ...levels].join("\n")).message).toMatch(/:2: .*aliases/);
  expect(refusal(repositorySchema, "verify: &a [*a]").message).toMatch("cannot be expanded");
});

test("nesting without end is refused as a mistake", () => {
  expect(refusal(repositorySchema, `verify: ${"[".repeat(20_000)}`).message).toMatch(/^c\.yml:1: /);
});

test("the nearest word is offered only when it is near", () => {
  const names = ["retry", "fork", "status", "stop"];
  const guesses = ["rerty", "FROK", "stat", "deploy", ""].map((word) => nearest(word, names));
  expect(guesses).toEqual(["retry", "fork", "status", undefined, undefined]);
});
