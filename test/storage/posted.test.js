import { expect, test } from "vitest";
import { applyToPosted, hasWarned, mayHaveCheck, postedSchema } from "../../src/threads/repository/posted.ts";

test("the list of checked PRs has a cap, and a PR that drops out of it still counts as checked", () => {
  const document = postedSchema.parse({});
  expect(mayHaveCheck(document, 2)).toBe(false);
  for (let number = 2; number <= 600; number += 2)
    applyToPosted(document, { type: "check-posting", number }, 0);
  expect(document.checkedPulls).toHaveLength(200);
  expect([2, 599, 600, 601].map((number) => mayHaveCheck(document, number))).toEqual([
    true,
    false,
    true,
    false,
  ]);
});

test("a warning is posted again after 30 days", () => {
  const document = postedSchema.parse({});
  applyToPosted(document, { type: "warning-posted", key: "missing" }, 0);
  expect([29, 30].map((days) => hasWarned(document, "missing", days * 24 * 3600_000))).toEqual([true, false]);
  expect(hasWarned(document, "other", 0)).toBe(false);
});
