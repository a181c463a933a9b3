import { mkdir, realpath, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Mount } from "../../sandbox/contract.ts";
import { makeTempFolder } from "../../sandbox/temporary.ts";

/** A folder that is new for each run, so that it holds nothing which an agent left. `files` maps paths to text. */
export async function withSettingsFolder<T>(
  files: Record<string, string>,
  use: (mount: Mount) => Promise<T>,
  target = "/run/coppice/settings",
): Promise<T> {
  const source = await realpath(await makeTempFolder("settings"));
  try {
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(source, path)), { recursive: true });
      await writeFile(join(source, path), text);
    }
    return await use({ source, target, writable: true });
  } finally {
    // An agent can leave a folder that cannot be removed, which must not cost the run its result.
    await rm(source, { recursive: true, force: true }).catch(() => {});
  }
}
