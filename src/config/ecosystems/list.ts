import { cargo } from "./cargo.ts";
import { go } from "./go.ts";
import { targetsOf } from "./make.ts";
import { node } from "./node.ts";
import type { Ecosystem, Files, Project } from "./project.ts";
import { pip, uv } from "./python.ts";

const ECOSYSTEMS: Ecosystem[] = [
  node,
  async (top, files) => (await uv(top, files)) ?? pip(top, files),
  cargo,
  go,
];

/** The first with tests decides, since many projects have a second manifest only for a formatter or their docs. */
async function projectOf(top: Set<string>, files: Files): Promise<Project | undefined> {
  let untested: Project | undefined;
  for (const recognise of ECOSYSTEMS) {
    const project = await recognise(top, files);
    if (project && project.verify.length > 0) return project;
    untested ??= project;
  }
  return untested;
}

/** `byMake` tells that `verify` is a target of the Makefile. */
export async function detect(files: Files): Promise<(Project & { byMake?: boolean }) | undefined> {
  const top = new Set(await files.list(""));
  const project = await projectOf(top, files);
  const tested = project !== undefined && project.verify.length > 0;
  if (tested && project.scripted) return project;
  const targets = await targetsOf(top, files);
  // Beside tests that a tool finds by itself, `check` is mostly a linter.
  const target = (tested ? ["test"] : ["test", "check"]).find((name) => targets.includes(name));
  if (!target) return project;
  const command = `make ${target}`;
  return {
    tool: "make",
    litter: [],
    ...project,
    verify: [project?.within?.(command) ?? command],
    byMake: true,
  };
}
