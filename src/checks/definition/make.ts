// Follows make and just to the rules that their goals need, and the variables that those use.
import { posix } from "node:path";
import {
  expand,
  parseJustfile,
  parseMakefile,
  splitWords,
  type Statement,
} from "../../environment/syntax/makefile.ts";
import type { Definition } from "./definition.ts";
import { type Part, toTable } from "./parts.ts";
import { type Call, isOperand, takeOptions } from "./shell.ts";
import { matchGlob } from "./tree.ts";

/** These act on every recipe, although none names them. */
const GLOBAL =
  /^(SHELL|\.SHELLFLAGS|MAKEFLAGS|\.IGNORE|\.ONESHELL|\.DEFAULT|\.EXPORT_ALL_VARIABLES|\.RECIPEPREFIX)$/;
/** The lists of a C project's files change with every file that it gains or loses. */
const SOURCE_FILE = /^[\w$(){}/.-]+\.([cho]|cc|[ch]pp)$/;

/** A name that is computed, as in `$(FLAGS_$(MODE))`, is given as `FLAGS_$`. */
const mentionedVariables = ({ name, value, recipe, conditions }: Statement) =>
  [name, value, ...recipe, ...conditions]
    .join(" ")
    .match(/(?<=\$[({](call )?|ifn?def |\$\$\{?)[\w.-]+\$?/g) ?? [];

/** What `%` stands for if the rule's target matches the wanted one. Empty if they are the same. */
function findStem(target: string, wanted: string): string | undefined {
  const [start = "", end] = target.split("%");
  if (end === undefined) return target === wanted && target !== "*" ? "" : undefined;
  return wanted.startsWith(start) && wanted.endsWith(end)
    ? wanted.slice(start.length, wanted.length - end.length)
    : undefined;
}

export async function followMake(definition: Definition, call: Call): Promise<void> {
  const { tree } = definition;
  const isJust = call.words[0] === "just";
  const parse = isJust ? parseJustfile : parseMakefile;
  const moved = takeOptions(
    call.words.slice(1).flatMap((word) => /^(-[Cf])(.+)/.exec(word)?.slice(1) ?? word),
    /^(-C|--directory)$/,
  );
  const named = takeOptions(moved.rest, /^(-f|--(make|just)?file)$/);
  const operands = named.rest.filter((word) => isOperand(word) && !/^\d+$/.test(word));
  const usual = isJust ? ["justfile", "Justfile", ".justfile"] : ["GNUmakefile", "makefile", "Makefile"];

  for (const folder of tree.find(tree.folders, call.folder, moved.values.join("/") || ".")) {
    // A new file with a name that comes earlier would be read instead.
    const candidates = (named.values.length > 0 ? named.values : usual).map((name) =>
      posix.resolve(folder, name),
    );
    const paths = new Set(candidates);
    const statements: Statement[] = [];
    const variables = new Map([
      ["MAKE", "make"],
      ["CURDIR", folder],
    ]);
    for (const path of paths)
      for (const statement of parse((await tree.read(path))?.replaceAll("\r\n", "\n") ?? "")) {
        const { kind, name, operator, value } = statement;
        statements.push(statement);
        if (kind === "variable" && !(operator.endsWith("?=") && variables.has(name)))
          variables.set(name, operator.endsWith("+=") ? `${variables.get(name) ?? ""} ${value}` : value);
        if (kind !== "include") continue;
        for (const word of splitWords(expand(value.replace(/\$\(wildcard (.*)\)/, "$1"), variables)))
          for (const file of [posix.resolve(folder, word), ...tree.find(tree.files, folder, word)])
            paths.add(file);
      }
    for (const [name = "", ...value] of operands.map((word) => word.split("=")))
      if (value.length > 0) variables.set(name, value.join("="));

    const listTargets = (text: string) => splitWords(expand(text, variables));
    const findDefault = (among: Statement[]) =>
      among.findLast(({ name }) => name === ".DEFAULT_GOAL")?.value ??
      among.find(({ kind, name }) => kind === "rule" && !/^\.|%/.test(name))?.name;
    const goals = operands.filter((word) => !word.includes("="));
    const explicit = new Set(
      statements.flatMap(({ kind, name }) => (kind === "rule" ? listTargets(name) : [])),
    );
    const wanted = goals.length > 0 ? goals : listTargets(findDefault(statements) ?? "");
    const targets = new Set([...wanted, ...wanted.flatMap((goal) => [...explicit].filter(matchGlob(goal)))]);
    const used = new Set<string>();
    const isUsed = (name: string) =>
      used.has(name) || [...used].some((each) => each.endsWith("$") && name.startsWith(each.slice(0, -1)));
    const listMatches = (name: string) =>
      listTargets(name).flatMap((target) =>
        [...targets].flatMap((each) => {
          const stem = findStem(target, each);
          return stem === undefined ? [] : { target: each, stem };
        }),
      );
    const isReached = ({ kind, name, operator }: Statement) => {
      if (kind === "rule") return GLOBAL.test(name) || listMatches(name).length > 0;
      return kind !== "variable" || GLOBAL.test(name) || isUsed(name) || operator.includes("export");
    };
    for (let size = -1; size < targets.size + used.size;) {
      size = targets.size + used.size;
      for (const statement of statements.filter(isReached)) {
        const { kind, name, value } = statement;
        for (const variable of mentionedVariables(statement)) used.add(variable);
        if (kind === "other") for (const word of splitWords(value)) used.add(word);
        for (const { stem } of kind === "rule" ? listMatches(name) : [])
          for (const written of listTargets(isJust ? value.replaceAll(/(?<!\$)\(|\)(?= |$)/g, "") : value)) {
            const needed = written.replace("%", stem);
            // A rule such as `%: common-%` would otherwise lead to ever longer names.
            if (needed === written || explicit.has(needed)) targets.add(needed);
          }
      }
    }

    const part: Part = (text) => {
      const all = parse(text);
      const grouped = new Map<string, unknown[]>();
      const testFiles = new Set<string>();
      for (const { kind, name, operator, value, recipe, conditions } of all.filter(isReached)) {
        if (/version/i.test(name) && /^v?\d[\w.-]*$/.test(value)) continue;
        const words = splitWords(value);
        for (const word of words) if (SOURCE_FILE.test(word) && /test/i.test(word)) testFiles.add(word);
        const kept = words.filter((word) => !SOURCE_FILE.test(word));
        if (kind === "rule" && !GLOBAL.test(name) && kept.length + recipe.length === 0) continue;
        const key = `${kind} ${name}`;
        const entry = [conditions, operator, kept, recipe];
        if (!grouped.get(key)?.push(entry)) grouped.set(key, [entry]);
      }
      // A target that is no longer phony is skipped if a folder has its name.
      const phony = all.flatMap(({ name, value }) =>
        name === ".PHONY" ? listTargets(value).filter((target) => targets.has(target)) : [],
      );
      const goal = goals.length > 0 ? undefined : findDefault(all);
      return { ...toTable([...grouped]), goal, testFiles, phony: new Set(phony) };
    };
    const present = candidates.findIndex((path) => tree.files.has(path));
    for (const path of paths) if (candidates.indexOf(path) <= present) await definition.dependOn(path, part);

    for (const { name, value, recipe } of statements.filter(isReached))
      for (const { target, stem } of recipe.length > 0 ? listMatches(name) : []) {
        const automatic = new Map([
          ["$@", target],
          ["$*", stem],
          ["$<", listTargets(value)[0] ?? ""],
        ]);
        for (const line of recipe) {
          const command = expand(
            line.replaceAll(/(?<!\$)\$[@*<]/g, (sign) => automatic.get(sign) ?? ""),
            variables,
          );
          definition.addShell(command.replaceAll(/^[@+\s-]+/gm, ""), folder);
        }
      }
  }
}
