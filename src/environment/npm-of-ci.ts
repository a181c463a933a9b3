import { readFile, realpath } from "node:fs/promises";
import { join } from "node:path";
import semver, { SemVer } from "semver";
import { z } from "zod";
import type { Commands } from "../config/schema/commands.ts";
import type { Sandbox } from "../sandbox/contract.ts";
import { findProgram } from "../sandbox/program.ts";
import type { MissingTool, Tool } from "./contract.ts";

const INSTALL = /\bnpx\b|\bnpm\b.* (ci|i|install)\b/;
const manifestSchema = z.object({ version: z.string() });

/** Reads npm's own files, since to start it would slow down every run. */
async function readNpmVersion(path: string[]): Promise<SemVer | undefined> {
  const program = await findProgram("npm", path.join(":"));
  if (!program) return undefined;
  try {
    const manifest = join(await realpath(program), "../../package.json");
    return new SemVer(manifestSchema.parse(JSON.parse(await readFile(manifest, "utf8"))).version);
  } catch {
    return undefined;
  }
}

/**
 * The npm to provide in place of the worker's npm 12, if any. A repository's CI has the npm that comes with its Node,
 * which is 11 or earlier, unless it asks for another. npm 12 would skip its dependencies' install scripts, refuse those
 * from git, and ignore `npm-shrinkwrap.json`. With no sandbox, those rules protect the machine, so they stay.
 */
export async function chooseNpmOfCi(
  { tools = {}, setup, verify }: Partial<Pick<Commands, "tools" | "setup" | "verify">>,
  sandbox: Sandbox,
  provideNode: () => Promise<Tool | MissingTool>,
): Promise<string | undefined> {
  const usesNpm = tools.npm !== undefined || (tools.node !== undefined && !tools.pnpm && !tools.yarn);
  const range = semver.validRange(tools.npm ?? "*");
  // Where nothing is installed, any npm will do, and none is downloaded.
  const installs = setup !== undefined || [verify ?? []].flat().some((command) => INSTALL.test(command));
  if (!sandbox.confined || !usesNpm || !installs || range === null) return undefined;
  const own = await readNpmVersion(sandbox.path);
  if (!own || own.major < 12 || !semver.satisfies(own, range)) return undefined;

  // A Node that the worker installed brings its npm, and may be too old for npm 11.
  const node = await provideNode();
  const brought = "path" in node ? await readNpmVersion(node.path) : undefined;
  const isOlder = brought !== undefined && brought.major < 12;
  if (isOlder && tools.npm === undefined) return undefined;
  const line = isOlder && semver.satisfies(brought, range) ? String(brought.major) : "11";
  if (semver.subset(line, range)) return line;
  const part = range.split("||").find((one) => semver.intersects(one, line));
  return part && `${part} ${line}`;
}
