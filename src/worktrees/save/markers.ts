import type { Snapshot } from "./snapshot.ts";

export const MARKER = "^(<{7}|>{7}) ";

/** Prints the changed files that have more conflict markers than they had. */
const PRINT_IF_MARKED = `
  count() { git cat-file blob "$1" 2>/dev/null | grep -c -E "$MARKER" || true; }
  if [ "$(count "$TO:$1")" -gt "$(count "$FROM:$1")" ] &&
    git check-attr conflict-marker-size -- "$1" | grep -q -E ': (unspecified|7)$'
  then printf '%s\\0' "$1"; fi
`;

const SEARCH = `
  git diff-tree -r -z --name-only -G"$MARKER" "$FROM" "$TO" > "$GIT_DIR/marked"
  if [ -s "$GIT_DIR/marked" ]; then xargs -0 -n 1 sh -c "$MARKED" sh < "$GIT_DIR/marked"; fi
`;

/** Like git itself, takes a file with another `conflict-marker-size` to hold such lines on purpose. */
export async function filesWithMarkers(snapshot: Snapshot, from: string, to: string): Promise<string[]> {
  const output = await snapshot.script(SEARCH, {
    env: { FROM: from, TO: to, MARKER, MARKED: PRINT_IF_MARKED },
  });
  return output.toString().split("\0").slice(0, -1);
}
