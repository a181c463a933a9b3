import { writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { git } from "../runner/git.ts";
import { writeFiles } from "../runner/scratch.ts";
import type { Gate } from "./agent.ts";
import { PROJECT } from "./project.ts";
import { SCRIPTS } from "./scripts/fixes.ts";

export async function installAgent(folder: string) {
  await writeFiles(folder, {
    "agent.mjs": await readFile(new URL("agent.js", import.meta.url), "utf8"),
    "scripts.json": JSON.stringify(SCRIPTS),
  });
  return {
    /** Its entry in server.yml. */
    harness: { type: "command", command: [process.execPath, join(folder, "agent.mjs")], mounts: [folder] },
    release: (gate: Gate) => writeFileSync(join(folder, gate), ""),
  };
}

export async function pushProject(clone: string, remote: string): Promise<void> {
  await writeFiles(clone, PROJECT);
  await git(clone, ["init", "--object-format=sha1", "--initial-branch=main"]);
  await git(clone, ["add", "--all"]);
  await git(clone, ["commit", "--message", "Start the project"]);
  await git(clone, ["push", remote, "main"]);
}
