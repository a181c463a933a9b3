import { ConfigError } from "../src/text/errors.ts";
import { formatList } from "../src/text/words.ts";
import type { Repository } from "../src/github/repository.ts";
import type { Branch } from "../src/merge/contract.ts";
import type { Event, MergeGroup } from "./event.ts";
import type { Inputs } from "./inputs.ts";
import { fetchOpenPulls, type Pull, fetchPull, fetchBranchHead } from "./repository.ts";

export interface Member extends Branch {
  number: number;
  /** Its branch has moved past `commit`, or it is closed, so this job does not comment on it. */
  stale: boolean;
}

/**
 * What the job verifies. `notes` say what is left out, and why. `skipped` are the labelled PRs from forks, which may
 * not run here.
 */
export type Target = { notes: string[]; skipped?: number[] } & (
  | { kind: "batch"; base: Branch; members: Member[] }
  | { kind: "merged"; base: Branch; number?: number; group?: MergeGroup }
  | { kind: "nothing" }
);

/** The events on which GitHub gives the job of a fork's pull request no secrets, and a token that only reads. */
const WITHOUT_SECRETS = ["pull_request", "pull_request_review", "pull_request_review_comment"];
/** The events that only people with write access can cause, so the listed PRs are their choice. */
const BY_WRITERS = ["workflow_dispatch", "repository_dispatch", "schedule", "push"];

export const pullName = (number: number) => `#${number}`;

export async function chooseTarget(repository: Repository, event: Event, inputs: Inputs): Promise<Target> {
  const { listed, label } = inputs;
  // A merge queue applies this job's result to its own commit, whatever the list says.
  if (event.kind === "merged" && (event.group || listed.length === 0)) {
    return {
      kind: "merged",
      base: { name: event.branch, commit: event.commit },
      number: event.number,
      group: event.group,
      notes: [],
    };
  }
  if (listed.length === 0 && !label) {
    if (event.kind === "nothing-to-verify") return { kind: "nothing", notes: [event.why] };
    if (event.kind === "other") {
      throw new ConfigError(
        `A \`${event.name}\` event has no pull request. Set \`pull-requests\` or \`label\`.`,
      );
    }
  }
  return chooseBatch(repository, event, inputs);
}

/** The returned function lists a pull request and those that it is stacked on, top first. A stack ends at a trunk. */
function createStackFinder(open: Pull[], trunks: (string | undefined)[]): (pull: Pull) => Pull[] {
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

async function chooseBatch(repository: Repository, event: Event, inputs: Inputs): Promise<Target> {
  const { label } = inputs;
  const [open, defaultBranch] = [await fetchOpenPulls(repository), await repository.defaultBranch()];
  // The job's check goes on its own pull request's commit, so that is verified even if GitHub's list lacks it.
  const own = event.kind === "pull" ? await fetchOwnPull(repository, event.number, open) : undefined;
  const known = [...new Set([...open, ...(own ? [own] : [])])].sort(
    (one, other) => one.number - other.number,
  );
  const getStack = createStackFinder(open, [defaultBranch, inputs.base]);
  const getFinalBase = (pull: Pull) => (getStack(pull).at(-1) ?? pull).base;
  const listed = open.filter(({ number }) => inputs.listed.includes(number));
  const named = [...new Set([...listed, ...(own ? [own] : [])])];
  refuseUnsafe(event, named);
  const notes = await describeClosedPulls(repository, inputs.listed, known);

  const bases = [...new Set(named.map(getFinalBase))];
  if (!inputs.base && bases.length > 1) {
    throw new ConfigError(
      `The pull requests to verify are bound for ${formatList(bases)}. List those of one base, or set \`base\`.`,
    );
  }
  const base = inputs.base ?? bases[0] ?? defaultBranch;

  let wanted: Pull[] = [];
  if (label) {
    wanted = open.filter((pull) => pull.labels.includes(label.toLowerCase()) && getFinalBase(pull) === base);
    if (wanted.length === 0) notes.push("No open pull request for this base has the label.");
  } else if (inputs.listed.length === 0) {
    wanted = open.filter((pull) => own && getStack(pull).includes(own));
  }
  const skipped = wanted.filter((pull) => !pull.branch && !named.includes(pull)).map(({ number }) => number);
  for (const number of skipped) {
    notes.push(
      `${pullName(number)} comes from a fork, and is not verified here. Its own \`pull_request\` job does that, as does a run by hand that lists it in \`pull-requests\`.`,
    );
  }

  const chosen = new Set([...named, ...wanted.filter(({ branch }) => branch)].flatMap(getStack));
  const members = known
    .filter((pull) => chosen.has(pull))
    .map((pull) => {
      const commit = (pull === own && event.kind === "pull" && event.head) || pull.head;
      const parent = getStack(pull)[1];
      const on = parent && pullName(parent.number);
      return {
        number: pull.number,
        name: pullName(pull.number),
        commit,
        on,
        stale: commit !== pull.head || !pull.open,
      };
    });
  if (members.length === 0) return { kind: "nothing", notes, skipped };
  return {
    kind: "batch",
    base: { name: base, commit: await fetchBranchHead(repository, base) },
    members,
    notes,
    skipped,
  };
}

async function fetchOwnPull(repository: Repository, number: number, open: Pull[]): Promise<Pull> {
  const own = open.find((pull) => pull.number === number) ?? (await fetchPull(repository, number));
  if (!own)
    throw new Error(`GitHub does not know ${pullName(number)}, which started this job. Run it again.`);
  return own;
}

function refuseUnsafe({ name }: Event, pulls: Pull[]): void {
  const forks = pulls.filter(({ branch }) => !branch).map(({ number }) => pullName(number));
  if (forks.length === 0 || [...WITHOUT_SECRETS, ...BY_WRITERS].includes(name)) return;
  throw new ConfigError(
    `Nothing was verified. The code of ${formatList(forks)} comes from a fork, and on \`${name}\` it would run with the repository's secrets and a token that can write. Run this workflow on \`pull_request\` instead.`,
  );
}

async function describeClosedPulls(
  repository: Repository,
  listed: number[],
  known: Pull[],
): Promise<string[]> {
  const closed = listed.filter((number) => !known.some((pull) => pull.number === number));
  for (const number of closed) {
    if (await fetchPull(repository, number)) continue;
    throw new ConfigError(`\`pull-requests\` lists ${number}, and the repository has no such pull request.`);
  }
  return closed.map((number) => `${pullName(number)} is closed, and is left out.`);
}
