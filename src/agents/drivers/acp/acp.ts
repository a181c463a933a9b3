import type { HarnessConfig } from "../../../config/schema/harnesses.ts";
import { type Driver, type DriverRun, type DriverTurn, FULL_ABILITIES } from "../../contract.ts";
import { buildLaunch, runScript } from "../launch.ts";
import { startSteerableRun } from "../steering.ts";
import type { Dialect } from "./dialect.ts";
import { runAgent } from "./run.ts";

const DIALECT: Dialect = {
  title: "The agent",
  signInAdvice:
    "In its entry in server.yml, set `api` if it uses a provider's usual key, or list the variables of its own key under `secrets`.",
};

/** Any agent that speaks the Agent Client Protocol. Its abilities are detected in each run. */
export const acp: Driver = {
  title: "An ACP agent",
  tested: [],
  apis: [],
  abilities: { ...FULL_ABILITIES, resume: "native-or-hand-off", fork: "native-or-hand-off" },
  start: (config, turn) => startInHome(config, turn, DIALECT),
};

/** Starts an agent whose settings Coppice does not know, and which keeps its session files in its home. */
export function startInHome(config: HarnessConfig, turn: DriverTurn, dialect: Dialect): DriverRun {
  return startSteerableRun(turn, async (queue) => {
    const startedAt = Date.now();
    const launch = buildLaunch(config, turn, { env: turn.access?.env });
    if (turn.conversation && turn.sandbox.confined) await runScript(turn, RESTORE_SESSION);
    const outcome = await runAgent(launch, turn, dialect, queue);
    // If saving fails, the next run gets a hand-off. This run has not failed.
    if (outcome.conversation && turn.sandbox.confined) {
      await saveSessionFiles(turn, outcome.conversation.id, startedAt).catch(() => false);
    }
    return outcome;
  });
}

/**
 * An agent keeps its sessions somewhere in its home, among caches and toolchains of any size. This saves the files that
 * changed during the run and contain the session's id, in their path or their content.
 */
const SAVE_SESSION = String.raw`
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

const RESTORE_SESSION = `
cd "$HOME" && [ -f "$FOLDER/records.tar" ] || exit 0
while IFS= read -r file; do rm -f "$file-wal" "$file-shm"; done <"$FOLDER/records.list"
tar -x -f "$FOLDER/records.tar"
`;

/** A larger archive is not saved. Another worker then continues with a hand-off. */
const MAX_ARCHIVE_BYTES = 32 * 2 ** 20;
/** A shorter value is a setting, and would match ordinary files. */
const MIN_SECRET_LENGTH = 8;

function saveSessionFiles(turn: DriverTurn, session: string, startedAt: number): Promise<boolean> {
  const secrets = Object.values(turn.secrets).flatMap((secret) => secret.split("\n"));
  return runScript(turn, SAVE_SESSION, {
    SESSION: session,
    MINUTES: String(Math.ceil((Date.now() - startedAt) / 60_000) + 1),
    SECRETS: secrets.filter((secret) => secret.length >= MIN_SECRET_LENGTH).join("\n"),
    MAX_BYTES: String(MAX_ARCHIVE_BYTES),
  });
}
