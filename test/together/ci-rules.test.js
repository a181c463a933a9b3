import { expect, test } from "vitest";
import { judgeNamed, listSameChecks, listUnseenRuns, selectNewest } from "../../src/github/ci/rules.ts";

/** Each run is `workflow event state job:state …`, oldest first. */
function build(...runLines) {
  const lines = runLines.flat();
  const [runs, results] = [[], []];
  for (const [index, line] of lines.entries()) {
    const [source, event, state, ...jobs] = line.split(" ");
    const shared = { source, suite: index, startedAt: index };
    runs.push({ ...shared, id: index, name: source, event, state, updatedAt: index });
    for (const [name, ending] of jobs.map((job) => job.split(":")))
      results.push({ ...shared, id: results.length, name, state: ending, report: "", isJob: true });
  }
  return { runs, results };
}

const count = ({ runs, results }) => selectNewest([...results, ...listUnseenRuns(results, runs)], runs);
const show = (results) =>
  results.map((one) => `${one.name}:${one.state}${one.isDuplicate ? "*" : ""}`).join(" ");

test.for([
  ["ci pr failed test:failed", "ci pr passed test:passed", "test:passed"],
  ["ci pr passed test:passed", "ci pr failed test:failed", "test:failed"],
  ["ci pr stopped matrix:stopped", "ci pr passed test:passed", "test:passed"],
  ["ci pr stopped", "ci pr passed test:passed", "test:passed"],
  ["ci pr failed test:failed", "ci pr running", "GitHub Actions:running"],
  ["ci pr failed test:failed", "ci pr stopped", "ci:stopped"],
  ["ci pr failed test:failed", "ci pr skipped test:skipped", "test:failed"],
  ["ci pr failed test:failed", "ci pr passed gate:passed test:skipped", "gate:passed test:skipped"],
  ["ci pr passed plan:passed", "ci pr failed plan:passed", "plan:passed ci:failed"],
  ["ci pr skipped test:skipped", "ci pr skipped test:skipped", "test:skipped test:skipped"],
  ["ci push failed test:failed", "ci pr passed test:passed", "test:failed test:passed"],
  ["ci push stopped test:stopped", "ci pr passed test:passed", "test:stopped* test:passed"],
  ["api pr failed test:failed", "web pr passed test:passed", "test:failed test:passed"],
  ["api pr stopped test:stopped", "web pr passed test:passed", "test:stopped test:passed"],
  [
    "api pr running build:passed",
    "web pr running test:running",
    "build:passed test:running GitHub Actions:running",
  ],
])("of the runs %j and %j, what counts is %j", ([older, newer, expected]) => {
  expect(show(count(build(older, newer)))).toBe(expected);
});

test("an older run that is re-run is the newest, and its earlier failure does not count meanwhile", () => {
  const { runs, results } = build("ci pr running test:failed", "ci pr failed test:failed");
  results[0].endedAt = 1;
  runs[0].startedAt = 2;
  expect(show(count({ runs, results }))).toBe("GitHub Actions:running");
});

test("a report that a step posted is replaced only by one of its name", () => {
  const { runs, results } = build("ci pr passed report:failed", "ci pr passed test:passed");
  results[0].report = "2 tests failed";
  expect(show(count({ runs, results }))).toBe("report:failed test:passed");
});

test.for([
  [["ci pr passed changes:passed test:skipped"], "passed"],
  [["ci pr running build:running test:skipped"], "running"],
  [["ci pr failed build:failed test:skipped"], "failed"],
  [["ci pr failed other:failed test:stopped"], "failed"],
  [["ci pr skipped test:skipped", "labels pr passed label:passed"], "skipped"],
  [["ci pr stopped test:stopped"], "stopped"],
  [["api pr failed test:failed", "web pr passed test:passed"], "failed"],
  [["ci pr passed lint:passed"], "missing"],
])("after %j, the named check `test` is %s", ([lines, expected]) => {
  expect(judgeNamed(count(build(lines)), ["test"])).toMatchObject([{ name: "test", state: expected }]);
});

test("on the base, another workflow's job stands in only if the head does not run it too", () => {
  const base = build("main push failed test:failed").results;
  const alone = build("pulls pr failed test:failed").results;
  expect(listSameChecks(alone[0], alone, base)).toEqual(base);
  const both = build("pulls pr failed test:failed", "main pr failed test:failed").results;
  expect(both.map((check) => listSameChecks(check, both, base))).toEqual([[], base]);
});
