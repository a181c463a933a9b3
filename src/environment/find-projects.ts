import { posix } from "node:path";
import { type Language, LANGUAGES } from "./ecosystems/languages.ts";
import { readMakefile } from "./ecosystems/make.ts";
import { isNamedBy } from "./ecosystems/workspaces.ts";
import { type Files, openFolder, type Project } from "./project.ts";

export interface FoundProject extends Project {
  folder: string;
  /** Absent for a Makefile. */
  language?: Language;
  /** It has no tests, and no others need it. Many projects have a second manifest only for a formatter or docs. */
  isSpare?: boolean;
  /** Its own tests, when `verify` goes through make. */
  withoutMake?: string[];
}

/** The most subfolders that are opened. Each costs a run of git. */
export const MAX_SUBFOLDERS = 50;

/** Folders whose manifests are not the repository's own projects. */
const NOT_A_PROJECT =
  /(^|[-_])(examples?|samples?|demos?|fixtures?|templates?|tests?|testdata|e2e|docs?|bench(es|marks?)?|fuzz|playgrounds?)($|[-_])|^(vendor(ed)?|(third|3rd)[-_]?party|extern(al)?s?|deps|node_modules|contrib|documentation|specs?|tools|scripts?|hack|ci|android|ios|assets|static|public|images|dist|build|bin|include|man|licen[cs]es?)$/i;
/** A listing does not tell files from folders, so this does it by name. */
const FILE = /\.|^[A-Z_-]{4,}$|^[A-Z][a-z]+file$|^(makefile|justfile|gradlew|mvnw|configure)$/;
/** Folders that hold one project in each of their own. */
const GROUP =
  /^(apps?|services|packages|projects|libs|libraries|modules|crates|components|backends?|frontends?|clients|sdks?)$/i;

const hasTests = ({ verify }: Project) => verify.length > 0;

async function recognise(folder: string, root: Set<string>, files: Files, languages: Language[]) {
  const projects: FoundProject[] = [];
  for (const language of languages) {
    const found = [];
    for (const ecosystem of language.ecosystems) found.push((await ecosystem(root, files)) ?? []);
    const project = found.flat().find(hasTests) ?? found.flat()[0];
    if (project) projects.push({ ...project, folder, language, isSpare: !hasTests(project) });
  }
  return projects;
}

/** The projects of one folder, with a Makefile's target as their tests where that is the better command. */
async function findInFolder(folder: string, all: Files, languages: Language[]): Promise<FoundProject[]> {
  const files = openFolder(all, folder);
  const root = new Set(await files.list(""));
  const projects = await recognise(folder, root, files, languages);
  const tested = projects.filter(hasTests);
  const yielding = tested.filter(({ language }) => !language?.winsOverMake);
  const isTestedWithoutMake = tested.length > 0 && yielding.length === 0;
  if (isTestedWithoutMake || (folder && projects.length === 0)) return projects;

  const { text, targets } = await readMakefile(root, files);
  const isMentioned = ({ language }: FoundProject) => language?.programs.test(text);
  const byMake = (target: string, project?: Project) => [
    project?.wrapCommand?.(`make ${target}`) ?? `make ${target}`,
  ];
  if (tested.length > 0) {
    // When the tests are already found without make, `make check` is usually a linter.
    const chosen = targets.includes("test") && (tested.length === 1 ? tested[0] : yielding.find(isMentioned));
    return projects.map((project) =>
      project === chosen
        ? {
            ...project,
            tools: [...project.tools, "make"],
            verify: byMake("test", project),
            withoutMake: project.verify,
          }
        : project,
    );
  }
  const target = ["test", "check"].find((name) => targets.includes(name));
  if (!target) return projects;
  // A package.json with no tests may be only the front end of a Python project. The Makefile tells.
  const used = projects.some(isMentioned)
    ? projects.filter(isMentioned)
    : projects.filter(({ setup }) => setup).slice(0, 1);
  return [
    ...projects.map((project) => ({ ...project, isSpare: !used.includes(project) })),
    {
      folder,
      tools: ["make"],
      verify: byMake(
        target,
        used.find((project) => project.wrapCommand),
      ),
    },
  ];
}

/** The projects at the root, and then those in subfolders. `isCutOff` tells that some folders were not opened. */
export async function findProjects(files: Files): Promise<{ projects: FoundProject[]; isCutOff: boolean }> {
  const atRoot = await findInFolder("", files, LANGUAGES);
  const below: FoundProject[] = [];
  const isMember = (folder: string) =>
    [...atRoot, ...below].some(
      (project) =>
        (!project.folder || folder.startsWith(`${project.folder}/`)) &&
        isNamedBy(project.members ?? [], posix.relative(`/${project.folder}`, `/${folder}`)),
    );
  const listSubfolders = async (parent: string) =>
    (await files.list(parent))
      .filter((name) => !FILE.test(name) && !NOT_A_PROJECT.test(name))
      .map((name) => posix.join(parent, name))
      .filter((folder) => !isMember(folder))
      .toSorted();

  const isTested = atRoot.some(hasTests);
  // Beside a project with tests, these hold its own code.
  let folders = (await listSubfolders("")).filter((name) => !isTested || !/^(src|lib)$/.test(name));
  for (let index = 0; index < Math.min(folders.length, MAX_SUBFOLDERS); index++) {
    const folder = folders[index] ?? "";
    const names = new Set(await files.list(folder));
    const above = [...atRoot, ...below.filter((project) => folder.startsWith(`${project.folder}/`))];
    const isCovered = (language: Language) =>
      above.some((project) => project.language === language && project.covers?.(names));
    const found = await findInFolder(
      folder,
      files,
      LANGUAGES.filter((language) => !isCovered(language)),
    );
    below.push(...found);
    if (GROUP.test(folder) || (folder === "src" && found.length === 0))
      folders = folders.concat(await listSubfolders(folder));
  }

  // With no tests at the root, an agent still needs what the root installs.
  const main = isTested ? undefined : atRoot.find(({ setup }) => setup);
  return {
    projects: [
      ...atRoot.map((project) => (project === main ? { ...project, isSpare: false } : project)),
      ...below,
    ],
    isCutOff: folders.length > MAX_SUBFOLDERS,
  };
}
