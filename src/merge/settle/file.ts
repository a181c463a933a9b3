import { isUtf8 } from "node:buffer";
import type { Settlement } from "../contract.ts";
import { getSyntax, isChangelog, isJson } from "./kinds.ts";
import type { Sides } from "./sides.ts";
import { mergeText } from "./text.ts";

const MAX_BYTES = 2 ** 21;
/** Git merges a renamed file before it finds that the new name is taken, so a side can have markers already. */
const TAKEN_NAME = /^<{7,} [0-9a-f]{40}/m;

/** An `ancestor` is absent when both sides added the file. */
export type Versions = Omit<Sides<Buffer>, "ancestor"> & { ancestor?: Buffer };

/** The innermost conflict between two merge bases. */
const BASES_CONFLICT =
  /^<{9,} Temporary merge branch 1[^\n]*\n((?:(?!^<{9})[^])*?)^={9,}\r?\n((?:(?!^<{9})[^])*?)^>{9,} Temporary merge branch 2[^\n]*\n/gm;

/** Where there are several merge bases and they conflict, git's ancestor has markers. This takes one base's side. */
export function chooseMergeBase(ancestor: Buffer, side: 1 | 2): Buffer {
  if (!ancestor.includes("<<< Temporary merge branch 1")) return ancestor;
  const chosen = Buffer.from(ancestor.toString("latin1").replace(BASES_CONFLICT, `$${side}`), "latin1");
  return chosen.length === ancestor.length ? ancestor : chooseMergeBase(chosen, side);
}

async function mergeVersions(path: string, versions: Sides<Buffer>, isUnion: boolean) {
  const encoding = isJson(path) ? "utf8" : "latin1";
  const { ancestor, older, newer } = versions;
  if (isJson(path) && ![ancestor, older, newer].every((content) => isUtf8(content))) return undefined;
  const texts = {
    ancestor: ancestor.toString(encoding),
    older: older.toString(encoding),
    newer: newer.toString(encoding),
  };
  // Loaded late, since most comparisons need no parser.
  const merged = isJson(path)
    ? (await import("./json.ts")).mergeJson(texts)
    : mergeText(texts, getSyntax(path), isUnion);
  return merged === undefined ? undefined : Buffer.from(merged, encoding);
}

/** Settles one file that is no lockfile. `driver` is its `merge` attribute. */
export async function settleFile(
  path: string,
  versions: Versions,
  driver?: string,
): Promise<{ how: Settlement["how"]; content: Buffer } | undefined> {
  const { ancestor = Buffer.alloc(0), older, newer } = versions;
  const isUnion = driver === "union";
  if (driver === "unset" || driver === "binary") return undefined;
  if ([ancestor, older, newer].some((content) => content.length > MAX_BYTES || content.includes(0)))
    return undefined;
  if (!versions.ancestor) {
    const hasMarkers = [older, newer].some((content) => TAKEN_NAME.test(content.toString("latin1")));
    const [title, otherTitle] = [older, newer].map((content) => content.toString("latin1").split("\n", 1)[0]);
    if (hasMarkers || !(isUnion || (isChangelog(path) && title === otherTitle))) return undefined;
  }
  const mergeOn = (side: 1 | 2) =>
    mergeVersions(path, { ancestor: chooseMergeBase(ancestor, side), older, newer }, isUnion).catch(
      (error) => {
        // One file that is nested deeply enough to fill the stack must not stop a whole batch.
        if (error instanceof RangeError) return undefined;
        throw error;
      },
    );
  const content = await mergeOn(1);
  // One merge base alone hides what a side removed of the other's lines, so they must agree.
  if (!content || (chooseMergeBase(ancestor, 1) !== ancestor && !(await mergeOn(2))?.equals(content)))
    return undefined;
  return { how: isJson(path) ? "keys" : isUnion ? "union" : "both", content };
}
