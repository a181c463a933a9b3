import { access, constants, stat } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";

/** Finds a program as a shell would. Relative paths are skipped, because they refer to the checkout. */
export async function findProgram(name: string, path: string | undefined): Promise<string | undefined> {
  const candidates = name.includes("/")
    ? [name]
    : (path ?? "").split(":").map((folder) => join(folder, name));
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
export async function findPackageRoot(file: string): Promise<string> {
  const modules = /^.*?\/node_modules(?=\/)/.exec(file)?.[0];
  if (modules) return modules;
  const prefix = dirname(dirname(file));
  return access(join(prefix, "pyvenv.cfg")).then(
    () => prefix,
    () => file,
  );
}
