import { posix } from "node:path";
import { isOperand, takeOptions } from "../../syntax/shell.ts";

/** Each runs the command that follows its own options. */
const WRAPPER =
  /^(env|cross-env|dotenv|exec|command(?! -v)|time|nice|nohup|timeout|xargs|xvfb-run|npx|pnpx|bunx|uvx|(c8|nyc)(?! report| check)|corepack(?= (pnpm|yarn))|(p?npm|yarn|bun|bundler?) (exec|dlx|x)|(uv|poetry|pipenv|pdm|pipx|coverage) run|python[\d.]*(?=( -\w+)* -m ))( |$)/;
const WRAPPER_OPTION =
  /^(--(with|group|only-group|extra|package|python|project|directory|source|reporter|include|exclude|rcfile|env-file)|-[pr])$/;

/** The program's name and arguments, without the wrappers around it. `wrappers` are their names. */
export function unwrap(call: string[]): { words: string[]; wrappers: string[] } {
  const wrappers: string[] = [];
  let words = call;
  for (;;) {
    const [program = "", ...args] = words;
    const name = posix
      .basename(program)
      .replace(/(?<=.)@.*/, "")
      .replace(/^(mvn|gradle)w$/, "$1");
    const wrapper = WRAPPER.exec([name, ...args.slice(0, 4)].join(" "))?.[1];
    const { rest } = takeOptions(words.slice(wrapper?.split(" ").length), WRAPPER_OPTION);
    const start = rest.findIndex((word) => isOperand(word) && !/^(\w+=|\d+\w?$)/.test(word));
    if (!wrapper || start < 0 || wrappers.length > 5) return { words: [name, ...args], wrappers };
    wrappers.push(name);
    words = rest.slice(start);
  }
}
