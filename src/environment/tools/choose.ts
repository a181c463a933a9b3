// Which version to use. No I/O.
import semver, { type SemVer } from "semver";
import type { Recipe } from "./recipe.ts";

type Rules = Pick<Recipe, "usual" | "hasMinorLines" | "isLts">;

const MAX_RANGE_LENGTH = 256;

export const isAlias = (wanted: string) => wanted === "lts" || wanted === "latest";

export const isVersion = (wanted: string) =>
  isAlias(wanted) || (wanted.length <= MAX_RANGE_LENGTH && semver.validRange(wanted) !== null);

/** Programs and conda also have versions such as `16.4` and `11.0.9.1`. */
const parse = (version: string) =>
  semver.parse(version) ?? (/^\d+(\.\d+)*$/.test(version) ? semver.coerce(version) : null);

function sortNewestFirst(versions: string[]): { text: string; number: SemVer }[] {
  return versions
    .flatMap((text) => {
      const number = parse(text);
      return number ? { text, number } : [];
    })
    .toSorted((one, other) => other.number.compare(one.number));
}

const listReleases = (versions: string[]) =>
  sortNewestFirst(versions).filter(({ number }) => number.prerelease.length === 0);

const getLine = ({ major, minor }: SemVer, { hasMinorLines }: Rules) =>
  hasMinorLines ? `${major}.${minor}` : `${major}`;

export function fits(version: string, range: string): boolean {
  const number = parse(version);
  return number !== null && semver.satisfies(number, range);
}

/**
 * Turns `lts` or `latest` into a release line, such as `24`, so that each new patch is not another install. For a tool
 * that has no LTS releases, `lts` is its usual line.
 */
export function resolveAlias(alias: string, versions: string[], rules: Rules, now: Date): string | undefined {
  const { isLts, usual = "*" } = rules;
  const releases = listReleases(versions).map(({ number }) => number);
  const lasting = releases.find((one) => (isLts ? isLts(one.major, now) : semver.satisfies(one, usual)));
  const chosen = (alias === "lts" && lasting) || releases[0];
  return chosen && getLine(chosen, rules);
}

/** Of the versions that fit, the newest usual one, or else the newest LTS, or else the newest. */
export function chooseFitting(
  range: string,
  versions: string[],
  rules: Rules,
  now: Date,
): string | undefined {
  const fitting = sortNewestFirst(versions).filter(({ number }) => semver.satisfies(number, range));
  const chosen =
    fitting.find(({ number }) => rules.usual && semver.satisfies(number, rules.usual)) ??
    fitting.find(({ number }) => rules.isLts?.(number.major, now)) ??
    fitting[0];
  return chosen?.text;
}

/**
 * For a range that nothing fits. The same line comes first, and then the same major. Among those, newer comes before
 * older, since a newer release has what the project uses. Of another line, its last release is taken.
 */
export function chooseNearest(range: string, versions: string[], rules: Rules): string | undefined {
  const target = semver.minVersion(range) ?? new semver.SemVer("0.0.0");
  const releases = listReleases(versions);
  const candidates = [
    releases.filter(({ number }) => getLine(number, rules) === getLine(target, rules)),
    releases.filter(({ number }) => number.major === target.major),
    releases,
  ].find((group) => group.length > 0);
  const nearest = candidates?.findLast(({ number }) => number.compare(target) >= 0) ?? candidates?.[0];
  if (!nearest) return undefined;
  const line = getLine(nearest.number, rules);
  if (line === getLine(target, rules)) return nearest.text;
  return releases.find(({ number }) => getLine(number, rules) === line)?.text;
}
