import { z } from "zod";
import type { Run, Thread } from "../model/documents.ts";

export interface CommitRange {
  from: string;
  to: string;
}

/** With `path`, the diff has that file alone, whatever its size. */
export interface DiffRequest extends CommitRange {
  path?: string;
}

const MAX_LISTED_FILES = 3000;
/** A file with more changed lines than this starts folded. */
const MAX_UNFOLDED_LINES = 500;
/** What one page holds. Each of the other files has a page of its own. */
const ON_ONE_PAGE = { files: 100, lines: 6000, linesOfFile: 2000, characters: 600_000 };

const diffFileSchema = z.object({
  path: z.string(),
  /** The old path of a renamed file. */
  from: z.string().optional(),
  status: z.enum(["added", "modified", "deleted", "renamed"]),
  /** Absent for a binary file. */
  lines: z.object({ added: z.number(), removed: z.number() }).optional(),
  isLockfile: z.boolean(),
  /** Absent if the page has no room for it. */
  patch: z.string().optional(),
});

export const diffSchema = z.union([
  z.object({ files: z.array(diffFileSchema), unlisted: z.number() }),
  z.object({ gone: z.literal(true) }),
]);

export type DiffFile = z.output<typeof diffFileSchema>;
export type Diff = z.output<typeof diffSchema>;

export const getDiffId = ({ from, to, path }: DiffRequest) =>
  `${from}-${to}${path === undefined ? "" : `-${encodeURIComponent(path)}`}`;

/** Only workers have git, so the dashboard asks one for a diff and reads it from the cache. */
export const diffCacheKey = (repo: number, request: DiffRequest) => `diff:${repo}:${getDiffId(request)}`;

export const getRunRange = ({ from, work }: Run): CommitRange | undefined => work && { from, to: work.files };

/** All that the thread has saved, pushed or not. */
export function getSavedRange({ checks: { verdict }, base, work }: Thread): CommitRange | undefined {
  const from = verdict?.base ?? base.commit;
  return from && work ? { from, to: work.files } : undefined;
}

/** What the PR would merge. Until a commit is both checked and pushed, what is saved. */
export function getBranchRange(thread: Thread): CommitRange | undefined {
  const { verdict } = thread.checks;
  return verdict && verdict.commit === thread.pushed
    ? { from: verdict.base, to: verdict.commit }
    : getSavedRange(thread);
}

const countLines = ({ lines }: DiffFile) => (lines ? lines.added + lines.removed : 0);

/** Why a file starts folded, if it does. */
export function getFoldReason(file: DiffFile): "lockfile" | "large" | undefined {
  if (file.isLockfile) return "lockfile";
  return countLines(file) > MAX_UNFOLDED_LINES ? "large" : undefined;
}

/** Lists every file, and adds the patches that fit one page. Folded files come last, so they never crowd out another. */
export async function buildDiff(
  changed: DiffFile[],
  only: string | undefined,
  readPatch: (file: DiffFile) => Promise<string>,
): Promise<Diff> {
  if (only !== undefined) {
    const file = changed.find(({ path }) => path === only);
    return { files: file ? [{ ...file, patch: await readPatch(file) }] : [], unlisted: 0 };
  }
  const files = changed.slice(0, MAX_LISTED_FILES).map((file) => ({ ...file }));
  const room = { ...ON_ONE_PAGE };
  for (const file of [...files.filter((one) => !getFoldReason(one)), ...files.filter(getFoldReason)]) {
    if (room.files === 0 || countLines(file) > Math.min(room.lines, room.linesOfFile)) continue;
    room.files -= 1;
    const patch = await readPatch(file);
    // A file of a few very long lines, such as a bundle, must leave room for the others.
    if (patch.length > room.characters / 4) continue;
    file.patch = patch;
    room.lines -= countLines(file);
    room.characters -= patch.length;
  }
  return { files, unlisted: changed.length - files.length };
}
