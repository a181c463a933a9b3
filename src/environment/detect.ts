import type { Commands, DetectedCommands } from "../config/schema/commands.ts";
import {
  ANY_VERSION,
  SERVICE_NAMES,
  type Services,
  TOOL_NAMES,
  type Tools,
} from "../config/schema/environment.ts";
import type { RepositoryConfig } from "../config/schema/repository.ts";
import type { CiChecks } from "./contract.ts";
import { findProjects, type FoundProject, MAX_SUBFOLDERS } from "./find-projects.ts";
import { cacheFiles, type Files, inFolder } from "./project.ts";
import { mergeTools, readVersions } from "./versions/read.ts";
import { readWorkflows } from "./workflows/read.ts";

type Config = Pick<RepositoryConfig, "setup" | "verify" | "env" | "tools" | "services" | "test-reports">;

/** What the repository says outside its config. */
export interface Sources {
  ci: CiChecks;
  /** From version files. */
  pinned: Tools;
  /** From manifests and lockfiles. They hold only for a tool that something else needs. */
  accepted: Tools;
  projects: FoundProject[];
  isCutOff: boolean;
}

/** The config outranks the workflows, which outrank version files and manifests. `branch` is the default branch. */
export async function resolveCommands(config: Config, source: Files, branch?: string): Promise<Commands> {
  const files = cacheFiles(source);
  const { projects, isCutOff } = await findProjects(files);
  const folders = projects.flatMap(({ folder, isSpare }) => (isSpare ? [] : folder));
  const { pinned, accepted } = await readVersions(files, ["", ...folders]);
  const ci = await readWorkflows(files, {
    branch,
    env: config.env ?? {},
    tools: config.tools ?? {},
    preferred: pinned,
  });
  return mergeSources(config, { ci, pinned, accepted, projects, isCutOff });
}

export function mergeSources(
  config: Config,
  { ci, pinned, accepted, projects, isCutOff }: Sources,
): Commands {
  const fromCi = config.verify ? [] : ci.verify;
  const usesManifests = !config.verify && !ci.hasTests;
  const tested = usesManifests ? projects.filter(({ verify }) => verify.length > 0) : [];
  const tests = tested.flatMap(({ folder, verify }) => verify.map((command) => inFolder(folder, command)));
  const ciSetup = config.setup ? [] : ci.setup;
  const others = [config.setup ?? ciSetup, config.verify ?? fromCi].flat();
  const used = projects.filter(
    (project) =>
      (!project.isSpare && (usesManifests || !project.folder)) ||
      others.some((command) => uses(command, project)),
  );
  const needsInstall = (project: FoundProject) =>
    (tested.includes(project) && project.language?.needsOwnSetup) ||
    !ciSetup.some((command) => installs(command, project));
  const installed = config.setup ? [] : used.filter((project) => project.setup && needsInstall(project));
  // The workflows' steps come last, since they may need the project's packages, and an install may undo their work.
  const ownSetup = installed.map(({ folder, setup = "" }) => inFolder(folder, setup));
  const setup = joinCommands([...new Set([...ownSetup, ...ciSetup])]);
  const verify = [...new Set([...fromCi, ...tests])];

  const needed = Object.fromEntries(used.flatMap(({ tools }) => tools.map((name) => [name, ANY_VERSION])));
  const tools = chooseTools([config.tools ?? {}, ci.tools, pinned, needed], accepted);
  const services = config.services ? fillServices(config.services, ci.services) : ci.services;
  const hasCiServices = SERVICE_NAMES.some((name) => services[name] && ci.services[name]);
  const env = { ...(!config.verify || hasCiServices ? ci.env : {}), ...config.env };

  const runsCi = ciSetup.length + fromCi.length > 0;
  const ownTools = new Set([
    ...[...installed, ...tested].flatMap((project) => project.tools),
    ...used.flatMap((project) =>
      runsCi && !project.isSpare ? project.tools.filter((name) => ci.tools[name]) : [],
    ),
  ]);
  const foundTools = Object.entries(tools).filter(
    ([name, version]) => !isConfigured(config.tools, name, version),
  );
  const foundServices = config.services ? [] : Object.entries(services);
  const detected: DetectedCommands = {
    setup,
    verify: config.verify ? undefined : verify,
    tools: foundTools.length > 0 ? Object.fromEntries(foundTools) : undefined,
    services:
      foundServices.length > 0
        ? Object.fromEntries(foundServices.map(([name, { version }]) => [name, version]))
        : undefined,
  };
  return {
    setup: config.setup === "none" ? undefined : (config.setup ?? setup),
    verify: toVerify(config.verify ?? verify),
    // Sorted, since it is part of cache keys.
    env:
      Object.keys(env).length > 0
        ? Object.fromEntries(Object.entries(env).toSorted(([a], [b]) => (a < b ? -1 : 1)))
        : config.env,
    reports: config["test-reports"],
    detected: Object.values(detected).some(Boolean) ? detected : undefined,
    tools,
    services,
    required: [
      ...TOOL_NAMES.filter((name) => tools[name] && (config.tools?.[name] || ownTools.has(name))),
      ...SERVICE_NAMES.filter((name) => services[name] && (config.services || !config.verify)),
    ],
    fromCi,
    leftToCi: config.verify ? [] : [...ci.leftToCi, ...(usesManifests && isCutOff ? [CUT_OFF] : [])],
  };
}

