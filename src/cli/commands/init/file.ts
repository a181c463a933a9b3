import { lstat, mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { decodeText } from "../../../config/read/encoding.ts";
import { CONFIG_PATHS, parseRepositoryConfig } from "../../../config/read/repository-file.ts";
import { REPOSITORY_CONFIG_PATH, type RepositoryConfig } from "../../../config/schema/repository.ts";
import { ConfigError, errorCode } from "../../../text/errors.ts";
import { ifMissing } from "../../../worktrees/scratch.ts";
import type { LocalBatch } from "../../with-batch.ts";

/** The config in the user's working tree, or the place for one. */
export interface ConfigFile {
  path: string;
  /** From the folder that the user is in. */
  name: string;
  /** Absent when there is no file yet. */
  text?: string;
  config: RepositoryConfig;
}

async function readText(path: string): Promise<string | undefined> {
  for (const part of [dirname(path), path]) {
    if ((await lstat(part).catch(ifMissing))?.isSymbolicLink())
      throw new ConfigError(`${part} is a symbolic link, which could lead anywhere. Replace it with a copy.`);
  }
  const bytes = await readFile(path)
    .catch(ifMissing)
    .catch((error: unknown) => {
      throw new ConfigError(
        `${path} cannot be read (${errorCode(error)}). Make it a file that you may read.`,
      );
    });
  if (bytes && !Buffer.from(bytes.toString()).equals(bytes))
    throw new ConfigError(`${path} is not UTF-8, so nothing can be added to it. Save it as UTF-8.`);
  return bytes?.toString();
}

export const parseText = (name: string, text: string) =>
  parseRepositoryConfig([{ name, text: decodeText(Buffer.from(text)) }]);

export async function readConfigFile({
  repository,
  batch: { mirror, base },
}: LocalBatch): Promise<ConfigFile> {
  const top = await repository.run(["rev-parse", "--show-toplevel"]);
  if (!top.ok) throw new ConfigError(`${repository.folder} has no working tree. Run this in a clone of it.`);
  const root = top.stdout.replace(/\n$/, "");
  const locate = (path: string) => ({ path: join(root, path), name: relative(".", join(root, path)) });
  const files = [];
  for (const path of CONFIG_PATHS) {
    const text = await readText(join(root, path));
    if (text !== undefined) files.push({ ...locate(path), text });
  }
  const parsed = parseRepositoryConfig(files);
  if ("problems" in parsed)
    throw new ConfigError(["The config has mistakes. Fix them first.", ...parsed.problems]);
  // A new file would replace the base's keys when it is merged.
  for (const path of files.length === 0 ? CONFIG_PATHS : []) {
    if ((await mirror.read(base.commit, path)) === undefined) continue;
    throw new ConfigError(
      `${base.name} has ${path}, and this checkout lacks it. Bring it here, then try again.`,
    );
  }
  return { ...(files[0] ?? locate(REPOSITORY_CONFIG_PATH)), config: parsed.config };
}

/** Gives the reason if it cannot. The file is replaced in one step, so a full disk loses none of it. */
export async function writeConfigFile(
  { path, text: before }: ConfigFile,
  text: string,
): Promise<string | undefined> {
  if ((await readText(path)) !== before) return "it has changed meanwhile";
  try {
    await mkdir(dirname(path), { recursive: true });
    const partial = `${path}.${process.pid}.tmp`;
    await writeFile(partial, text, { flag: "wx", mode: (await lstat(path).catch(ifMissing))?.mode });
    await rename(partial, path);
    return undefined;
  } catch (error) {
    return `it cannot be written (${errorCode(error)})`;
  }
}
