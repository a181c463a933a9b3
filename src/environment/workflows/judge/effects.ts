// What a piece of shell does, looking through the project's scripts.
import { posix } from "node:path";
import type { ToolName } from "../../../config/schema/environment.ts";
import { type Call, isOperand, listCalls, type Reader } from "../../syntax/shell.ts";
import type { Budget } from "../budget.ts";
import { readDockerServices } from "./containers.ts";
import { type Effect, REASONS } from "../model.ts";
import { judgeName, judgeProgram, REWRITES, suspectName } from "./programs.ts";
import type { ProjectFiles } from "./project-files.ts";
import { findScripts, judgeInstall, parsePackageCommand, type Script } from "./scripts.ts";
import { listTools } from "./tools.ts";
import { unwrap } from "./wrappers.ts";

const MAX_DEPTH = 8;
const CALL_COST = 200;
const OTHER: Effect = { kind: "check", role: "other" };
/** These count however deep in a script they are. For the other reasons, a script may know a way round. */
export const NEVER_RUN = new Set([
  REASONS.publishes,
  REASONS.usesGitHub,
  REASONS.rewrites,
  REASONS.hooks,
  REASONS.sudo,
  REASONS.docker,
  REASONS.history,
]);
/** Of several effects, the first in this list describes the whole. */
const RANKS = [
  "all",
  "tests",
  "left",
  "test",
  "lint",
  "build",
  "install",
  "other",
  "provide",
  "prepare",
  "none",
];

const reader: Reader = {
  findFolders: (folder, word) => [posix.resolve(folder, word)],
  unknown: "?",
  maxValueLength: 500,
};

export interface Findings {
  effect: Effect;
  /** The tools that it starts. */
  tools: ToolName[];
  /** It installs into whatever Python is first on PATH. */
  usesPip: boolean;
}

export type Judge = (text: string, folder: string, allowsGenerated: boolean) => Promise<Findings>;

interface Search {
  files: ProjectFiles;
  budget: Budget;
  tools: Set<ToolName>;
  usesPip: boolean;
  allowsGenerated: boolean;
  /** The scripts that are being read, so that a circle ends. */
  stack: string[];
}

function getRank(effect: Effect): number {
  if (effect.kind === "left") return RANKS.indexOf(effect.blocks ?? "left");
  return RANKS.indexOf(effect.kind === "check" ? effect.role : effect.kind);
}

const summarize = (effects: Effect[]): Effect =>
  effects.toSorted((a, b) => getRank(a) - getRank(b))[0] ?? { kind: "none" };

/** The operands that a file command changes or removes. */
function listChanged([program = "", ...args]: string[]): string[] {
  const operands = args.filter(isOperand);
  if (/^(rm|rimraf|tee)$/.test(program)) return operands;
  if (program === "mv") return operands.slice(0, -1);
  if (/^(sed|perl)$/.test(program)) return args.some((word) => /^-\w*i/.test(word)) ? operands.slice(1) : [];
  return [];
}

