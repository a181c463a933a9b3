import type { Files } from "../project.ts";

/** Matches a rule, but neither an assignment nor a variable for one target. */
const RULE = /^([^\s:=#][^:=#\n]*)::?(?![:=])(?![^;#\n]*=)/gm;

export async function readMakefile(root: Set<string>, files: Files): Promise<string> {
  const name = ["GNUmakefile", "makefile", "Makefile"].find((file) => root.has(file));
  return (name && (await files.read(name))) ?? "";
}

export const parseTargets = (makefile: string) =>
  [...makefile.matchAll(RULE)].flatMap(([, targets = ""]) => targets.trim().split(/\s+/));
