import type { Files } from "../project.ts";

/** Matches a rule, but neither an assignment nor a variable for one target. */
const RULE = /^([^\s:=#][^:=#\n\r]*)::?(?![:=])(?![^;#\n\r]*=)/gm;

export async function readMakefile(root: Set<string>, files: Files) {
  const name = ["GNUmakefile", "makefile", "Makefile"].find((file) => root.has(file));
  const text = (name && (await files.read(name))) ?? "";
  return { text, targets: [...text.matchAll(RULE)].flatMap(([, names = ""]) => names.trim().split(/\s+/)) };
}
