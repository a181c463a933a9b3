import type { Commands, DetectedCommands } from "../config/schema/commands.ts";
import {
  ANY_VERSION,
  SERVICE_NAMES,
  type Services,
  TOOL_NAMES,
  type Tools,
} from "../config/schema/environment.ts";
import type { RepositoryConfig } from "../config/schema/repository.ts";
import { chooseCommands, listStandIns } from "./choose-commands.ts";
import { findProjects, type FoundProject, MAX_SUBFOLDERS } from "./find-projects.ts";
import { cacheFiles, type Files } from "./project.ts";
import { fillVersions, mergeTools, readPinnedVersions } from "./versions/read.ts";
import { readWorkflows } from "./workflows/read.ts";

const CUT_OFF = {
  step: "Tests in further subfolders",
  reason: `only the first ${MAX_SUBFOLDERS} subfolders are searched for projects`,
};

/** The config outranks the workflows, which outrank version files, and then manifests. `branch` is the default one. */
export async function resolveCommands(
  config: RepositoryConfig,
  source: Files,
  branch?: string,
): Promise<Commands> {
  const files = cacheFiles(source);
  const { projects, isCutOff } = await findProjects(files);
  const configured = config.tools ?? {};
  const pinned = await readPinnedVersions(files, listFolders(projects.filter(({ isSpare }) => !isSpare)));
  const ci = await readWorkflows(files, {
    branch,
    env: config.env ?? {},
    tools: configured,
    preferred: pinned,
    standIns: listStandIns(projects),
  });
  const chosen = chooseCommands(config, ci, projects);
  const tools = await chooseTools([configured, ci.tools, pinned], chosen.projects, files);
  const services = config.services ? fillServices(config.services, ci.services) : ci.services;
  // With other checks than the workflows', their variables serve only to find their services.
  const usesCiEnv = !config.verify || SERVICE_NAMES.some((name) => services[name] && ci.services[name]);

  const detected: DetectedCommands = {
    setup: chosen.setup,
    verify: config.verify ? undefined : chosen.verify,
    tools: toRecord(
      TOOL_NAMES.flatMap((name) =>
        tools[name] && tools[name] !== configured[name] ? [[name, tools[name]]] : [],
      ),
    ),
    services: toRecord(
      Object.entries(config.services ? {} : services).map(([name, { version }]) => [name, version]),
    ),
  };
  return {
    setup: config.setup === "none" ? undefined : (config.setup ?? chosen.setup),
    verify: toVerify(config.verify ?? chosen.verify),
    env: toRecord(Object.entries({ ...(usesCiEnv && ci.env), ...config.env })),
    reports: config["test-reports"],
    detected: Object.values(detected).some(Boolean) ? detected : undefined,
    tools,
    services,
    required: [
      ...TOOL_NAMES.filter((name) => tools[name] && (configured[name] || chosen.ownTools.has(name))),
      ...SERVICE_NAMES.filter((name) => services[name] && (config.services || !config.verify)),
    ],
    fromCi: chosen.fromCi,
    leftToCi: config.verify ? [] : [...ci.leftToCi, ...(chosen.usesManifests && isCutOff ? [CUT_OFF] : [])],
  };
}

const listFolders = (projects: FoundProject[]) => ["", ...projects.map(({ folder }) => folder)];

/** Sorted, since it may be part of a cache's key. Nothing, if it would be empty. */
const toRecord = (entries: [string, string][]) =>
  entries.length > 0 ? Object.fromEntries(entries.toSorted(([a], [b]) => (a < b ? -1 : 1))) : undefined;

async function chooseTools(sources: Tools[], projects: FoundProject[], files: Files): Promise<Tools> {
  const needed = projects.flatMap(({ tools }) => tools.map((name) => ({ [name]: ANY_VERSION })));
  const named = mergeTools([...sources, ...needed]);
  if (named.npm || named.pnpm || named.yarn) named.node ??= ANY_VERSION;
  if (named.uv || named.poetry) named.python ??= ANY_VERSION;
  if (named.maven || named.gradle) named.java ??= ANY_VERSION;
  // npm comes with Node, so it is a tool of its own only in a certain version.
  if (named.node && !named.pnpm && !named.yarn) named.npm ??= ANY_VERSION;
  const tools = await fillVersions(named, files, listFolders(projects));
  if (tools.npm === ANY_VERSION) delete tools.npm;
  return tools;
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
