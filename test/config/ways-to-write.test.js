import { expect, test } from "vitest";
import { decodeText } from "../../src/config/read/encoding.ts";
import { parseConfig } from "../../src/config/read/parse.ts";
import { inheritConfig, parseRepositoryConfig } from "../../src/config/read/repository-file.ts";
import { repositoryFileSchema, repositorySchema } from "../../src/config/schema/repository.ts";
import { serverSchema } from "../../src/config/schema/server.ts";
import { duration, size } from "../../src/config/schema/units.ts";
import { parsePlan } from "../../src/threads/plans/parse.ts";
import { Simulation } from "../threads/simulation.js";

const NBSP = "\u00A0";
const read = (text, schema = repositoryFileSchema) => parseConfig(schema, text, "c.yml");
const plan = (yaml) => parsePlan(`Do this:\n\n\`\`\`coppice\n${yaml}\n\`\`\`\n`);

const CLEAN = `# Ours
label: "café"
setup: npm ci # first
verify:
  - npm test
  - |
    make a
    make b
fallback: [codex, "pi"]
budget: { run: 2.5, day: 50 }
together:
  enabled: false
`;
const utf16 = (text) => Buffer.from(text, "utf16le");

test.for([
  ["a byte-order mark", Buffer.from(`\uFEFF${CLEAN}`)],
  ["UTF-16 and Windows line ends", utf16(`\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`)],
  ["big-endian UTF-16", utf16(`\uFEFF${CLEAN}`).swap16()],

  ["old Mac line ends", CLEAN.replaceAll("\n", "\r")],
  ["no-break spaces", CLEAN.replaceAll(" ", NBSP)],
  [
    "spaces of no width",
    CLEAN.replaceAll(/^(?=[a-z])|$/gm, "\u200B").replace(/\|.*\n.*\n.*/, "|\n    make a\n    make b"),
  ],
  ["curly quotes", CLEAN.replaceAll(/"(.*?)"/g, "“$1”")],
  ["single curly quotes", CLEAN.replaceAll(/"(.*?)"/g, "‘$1’")],
  ["tabs", CLEAN.replaceAll("  ", "\t")],
  ["a code fence", `\`\`\`yaml\n${CLEAN}\`\`\`\n`],
  ["a comment in Windows-1252", Buffer.concat([Buffer.from("# café\n", "latin1"), Buffer.from(CLEAN)])],
])("a file with %s reads as a clean one", ([, saved]) => {
  expect(read(decodeText(Buffer.from(saved)))).toEqual(read(CLEAN));
});

test.for([
  ["budget:\n  # run: 1\nautofix:\nfallback:\nschedules:\n# deps: {}", ""],
  ["verify:\n  # - npm test\nsetup:\n#   npm ci", ""],
  ["x-defaults: &d { run: 1 }\n.more: &n 3\nbudget: { <<: *d, day: *n }", "budget: { run: 1, day: 3 }"],
  ['budget: { run: $5, issue: "6", day: 7 USD }', "budget: { run: 5, issue: 6, day: 7 }"],
  ["budget:\n  run: US$ .50\n  issue: 9 dollars\n  day: $1,500", "budget: { run: 0.5, issue: 9, day: 1500 }"],
  [
    "budget:\n  tokens:\n    run: 500,000\n    issue: 2 million\n    day: 10M tokens",
    "budget: { tokens: { run: 500000, issue: 2000000, day: 10000000 } }",
  ],
  [
    'concurrency: "2"\nbare-commands: "False"\nautofix: { ci: no, review: off }\ncommits: { sign-off: yes }',
    "concurrency: 2\nbare-commands: false\nautofix: { ci: false, review: false }\ncommits: { sign-off: true }",
  ],
  ["pull-requests:\n  labels: bot, ui", "pull-requests: { labels: [bot, ui] }"],
])("%j means %j, also when it is stored and read again", ([written, clean]) => {
  const config = read(written, repositoryFileSchema);
  expect(config).toEqual(read(clean));
  const { schedules: _, ...stored } = config;
  expect(repositorySchema.parse(JSON.parse(JSON.stringify(stored)))).toEqual(stored);
});

test("what is inside a value stays as it is", () => {
  const task = `Say “hi”,${NBSP}then:${NBSP}go\n- “this”\nkey:${NBSP}“that”`;
  const config = read(
    [
      "label: yes",
      'together: { label: "5" }',
      `verify: grep -r '${NBSP}“a”' src`,
      "schedules:\n  a:\n    cron: 0 9 * * 1",
      `    title: “One” and${NBSP}“two”`,
      `    task: |\n${task.replaceAll(/^/gm, "      ")}`,
    ].join("\n"),
  );
  expect(config).toMatchObject({
    label: "yes",
    together: { label: "5" },
    verify: `grep -r '${NBSP}“a”' src`,
    schedules: { a: { title: `“One” and${NBSP}“two”`, task } },
  });
});

