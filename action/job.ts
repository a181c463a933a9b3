import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { SERVICE_NAMES, TOOL_NAMES, type ToolName } from "../src/config/schema/environment.ts";
import type { Needs } from "../src/environment/provide.ts";
import { KINDS } from "../src/environment/services/kinds.ts";
import { PortInUseError, refuseIfInUse } from "../src/environment/services/ports.ts";
import { RECIPES } from "../src/environment/tools/recipes.ts";
import { findProgram } from "../src/sandbox/program.ts";

/** Setup actions install into the runner's tool cache or its user's home. The image's own programs are elsewhere. */
async function isSetUp(name: ToolName): Promise<boolean> {
  const { PATH, RUNNER_TOOL_CACHE, HOME } = process.env;
  if (name === "chromium") return existsSync(join(HOME ?? "/", ".cache/ms-playwright"));
  const program = await findProgram(RECIPES[name].programs[0], PATH);
  return [RUNNER_TOOL_CACHE, HOME].some(
    (folder) => program && folder && !relative(folder, program).startsWith(".."),
  );
}

/** Leaves out the tools and services that the job has set up, since a job of a matrix must test its own versions. */
export async function leaveToJob(needs: Needs, note: (text: string) => void): Promise<Needs> {
  const [tools, services] = [{ ...needs.tools }, { ...needs.services }];
  for (const name of TOOL_NAMES) {
    if (tools[name] === undefined || !(await isSetUp(name))) continue;
    delete tools[name];
    note(`The checks use the job's own ${name}.`);
  }
  for (const name of SERVICE_NAMES) {
    if (!services[name]) continue;
    const kind = KINDS[name];
    await refuseIfInUse(kind, services[name].port ?? kind.defaultPort).catch((error: unknown) => {
      if (!(error instanceof PortInUseError)) throw error;
      delete services[name];
      note(`The checks use the job's own ${name}, whose data stays from one run to the next.`);
    });
  }
  return { ...needs, tools, services };
}
