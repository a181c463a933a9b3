// Finds the project's own scripts that a command runs.
import { posix } from "node:path";
import { expand, parseJustfile, parseMakefile, splitWords } from "../../syntax/makefile.ts";
import { isOperand, quote, takeOptions } from "../../syntax/shell.ts";
import type { Budget } from "../budget.ts";
import { type Effect, REASONS } from "../model.ts";
import { matchesStep } from "../../ecosystems/workspaces.ts";
import type { Package, ProjectFiles } from "./project-files.ts";

const MAX_TARGETS = 50;
const MAX_SCRIPT_LENGTH = 64 * 1024;
const MAX_MAKEFILE_VARIABLES = 300;

/** A named script, with the shell texts that it runs. There are none if it is not found, or is in another language. */
export interface Script {
  name: string;
  bodies: { text: string; folder: string; argv?: string[] }[];
}

function readScripts(packages: Package[], glob: string, args: string[]): Script {
  const matches = (name: string) => matchesStep(glob, name);
  const bodies = packages.flatMap(({ scripts, folder }) =>
    Object.entries(scripts).flatMap(([name, text]) => {
      if (matches(name)) return { text: [text, ...args.map(quote)].join(" "), folder };
      return matches(name.replace(/^(pre|post)/, "")) ? { text, folder } : [];
    }),
  );
  return { name: glob, bodies };
}

export interface PackageCommand {
  folder: string;
  /** The words from the subcommand on. */
  rest: string[];
  /** Set when it runs in the packages of a workspace. */
  filters?: string[];
}

export function parsePackageCommand([program, ...args]: string[], start: string): PackageCommand {
  const moved = takeOptions(args, /^(--prefix|--dir|--cwd|-C)$/);
  const filtered = takeOptions(
    moved.rest,
    program === "npm" ? /^(-w|--workspace)$/ : /^(-F|--filter|--scope)$/,
  );
  const { rest } = takeOptions(
    filtered.rest,
    /^--(loglevel|reporter|registry|cache|cache-folder|network-timeout|omit|include|store-dir|workspace-concurrency)$/,
  );
  const folder = posix.resolve(start, moved.values[0] ?? ".");
  const words = rest.slice(rest.some(isOperand) ? rest.findIndex(isOperand) : rest.length);
  if (words[0] === "workspace") return { folder, rest: words.slice(2), filters: words.slice(1, 2) };
  if (words[0] === "workspaces")
    return { folder, rest: words.filter(isOperand).slice(words[1] === "foreach" ? 2 : 1), filters: [] };
  const isRecursive =
    filtered.values.length > 0 || rest.some((word) => /^(-r|--recursive|--workspaces|--?ws)$/.test(word));
  return { folder, rest: words, filters: isRecursive ? filtered.values : undefined };
}

/** What a package manager's own subcommand does, if it is about the dependencies. */
export function judgeInstall(words: string[], { rest }: PackageCommand): Effect | undefined {
  const [verb = words[0] === "yarn" ? "install" : "", ...packages] = rest.filter(isOperand);
  const isInstall = /^(i|install|ci|clean-install)$/.test(verb);
  if (isInstall && packages.every((word) => /^(true|false|\d+)$/.test(word)))
    return { kind: "install", family: "node", program: words[0] ?? "" };
  return isInstall || /^(add|remove|rm|uninstall|up|update|upgrade|link|prune)$/.test(verb)
    ? { kind: "left", reason: REASONS.dependencies, blocks: "all" }
    : undefined;
}

async function selectPackages(files: ProjectFiles, { folder, filters }: PackageCommand): Promise<Package[]> {
  const own = await files.findPackage(folder);
  if (!own || !filters) return own ? [own] : [];
  const all = await files.listWorkspace(own);
  const named = all.filter((each) =>
    filters.some((filter) => filter === each.name || posix.resolve(folder, filter) === each.folder),
  );
  return named.length > 0 && named.length === filters.length ? named : all;
}

async function findPackageScripts(files: ProjectFiles, words: string[], start: string): Promise<Script[]> {
  const command = parsePackageCommand(words, start);
  const isRun = /^run(-script)?$/.test(command.rest[0] ?? "");
  const after = command.rest.slice(isRun ? 1 : 0);
  const [written = "", ...args] = after.slice(Math.max(0, after.findIndex(isOperand)));
  const name = !isRun && /^(t|it|cit)$/.test(written) ? "test" : written;
  // npm keeps the options before `--` for itself.
  const passed = words[0] === "npm" && !args.includes("--") ? [] : args.filter((word) => word !== "--");
  const script = readScripts(await selectPackages(files, command), name, passed);
  // With `--if-present`, a script that is not there passes, so its name says nothing.
  if (script.bodies.length === 0 && words.includes("--if-present") && !command.filters)
    return [{ name: "", bodies: [] }];
  if (script.bodies.length > 0 || words[0] === "npm") return [script];
  // The others run an installed program when no script has its name.
  const program = name === "exec" ? passed : [name, ...passed];
  return [{ name, bodies: [{ text: program.map(quote).join(" "), folder: command.folder }] }];
}

