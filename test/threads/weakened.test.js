import { expect, test } from "vitest";
import { getVerdictKind, NO_EVIDENCE } from "../../src/checks/verdict.ts";
import { getAcceptor } from "../../src/threads/issue/acceptance.ts";
import { getState } from "../../src/threads/model/state.ts";
import { decideRepository } from "../../src/threads/repository/decide.ts";
import { listFailingTests, listFlakyTests } from "../../src/threads/repository/known-tests.ts";
import { comment, issueContext } from "./inputs.js";
import { Simulation } from "./simulation.js";

const named = (...names) => names.map((name) => ({ name, file: "a.test.js" }));

/** The next run of the agent pushes a commit that drops these tests. */
function pushDropping(simulation, ...names) {
  simulation.evidence = { ...NO_EVIDENCE, dropped: named(...names) };
  for (const job of ["run", "run", "verify", "publish"]) simulation.perform(`${job}/12-a`);
  return simulation.thread(0);
}

function weakened() {
  const simulation = new Simulation();
  simulation.label("agent");
  pushDropping(simulation, "adds");
  return simulation;
}

const listOrigins = ({ queue }) => queue.map(({ origin }) => origin);
const getKind = (simulation) => getVerdictKind(simulation.thread(0).checks.verdict);

test("the agent is asked once about what it drops, and again only after a person's request drops more", () => {
  const simulation = weakened();
  expect(listOrigins(simulation.thread(0))).toEqual(["weakened"]);
  expect(getState(pushDropping(simulation, "adds", "halves"))).toBe("in-review");

  simulation.comment("agent", "Tidy up", 0);
  expect(listOrigins(pushDropping(simulation, "adds", "halves"))).toEqual([]);
  simulation.comment("agent", "Go on", 0);
  expect(listOrigins(pushDropping(simulation, "adds", "squares"))).toEqual(["weakened"]);
});

test("`/accept` is for the commit that the writer saw, and spares the agent its run", () => {
  const simulation = weakened();
  const { pull, publishing } = simulation.thread(0);
  const early = {
    issueContext: issueContext(simulation.observed),
    replyTo: pull,
    writtenAt: publishing.pushedAt - 1000,
  };
  simulation.apply(comment("accept", "", early));
  simulation.apply({ type: "approved", pull: pull.number, commit: "older", by: "maintainer" });
  expect(getKind(simulation)).toBe("weakened");

  simulation.comment("accept", "", 0);
  expect([getKind(simulation), listOrigins(simulation.thread(0))]).toEqual(["passes", []]);
  for (const job of ["verify", "publish"]) simulation.perform(`${job}/12-a`);
  simulation.comment("agent", "More", 0);
  pushDropping(simulation, "adds");
  expect(getKind(simulation)).toBe("weakened");
});

test("an acceptance holds through Coppice's own clean merges, and not for what came before it", () => {
  const stack = { cleanMerges: { from: ["first", "second", "third"], to: "fourth" } };
  const issue = {
    accepted: [{ pull: 2, commit: "second", by: "maintainer" }],
    threads: [{ pull: { number: 2 }, stack }],
  };
  const commits = ["first", "second", "third", "fourth", "other"];
  expect(commits.filter((commit) => getAcceptor(issue, 2, commit))).toEqual(["second", "third", "fourth"]);
  expect(getAcceptor(issue, 3, "second")).toBeUndefined();
});

test("a repository remembers its newest flaky tests for 30 days, and what fails on each base until that passes", () => {
  const see = (document, seen) =>
    decideRepository(document, { type: "tests-seen", installation: 1, base: "main", flaky: [], ...seen }, 0)
      .document;
  const many = named(...Array.from({ length: 250 }, (_, index) => `test ${index}`));
  const document = see(see(undefined, { flaky: many, failing: named("red") }), { base: "next", failing: [] });
  expect(listFlakyTests(document, 29 * 86_400_000)).toEqual(many.slice(50));
  expect(listFlakyTests(document, 31 * 86_400_000)).toEqual([]);
  expect(listFailingTests(see(document, {}), "main")).toEqual(named("red"));
  expect(listFailingTests(see(document, { failing: [] }), "main")).toEqual([]);
});

test("a review that asks for changes takes an approval back", () => {
  const simulation = weakened();
  const { pull, pushed: commit } = simulation.thread(0);
  simulation.apply({ type: "approved", pull: pull.number, commit, by: "maintainer" });
  expect(getKind(simulation)).toBe("passes");
  simulation.onPull(0, "review");
  expect([getKind(simulation), getAcceptor(simulation.issue, pull.number, commit)]).toEqual([
    "weakened",
    undefined,
  ]);
});

test("a dismissed approval accepts nothing, but another approval or an `/accept` still does", () => {
  const simulation = weakened();
  const { pull, pushed: commit } = simulation.thread(0);
  const apply = (type, by) => simulation.apply({ type, pull: pull.number, commit, by });
  for (const by of ["maintainer", "second"]) apply("approved", by);
  apply("approval-dismissed", "second");
  expect(simulation.thread(0).checks.verdict.acceptedBy).toBe("maintainer");
  apply("approval-dismissed", "maintainer");
  expect(getKind(simulation)).toBe("weakened");

  simulation.comment("accept", "", 0);
  for (const type of ["approved", "approval-dismissed"]) apply(type, "maintainer");
  expect(getKind(simulation)).toBe("passes");
});
