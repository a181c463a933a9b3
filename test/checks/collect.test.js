import { expect } from "vitest";
import { test } from "./projects.js";

const RESULTS = '"$COPPICE_REPORT/results.jsonl"';

test("a command with no known runner keeps its output and its exit code", async ({ project }) => {
  const { collect } = await project.checkOut({ "README.md": "" });
  expect(await collect("echo one; echo two >&2; exit 3")).toEqual({
    passed: false,
    ending: "exit code 3",
    cutShort: false,
    log: "one\ntwo\n",
    runners: [],
    tests: [],
  });
});

test("lines of a report that are not results are passed over", async ({ project }) => {
  const lines = [
    '{"runner":"jest"}',
    '{"name":3}',
    '{"file":"a.js","name":"adds","status":"passed"}',
    '{"fi',
  ];
  const { collect } = await project.checkOut({ lines: lines.join("\n") });
  expect(await collect(`cat lines >> ${RESULTS}`)).toMatchObject({
    runners: ["jest"],
    tests: [{ file: "a.js", name: "adds", status: "passed" }],
  });
});
