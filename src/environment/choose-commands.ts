import type { ToolName } from "../config/schema/environment.ts";
import type { RepositoryConfig } from "../config/schema/repository.ts";
import { type CiChecks, PARTIAL_INSTALL } from "./contract.ts";
import { isNamedBy } from "./ecosystems/workspaces.ts";
import type { FoundProject } from "./find-projects.ts";
import { inFolder } from "./project.ts";

/** What the config leaves out, taken from the workflows and then from the manifests. */
export interface ChosenCommands {
  setup?: string;
  verify: string[];
  fromCi: string[];
  /** Whether the tests are those of the manifests. */
  usesManifests: boolean;
  /** The projects that the commands work on, be they configured or detected. */
  projects: FoundProject[];
  /** The tools of the projects' own installs and tests, among the detected commands. */
  ownTools: Set<ToolName>;
}

/** With more folders to install or test, one that does not work here must not stop the others. */
const MAX_NEEDED_FOLDERS = 2;

const ONLY_FILLS_CACHE = /--fail-never|\|\| true$/;

const listTests = ({ folder, verify }: FoundProject) => verify.map((command) => inFolder(folder, command));

export const listStandIns = (projects: FoundProject[]) => ({
  tests: projects.flatMap(listTests),
  checks: projects.flatMap(({ folder, isSpare, usualChecks = [] }) => (folder || isSpare ? [] : usualChecks)),
});

/** A Makefile's target may be barred for what it does beside the tests. */
const dropBarred = (project: FoundProject, barred: string[]): FoundProject =>
  listTests(project).some((command) => barred.includes(command))
    ? { ...project, verify: project.withoutMake ?? [] }
    : project;

export function chooseCommands(
  config: Pick<RepositoryConfig, "setup" | "verify">,
  ci: CiChecks,
  all: FoundProject[],
): ChosenCommands {
  const found = all.map((project) => dropBarred(project, ci.barred));
  const ciSetup = config.setup ? [] : ci.setup.filter((command) => !config.verify || suits(command, found));
  const ciChecks = config.verify ? [] : ci.verify;
  const usesManifests = !config.verify && !ci.hasTests;
  const tested = usesManifests ? found.filter(({ verify }) => verify.length > 0) : [];
  const tests = tested.flatMap(listTests);

  const given = [config.setup ?? ciSetup, config.verify ?? ciChecks].flat();
  const isUsed = (project: FoundProject) => given.some((command) => uses(command, project));
  const atRoot = found.filter(({ folder, isSpare }) => !folder && !isSpare);
  // Of several projects at the root, the commands may show which ones count. A script may use any of them.
  const isClear = atRoot.some(isUsed) && !given.some((command) => RUNS_SCRIPT.test(command));
  const projects = found.filter(
    (project) => (usesManifests ? !project.isSpare : !isClear && atRoot.includes(project)) || isUsed(project),
  );
  const installable = config.setup ? [] : projects.filter(({ setup }) => setup);
  // The workflows' steps may need the project's packages, so a missing install comes before them.
  const before = installable.filter((project) => !ciSetup.some((command) => installs(command, project)));
  const after = installable.filter(
    (project) => !before.includes(project) && tested.includes(project) && project.language?.needsOwnSetup,
  );
  const setup = [...new Set([...before.map(getSetup), ...ciSetup, ...after.map(getSetup)])];

  // A failure of `setup` stops everything, but a check that fails on the base is left to CI.
  const hasMany = !config.verify && new Set([...setup, ...tests].map(getFolder)).size > MAX_NEEDED_FOLDERS;
  const isAside = (command: string) => hasMany && getFolder(command) !== "";
  const isNeeded = ({ folder }: FoundProject) => !hasMany || !folder;
  const leading = [
    ...setup.filter((command) => isAside(command) && !ONLY_FILLS_CACHE.test(command)),
    ...ciChecks,
  ];
  const byCi = ciSetup.length + ciChecks.length > 0 ? projects.filter(({ isSpare }) => !isSpare) : [];
  return {
    setup: joinCommands(setup.filter((command) => !isAside(command))),
    verify: [...new Set([...leading, ...tests])],
    fromCi: [...new Set([...leading, ...tests.filter(isAside)])],
    usesManifests,
    projects,
    ownTools: new Set([
      // Only tests go through make.
      ...before.filter(isNeeded).flatMap(({ tools }) => tools.filter((name) => name !== "make")),
      ...tested.filter(isNeeded).flatMap(({ tools }) => tools),
      ...byCi.filter(isNeeded).flatMap(({ tools }) => tools.filter((name) => ci.tools[name])),
    ]),
  };
}

const getSetup = ({ folder, setup = "" }: FoundProject) => inFolder(folder, setup);

const RUNS_SCRIPT = /\b(make|just|(ba)?sh)\b|(^|[;&|(] ?)[\w.-]+\//m;
const CHANGES_FOLDER = /(?:\bcd|--prefix|--cwd|--dir|--directory)[ =]+(?!\.\/?(?:\s|$))(\S*)/;

const getFolder = (command: string) => CHANGES_FOLDER.exec(command)?.[1] ?? "";

function isInFolder(command: string, folder: string): boolean {
  if (!folder) return getFolder(command) === "";
  const words = command.split(/[\s'"=;&|()]+/);
  return words.some((word) => `${word.replace(/^\.\//, "")}/`.startsWith(`${folder}/`));
}

/** A command that names a subfolder may use its project through any script. */
const uses = (command: string, { folder, language }: FoundProject) =>
  isInFolder(command, folder) && (folder !== "" || language?.programs.test(command));

/** An install in a member of a workspace is that of the workspace. */
function installs(command: string, { folder, language, members = [] }: FoundProject) {
  const member = /\bcd (\S+)/.exec(command)?.[1];
  const isInside = isInFolder(command, folder) || (!folder && member && isNamedBy(members, member));
  return isInside && language?.install?.test(command);
}

/** Whether a workflow's install also serves the config's checks. They were written for the manifests' installs. */
const suits = (command: string, projects: FoundProject[]) =>
  projects.length === 0 ||
  (command.search(PARTIAL_INSTALL) < 0 &&
    projects.some(
      (project) => !project.folder && !project.language?.needsOwnSetup && installs(command, project),
    ));

/** Each command starts at the root, and the first that fails ends them all. */
function joinCommands(commands: string[]): string | undefined {
  if (commands.length < 2) return commands[0];
  const isolate = (command: string) => {
    if (/[\n#]/.test(command)) return `(\n${command}\n)`;
    return /\b(cd|export|exit|exec|set)\b|;|\|\||&$|(^|&& )\. /.test(command) ? `( ${command} )` : command;
  };
  return commands.map(isolate).join(" && ");
}
