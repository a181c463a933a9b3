import { code } from "../text/markdown/escape.ts";
import { didYouMean } from "../text/nearest.ts";
import { firstLine } from "../text/words.ts";
import { type Command, refuse } from "./shared/command.ts";

const VERBS = ["list", "pause", "resume", "run"] as const;
const USAGE =
  "`/schedule list`, `/schedule pause <name>`, `/schedule resume <name>` or `/schedule run <name>`";

export const schedule: Command = {
  name: "schedule",
  syntax: "[list|pause|resume|run] [name]",
  summary: "See the repository's schedules, pause or resume one, or run one now.",
  changesNoCode: true,
  decide({ draft, text, actor, replyTo }) {
    const line = firstLine(text).toLowerCase().replaceAll("`", "").trim().replace(/[.!]$/, "");
    const [word = "list", name, more] = line.match(/\S+/g) ?? [];
    const verb = VERBS.find((known) => known === word);
    if (!verb) {
      const advice =
        didYouMean(word, VERBS, "/schedule ") ??
        `Use ${USAGE}. Schedules are added and changed in the repository's own config file.`;
      return refuse(`\`/schedule\` cannot ${code(word.slice(0, 100))}. ${advice}`);
    }
    if (more !== undefined)
      return refuse(`Type \`/schedule ${verb} <name>\`, with one name and nothing after it.`);
    const request = { at: draft.now, by: actor.login, replyTo, verb, name: name?.slice(0, 100) };
    draft.addEffect({ type: "schedule-request", id: `${draft.nextId()}`, ...request });
    return {};
  },
};
