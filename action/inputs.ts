import { getInput } from "@actions/core";
import { ConfigError } from "../src/text/errors.ts";

export type Inputs = ReturnType<typeof readInputs>;

function parsePullNumbers(list: string): number[] {
  // Brackets are allowed, so that the output `passing` can be an input.
  const words = list.split(/[\s,[\]]+/).filter(Boolean);
  const wrong = words.find((word) => !/^#?[1-9]\d{0,9}$/.test(word));
  if (wrong !== undefined) {
    throw new ConfigError(
      `\`pull-requests\` takes numbers, as in "12, 14", and got ${JSON.stringify(wrong)}.`,
    );
  }
  return [...new Set(words.map((word) => Number(word.replace("#", ""))))];
}

function parseResolve(text: string): boolean {
  if (/^(true|false|)$/i.test(text)) return text.toLowerCase() === "true";
  throw new ConfigError(`\`resolve\` takes true or false, and got ${JSON.stringify(text)}.`);
}

export function readInputs() {
  const token = getInput("token");
  if (!token) throw new ConfigError("`token` is empty. Leave it out to use the job's own token.");
  return {
    run: getInput("run") || undefined,
    token,
    setup: getInput("setup") || undefined,
    base: getInput("base").replace(/^refs\/heads\//, "") || undefined,
    label: getInput("label") || undefined,
    resolve: parseResolve(getInput("resolve")),
    listed: parsePullNumbers(getInput("pull-requests")),
  };
}
