import { z } from "zod";
import { isSameTest, type Test, testSchema, withoutRepeats } from "../../checks/verdict.ts";

const MAX_FLAKY = 200;
const MAX_FAILING = 50;
const MAX_BASES = 5;
/** A test that has not flaked for this long is taken as mended. */
const FLAKY_TTL_MS = 30 * 24 * 3600_000;

/** What the checks have shown of the repository's own tests. The newest entries are last. */
export const knownTestsSchema = z.object({
  flakyTests: z.array(testSchema.extend({ at: z.number() })).default([]),
  failingTests: z.array(z.object({ base: z.string(), tests: z.array(testSchema) })).default([]),
});

type KnownTests = z.output<typeof knownTestsSchema>;

export interface TestsSeen {
  base: string;
  flaky: Test[];
  /** All that fail on that branch. Absent if that is not known. */
  failing?: Test[];
}

export type KnownTestsEvent = { type: "tests-seen" } & TestsSeen;

export const isStillFlaky = ({ at }: { at: number }, now: number) => now - at < FLAKY_TTL_MS;

export const listFlakyTests = (document: KnownTests | undefined, now: number): Test[] =>
  document?.flakyTests.flatMap(({ at, ...test }) => (isStillFlaky({ at }, now) ? test : [])) ?? [];

export const listFailingTests = (document: KnownTests | undefined, base: string): Test[] =>
  document?.failingTests.find((entry) => entry.base === base)?.tests ?? [];

export function isNews(document: KnownTests | undefined, { base, flaky, failing }: TestsSeen): boolean {
  const known = listFailingTests(document, base);
  return flaky.length > 0 || (failing !== undefined && JSON.stringify(failing) !== JSON.stringify(known));
}

export function applyToKnownTests(
  document: KnownTests,
  { base, flaky, failing }: TestsSeen,
  now: number,
): void {
  const kept = document.flakyTests.filter((test) => !flaky.some((one) => isSameTest(one, test)));
  const added = withoutRepeats(flaky);
  document.flakyTests = [...kept, ...added.map((test) => ({ ...test, at: now }))].slice(-MAX_FLAKY);
  if (!failing) return;
  const others = document.failingTests.filter((entry) => entry.base !== base);
  const own = failing.length > 0 ? [{ base, tests: failing.slice(0, MAX_FAILING) }] : [];
  document.failingTests = [...others, ...own].slice(-MAX_BASES);
}
