import type { DriverTurn } from "../../contract.ts";
import { runScript } from "../launch.ts";

/**
 * An agent keeps its sessions somewhere in its home, among caches and toolchains of any size. This saves the files that
 * changed during the run and contain the session's id, in their path or their content.
 */
const SAVE = String.raw`
cd "$HOME" || exit
{
  cat "$FOLDER/records.list"
  find . \( -name node_modules -o -name .cache -o -name .npm -o -name log -o -name logs \) -prune \
    -o -type f -mmin "-$MINUTES" ! -name '*.log' -print |
    while IFS= read -r file; do
      case $file in *"$SESSION"*) ;; *) grep -qF -e "$SESSION" "$file" || continue ;; esac
      # A SQLite database and its write-ahead log are of use only together.
      file=$(printf %s "$file" | sed 's/-wal$//')
      printf '%s\n' "$file" "$file-wal"
    done
} | sort -u | while IFS= read -r file; do
  [ -f "$file" ] || continue
  if [ -n "$SECRETS" ] && grep -qF -e "$SECRETS" "$file"; then continue; fi
  printf '%s\n' "$file"
done >"$TMPDIR/records.list"
rm -f "$FOLDER/records.list" "$FOLDER/records.tar"
[ -s "$TMPDIR/records.list" ] || exit 0
tar -c -f - -T "$TMPDIR/records.list" | head -c "$MAX_BYTES" >"$TMPDIR/records.tar"
[ "$(wc -c <"$TMPDIR/records.tar")" -lt "$MAX_BYTES" ] || exit 0
mv "$TMPDIR/records.list" "$TMPDIR/records.tar" "$FOLDER"
`;

const RESTORE = `
cd "$HOME" && [ -f "$FOLDER/records.tar" ] || exit 0
while IFS= read -r file; do rm -f "$file-wal" "$file-shm"; done <"$FOLDER/records.list"
tar -x -f "$FOLDER/records.tar"
`;

/** A larger archive is not saved. Another worker then continues with a hand-off. */
const MAX_ARCHIVE_BYTES = 32 * 2 ** 20;
/** A shorter value is a setting, and would match ordinary files. */
const MIN_SECRET_LENGTH = 8;

export const restoreSessionFiles = (turn: DriverTurn) => runScript(turn, RESTORE);

export function saveSessionFiles(turn: DriverTurn, session: string, startedAt: number): Promise<boolean> {
  const secrets = Object.values(turn.secrets).flatMap((secret) => secret.split("\n"));
  return runScript(turn, SAVE, {
    SESSION: session,
    MINUTES: String(Math.ceil((Date.now() - startedAt) / 60_000) + 1),
    SECRETS: secrets.filter((secret) => secret.length >= MIN_SECRET_LENGTH).join("\n"),
    MAX_BYTES: String(MAX_ARCHIVE_BYTES),
  });
}
