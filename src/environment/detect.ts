import type { Commands, DetectedCommands } from "../config/schema/commands.ts";
import { ANY_VERSION } from "../config/schema/environment.ts";
import type { RepositoryConfig } from "../config/schema/repository.ts";
import { cargo } from "./ecosystems/cargo.ts";
import { go } from "./ecosystems/go.ts";
import { node } from "./ecosystems/node.ts";
import type { Ecosystem, Files, Project } from "./project.ts";
import { pip, uv } from "./ecosystems/python.ts";

const python: Ecosystem = async (root, files) => (await uv(root, files)) ?? pip(root, files);
const ECOSYSTEMS: Ecosystem[] = [node, python, cargo, go];
const MENTIONS = { python: /\b(python3?|pytest|uv)\b/i, node: /\b(node|np[mx]|pnpm|yarn)\b/i };

/** Matches a rule, but neither an assignment nor a variable for one target. */
const RULE = /^([^\s:=#][^:=#\n]*)::?(?![:=])(?![^;#\n]*=)/gm;

async function readMakefile(root: Set<string>, files: Files): Promise<string> {
  const name = ["GNUmakefile", "makefile", "Makefile"].find((file) => root.has(file));
  return (name && (await files.read(name))) ?? "";
}

const parseTargets = (makefile: string) =>
  [...makefile.matchAll(RULE)].flatMap(([, targets = ""]) => targets.trim().split(/\s+/));

/** The first ecosystem with tests wins, since many projects have a second manifest only for a formatter or docs. */
async function findProject(root: Set<string>, files: Files): Promise<Project | undefined> {
  let untested: Project | undefined;
  for (const recognise of ECOSYSTEMS) {
    const project = await recognise(root, files);
    if (project && project.verify.length > 0) return project;
    untested ??= project;
  }
  return untested;
}

/** A package.json with no tests may be only the front end of a Python project. The Makefile tells. */
async function findProjectForMakefile(
  makefile: string,
  frontEnd: Project,
  root: Set<string>,
  files: Files,
): Promise<Project> {
  const backEnd = MENTIONS.python.test(makefile) ? await python(root, files) : undefined;
  if (!backEnd) return frontEnd;
  if (!frontEnd.setup || !MENTIONS.node.test(makefile)) return backEnd;
  return { ...backEnd, setup: `${frontEnd.setup} && ${backEnd.setup}` };
}

/** `usesMake` is set when `verify` is a target of the Makefile. */
async function detectProject(files: Files): Promise<(Project & { usesMake?: boolean }) | undefined> {
  const root = new Set(await files.list(""));
  const project = await findProject(root, files);
  const tested = project !== undefined && project.verify.length > 0;
  if (tested && project.isNode) return project;
  const makefile = await readMakefile(root, files);
  const targets = parseTargets(makefile);
  // When the tests are already found without make, `make check` is usually a linter.
  const target = (tested ? ["test"] : ["test", "check"]).find((name) => targets.includes(name));
  if (!target) return project;
  const command = `make ${target}`;
  const used = project?.isNode ? await findProjectForMakefile(makefile, project, root, files) : project;
  return {
    tool: "make",
    ...used,
    verify: [used?.wrapCommand?.(command) ?? command],
    usesMake: true,
  };
}

/** Keys that the config sets win. The others are detected from the project's files. */
export async function resolveCommands(config: RepositoryConfig, files: Files): Promise<Commands> {
  const project = config.setup && config.verify ? undefined : await detectProject(files);
  const detected: DetectedCommands = {
    setup: config.setup ? undefined : project?.setup,
    verify: config.verify ? undefined : (project?.verify ?? []),
  };
  const setup = config.setup ?? detected.setup;
  const foundTests = Boolean(detected.verify?.length);
  const tools = project && (detected.setup || foundTests) ? [project.tool] : [];
  const required = [...new Set([...tools, ...(foundTests && project?.usesMake ? ["make" as const] : [])])];
  return {
    setup: setup === "none" ? undefined : setup,
    verify: toVerify(config.verify ?? detected.verify ?? []),
    env: config.env,
    reports: config["test-reports"],
    detected: detected.setup || detected.verify ? detected : undefined,
    tools: Object.fromEntries(required.map((name) => [name, ANY_VERSION])),
    services: {},
    required,
    fromCi: [],
    leftToCi: [],
  };
}

function toVerify(verify: string | string[]): Commands["verify"] {
  if (verify === "ci" || verify === "none") return verify;
  return verify.length === 0 ? "undetected" : [verify].flat();
}
