import type { Files } from "./project.ts";

/** A rule's line, and neither an assignment nor a variable for one target. */
const RULE = /^([^\s:=#][^:=#\n]*)::?(?![:=])(?![^;#\n]*=)/gm;

/** The targets that the Makefile itself has rules for. */
export async function targetsOf(top: Set<string>, files: Files): Promise<string[]> {
  const name = ["GNUmakefile", "makefile", "Makefile"].find((file) => top.has(file));
  const text = (name && (await files.read(name))) ?? "";
  return [...text.matchAll(RULE)].flatMap(([, targets = ""]) => targets.trim().split(/\s+/));
}
