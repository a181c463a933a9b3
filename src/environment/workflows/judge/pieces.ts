// Splits a step's script into commands that can be started one by one, with the same result.
import { posix } from "node:path";
import { type Command, forEachChild, parse, type Statement, type SyntaxNode } from "unbash";
import { quote } from "../../syntax/shell.ts";
import { expandWord } from "../parse/exports.ts";
import type { Step, Variables } from "../model.ts";
import { isKnown, WORKSPACE } from "../unknown.ts";

const MAX_STATEMENTS = 40;
/** These change the shell itself, so the rest of the script has to run in the same one. */
const STATEFUL =
  /^(cd|pushd|popd|export|unset|set|shopt|source|\.|trap|exit|eval|exec|read|declare|alias|wait|umask)$/;
/** Under `bash -e`, a failure before `&&` does not end a script. After these, ending it loses nothing. */
const NOT_A_CHECK = /^(cd|mkdir|sudo|apt|corepack|export|source|\. |pip|(p?npm|yarn|bun) (ci|i|install)\b)/;
const ONLY_BASH =
  /^(BraceExpansion|ProcessSubstitution|AnsiCQuoted|ExtendedGlob|HereString|HereDoc|ArrayValue)$/;

export interface Piece {
  /** As it is written. */
  source: string;
  /** For `sh`. */
  text: string;
  folder: string;
  /** What earlier lines of the step exported. */
  own: Variables;
  paths: string[];
  /** It cannot fail, as with `|| true`. */
  isOptional: boolean;
  /** It leaves a program running. */
  startsBackground: boolean;
}

function some(node: SyntaxNode, test: (node: SyntaxNode) => boolean): boolean {
  let found = test(node);
  forEachChild(node, (child) => {
    found ||= some(child, test);
  });
  return found;
}

const isBackground = (node: SyntaxNode) => node.type === "Statement" && node.background === true;

function changesShell(node: SyntaxNode): boolean {
  if (node.type === "Subshell" || node.type === "CommandExpansion") return false;
  if (node.type === "Function" || node.type === "HereDoc" || isBackground(node)) return true;
  if (node.type === "Command" && (!node.name || STATEFUL.test(node.name.value))) return true;
  let found = false;
  forEachChild(node, (child) => {
    found ||= changesShell(child);
  });
  return found;
}

const needsBash = (node: SyntaxNode) =>
  ONLY_BASH.test(node.type) ||
  (node.type === "Redirect" && node.operator.startsWith("&")) ||
  (node.type === "ParameterExpansion" && node.operation !== undefined && node.operation.type !== "Default");

/** The members of `a && b`, if they can be started apart. */
function listMembers(
  { command, background }: Statement,
  script: string,
  isLast: boolean,
): SyntaxNode[] | undefined {
  if (background) return undefined;
  const isNegated = command.type === "Pipeline" && command.prefixes.some(({ type }) => type === "Negation");
  if (command.type !== "AndOr") return isNegated && !isLast ? undefined : [command];
  if (command.commands.length > MAX_STATEMENTS) return undefined;
  if (command.operators.at(-1) === "||") return [command];
  if (command.operators.includes("||")) return isLast ? [command] : undefined;
  const guards = command.commands.slice(0, -1).map(({ pos, end }) => script.slice(pos, end));
  return isLast || guards.every((guard) => NOT_A_CHECK.test(guard)) ? [...command.commands] : undefined;
}

interface State extends Pick<Piece, "folder" | "own" | "paths"> {
  hasPipefail: boolean;
  /** The folders that `popd` returns to. */
  pushed: string[];
}

