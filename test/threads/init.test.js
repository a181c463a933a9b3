import { expect, test } from "vitest";
import { NO_EVIDENCE } from "../../src/checks/verdict.ts";
import { parseRepositoryConfig } from "../../src/config/read/repository-file.ts";
import { listOtherChangedKeys, withoutInitKeys } from "../../src/threads/init/keys.ts";
import { getNextAction, getState } from "../../src/threads/model/state.ts";
import { explainExclusion } from "../../src/threads/repository/batch.ts";
import { comment, config, issueContext } from "./inputs.js";
import { Simulation } from "./simulation.js";

const parse = (text) => parseRepositoryConfig([{ name: ".github/coppice.yml", text }]);
const SCHEDULE = "schedules: { nightly: { cron: '0 3 * * *', task: Tidy up } }";

test.for([
  [
    "budget: { run: 2 }",
    "budget:\n  run: $2\nsetup: make\nverify: [a]\nenv: { A: 1 }\ntest-reports: a.xml",
    [],
  ],
  ["", "concurrency: 4", []],
  ["budget: { run: 2 }", "verify: a", ["budget"]],
  ["", "push: { protected: [] }\nchecks: [a]", ["checks", "push"]],
  ["", "x-more: &more { budget: { day: 900 } }\n<<: *more", ["budget"]],
  ["", SCHEDULE, ["schedules"]],
  ["", "digest: { cron: 0 8 * * 1 }", ["digest"]],
])("from %j to %j, the other keys that change are %j", ([before, after, keys]) => {
  expect(listOtherChangedKeys(parse(before), parse(after))).toEqual(keys);
});

test("mistakes in the agent's keys leave the others readable, and mistakes in the others stay", () => {
  const rest = "budget:\n  run: 2\n";
  for (const broken of ["verify: [a: b: c\n", "verfy:\n- a\n", "env:\n  PATH: /bin\n"]) {
    expect(parse(broken + rest)).toHaveProperty("problems");
    expect(parse(withoutInitKeys(broken + rest)).config.budget.run).toBe(2);
  }
  expect(parse(withoutInitKeys("verify:\n  - a\nbudgte: { run: 2 }\n")).problems).toEqual([
    expect.stringMatching(/coppice\.yml:3: .*budgte/),
  ]);
});

const toVerdict = (result) => ({
  commit: "c",
  tree: "t",
  base: "base",
  replayed: true,
  steps: [{ command: "make test", result, ending: "exit code 2", seconds: 1, log: "No rule", tests: 1 }],
});

function replay(simulation, type, result, more) {
  const { id, publishing } = simulation.issue.threads.findLast(({ init }) => init);
  const verdict = toVerdict(result);
  simulation.apply({ type, thread: id, publishingId: publishing.pending.id, verdict, config, ...more });
}

function start(result, hints = "") {
  const simulation = new Simulation();
  simulation.comment("init", hints);
  expect(getNextAction(simulation.thread(0))).toBe("verify");
  replay(simulation, "base-replayed", result);
  return simulation;
}

const perform = (simulation, ...jobs) => jobs.forEach((job) => simulation.perform(`${job}/12-a`));
const lastNotice = ({ outbox }) => [...outbox.values()].findLast(({ type }) => type === "notice").body;

test("no agent runs if the checks pass as they are, unless a hint asks for more", () => {
  expect(getState(start("passed", "Add the linter").thread(0))).toBe("queued");
  const simulation = start("passed");
  expect(getState(simulation.thread(0))).toBe("settled");

  simulation.comment("agent", "Now the issue");
  expect(simulation.issue.threads.map(({ task }) => task.title)).toEqual(["Configure Coppice", "Export CSV"]);
});

test("a config that fails goes back until the rounds are used up, and `/resume` then replays it with no agent", () => {
  const simulation = start("failed");
  for (let count = 0; count <= config.autofix.rounds; count++) {
    perform(simulation, "run", "run");
    replay(simulation, "replay-failed", "failed");
  }
  const thread = simulation.thread(0);
  expect([getState(thread), thread.runs.length, thread.pushed]).toEqual(["needs-you", 4, undefined]);
  expect(lastNotice(simulation)).toMatch(/was not pushed[^]*`make test` ended[^]*No rule[^]*`\/resume 12-a`/);

  simulation.comment("resume", "12-a");
  expect(getNextAction(simulation.thread(0))).toBe("verify");
});

test("its PR waits for a writer, is not sent back as weakened, joins no batch, and keeps its verdict", () => {
  const simulation = start("failed");
  simulation.evidence = { ...NO_EVIDENCE, checksChanged: [".github/coppice.yml"] };
  perform(simulation, "run", "run", "verify", "publish");
  const thread = simulation.thread(0);
  expect(getState(thread)).toBe("in-review");
  const pull = { number: 100, head: thread.pushed, labels: [], thread, issue: simulation.issue };
  expect(explainExclusion(pull, [pull], config)).toContain("It brings its own checks");
  for (const name of ["land", "verify"]) {
    simulation.comment(name, "", 0);
    expect(lastNotice(simulation)).toContain("brings its own checks");
  }

  simulation.comment("init", "Add the linter");
  perform(simulation, "run", "run");
  replay(simulation, "replay-failed", "failed");
  expect(simulation.thread(0).checks.verdict).toEqual(thread.checks.verdict);
  expect(simulation.thread(0).queue).toMatchObject([{ origin: "fix", replyTo: { number: 12 } }]);

  simulation.comment("fork", "");
  expect(simulation.thread(1).init).toEqual(thread.init);
});

test("the label and commands with no id go to the issue's own work", () => {
  const simulation = start("failed");
  simulation.label("agent");
  simulation.comment("snooze", "1h");
  expect(simulation.issue.threads.map((one) => [one.family, one.label, getState(one)])).toEqual([
    ["12-a", undefined, "queued"],
    ["12-b", "agent", "snoozed"],
  ]);

  simulation.comment("init", "");
  expect(lastNotice(simulation)).toContain("Thread `12-a` is for the config already.");
});

test("it is refused on a person's PR", () => {
  const simulation = new Simulation();
  simulation.apply(comment("init", "", { issueContext: { ...issueContext(), isPull: true } }));
  expect([simulation.issue.threads, lastNotice(simulation)]).toEqual([
    [],
    expect.stringContaining("any issue"),
  ]);
});
