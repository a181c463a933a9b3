import { splitRecords } from "../git/git.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import type { StagingArea } from "./staging-area.ts";

export const MARKER = "^(<{7}|>{7}) ";

/** Prints the file if it has more conflict markers than it had. */
const PRINT_IF_MARKED = `
  count() { git cat-file blob "$1" 2>/dev/null | grep -c -E "$MARKER" || true; }
  if [ "$(count "$TO:$1")" -gt "$(count "$FROM:$1")" ] &&
    git check-attr conflict-marker-size -- "$1" | grep -q -E ': (unspecified|7)$'
  then printf '%s\\0' "$1"; fi
`;

/** Like git, this assumes that a file with another `conflict-marker-size` contains such lines on purpose. */
export async function filesWithMarkers(mirror: BareMirror, stage: StagingArea, from: string, to: string) {
  const trees = [await mirror.tree(from), await mirror.tree(to)];
  if (trees[0] === trees[1]) return [];
  // The mirror finds the candidates, so that a save with none starts no sandbox.
  const output = await mirror.git.cached(["diff-tree", "-r", "-z", "--name-only", `-G${MARKER}`, ...trees]);
  if (output.length === 0) return [];
  const env = { FROM: from, TO: to, MARKER, MARKED: PRINT_IF_MARKED };
  const marked = await stage.script('xargs -0 -n 1 sh -c "$MARKED" sh', { input: output, env });
  return splitRecords(marked.toString());
}
