import { posix } from "node:path";
import { ANY_VERSION, TOOL_NAMES, type Tools } from "../../config/schema/environment.ts";
import type { Files } from "../project.ts";
import { PINS } from "./files.ts";
import { CONSTRAINTS } from "./manifests.ts";
import { toTools, type VersionFile } from "./version-file.ts";

/** For each tool, the first source that names a version wins. */
export function mergeTools(sources: Tools[]): Tools {
  const tools: Tools = {};
  for (const name of TOOL_NAMES) {
    const versions = sources.flatMap((source) => source[name] ?? []);
    if (versions[0]) tools[name] = versions.find((version) => version !== ANY_VERSION) ?? ANY_VERSION;
  }
  return tools;
}

async function readAll(known: VersionFile[], files: Files, folders: Set<string>): Promise<Tools> {
  const sources: Tools[] = [];
  for (const folder of folders) {
    const names = new Set(await files.list(folder));
    const found: Tools[] = [];
    for (const { path, parse, only } of known) {
      const isSettled = only && found.some((tools) => (tools[only] ?? ANY_VERSION) !== ANY_VERSION);
      if (isSettled || !names.has(path.replace(/\/.*/, ""))) continue;
      const text = await files.read(posix.join(folder, path));
      if (text !== undefined) found.push(toTools(parse(text)));
    }
    sources.push(...found);
  }
  return mergeTools(sources);
}

/** The versions that the project's people work with. An earlier folder outranks a later one. */
export const readPinnedVersions = (files: Files, folders: string[]) => readAll(PINS, files, new Set(folders));

/** Gives each tool that has no version yet the one that manifests, lockfiles and wrappers ask for. Adds no tool. */
export async function fillVersions(tools: Tools, files: Files, folders: string[]): Promise<Tools> {
  const useful = CONSTRAINTS.filter(
    ({ only, needs }) => (!only || tools[only] === ANY_VERSION) && (!needs || tools[needs]),
  );
  const all = mergeTools([tools, await readAll(useful, files, new Set(folders))]);
  return Object.fromEntries(Object.entries(all).filter(([name]) => name in tools));
}

/** The versions in a file of any kind that is known, as a workflow's `node-version-file` names one. */
export function parseVersionFile(path: string, text: string): Tools {
  const known = [...PINS, ...CONSTRAINTS].filter((file) => `/${path}`.endsWith(`/${file.path}`));
  return mergeTools(known.map(({ parse }) => toTools(parse(text))));
}
