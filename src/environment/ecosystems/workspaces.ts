import { posix } from "node:path";
import type { Files } from "../project.ts";

/** The most folders that are opened for one workspace, and the most globs that are read. */
const MAX_FOLDERS = 200;

const splitSteps = (glob: string) => glob.split("/").filter((step) => step !== "" && step !== ".");

/** Not a regular expression, which a name with many stars could keep busy for ever. */
export function matchesStep(step: string, name: string): boolean {
  const [first = "", ...parts] = step.split("*");
  const last = parts.pop();
  if (last === undefined) return name === first;
  let end = name.startsWith(first) ? first.length : Infinity;
  for (const part of parts) {
    const start = name.indexOf(part, end);
    end = start < 0 ? Infinity : Math.max(end, start) + part.length;
  }
  return name.endsWith(last) && end <= name.length - last.length;
}

function matchesGlob(glob: string, folder: string): boolean {
  const [steps, names] = [splitSteps(glob), folder.split("/")];
  const open = steps.indexOf("**");
  if (open < 0 && steps.length !== names.length) return false;
  const fixed = open < 0 ? steps : steps.slice(0, open);
  const rest = open < 0 ? [] : steps.slice(steps.lastIndexOf("**") + 1);
  return (
    fixed.length + rest.length <= names.length &&
    fixed.every((step, index) => matchesStep(step, names[index] ?? "")) &&
    rest.every((step, index) => matchesStep(step, names.at(index - rest.length) ?? ""))
  );
}

/** Whether a glob names the folder, be it to take it in or, after `!`, to leave it out. */
export const isNamedBy = (globs: string[], folder: string) =>
  globs.slice(0, MAX_FOLDERS).some((glob) => matchesGlob(glob.replace(/^!/, ""), folder));

/** Yields the folders of a workspace's members. `**` is followed for two levels. */
export async function* findMembers(declared: string[], files: Files): AsyncGenerator<string> {
  const globs = declared.slice(0, MAX_FOLDERS);
  const excluded = globs.filter((glob) => glob.startsWith("!"));
  const seen = new Set([""]);
  let listings = 0;
  const listChildren = async (parents: string[], step: string) => {
    if (!step.includes("*")) return parents.map((parent) => posix.join(parent, step));
    const found = [];
    for (const parent of parents) {
      const names = ++listings > MAX_FOLDERS ? [] : await files.list(parent);
      found.push(names.filter((name) => matchesStep(step, name)).map((name) => posix.join(parent, name)));
    }
    return found.flat().slice(0, MAX_FOLDERS);
  };
  for (const glob of globs.filter((one) => !/^!|\.\./.test(one) && one.length <= 500)) {
    let folders = [""];
    for (const step of splitSteps(glob)) {
      folders = await listChildren(folders, step);
      if (step === "**") folders.push(...(await listChildren(folders, step)));
    }
    for (const folder of folders) {
      if (seen.size > MAX_FOLDERS) return;
      if (seen.has(folder) || isNamedBy(excluded, folder)) continue;
      seen.add(folder);
      yield folder;
    }
  }
}