/** The state after a command whose change to the shell can be carried to later commands. */
function applyCommand(command: Command, state: State, step: Step): State | undefined {
  const variables = { ...step.shared, ...step.own, ...state.own };
  const args = command.args.map((each) => {
    if (each.type === "Word") return expandWord(each, variables, state.folder);
    return each.value.type === "Word" && !each.append
      ? `${each.name}=${expandWord(each.value, variables, state.folder)}`
      : "";
  });
  if (!args.every(isKnown) || command.prefix.length > 0) return undefined;
  const line = [command.name?.value, ...args].join(" ");
  if (/^set( -[euxvo]+| pipefail| errexit| nounset)+$/.test(line))
    return { ...state, hasPipefail: state.hasPipefail || line.includes("pipefail") };
  const [previous, ...pushed] = state.pushed;
  if (line === "popd" && previous) return { ...state, folder: previous, pushed };
  const [, program, path = ""] =
    /^(cd|pushd|source|\.) ([\w.][^$*]*)$/.exec(
      line.replace(WORKSPACE, posix.relative(state.folder, "/") || "."),
    ) ?? [];
  const target = posix.join(".", state.folder, path);
  if (program && args.length === 1 && !target.startsWith("..")) {
    const folder = posix.resolve("/", target);
    if (program === "cd") return { ...state, folder };
    if (program === "pushd") return { ...state, folder, pushed: [state.folder, ...state.pushed] };
    if (path.endsWith("bin/activate"))
      return { ...state, paths: [posix.join(WORKSPACE, posix.dirname(target)), ...state.paths] };
  }
  if (command.name?.value !== "export" || !args.every((each) => /^[a-z_]\w*=/i.test(each))) return undefined;
  const assigned = args.map((each) => [each.slice(0, each.indexOf("=")), each.slice(each.indexOf("=") + 1)]);
  return { ...state, own: { ...state.own, ...Object.fromEntries(assigned) } };
}

/** `outer` is the state around a subshell, when the script is its body. */
export function splitScript(step: Step, outer?: State): Piece[] {
  const script = step.script.replaceAll("\r\n", "\n");
  const tree = parse(script);
  const pieces: Piece[] = [];
  // GitHub adds `pipefail` only when the step names its shell.
  let state: State = outer ?? {
    folder: step.folder,
    own: {},
    paths: [],
    pushed: [],
    hasPipefail: /^bash$|pipefail/.test(step.shell),
  };
  const first = state;
  const add = (written: string, nodes: SyntaxNode[]) => {
    const [node] = nodes;
    const isPlain =
      nodes.length === 1 && node?.type === "Command" && !changesShell(node) && !some(node, needsBash);
    const source = (
      isPlain && !/['"]/.test(written)
        ? written
            .split("\\\n")
            .map((line) => line.trim())
            .join(" ")
        : written
    ).trim();
    const { hasPipefail, folder, own, paths } = state;
    pieces.push({
      folder,
      own,
      paths,
      source,
      text: isPlain ? source : `bash -e${hasPipefail ? "o pipefail" : ""} -c ${quote(source)}`,
      isOptional: node?.type === "AndOr" && /\|\| *(true|:|echo\b[^|&;]*)$/.test(source),
      startsBackground:
        nodes.some((each) => some(each, isBackground)) && !/(^|[\s;&])wait(\s|$)/.test(source),
    });
  };
  const staysWhole =
    tree.commands.length > MAX_STATEMENTS ||
    Boolean(tree.errors?.length) ||
    /\$\?|\bcd -|OLDPWD|PIPESTATUS/.test(script);
  for (const [index, statement] of tree.commands.entries()) {
    const [before, count] = [state, pieces.length];
    const members = staysWhole
      ? undefined
      : listMembers(statement, script, index === tree.commands.length - 1);
    const isSplit = members?.every((node) => {
      const next = node.type === "Command" ? applyCommand(node, state, step) : undefined;
      if (next) state = next;
      else if (node.type === "Subshell" && !outer)
        pieces.push(...splitScript({ ...step, script: script.slice(node.pos + 1, node.end - 1) }, state));
      else if (changesShell(node)) return false;
      else add(script.slice(node.pos, node.end), [node]);
      return true;
    });
    if (isSplit) continue;
    // The rest may return to a folder that only an earlier line knew.
    if (before.pushed.length > 0) {
      [state, pieces.length] = [first, 0];
      add(script, [...tree.commands]);
      break;
    }
    [state, pieces.length] = [before, count];
    add(script.slice(statement.pos), tree.commands.slice(index));
    break;
  }
  return pieces;
}
