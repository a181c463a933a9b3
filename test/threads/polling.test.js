import { expect, test } from "vitest";
import { pickIdleRepositories, pickIssuesForCi } from "../../src/threads/repository/polling.ts";

const range = (length, from = 1) => Array.from({ length }, (_, index) => from + index);
const sorted = (lists) => lists.flat().toSorted((one, other) => one - other);

test("each poll reads all idle repositories, until that would take a third of GitHub's limit", () => {
  expect(pickIdleRepositories(range(100), { count: 7, poll: 20_000 })).toEqual(range(100));
  const rounds = range(3).map((count) => pickIdleRepositories(range(250), { count, poll: 20_000 }));
  expect(Math.max(...rounds.map(({ length }) => length))).toBeLessThanOrEqual(100);
  expect(sorted(rounds)).toEqual(range(250));
});

test("with webhooks an idle repository is read at the start, and then once in six rounds", () => {
  expect(pickIdleRepositories(range(20), { count: 0 })).toEqual(range(20));
  expect(sorted(range(6).map((count) => pickIdleRepositories(range(20), { count })))).toEqual(range(20));
});

test("a poll reads the CI of a limited number of issues, and each has its turn", () => {
  const issues = { recent: range(30), older: range(10, 101) };
  const rounds = range(5).map((count) => pickIssuesForCi(issues, count));
  expect(Math.max(...rounds.map(({ length }) => length))).toBeLessThanOrEqual(22);
  expect(
    new Set(
      rounds
        .slice(0, 2)
        .flat()
        .filter((number) => number < 100),
    ).size,
  ).toBe(30);
  expect(sorted(rounds).filter((number) => number > 100)).toEqual(issues.older);
  expect(pickIssuesForCi(issues)).toEqual(issues.recent);
});
