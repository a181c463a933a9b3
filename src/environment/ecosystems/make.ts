import type { Files } from "../project.ts";

/** A rule's line, and neither an assignment nor a variable for one target. */
const RULE = /^([^\s:=#][^:=#\n]*)::?(?![:=])(?![^;#\n]*=)/gm;

/** Empty if there is none. */
export async function readMakefile(top: Set<string>, files: Files): Promise<string> {
  const name = ["GNUmakefile", "makefile", "Makefile"].find((file) => top.has(file));
  return (name && (await files.read(name))) ?? "";
}

/** The targets that the Makefile itself has rules for. */
export const parseTargets = (makefile: string) =>
  [...makefile.matchAll(RULE)].flatMap(([, targets = ""]) => targets.trim().split(/\s+/));
