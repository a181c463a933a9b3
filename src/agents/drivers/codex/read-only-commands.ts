/** With these options, each program only reads the files that it is given, and follows no symlink inside a folder. */
const READ_ONLY_OPTIONS = new Map([
  ["cat", /^-[nbA]+$/],
  ["nl", /^-ba$/],
  ["head", /^-[nc]?\d*$/],
  ["tail", /^-[nc]?\+?\d*$/],
  ["wc", /^-[lwcm]+$/],
  ["ls", /^-[1aAdFhlRrSt]+$/],
  ["pwd", /^-P$/],
  ["grep", /^-[cEFHhIilnorvwx]*([ABCm]\d*|e)?$/],
  ["rg", /^(-[cFHilNnoSvwx]*([ABCm]\d*|[egt])?|--(files|hidden|no-heading|line-number|glob|type))$/],
]);

const SHELL = /^(\/usr)?\/bin\/(ba|da|z)?sh$/;

/** A word is made of plain characters and of quotes in which a shell expands nothing. */
const WORD_PART = String.raw`[\w./,:+@%-]|(?<=\S)=|'[^']*'|"(?:[^"\\$\x60]|\\["\\])*"`;
const TOKEN = new RegExp(String.raw` *(?:(&&|[|;])|((?:${WORD_PART})+))`, "gy");

/** Splits a list or pipeline into the words of each command. Undefined if the text uses any other shell syntax. */
function parseCommands(text: string): string[][] | undefined {
  const tokens = [...text.matchAll(TOKEN)];
  if (tokens.map(([token]) => token).join("") !== text) return undefined;
  const commands: string[][] = [[]];
  for (const [, , word] of tokens) {
    if (word === undefined) commands.push([]);
    else commands.at(-1)?.push(unquote(word));
  }
  return commands;
}

function unquote(word: string): string {
  return word.replaceAll(/'[^']*'|"(?:[^"\\]|\\.)*"/gs, (quote) =>
    quote.startsWith("'") ? quote.slice(1, -1) : quote.slice(1, -1).replaceAll(/\\(.)/g, "$1"),
  );
}

/** The model's script, if `command` is only that script wrapped in the system's shell. */
export function unwrapShell(command: string): string | undefined {
  const [words = [], ...others] = parseCommands(command) ?? [];
  const [shell = "", option, script, ...rest] = words;
  return SHELL.test(shell) && option === "-c" && others.length + rest.length === 0 ? script : undefined;
}

/**
 * Codex has no tool for reading: it runs `cat`, `rg` or `sed`. For a command that certainly only reads, this returns
 * each word that may name a file. Codex's own classification of a command is a guess for display, and is not trusted.
 */
export function getFilesRead(command: string): string[] | undefined {
  const files = parseCommands(unwrapShell(command) ?? "")?.map(getOperands);
  return files?.every((each) => each !== undefined) ? files.flat() : undefined;
}

function getOperands([program = "", ...words]: string[]): string[] | undefined {
  const isOption = (word: string) => word.startsWith("-");
  if (program === "sed") {
    const [option, lines = "", ...files] = words;
    return option === "-n" && /^\d+(,(\d+|\$))?p$/.test(lines) && !files.some(isOption) ? files : undefined;
  }
  const allowed = READ_ONLY_OPTIONS.get(program);
  if (!allowed || words.some((word) => isOption(word) && !allowed.test(word))) return undefined;
  // After `--` or an option that takes a value, what looks like an option may be a file.
  return words;
}
