import { readdir, readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";

/** Ruby builds a gem's C code with the compilers that built Ruby. This names the system's in place of conda's. */
export async function useSystemCompilers(prefix: string): Promise<void> {
  const folder = join(prefix, "lib/ruby");
  for (const path of await readdir(folder, { recursive: true })) {
    if (basename(path) !== "rbconfig.rb") continue;
    const text = await readFile(join(folder, path), "utf8");
    await writeFile(join(folder, path), text.replaceAll(/(?<== ")[^"\s]*-conda\w*-linux-gnu-/g, ""));
  }
}