async function findTargets(
  files: ProjectFiles,
  words: string[],
  start: string,
  budget: Budget,
): Promise<Script[]> {
  const isJust = words[0] === "just";
  const moved = takeOptions(words.slice(1), /^(-C|--directory)$/);
  const named = takeOptions(moved.rest, /^(-f|--file)$/);
  const folder = posix.resolve(start, ...moved.values);
  let text: string | undefined;
  for (const name of [
    ...named.values,
    ...(isJust ? ["justfile", "Justfile"] : ["GNUmakefile", "Makefile", "makefile"]),
  ])
    text ??= await files.read(posix.join(folder, name));
  budget.spend(text?.length ?? 0);
  const statements = (isJust ? parseJustfile : parseMakefile)(text ?? "");
  // A value that names several variables could grow without bound, so it stays unknown.
  const plain = statements.filter(
    ({ kind, value }) => kind === "variable" && value.length < 200 && value.split("$").length <= 2,
  );
  const variables = new Map(plain.slice(0, MAX_MAKEFILE_VARIABLES).map(({ name, value }) => [name, value]));
  variables.set("MAKE", "make");
  const rules = statements.filter(({ kind }) => kind === "rule");
  const goals = named.rest.filter((word) => isOperand(word) && !/=|^\d+$|\?/.test(word));
  const first = rules.find(({ name }) => !/^\.|%/.test(name))?.name ?? "all";
  return (goals.length > 0 ? goals : [first]).slice(0, MAX_TARGETS).map((goal) => {
    const targets = new Set([goal]);
    const lines: string[] = [];
    for (const target of targets)
      for (const { name, value, recipe } of rules) {
        budget.spend(1);
        if (
          !splitWords(name).some(
            (each) => each === target || (each.endsWith("-%") && target.startsWith(each.slice(0, -1))),
          )
        )
          continue;
        for (const needed of splitWords(value)) if (targets.size < MAX_TARGETS) targets.add(needed);
        lines.push(...recipe);
      }
    // What only make could compute is `*`, which must not look like a glob of tracked files.
    const toShell = (line: string) =>
      expand(line, variables)
        .replace(/^[@+\s-]+/, "")
        .replaceAll(/(?<![\w./-])\*(?![\w.])/g, "$UNKNOWN");
    return { name: goal, bodies: lines.map((line) => ({ text: toShell(line), folder })) };
  });
}

/** `path` is the program as it was written. Undefined if the command runs no script of the project. */
export async function findScripts(
  files: ProjectFiles,
  words: string[],
  path: string,
  folder: string,
  budget: Budget,
): Promise<Script[] | undefined> {
  const [program = "", ...args] = words;
  const operands = args.filter(isOperand);
  const inPackages = async (names: string[], filters?: string[]) => {
    const packages = await selectPackages(files, { folder, rest: [], filters });
    return names.slice(0, MAX_TARGETS).map((name) => readScripts(packages, name, []));
  };
  if (/^(p?npm|yarn|bun)$/.test(program)) return findPackageScripts(files, words, folder);
  if (/^(make|just)$/.test(program)) return findTargets(files, words, folder, budget);
  if (/^(npm-run-all2?|run-[sp]|nr)$/.test(program) || (program === "node" && args[0] === "--run"))
    return inPackages(operands);
  if (/^(turbo|lerna|nx)$/.test(program)) {
    const names = takeOptions(args, /^(-F|--filter|--scope)$/).rest.flatMap((word) =>
      word.replace(/^(-t|--targets?)=/, "").split(","),
    );
    return inPackages(
      names.filter((name) => isOperand(name) && !/^run(-many)?$/.test(name)),
      [],
    );
  }
  if (program === "concurrently")
    return [
      {
        name: "",
        bodies: operands.map((text) => ({ text: text.replace(/^(p?npm|yarn):/, "npm run "), folder })),
      },
    ];
  if (/^(rake|task|poe|hatch)$/.test(program) || (program === "deno" && args[0] === "task"))
    return [{ name: operands.join(" ") || "test", bodies: [] }];

  const isShell = /^((ba|z)?sh|source|\.)$/.test(program);
  if (isShell && args.some((word) => /^-\w*c$/.test(word)))
    return [
      {
        name: "",
        bodies: operands
          .filter((word) => word !== "pipefail")
          .slice(0, 1)
          .map((text) => ({ text, folder })),
      },
    ];
  const isInterpreter = isShell || /^(node|tsx|ts-node|python[\d.]*|ruby)$/.test(program);
  const file =
    program === "deno" && args[0] === "run"
      ? operands[1]
      : isInterpreter
        ? operands[0]
        : path.includes("/")
          ? path
          : undefined;
  if (!file) return undefined;
  const absolute = posix.resolve(folder, file);
  const text = isShell || file === path ? await files.read(absolute) : undefined;
  const argv = [absolute, ...(isShell ? args.slice(args.indexOf(file) + 1) : args)];
  const bodies =
    text && text.length <= MAX_SCRIPT_LENGTH && (isShell || /^#!.{0,30}\b(ba|z)?sh\b/.test(text))
      ? [{ text, folder, argv }]
      : [];
  return [{ name: file.split("/").slice(-2).join(" "), bodies }];
}
