import { firstLine } from "../text/words.ts";
import { getState, getThreadByPull } from "../threads/model/state.ts";
import { HALT_REASONS } from "../threads/wording/repository/batch.ts";
import { REFUSALS } from "../threads/wording/repository/landing-reasons.ts";
import { firstWord, parseArguments } from "./shared/arguments.ts";
import { type Command, refuse } from "./shared/command.ts";
import { resolvePull } from "./shared/pulls.ts";

const FLAGS = { flags: { overlap: undefined, despite: "check" } };
/** A check's name may hold spaces, so it ends only at the next flag. Phones turn two hyphens into a dash. */
const DESPITE = /(?:^|\s)(?:--|—|–)despite[= ](.*?)(?=\s(?:--|—|–)(?:despite|overlap)\b|$)/gi;
const QUOTED = /^["'`“‘](.*)["'`”’]$/;
const USAGE =
  "Type `/land`, `/land all` or `/land stop`, with nothing after it but `--overlap` or `--despite <check>`.";

const withoutDespite = (text: string) => firstLine(text).trim().replaceAll(DESPITE, "");

function parseLand(text: string) {
  const despite = [...firstLine(text).trim().matchAll(DESPITE)].map(([, name = ""]) =>
    name.trim().replace(QUOTED, "$1"),
  );
  const before = parseArguments(withoutDespite(text), FLAGS);
  if ("refusal" in before) return before;
  const [word, rest] = firstWord(before.text);
  const what = (["", "all", "stop"] as const).find(
    (name) => name === word.toLowerCase().replace(/[.!]$/, ""),
  );
  const after = parseArguments(rest, FLAGS);
  if ("refusal" in after) return after;
  // A merge cannot be undone, so any text that is not understood is refused.
  if (what === undefined || after.text || despite.includes("")) return refuse(USAGE);
  const overlap = before.flags.has("overlap") || after.flags.has("overlap");
  return { what: what || ("stack" as const), overlap, despite };
}

export const land: Command = {
  name: "land",
  syntax: "[all|stop] [--overlap] [--despite <check>]",
  summary:
    "Merge this PR and what it is stacked on, or `all` PRs that pass together, through the landing queue. `stop` empties the queue. PRs that change the same file need `--overlap`. `--despite` overrides one check that fails or still runs, and can be repeated.",
  stopsWork: (text) => /\bstop\b/i.test(withoutDespite(text)),
  button: {
    label: "Land",
    about: "commit",
    confirm: "Verify this pull request with what it is stacked on, and merge them?",
    when: (thread) => getState(thread) === "in-review" && !thread.init,
  },
  decide(request) {
    const { draft, actor, replyTo, writtenAt } = request;
    const wanted = parseLand(request.text);
    if ("refusal" in wanted) return wanted;
    const { config } = draft.issue;
    if (wanted.what === "all" && !config.together.enabled) return refuse(HALT_REASONS.off(config));

    const pull = resolvePull(request);
    // `/land stop` works in any state of the PR.
    const needsPull = wanted.what === "stack" || (wanted.what === "all" && request.pull?.movedSince);
    if ("refusal" in pull && needsPull) return pull;
    const { what } = wanted;
    if (what === "stack" && "number" in pull && getThreadByPull(draft.issue, pull.number)?.init)
      return refuse(REFUSALS.ownChecks(pull.number));
    // A button has no time of writing, so it names the commit that its page showed.
    const shown = replyTo.press && { commit: request.threads[0]?.pushed };
    const asked = {
      id: draft.nextId(),
      at: draft.now,
      writtenAt,
      by: actor.login,
      replyTo,
      pull: "refusal" in pull ? undefined : { ...pull, ...shown },
    };
    if (what === "stop") draft.addEffect({ type: "landing-stop", ...asked });
    else draft.addEffect({ type: "landing-request", ...asked, ...wanted, what });
    return {};
  },
};
