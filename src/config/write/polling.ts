import { statSync } from "node:fs";
import { ConfigError, errorMessage } from "../../text/errors.ts";
import { findServerFile, loadServerConfig } from "../env/settings.ts";
import { duration } from "../schema/units.ts";
import { editServerFile, withSetting } from "./server-file.ts";

const INTERVAL = "20s";
const WRITABLE = 0o222;

/** Sets `github.poll` in server.yml, unless the operator has. Returns it, in milliseconds. */
export async function ensurePolling(home: string): Promise<number> {
  const { poll } = (await loadServerConfig(home)).github;
  if (poll) return poll;
  const file = findServerFile(home);
  const setting = {
    section: "github",
    name: "poll",
    value: INTERVAL,
    parsed: duration.parse(INTERVAL),
  } as const;
  function addSetting(text: string): string {
    // The file is replaced by a rename, which would get past its owner's protection.
    const { mode = WRITABLE } = statSync(file, { throwIfNoEntry: false }) ?? {};
    if (!(mode & WRITABLE)) throw new ConfigError(`${file} is read-only.`);
    return withSetting(text, file, setting);
  }
  await editServerFile(file, addSetting).catch((error: unknown) => {
    throw new ConfigError(
      `Coppice could not add \`poll: ${INTERVAL}\` under \`github:\` in server.yml. You can also add it yourself. ${errorMessage(error).replace(/\.?$/, ".")}`,
    );
  });
  return setting.parsed;
}
