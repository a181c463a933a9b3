import { code } from "../../text/markdown/escape.ts";
import { didYouMean, nearest } from "../../text/nearest.ts";
import { firstLine } from "../../text/words.ts";
import { chooseHarness } from "../../threads/issue/harnesses.ts";
import type { Agent } from "../../threads/model/documents.ts";
import type { HarnessNames } from "../../threads/model/inputs.ts";
import { type Refusal, refuse } from "./command.ts";

const AGENT = /^([a-z0-9][\w.-]*(?:@[a-z0-9][\w.-]*)?)(?::(\w[\w.:/@[\]-]*))?$/i;
/** Phones turn two hyphens into a dash. */
const FLAG = /^(?:--|—|–)([a-z][a-z-]*)(?:=(.*))?$/i;
/** These words are read as a harness even if it is not installed. */
const WELL_KNOWN = ["claude", "codex", "opencode", "gemini"];

export interface Arguments {
  agents: Agent[];
  /** By flag, without its dashes. A flag that takes no value has an empty one. */
  flags: Map<string, string>;
  text: string;
}

export function firstWord(text: string): [word: string, rest: string] {
  const trimmed = text.trimStart();
  const end = trimmed.search(/\s|$/);
  return [trimmed.slice(0, end), trimmed.slice(end).trimStart()];
}

/**
 * Reads harnesses and flags from the start of a command's text. The first other word begins the free text. `flags`
 * names the value that each flag takes, if any. Without `harnessNames`, no word is a harness.
 */
export function parseArguments(
  input: string,
  syntax: { flags: Record<string, string | undefined>; harnessNames?: HarnessNames },
): Arguments | Refusal {
  const found: Arguments = { agents: [], flags: new Map(), text: input.trim() };
  for (;;) {
    let [word, rest] = firstWord(found.text);
    if (word === "--") return { ...found, text: rest };
    const flag = FLAG.exec(word);
    if (flag) {
      const name = flag[1]?.toLowerCase() ?? "";
      if (!Object.hasOwn(syntax.flags, name)) return refuse(unknownFlag(name, Object.keys(syntax.flags)));
      let value = flag[2] ?? "";
      if (syntax.flags[name] && !value) [value, rest] = firstWord(rest);
      if (syntax.flags[name] && !value)
        return refuse(`\`--${name}\` needs a value: \`--${name} <${syntax.flags[name]}>\`.`);
      found.flags.set(name, value);
    } else {
      const agent =
        syntax.harnessNames &&
        !startsSentence(found.text, syntax.harnessNames) &&
        parseAgent(word, rest === "", syntax.harnessNames);
      if (!agent) return found;
      if ("refusal" in agent) return agent;
      found.agents.push(agent);
    }
    found.text = rest;
  }
}

/** In "Claude missed the null case", the capital letter and the words that follow show that it is no harness's name. */
function startsSentence(text: string, harnessNames: HarnessNames): boolean {
  const [word, rest] = firstWord(firstLine(text));
  const [next] = firstWord(rest);
  if (!next || !/^[A-Z][^:@]*$/.test(word) || FLAG.test(next)) return false;
  return !harnessNames.includes(AGENT.exec(next)?.[1]?.toLowerCase() ?? "");
}

function parseAgent(word: string, last: boolean, harnessNames: HarnessNames): Agent | Refusal | undefined {
  const [, name, model] = AGENT.exec(word) ?? [];
  if (name === undefined) return undefined;
  const harness = name.toLowerCase();
  const choice = chooseHarness(harness, harnessNames);
  if ("harness" in choice) return model === undefined ? choice : { ...choice, model };
  const mistyped =
    (last || model !== undefined) && harness.length > 3 && nearest(harness, harnessNames) !== undefined;
  if (!mistyped && !WELL_KNOWN.includes(harness.replace(/@.*/, ""))) return undefined;
  const asText =
    last || word !== name ? "" : " If the word starts your message, write it with a capital letter.";
  return refuse(choice.problem + asText);
}

function unknownFlag(name: string, known: string[]): string {
  const flags = known.map((flag) => `\`--${flag}\``).join(" and ") || "no flags";
  const advice = didYouMean(name, known, "--") ?? `It takes ${flags}.`;
  return `This command has no ${code(`--${name}`)}. ${advice}`;
}
