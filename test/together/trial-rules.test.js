import { expect, test } from "vitest";
import { decideRepository } from "../../src/threads/repository/decide.ts";
import { listAttachments, listWantedTrials, planTrialWakes } from "../../src/threads/repository/trials.ts";

const RUN = { type: "trial", installation: 1, tree: "tree" };
const WAKE = { type: "batches", installation: 1 };

/** A repository in which the searches `a` and `b` are under way. Each function returns the effects of its event. */
function openRepository() {
  let document;
  function send(event) {
    const decision = decideRepository(document, { ...event, installation: 1 }, 100);
    document = decision?.document ?? document;
    return decision?.effects.map(({ effect }) => effect);
  }
  for (const id of ["a", "b"]) send({ type: "search-saved", base: id, running: { id } });
  return {
    send,
    get: () => document,
    ask: (owner, more) =>
      send({
        type: "trial-asked",
        trial: { owner, key: "tree:1", request: `request ${owner}`, yardstick: "same", ...more },
      }),
    end: (owner, more) =>
      send({ type: "trial-ended", request: `request ${owner}`, result: `result ${owner}`, ...more }),
    wanted: () => listWantedTrials(document, "tree").map(({ owner }) => owner),
    results: () => document.trials.map(({ owner, result }) => [owner, result]),
  };
}

test("the second owner of a tree waits for the first, and takes its pass", () => {
  const { ask, end, wanted, results } = openRepository();
  expect([ask("a"), ask("b", { wake: WAKE }), ask("a")]).toEqual([[RUN], [RUN], [RUN]]);
  expect(wanted()).toEqual(["a", "b"]);
  expect(end("a", { isCertain: true })).toEqual([WAKE]);
  expect(ask("b", { key: "tree:2" })).toEqual([]);
  expect(results().map(([, result]) => result)).toEqual(["result a", "result a", "result a"]);
});

test.for([
  ["the first has failed, or its pass may not last", {}, {}, false],
  ["it must be fresh", {}, { isFresh: true }, true],
  ["it has other checks", {}, { yardstick: "other" }, true],
  ["the first ran only some tests", { yardstick: undefined }, {}, true],
  ["both run only some tests", { yardstick: undefined }, { yardstick: undefined }, true],
])("the second owner runs the tree itself if %s", ([, first, second, isCertain]) => {
  const { ask, end, wanted } = openRepository();
  ask("a", first);
  ask("b", second);
  expect(end("a", { isCertain })).toEqual([RUN]);
  expect(wanted()).toEqual(["b"]);
});

test("a trial that waits for a worker follows a change of `runs-on`", () => {
  const { ask, get } = openRepository();
  ask("a", { tags: ["gpu"] });
  expect(ask("a", { tags: [] })).toEqual([RUN]);
  expect(listWantedTrials(get(), "tree")).toMatchObject([{ owner: "a", tags: [] }]);
});

test("results are stored in the order in which they came, and a late one of a cancelled run is ignored", () => {
  const { send, ask, end, results, get } = openRepository();
  ask("a");
  ask("b", { key: "other:1" });
  end("b");
  send({ type: "trials-removed", owners: ["a"], keys: ["tree:1"] });
  ask("a", { request: "request again" });
  expect(end("a")).toBeUndefined();
  ask("b", { key: "third:1", request: "request third" });
  end("third");
  end("again");
  expect(results().map(([, result]) => result)).toEqual(["result b", "result third", "result again"]);
  send({ type: "trials-removed", owners: ["b"] });
  expect(listAttachments(get())).toEqual(["result again"]);
});

test("the trial of an owner that has ended is not run, and its branch is remembered until it is deleted", () => {
  const { send, ask, end, wanted, get } = openRepository();
  ask("a", { commit: "one" });
  ask("b", { commit: "two" });
  expect(planTrialWakes(get(), "one", 1)).toEqual([RUN]);
  send({ type: "search-saved", base: "a" });
  expect(wanted()).toEqual(["b"]);
  expect(send({ type: "trials-removed", owners: ["a"] })).toEqual([RUN]);
  expect(end("b", { leavesBranch: true })).toEqual([RUN]);
  const listBranches = () => get().trials.flatMap(({ commit }) => commit ?? []);
  expect(listBranches()).toEqual(["one", "two"]);
  send({ type: "trial-branch-deleted", commit: "one" });
  expect(listBranches()).toEqual(["two"]);
});

test("a branch of format 1 goes on as the trial of its tree", () => {
  const { send, ask, get } = openRepository();
  const found = { type: "trial-found", trial: { owner: "a", key: "tree:1", commit: "old", pushedAt: 5 } };
  send(found);
  send(found);
  expect(ask("a", { key: "tree:new", commit: "new" })).toEqual([RUN]);
  expect(get().trials).toMatchObject([{ key: "tree:new", request: "request a", commit: "old", pushedAt: 5 }]);
});
