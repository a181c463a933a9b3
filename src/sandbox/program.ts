import { createReadStream, existsSync } from "node:fs";
import { access, constants, stat } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import { text } from "node:stream/consumers";

/** Finds a program as a shell would. Relative paths are skipped, because they refer to the checkout. */
export async function findProgram(name: string, path = ""): Promise<string | undefined> {
  const candidates = name.includes("/") ? [name] : path.split(":").map((folder) => join(folder, name));
  for (const candidate of candidates.filter((file) => isAbsolute(file))) {
    if (await isProgram(candidate)) return candidate;
  }
  return undefined;
}

async function isProgram(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}

/**
 * What a program needs in order to run: the `node_modules` or the Python environment that holds it.
 * Otherwise the file alone, because the folder of a loose script may be somebody's home.
 */
export function findPackageRoot(file: string): string {
  const prefix = dirname(dirname(file));
  return getNodeModules(file) ?? (existsSync(join(prefix, "pyvenv.cfg")) ? prefix : file);
}

/**
 * The start of a command that runs `file` on the worker's own Node, Python or the like, if it is a script that would
 * take the first one on PATH. That one is the repository's, and may be too old for it.
 */
export async function pinInterpreter(
  file: string,
  findOnWorker: (name: string) => Promise<string | undefined>,
): Promise<string[]> {
  const start = await text(createReadStream(file, { end: 255 })).catch(() => "");
  const line = /^#! *\S*\/env +(?:-S *)?(\w[\w .=-]*)\r?\n/.exec(start)?.[1];
  const [name, ...options] = line?.trim().split(/ +/) ?? [];
  const interpreter = name && (await findOnWorker(name));
  return interpreter ? [interpreter, ...options, file] : [file];
}

/** The outermost `node_modules` that holds a file. */
export const getNodeModules = (file: string) => /^.*?\/node_modules(?=\/)/.exec(file)?.[0];
