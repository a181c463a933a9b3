import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Writes files, where `{link}` is a symbolic link and a script is made executable. */
export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    const file = join(root, path);
    mkdirSync(dirname(file), { recursive: true });
    if (typeof content.link === "string") symlinkSync(content.link, file);
    else writeFileSync(file, content, { mode: String(content).startsWith("#!") ? 0o755 : 0o644 });
  }
}
