import type { Result } from "./results.ts";
import { measureLikeness, type Source } from "./test-source.ts";

/** Past this many pairs, tests are compared only with those of the same name or file. */
const MAX_PAIRS = 100_000;

export interface OldTest extends Source {
  /** The file in which the change has it, if git sees a rename. */
  file: string;
  /** On the new code, as it was. Undefined when it could not load there. */
  passes: boolean | undefined;
  /** The id of the nearest test above it that both trees have. */
  after?: string;
}

export interface NewTest extends Source {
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

/**
 * Finds the tests that were renamed, moved or rewritten: for each that is gone, by its id, the new test that takes its
 * place. A new test stands for one old test, so that adding one does not pay for deleting another.
 */
export function findSuccessors(gone: OldTest[], added: NewTest[]): Map<string, Result> {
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
