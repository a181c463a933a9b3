import { expect } from "vitest";
import { canLock } from "../../src/environment/locks/formats.ts";
import { prove } from "../../src/merge/prove.ts";
import { memoryCache, page, test } from "../merge/repository.js";

test("a lockfile that is declined is reported as a conflict, and not as an overlap", async ({ repo }) => {
  const change = (name, line) => ({ "yarn.lock": `${name}\n`, notes: page({ [line]: name }) });
  const main = repo.commit([], { "yarn.lock": "main\n", notes: page() });
  const branches = { a: repo.commit(main, change("a", 1)), b: repo.commit(main, change("b", 15)) };
  const proof = await prove({
    ...repo.batch(main, branches),
    settle: { locker: { canLock, lock: async () => undefined } },
    check: async () => ({ passed: true, log: "" }),
    cache: memoryCache(),
    maxRuns: 10,
  });
  expect(proof).toMatchObject({
    passing: ["a"],
    conflicts: [{ between: ["a", "b"], files: ["yarn.lock"] }],
    overlaps: [],
  });
});
