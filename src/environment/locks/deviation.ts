import { formatList } from "../../text/words.ts";
import { mapSides, type Sides } from "./draft.ts";
import type { LockFormat } from "./formats.ts";

/** Addresses and checksums. Yarn also writes addresses with escapes. */
const SOURCES = /(?::\/\/|%3A%2F%2F)[^\s"',}]+|\b(?:[0-9a-f]{40,}|(?:sha\d{1,3}-|h1:)[\w+/]{27,})/g;
/** Poetry's checksum of the manifest. */
const DERIVED = /^content-hash = .*/gm;

const listSources = (text: string) => new Set(text.replaceAll(DERIVED, "").match(SOURCES));

function listVersions(pins: RegExp, text: string): Map<string, Set<string>> {
  const versions = new Map<string, Set<string>>();
  for (const [, name = "", version = ""] of text.replaceAll("\r", "").matchAll(pins))
    versions.set(name, (versions.get(name) ?? new Set<string>()).add(version));
  return versions;
}

const listAdded = ({ ancestor, older, newer }: Sides<Set<string>>) =>
  [...older, ...newer].filter((one) => !ancestor.has(one));

const describe = (versions: Iterable<string>) => formatList([...new Set(versions)].toSorted()) || "nothing";

function findOtherVersion(pins: RegExp, sides: Sides, result: string): string | undefined {
  const locked = mapSides(sides, (text) => listVersions(pins, text));
  const found = listVersions(pins, result);
  for (const name of new Set([...locked.older.keys(), ...locked.newer.keys(), ...found.keys()])) {
    const versions = mapSides(locked, (side) => side.get(name) ?? new Set<string>());
    const added = listAdded(versions);
    const kept = [...versions.older].filter((one) => versions.newer.has(one));
    const now = found.get(name) ?? new Set<string>();
    // Nothing needs it any more, or one side removed it and the other needs it still.
    if (added.length === 0 && now.size === 0) continue;
    if (added.length + kept.length === 0 && [...now].every((one) => versions.ancestor.has(one))) continue;
    const [wanted, got] = [describe([...kept, ...added]), describe(now)];
    if (wanted !== got) return `for ${name} it locks ${got}, where the two sides together lock ${wanted}`;
  }
  return undefined;
}

/**
 * How a new lockfile differs from what the two sides locked, as a clause. It must hold every version that a side chose,
 * and nothing of its own. So it cannot name a mirror or a proxy either. The clause quotes no address, which may be secret.
 */
export function findDeviation({ pins }: LockFormat, sides: Sides, result: string): string | undefined {
  const version = pins && findOtherVersion(pins, sides, result);
  if (version) return version;
  const sources = mapSides(sides, listSources);
  const found = listSources(result);
  if ([...found].some((one) => !sources.older.has(one) && !sources.newer.has(one)))
    return "it has an address or a checksum that neither side has, such as the address of a registry mirror";
  if (pins && listAdded(sources).some((one) => !found.has(one)))
    return "it lacks an address or a checksum that one side added";
  return undefined;
}
