import { existsSync, readdirSync } from "node:fs";
import { readProcFile } from "./caps/proc.ts";
import type { EnvVars } from "./contract.ts";
import { SYSTEM_PATH } from "./variables.ts";
import { findProgram } from "./program.ts";

const FOLDER = "/proc/self/fdinfo";
/** Linux's O_CLOEXEC, which Node sets on all that it opens itself. */
const CLOSE_ON_EXEC = 0o2000000;

/** Descriptors that the parent process left open, and that each child would inherit. */
function listInheritedDescriptors(): string[] {
  if (!existsSync(FOLDER)) return [];
  return readdirSync(FOLDER).filter((descriptor) => {
    const flags = /^flags:\s*(\d+)/m.exec(readProcFile(`${FOLDER}/${descriptor}`))?.[1];
    return Number(descriptor) > 2 && flags !== undefined && (parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
  });
}

/**
 * A command prefix that closes the inherited descriptors. They stay open in this process, because one may hold a
 * wrapper's lock. It needs bash: Node cannot close them for a child, and dash cannot name one above 9.
 */
export async function buildClosingPrefix(hostEnv: EnvVars): Promise<string[]> {
  const inherited = listInheritedDescriptors();
  if (inherited.length === 0) return [];
  const closing = inherited.map((descriptor) => `${descriptor}>&-`).join(" ");
  const bash = await findProgram("bash", [...SYSTEM_PATH, hostEnv.PATH].join(":"));
  if (!bash) {
    throw new Error(
      `Coppice was started with open file descriptors (${inherited.join(", ")}), and needs bash to keep them from the commands that it runs. Install bash, or start Coppice with \`${closing}\`.`,
    );
  }
  // With `-p`, bash takes no startup file, function or option from the command's variables.
  return [bash, "--norc", "-p", "-c", `exec ${closing}; exec "$@"`, "coppice"];
}