async function changesTrackedFile(words: string[], { folder, outputs = [] }: Call, { files, stack }: Search) {
  const [program = "", ...args] = words;
  const line = words.join(" ");
  if (
    /^(git (-[cC] \S+ )*(add|commit|checkout|switch|restore|reset|apply|am|merge|rebase|stash|rm|mv|pull)|patch)\b/.test(
      line,
    )
  )
    return files.has(folder);
  // In a step, the files may come from `find` or `xargs`.
  const paths = [...outputs, ...listChanged(words)];
  const isNamed = paths.length > 0 && !paths.some((path) => /[?{]/.test(path));
  if (stack.length === 0 && !isNamed && /^(find .* )?(sed|perl) (-\w+ )*-\w*i/.test(line)) return true;
  const [target, ...sources] = /^(cp|ln|mv)$/.test(program) ? args.filter(isOperand).toReversed() : [];
  if (target !== undefined) {
    const isFile = (await files.read(posix.resolve(folder, target))) !== undefined;

    paths.push(...(isFile ? [target] : sources.map((each) => posix.join(target, posix.basename(each)))));
  }
  for (const path of paths) if (path !== "" && (await files.has(posix.resolve(folder, path)))) return true;
  return false;
}

async function judgeScript({ name, bodies }: Script, search: Search): Promise<Effect> {
  const inner: Effect[] = [];
  for (const { text, folder, argv } of bodies) {
    const key = `${folder} ${text}`;
    if (search.stack.includes(key) || search.stack.length >= MAX_DEPTH) continue;
    search.stack.push(key);
    inner.push(...(await listEffects(text, folder, search, argv)));
    search.stack.pop();
  }
  const effects = inner.map((each) => (each.kind === "left" && !NEVER_RUN.has(each.reason) ? OTHER : each));
  const found = summarize(effects);
  const named = judgeName(name);
  if (found.kind === "left") return found;
  const isUnclear =
    bodies.length === 0 || effects.some((each) => each.kind === "check" && each.role === "other");
  const suspected = isUnclear || found.kind !== "check" ? suspectName(name) : undefined;
  if (suspected) return suspected;
  if (named?.kind === "check" && named.role === "test" && isUnclear) return named;
  if (found.kind === "check" && found.role !== "other") return found;
  // A failure of `setup` stops everything, so a script that also needs the network stays among the checks.
  if (found.kind === "install" && !inner.some(({ kind }) => kind === "left"))
    return named ?? { kind: "install", family: "script", program: name };
  return named ?? OTHER;
}

async function judgeCall(call: Call, search: Search): Promise<Effect> {
  search.budget.spend(CALL_COST + call.words.length);
  const { words, wrappers } = unwrap(call.words);
  const [program = ""] = words;
  const known = judgeProgram(words);
  if (known?.kind !== "none" && known?.kind !== "provide")
    for (const tool of [...wrappers, program].flatMap(listTools)) search.tools.add(tool);
  if (known?.kind === "left" && known.blocks === "tests") {
    const services = await readDockerServices(words, call.folder, search.files);
    const names = Object.keys(services).join(" and ");
    if (names && search.stack.length === 0)
      return { kind: "left", reason: `${known.reason}, so Coppice starts its own ${names}`, services };
  }
  if (known?.kind === "left" || known?.kind === "provide") return known;
  const mayGenerate = search.allowsGenerated && search.stack.length > 0;
  if (!mayGenerate && (await changesTrackedFile(words, call, search))) return REWRITES;
  if (
    known?.kind === "install" &&
    known.family === "pip" &&
    !wrappers.some((name) => /^(uv|poetry)$/.test(name))
  )
    search.usesPip = true;
  const writesFile =
    call.outputs?.some((path) => !/^(\/dev\/|\?$)/.test(path)) ||
    (program === "tee" && words.some((word) => /\w\.\w/.test(word)));
  if (known?.kind === "none" && writesFile) return { kind: "prepare" };

  const path = call.words.at(-words.length) ?? program;
  // A script of the project may have the name of a known program, as `scripts/build` has.
  const isOwn =
    path.includes("/") &&
    !/^(mvn|gradle|configure)$/.test(program) &&
    (await search.files.has(posix.resolve(call.folder, path)));
  if (known && !isOwn) return known;
  const installs =
    /^(p?npm|yarn|bun)$/.test(program) && judgeInstall(words, parsePackageCommand(words, call.folder));
  if (installs) return installs;
  const effects: Effect[] = [];
  for (const script of (await findScripts(search.files, words, path, call.folder, search.budget)) ?? [])
    effects.push(await judgeScript(script, search));
  return effects.length > 0 ? summarize(effects) : OTHER;
}

async function listEffects(text: string, folder: string, search: Search, argv?: string[]): Promise<Effect[]> {
  search.budget.spend(text.length);
  const effects: Effect[] = [];
  for (const call of listCalls(reader, text, folder, argv)) {
    // A condition alone checks nothing, but `exit 1` under it does.
    const isCondition = /^(\[|test)$/.test(call.words[0] ?? "") && /\b(if|while)\b|&&|\|\|/.test(text);
    if (/^exit [1-9]/.test(call.words.join(" ")) && search.stack.length === 0) effects.push(OTHER);
    else if (!isCondition) effects.push(await judgeCall(call, search));
  }
  return effects;
}

/** With `allowsGenerated`, a script may write tracked files again, since a later command fails if they differ. */
export async function judgeShell(
  text: string,
  folder: string,
  allowsGenerated: boolean,
  { files, budget }: Pick<Search, "files" | "budget">,
): Promise<Findings> {
  const search: Search = { files, budget, tools: new Set(), usesPip: false, allowsGenerated, stack: [] };
  const effects = await listEffects(
    text.replaceAll(/\$\{GITHUB_WORKSPACE\}\/?|\$GITHUB_WORKSPACE\b\/?/g, "/"),
    folder,
    search,
  );
  return { effect: summarize(effects), tools: [...search.tools], usesPip: search.usesPip };
}
