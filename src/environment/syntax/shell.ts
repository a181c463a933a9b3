// Lists what a shell script would run, without running it. A folder starts with a slash, which is the repository's root.
import { posix } from "node:path";
import { forEachChild, parse, type SyntaxNode, type Word, type WordPart } from "unbash";

/** One run of a program. */
export interface Call {
  words: string[];
  folder: string;
  /** Its output is captured or compared, as a test does with the program that it tests. */
  isObserved?: boolean;
  /** The files that its output is sent to. */
  outputs?: string[];
}

export interface Reader {
  /** The folders that `cd` may reach with this word. */
  findFolders(folder: string, word: string): string[];
  /** What stands for text that only the run itself could tell. */
  unknown: string;
  /** A longer value of a variable is unknown, since a few lines such as `a=$a$a` could fill the memory. */
  maxValueLength: number;
}

export const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** Every call in the text, whether or not its branch would be taken. `argv` is a script's path and its arguments. */
export function listCalls(reader: Reader, text: string, start: string, argv: string[] = []): Call[] {
  const calls: Call[] = [];
  const variables = new Map(argv.map((word, index) => [String(index), word]));
  const scriptFolder = argv[0] ? posix.dirname(argv[0]) : start;
  let folders = [start];

  const assign = (name: string, value: string) =>
    variables.set(name, value.length > reader.maxValueLength ? reader.unknown : value);
  const lookUp = (name: string) =>
    variables.get(name) ?? (/^(PWD|INIT_CWD)$/.test(name) ? folders[0] : undefined);

  function expandPart(part: WordPart): string {
    if (part.type === "DoubleQuoted") return part.parts.map(expandPart).join("");
    if (part.type === "SimpleExpansion") return lookUp(part.text.slice(1)) ?? reader.unknown;
    if (part.type === "BraceExpansion") return part.text;
    if ("value" in part) return part.value;
    // The usual ways for a script to find itself, as in `$(cd "$(dirname "$0")/.." && pwd)`.
    if (/dirname.*(\$\{?0|BASH_SOURCE)|^\$\{(0|BASH_SOURCE.*)%/.test(part.text))
      return posix.join(scriptFolder, ...(part.text.match(/(?<=\/)\.\./g) ?? []));
    if (part.text.includes("--show-toplevel")) return "/";
    if (part.type !== "ParameterExpansion") return reader.unknown;
    return (
      lookUp(part.parameter) ??
      (part.operation?.type === "Default" ? expand(part.operation.operand) : reader.unknown)
    );
  }

  const expand = (word: Word) => word.parts?.map(expandPart).join("") ?? word.value;

  function split(word: Word): string[] {
    if (/^"?\$\{?[@*]\}?"?$/.test(word.text)) return argv.slice(1);
    return word.text.startsWith("$") ? expand(word).split(/\s+/).filter(Boolean) : [expand(word)];
  }

  function visit(node: SyntaxNode, isObserved: boolean): void {
    const outer = folders;
    const isCompared =
      node.type === "Pipeline" &&
      node.commands.some(
        (each) => each.type === "Command" && /^(grep|diff|cmp)$/.test(each.name?.value ?? ""),
      );
    if (node.type === "For")
      assign(node.name.value, `{${node.wordlist?.flatMap(split).join(",") ?? reader.unknown}}`);
    forEachChild(node, (child) => visit(child, isObserved || isCompared || node.type === "CommandExpansion"));
    if (node.type === "Assignment" && node.value.type === "Word") assign(node.name, expand(node.value));
    if (node.type === "Subshell" || node.type === "CommandExpansion") folders = outer;
    if (node.type !== "Command" || !node.name) return;

    const words = [node.name, ...node.args].flatMap((word) => (word.type === "Word" ? split(word) : []));
    if (!/^(cd|pushd|popd)$/.test(words[0] ?? "")) {
      const outputs = node.redirects.flatMap((each) =>
        each.type === "Redirect" && each.target && /^&?>[>|]?$/.test(each.operator)
          ? expand(each.target)
          : [],
      );
      calls.push(...folders.map((folder) => ({ words, folder, isObserved, outputs })));
      return;
    }
    const target = words.slice(1).at(-1) ?? "";
    const found = folders.flatMap((folder) => reader.findFolders(folder, target));
    folders = found.length > 0 ? [...new Set(found)] : [start];
  }

  visit(parse(text), false);
  return calls;
}

/** The values of the options whose names match, given as `--name value` or `--name=value`, and the other words. */
export function takeOptions(words: string[], names: RegExp): { values: string[]; rest: string[] } {
  const [values, rest]: [string[], string[]] = [[], []];
  const queue = [...words];
  for (let word = queue.shift(); word !== undefined; word = queue.shift()) {
    const [name = "", ...value] = word.split("=");
    if (word === "--") rest.push(word, ...queue.splice(0));
    else if (names.test(name)) values.push(value.length > 0 ? value.join("=") : (queue.shift() ?? ""));
    else rest.push(word);
  }
  return { values, rest };
}

export const isOperand = (word: string) => !word.startsWith("-");
