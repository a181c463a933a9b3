import { existsSync } from "node:fs";
import { mkdir, rmdir } from "node:fs/promises";
import { dirname } from "node:path";
import { ConfigError } from "../../../text/errors.ts";
import { contains } from "../../../sandbox/file-system.ts";
import type { Scratch } from "../../../worktrees/scratch.ts";

/** Makes the folder of a new harness. If `fill` fails, removes it and the parents that were made for it. */
export async function withNewFolder<T>(folder: string, scratch: Scratch, fill: () => Promise<T>): Promise<T> {
  let firstMade: string | undefined;
  try {
    firstMade = await mkdir(dirname(folder), { recursive: true, mode: 0o700 });
    await mkdir(folder);
  } catch (error) {
    throw new ConfigError(
      existsSync(folder)
        ? `${folder} is already there. If no harness uses it and none is being installed, delete it; or choose another name with --name.`
        : `Cannot make ${folder} (${String(error)}). Set COPPICE_HOME to a folder that you may write to.`,
    );
  }

  try {
    return await fill();
  } catch (error) {
    await scratch.release(folder);
    for (let parent = dirname(folder); firstMade && contains(firstMade, parent); parent = dirname(parent)) {
      // Fails if another installation now uses the folder.
      await rmdir(parent).catch(() => {});
    }
    throw error;
  }
}
