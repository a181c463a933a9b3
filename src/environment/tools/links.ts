import { existsSync } from "node:fs";
import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { errorCode } from "../../text/errors.ts";
import type { Recipe } from "./recipe.ts";

/**
 * Fills `links` with the tool's own programs of `source`. That folder never goes on PATH itself, since it also holds
 * others, which would hide the system's or another tool's. Safe to repeat.
 */
export async function linkPrograms(
  { programs, standIns }: Recipe,
  source: string,
  links: string,
): Promise<void> {
  await mkdir(links, { recursive: true });
  for (const name of programs) {
    const file = [name, standIns?.[name] ?? name]
      .map((one) => join(source, one))
      .find((one) => existsSync(one));
    if (!file) continue;
    await symlink(file, join(links, name)).catch((error: unknown) => {
      if (errorCode(error) !== "EEXIST") throw error;
    });
  }
}