const CUT_OFF = {
  step: "Tests in further subfolders",
  reason: `only the first ${MAX_SUBFOLDERS} subfolders are searched for projects`,
};

const isConfigured = (tools: Record<string, string> = {}, name: string, version: string) =>
  tools[name] === version;

const CHANGES_FOLDER = /(?:\bcd|--prefix|--cwd|--dir|--directory)[ =]+(?!\.\/?(?:\s|$))/;

function isInFolder(command: string, folder: string): boolean {
  if (!folder) return !CHANGES_FOLDER.test(command);
  return command
    .split(/[\s'"=;&|()]+/)
    .some((word) => `${word.replace(/^\.\//, "")}/`.startsWith(`${folder}/`));
}

/** A command that names a subfolder may use its project through any script. */
const uses = (command: string, { folder, language }: FoundProject) =>
  isInFolder(command, folder) && (folder !== "" || language?.programs.test(command));

const installs = (command: string, { folder, language }: FoundProject) =>
  isInFolder(command, folder) && language?.install?.test(command);

/** Each command starts at the root, and the first that fails ends them all. */
function joinCommands(commands: string[]): string | undefined {
  if (commands.length < 2) return commands[0];
  const isolate = (command: string) => {
    if (/[\n#]/.test(command)) return `(\n${command}\n)`;
    return /\b(cd|export|exit|set)\b|;|\|\||&\s*$|(^|&& )\. /.test(command) ? `( ${command} )` : command;
  };
  return commands.map(isolate).join(" && ");
}

function chooseTools(sources: Tools[], accepted: Tools): Tools {
  const named = mergeTools(sources);
  if (named.npm || named.pnpm || named.yarn) named.node ??= ANY_VERSION;
  // npm comes with Node, so it is a tool of its own only in a certain version.
  if (named.node) named.npm ??= ANY_VERSION;
  const versions = Object.entries(mergeTools([named, accepted]));
  return Object.fromEntries(
    versions.filter(([name, version]) => name in named && (name !== "npm" || version !== ANY_VERSION)),
  );
}

/** The config says which services there are. What it leaves out of one is as in the workflows. */
function fillServices(configured: Services, found: Services): Services {
  const services: Services = {};
  for (const name of SERVICE_NAMES) {
    const [own, other] = [configured[name], found[name]];
    if (!own) continue;
    const version = own.version === ANY_VERSION ? (other?.version ?? own.version) : own.version;
    services[name] = { ...other, ...own, version };
  }
  return services;
}

function toVerify(verify: string | string[]): Commands["verify"] {
  if (verify === "ci" || verify === "none") return verify;
  return verify.length === 0 ? "undetected" : [verify].flat();
}
