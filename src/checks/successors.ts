import type { Comparison } from "./comparison.ts";
import type { Statuses } from "./mixed-runs.ts";
import { listTests, readAllStatuses, type Result, type Run } from "./results.ts";
import { measureLikeness, readSources, type Source } from "./test-source.ts";

/** Past this many pairs, tests are compared only with those of the same name or file. */
const MAX_PAIRS = 100_000;

interface OldTest extends Source {
  /** The file in which the change has it, if git sees a rename. */
  file: string;
  /** On the new code, as it was. Undefined when it could not load there. */
  passes: boolean | undefined;
  /** The id of the nearest test above it that both trees have. */
  after?: string;
}

interface NewTest extends Source {
  /** It fails, or cannot load, on the base's code. */
  needsChange: boolean;
  after?: string;
}

/** As when `adds` gets the subtests `adds > zero` and `adds > one`. */
const extendsName = (longer: string, name: string) =>
  longer.startsWith(name) && /^( > |[/[])/.test(longer.slice(name.length));

/** How much the new test looks like the old one, if it may count as that test. Otherwise 0. */
function score(old: OldTest, next: NewTest): number {
  const isLocated = old.body !== undefined && next.body !== undefined;
  const [oldBody = [], nextBody = []] = isLocated ? [old.body, next.body] : [];
  const body = measureLikeness(oldBody, nextBody);
  const whole = measureLikeness([...old.name, ...oldBody], [...next.name, ...nextBody]);
  const isSameFile = old.file === next.test.file;
  const isInPlace = isSameFile && old.after === next.after;
  const likeness = 1 + body + whole + Number(isInPlace);

  const [name, nextName] = [old.test.name, next.test.name];
  const isSameName = name === nextName || extendsName(nextName, name) || extendsName(name, nextName);
  if (isSameName && (isSameFile || !isLocated || whole >= 0.4)) return 3 + likeness;
  // The old test would have caught this change. Only a test that pins the new behaviour can take its place.
  if (old.passes === false && !next.needsChange) return 0;
  const isHarmless = old.passes === true && !next.needsChange;
  if (isHarmless && isSameFile && (body > 0.3 || whole >= 0.4 || !isLocated)) return likeness;
  const isAlike =
    isInPlace || old.passes !== false ? body >= 0.7 || whole >= 0.5 : body >= 0.9 || whole >= 0.8;
  return isAlike ? likeness : 0;
}

/** As when three tests become one, which checks all that they did. */
function isPartOf(old: OldTest, next: NewTest): boolean {
  const words = new Set(next.body);
  return (
    old.passes === true && (old.body?.length ?? 0) >= 3 && (old.body ?? []).every((word) => words.has(word))
  );
}

/** For each test, by id, the nearest one above it that the other tree has too. */
function findPlaces(runs: Run[], otherRuns: Run[]): Map<string, string | undefined> {
  const getOtherStatus = readAllStatuses(otherRuns);
  const tests = runs.flatMap((run) => [...run.tests.values()]);
  const lastKept = new Map<string, string>();
  const places = new Map<string, string | undefined>();
  for (const test of tests.toSorted((one, other) => (one.line ?? 0) - (other.line ?? 0))) {
    places.set(test.id, lastKept.get(test.file));
    if (getOtherStatus(test) !== "absent") lastKept.set(test.file, test.id);
  }
  return places;
}

/** Finds the tests that were renamed, moved or rewritten: for each that is gone, by its id, the test that takes its place. */
export async function findSuccessors(
  { settings: { mirror }, base, commit, changes, runs, onBase }: Comparison,
  found: { gone: Result[]; added: Result[]; withoutChange: Statuses; asTheyWere: Statuses },
): Promise<Map<string, Result>> {
  if (found.gone.length === 0) return new Map();
  const renamed = new Map(changes.map(({ from, path }) => [from, path]));
  const [oldPlaces, newPlaces] = [findPlaces(onBase, runs), findPlaces(runs, onBase)];
  const gone = (await readSources(mirror, base.commit, found.gone)).map((source): OldTest => {
    const { id, file } = source.test;
    const status = found.asTheyWere.get(id);
    const passes = status === "unloaded" ? undefined : status !== "failed";
    return { ...source, file: renamed.get(file) ?? file, passes, after: oldPlaces.get(id) };
  });
  const added = (await readSources(mirror, commit, found.added)).map((source): NewTest => {
    const status = found.withoutChange.get(source.test.id);
    return {
      ...source,
      needsChange: status === "failed" || status === "unloaded",
      after: newPlaces.get(source.test.id),
    };
  });
  const successors = pairUp(gone, added);

  // A copy of a test can go. Tests that one loop or table makes have the same text, and are no copies.
  const left = gone.filter(({ test, passes, body }) => !successors.has(test.id) && passes && body?.length);
  const siblings = listTests(runs, "passed").filter((test) => left.some(({ file }) => file === test.file));
  const kept = await readSources(mirror, commit, siblings);
  for (const old of left) {
    const twin = kept.find(
      ({ test, body }) =>
        body?.join() === old.body?.join() && onBase[test.step]?.tests.get(test.id)?.line !== old.test.line,
    );
    if (twin) successors.set(old.test.id, twin.test);
  }
  return successors;
}

/** A new test stands for one old test, so that adding one does not pay for deleting another. */
function pairUp(gone: OldTest[], added: NewTest[]): Map<string, Result> {
  const isLarge = gone.length * added.length > MAX_PAIRS;
  const listCandidates = (old: OldTest) =>
    isLarge ? added.filter(({ test }) => test.name === old.test.name || test.file === old.file) : added;
  const pairs = gone
    .flatMap((old) =>
      listCandidates(old).map((next) => ({ old: old.test, next: next.test, score: score(old, next) })),
    )
    .filter((pair) => pair.score > 0)
    .toSorted((one, other) => other.score - one.score);
  const successors = new Map<string, Result>();
  const taken = new Set<string>();
  for (const { old, next } of pairs) {
    if (successors.has(old.id) || taken.has(next.id)) continue;
    successors.set(old.id, next);
    taken.add(next.id);
  }
  for (const old of gone.filter(({ test }) => !successors.has(test.id))) {
    const whole = listCandidates(old).find(
      (next) => extendsName(old.test.name, next.test.name) || isPartOf(old, next),
    );
    if (whole) successors.set(old.test.id, whole.test);
  }
  return successors;
}