test.for([
  ["budget:\n  run: 2,50", /:2: `budget.run` .* decimals or thousands/],
  ["budget:\n  day: 1,500", /:2: `budget.day` .* decimals or thousands/],
  ["budget: { day: $1,500 }", /:1: `budget.500` .* a comma ends a value/],
  ["budget:\n  run: €5", /:2: `budget.run` must be an amount in US dollars/],
  ["\nbudget: $5", /:2: `budget` .* which key the value is for: `run`, `issue`/],
  ["together:\n  deadline: 30", /:2: .* a time with its unit/],
  ["together:\n  deadline: 1h30", /:2: .* a unit after each number/],
  ["together:\n  deadline: 2 months", /:2: .* Months and years/],
  ["together:\n  deadline: 4 weeks", /:2: .* at most 24 days/],
  ["push:\n  max-file-size: 10", /:2: .* a size with its unit/],
  ["push:\n  max-file-size: 1,5 GB", /:2: .* decimals or thousands/],
  ["push:\n  protected:\n    # - a", /:2: .* none or the default ones/],
  ["label:\n# Another key\nsetup: a", /:1: `label` has no value/],
  ["verify:\n  - npm test -- -t “a b”", /:2: `verify\[0\]` has curly quotes/],
  ["defaults: &d { run: 1 }\nbudget: *d", /:1: `defaults` .* starts with `x-`/],
  ["label: a\nsetup:b", /:2: This key has no space after its colon/],
  ["budget:\n  run:5", /:2: This key has no space after its colon/],
  ["verify: echo fixes #12", /:1: YAML reads `#` and the number after it as a comment/],
  ["label = a", /:1: This key is followed by `=`/],
  ["label：a\nsetup: b", /:1: .* full-width colon/],
  ["<<<<<<< HEAD\nlabel: a", /:1: .* merge conflict/],
  ["pull-requests:\n  reviewers: [@ana]", /:2: .* start with `@`.* in quotes/],
  [utf16(CLEAN), /:1: .* UTF-16 with no byte-order mark/],
  [Buffer.from("\nlabel: café", "latin1"), /:2: .* Save the file as UTF-8/],
])("%j is refused with its cause and line", ([written, problem]) => {
  expect(() => read(decodeText(Buffer.from(written)))).toThrow(problem);
});

test("times and sizes are read as people write them", () => {
  const minutes = [
    "30m",
    "2 hours",
    "1h 30min",
    "1h30m",
    `1${NBSP}Hour and 5 mins`,
    "1.5 hrs",
    "1 wk",
    "90 secs",
  ];
  expect(minutes.map((text) => duration.parse(text) / 60_000)).toEqual([
    30, 120, 90, 90, 65, 90, 10_080, 1.5,
  ]);
  const kilobytes = ["2048 bytes", "5kb", "10 MiB", "10M", "1.5 gigabytes", "1TB"];
  expect(kilobytes.map((text) => size.parse(text) / 1024)).toEqual([
    2,
    5,
    10_240,
    10_240,
    1.5 * 2 ** 20,
    2 ** 30,
  ]);
});

test.for([
  ["for 1 hour and 30 minutes, until CI is back", 90],
  ["2H", 120],
  ["1 week", 10_080],
  ["30", undefined],
  ["1h30", undefined],
  ["1h 30", undefined],
  ["2 months", undefined],
])("/snooze %s lasts %s minutes", ([text, minutes]) => {
  const simulation = new Simulation();
  simulation.label("agent");
  simulation.comment("snooze", text, 0);
  const { hold } = simulation.thread(0);
  expect(hold && (hold.until - hold.since) / 60_000).toBe(minutes);
});

test("server.yml takes the same forms", () => {
  const written = `x-base: &base { type: claude, mounts: }
concurrency: "2"
harnesses:
  a: { <<: *base, env: { DEBUG: "1" } }
prices:
  m: { input: $0.50, output: "2" }
mcp:
  # none: yet
limits: { run: 2 hours, cache: 5 GiB }`;
  const clean = `concurrency: 2
harnesses: { a: { type: claude, env: { DEBUG: "1" } } }
prices: { m: { input: 0.5, output: 2 } }
limits: { run: 2h, cache: 5GB }`;
  expect(read(written, serverSchema)).toEqual(read(clean, serverSchema));
});

test("a plan takes the same forms, and loses no part of a task", () => {
  const clean =
    'tasks:\n  - id: 1\n    do: "Fix: #1"\n    owns: [a/]\n  - id: b\n    do: More\n    after: [1]';
  const pasted = clean
    .replace('"Fix: #1"', "“Fix: #1”")
    .replace("[a/]", "a/\n    after:")
    .replace("[1]", "1");
  expect(plan(clean).tasks).toMatchObject([{ do: "Fix: #1", owns: ["a/"] }, { after: ["1"] }]);
  expect(plan(pasted.replaceAll("  ", NBSP + NBSP).replaceAll("\n", "\r\n"))).toEqual(plan(clean));
  expect(plan("tasks:\n  - id: a\n    do: Fix issue #12 first").problems).toEqual([
    expect.stringMatching(/^plan:3: YAML reads .* as a comment/),
  ]);
});

test("no repository inherits the fallback's schedules, its digest or its consent to delegation", () => {
  const text =
    "label: bot\ndelegation: { depth: 1, from: [a/b] }\nschedules: { a: { cron: 0 9 * * 1, task: Do } }\ndigest: { cron: 0 8 * * 1 }";
  expect(inheritConfig(parseRepositoryConfig([{ name: "c.yml", text }]), "a/.github")).toEqual({
    config: { ...repositorySchema.parse({ label: "bot", delegation: { depth: 1 } }), file: "c.yml" },
    schedules: [],
  });
});
