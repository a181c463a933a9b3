import { cargo } from "./ecosystems/cargo.ts";
import { go } from "./ecosystems/go.ts";
import { readMakefile, parseTargets } from "./ecosystems/make.ts";
import { node } from "./ecosystems/node.ts";
import type { Ecosystem, Files, Project } from "./project.ts";
import { pip, uv } from "./ecosystems/python.ts";

const python: Ecosystem = async (top, files) => (await uv(top, files)) ?? pip(top, files);
const ECOSYSTEMS: Ecosystem[] = [node, python, cargo, go];
const MENTIONS = { python: /\b(python3?|pytest|uv)\b/i, node: /\b(node|np[mx]|pnpm|yarn)\b/i };

/** The first with tests decides, since many projects have a second manifest only for a formatter or their docs. */
async function findProject(top: Set<string>, files: Files): Promise<Project | undefined> {
  let untested: Project | undefined;
  for (const recognise of ECOSYSTEMS) {
    const project = await recognise(top, files);
    if (project && project.verify.length > 0) return project;
    untested ??= project;
  }
  return untested;
}

/** A package.json with no tests may be only the front end of a Python project. */
async function findProjectForMakefile(
  makefile: string,
  front: Project,
  top: Set<string>,
  files: Files,
): Promise<Project> {
  const back = MENTIONS.python.test(makefile) ? await python(top, files) : undefined;
  if (!back) return front;
  if (!front.setup || !MENTIONS.node.test(makefile)) return back;
  return { ...back, setup: `${front.setup} && ${back.setup}` };
}

/** `byMake` tells that `verify` is a target of the Makefile. */
export async function detectProject(files: Files): Promise<(Project & { byMake?: boolean }) | undefined> {
  const top = new Set(await files.list(""));
  const project = await findProject(top, files);
  const tested = project !== undefined && project.verify.length > 0;
  if (tested && project.hasOwnScripts) return project;
  const makefile = await readMakefile(top, files);
  const targets = parseTargets(makefile);
  // Beside tests that a tool finds by itself, `check` is mostly a linter.
  const target = (tested ? ["test"] : ["test", "check"]).find((name) => targets.includes(name));
  if (!target) return project;
  const command = `make ${target}`;
  const used = project?.hasOwnScripts ? await findProjectForMakefile(makefile, project, top, files) : project;
  return {
    tool: "make",
    ...used,
    verify: [used?.wrapCommand?.(command) ?? command],
    byMake: true,
  };
}
