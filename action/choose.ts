import { ConfigError } from "../src/config/error.ts";
import { listOf } from "../src/config/words.ts";
import type { Repository } from "../src/github/client.ts";
import { unless } from "../src/github/errors.ts";
import type { Branch } from "../src/merge/contract.ts";
import type { Event } from "./event.ts";
import type { Inputs } from "./inputs.ts";
import { openPulls, type Pull, tipOf } from "./repository.ts";

export interface Member extends Branch {
  number: number;
  /** Its branch has moved on from `commit`, so a later job has the say on the pull request. */
  stale: boolean;
}

/** What the job verifies. `notes` say what is left out, and why. */
export type Subject = { notes: string[] } & (
  | { kind: "batch"; base: Branch; members: Member[] }
  | { kind: "merged"; base: Branch; number?: number }
  | { kind: "nothing" }
);

export const nameOf = (number: number) => `#${number}`;

export async function choose(repository: Repository, event: Event, inputs: Inputs): Promise<Subject> {
  const { listed, label } = inputs;
  // A merge queue takes this job's result as being about its own commit, whatever the list says.
  if (event.kind === "merged" && (event.queued || listed.length === 0)) {
    return {
      kind: "merged",
      base: { name: event.branch, commit: event.commit },
      number: event.number,
      notes: [],
    };
  }
  if (listed.length === 0 && !label) {
    if (event.kind === "over") return { kind: "nothing", notes: [event.why] };
    if (event.kind === "other") {
      throw new ConfigError([
        `A \`${event.name}\` event has no pull request. Set \`pull-requests\` or \`label\`.`,
      ]);
    }
  }
  return chooseBatch(repository, event, inputs);
}

/** Gives a pull request and those that it is stacked on, top first. Nothing is stacked on a trunk. */
function stacker(open: Pull[], trunks: (string | undefined)[]): (pull: Pull) => Pull[] {
  return (pull) => {
    const stack = [pull];
    for (let { base } = pull; !trunks.includes(base);) {
      const parent = open.find((each) => each.branch === base && !stack.includes(each));
      if (!parent) break;
      stack.push(parent);
      base = parent.base;
    }
    return stack;
  };
}

async function chooseBatch(repository: Repository, event: Event, inputs: Inputs): Promise<Subject> {
  const { label } = inputs;
  const [open, defaultBranch] = [await openPulls(repository), await repository.defaultBranch()];
  const stackOf = stacker(open, [defaultBranch, inputs.base]);
  const boundFor = (pull: Pull) => (stackOf(pull).at(-1) ?? pull).base;
  const own = open.find(({ number }) => event.kind === "pull" && number === event.number);
  const listed = open.filter(({ number }) => inputs.listed.includes(number));
  const notes = await notesOnClosed(repository, inputs.listed, open);

  const bases = [...new Set(listed.map(boundFor))];
  if (!inputs.base && bases.length > 1) {
    throw new ConfigError([
      `The listed pull requests are bound for ${listOf(bases)}. List those of one base, or set \`base\`.`,
    ]);
  }
  const base = inputs.base ?? bases[0] ?? (own ? boundFor(own) : defaultBranch);

  let wanted: Pull[] = [];
  if (label) {
    wanted = open.filter((pull) => pull.labels.includes(label.toLowerCase()) && boundFor(pull) === base);
    if (wanted.length === 0) notes.push("No open pull request for this base has the label.");
  } else if (inputs.listed.length === 0) {
    wanted = open.filter((pull) => own && stackOf(pull).includes(own));
    if (!own) notes.push("The pull request is no longer open.");
  }
  for (const { number } of wanted.filter((pull) => !pull.branch && !listed.includes(pull))) {
    notes.push(
      `${nameOf(number)} comes from a fork, and is left out. List it in \`pull-requests\` to run its code.`,
    );
  }

  const chosen = new Set([...listed, ...wanted.filter(({ branch }) => branch)].flatMap(stackOf));
  const members = open
    .filter((pull) => chosen.has(pull))
    .map((pull) => {
      const commit = (pull === own && event.kind === "pull" && event.head) || pull.head;
      const parent = stackOf(pull)[1];
      const on = parent && nameOf(parent.number);
      return { number: pull.number, name: nameOf(pull.number), commit, on, stale: commit !== pull.head };
    });
  if (members.length === 0) return { kind: "nothing", notes };
  return { kind: "batch", base: { name: base, commit: await tipOf(repository, base) }, members, notes };
}

async function notesOnClosed({ octokit, at }: Repository, listed: number[], open: Pull[]): Promise<string[]> {
  const closed = listed.filter((number) => !open.some((pull) => pull.number === number));
  for (const number of closed) {
    if (await unless([404], octokit.rest.pulls.get({ ...at, pull_number: number }))) continue;
    throw new ConfigError([
      `\`pull-requests\` lists ${number}, and the repository has no such pull request.`,
    ]);
  }
  return closed.map((number) => `${nameOf(number)} is closed, and is left out.`);
}
