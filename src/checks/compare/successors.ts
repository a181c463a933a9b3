import type { Comparison } from "./comparison.ts";
import type { Statuses } from "./mixed-runs.ts";
import { listTests, readAllStatuses, type Result, type Run } from "../results.ts";
import { getText, groupBy, measureLikeness, readSources, type Source } from "./test-source.ts";

/** Past this many pairs, a test is compared only with a few: those with its name or its text, and its neighbours. */
const MAX_PAIRS = 50_000;
const MAX_ALIKE = 5;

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
  if (isHarmless && isSameFile && (body > 0.3 || whole >= 0.4 || measureKept(old, next) > 0.5 || !isLocated))
    return likeness;
  const isAlike =
    isInPlace || old.passes !== false ? body >= 0.7 || whole >= 0.5 : body >= 0.9 || whole >= 0.8;
  return isAlike ? likeness : 0;
}

/** The share of the old test's words that the new one has too. It stays high when a loop becomes a table. */
function measureKept({ body = [] }: OldTest, next: NewTest): number {
  const words = new Set(next.body);
  return body.filter((word) => words.has(word)).length / Math.max(1, body.length);
}

/** As when three tests become one, which checks all that they did. */
const isPartOf = (old: OldTest, next: NewTest) =>
  old.passes === true && (old.body?.length ?? 0) >= 3 && measureKept(old, next) === 1;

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
  const renamed = new Map(changes.map(({ from, path }) => [from, path]));
  // Most often a whole file has moved, and nothing needs to be read.
  const moved = new Map<string, Result>();
  const inPlace = groupBy(found.added, ({ file, name }) => `${file}\0${name}`);
  for (const { id, file, name } of found.gone) {
    const next = inPlace.get(`${renamed.get(file) ?? file}\0${name}`)?.shift();
    if (next) moved.set(id, next);
  }
  const [oldTests, newTests] = [found.gone.filter(({ id }) => !moved.has(id)), [...inPlace.values()].flat()];
  if (oldTests.length === 0) return moved;
  const [oldPlaces, newPlaces] = [findPlaces(onBase, runs), findPlaces(runs, onBase)];
  const gone = (await readSources(mirror, base.commit, oldTests)).map((source): OldTest => {
    const { id, file } = source.test;
    const status = found.asTheyWere.get(id);
    const passes = status === "unloaded" ? undefined : status !== "failed";
    return { ...source, file: renamed.get(file) ?? file, passes, after: oldPlaces.get(id) };
  });
  const added = (await readSources(mirror, commit, newTests)).map((source): NewTest => {
    const status = found.withoutChange.get(source.test.id);
    return {
      ...source,
      needsChange: status === "failed" || status === "unloaded",
      after: newPlaces.get(source.test.id),
    };
  });
  const successors = new Map([...moved, ...pairUp(gone, added)]);

  // A copy of a test can go. Tests that one loop or table makes have the same text, and are no copies.
  const left = gone.filter(({ test, passes, body }) => !successors.has(test.id) && passes && body?.length);
  const files = new Set(left.map(({ file }) => file));
  const siblings = listTests(runs, "passed").filter(({ file }) => files.has(file));
  const kept = groupBy(await readSources(mirror, commit, siblings), getText);
  for (const old of left) {
    const isCopy = ({ test }: Source) => onBase[test.step]?.tests.get(test.id)?.line !== old.test.line;
    const twin = kept.get(getText(old))?.find(isCopy);
    if (twin) successors.set(old.test.id, twin.test);
  }
  return successors;
}

/** Gives each old test the new ones that are worth comparing with it. Tests that are alike keep their order. */
function findCandidates(gone: OldTest[], added: NewTest[]): Map<OldTest, NewTest[]> {
  const isSmall = gone.length * added.length <= MAX_PAIRS;
  const candidates = new Map(gone.map((old) => [old, isSmall ? added : []]));
  const keys = [({ test }: Source) => test.name, getText, ({ file }: { file: string }) => file];
  for (const getKey of isSmall ? [] : keys) {
    const groups = groupBy(added, (next) => getKey({ ...next, file: next.test.file }));
    for (const [key, olds] of groupBy(gone, getKey)) {
      for (const [index, old] of olds.entries()) {
        const start = Math.max(0, index - Math.floor(MAX_ALIKE / 2));
        candidates.get(old)?.push(...(groups.get(key)?.slice(start, start + MAX_ALIKE) ?? []));
      }
    }
  }
  return candidates;
}

/** A new test stands for one old test, so that adding one does not pay for deleting another. */
function pairUp(gone: OldTest[], added: NewTest[]): Map<string, Result> {
  const candidates = findCandidates(gone, added);
  const listCandidates = (old: OldTest) => candidates.get(old) ?? [];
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
