import { getTip } from "../git/refs.ts";
import { isAncestor } from "../git/history.ts";
import { findQueueEntry, listPulls, timestamp, type Pull, type Repo } from "../state/state.ts";
import { findStack, type Stack } from "../state/merges.ts";
import type { User } from "../state/accounts.ts";
import { ApiError, orThrow, validationError } from "../api-error.ts";
import { stackPositionView } from "../views/pulls.ts";
import { emitIssueEvent } from "../webhooks/emit.ts";
import { rebase, unlessRefused } from "./merge-commits.ts";
import { retarget } from "./pulls.ts";
import { moveRef } from "./refs.ts";

const MAX_SIZE = 100;

const refuse = (message: string) => validationError("PullRequestStack", { message });
const listUnmerged = ({ pulls }: Stack<Pull>) => pulls.filter(({ merged }) => !merged);

/** The pull requests with these numbers, if each is based on the one before it, and the first on `below`. */
function requireChain(repo: Repo, numbers: number[], below: Pull[] = []) {
  if (below.length + numbers.length > MAX_SIZE)
    throw refuse(`A stack has ${MAX_SIZE} pull requests at most.`);
  const chain = [...below];
  for (const number of numbers) {
    const pull = listPulls(repo).find((each) => each.number === number);
    const parent = chain.at(-1);
    if (!pull || pull.closed) throw refuse(`#${number} is not an open pull request.`);
    if (pull.head.repo !== repo) throw refuse(`#${number} is from another repository.`);
    if (findStack(repo, pull) || chain.includes(pull)) throw refuse(`#${number} is already in a stack.`);
    if (parent && pull.base.ref !== parent.head.ref)
      throw refuse(`#${number} is not based on #${parent.number}.`);
    chain.push(pull);
  }
  return chain.slice(below.length);
}

function append(repo: Repo, user: User, stack: Stack<Pull>, pulls: Pull[]) {
  stack.pulls.push(...pulls);
  for (const pull of pulls)
    emitIssueEvent(repo, user, pull, "stacked", { stack: stackPositionView(repo, pull) });
  return stack;
}

export function createStack(repo: Repo, user: User, numbers: number[]) {
  const pulls = requireChain(repo, numbers);
  const base = orThrow(pulls[0]).base.ref;
  const stack = {
    id: repo.github.nextId(),
    number: repo.stacks.length + 1,
    base,
    createdAt: timestamp(),
    pulls: [],
  };
  repo.stacks.push(stack);
  return append(repo, user, stack, pulls);
}

export const addToStack = (repo: Repo, user: User, stack: Stack<Pull>, numbers: number[]) =>
  append(repo, user, stack, requireChain(repo, numbers, stack.pulls));

/** Merged and queued pull requests stay. */
export function unstack(repo: Repo, stack: Stack<Pull>) {
  const locked = stack.pulls.filter((pull) => pull.merged ?? findQueueEntry(repo, pull));
  if (locked.length === stack.pulls.length) throw refuse("No pull request can be removed from this stack.");
  stack.pulls = locked;
}

/** What a merge of the pull request merges, from the bottom up. Each must contain the head of the one before. */
export function listDownstack(repo: Repo, pull: Pull) {
  const stack = findStack(repo, pull);
  if (!stack || pull.merged) return [pull];
  const unmerged = listUnmerged(stack);
  const pulls = unmerged.slice(0, unmerged.indexOf(pull) + 1);
  for (const [index, { head, number }] of pulls.entries()) {
    const below = pulls[index - 1];
    if (below && !isAncestor(repo, below.head.sha, head.sha))
      throw new ApiError(405, `The stack must be rebased: #${number} is behind #${below.number}.`);
  }
  return pulls;
}

/** After a partial merge, GitHub retargets the next pull request and force-pushes a rebase of all that are left. */
export function restack(repo: Repo, user: User, stack: Stack<Pull>) {
  const rest = listUnmerged(stack);
  const [next] = rest;
  if (!next || next.closed || findQueueEntry(repo, next)) return;
  // All commits are made first, since moving a branch changes which commits belong to the pull request above it.
  const moves = [];
  let tip = getTip(repo, stack.base);
  for (const pull of rest) {
    const onto = tip;
    // From a conflict upwards, the branches stay as they are.
    tip = onto && !pull.closed ? unlessRefused(() => rebase(repo, pull, onto)) : undefined;
    if (tip) moves.push({ ref: `refs/heads/${pull.head.ref}`, tip });
  }
  unlessRefused(() => retarget(repo, user, next, stack.base));
  for (const move of moves) moveRef(repo, user, move.ref, move.tip);
}
