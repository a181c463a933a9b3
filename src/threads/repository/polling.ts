// How much one look at GitHub reads. Its limit of 900 requests a minute also counts those that cost no quota.

/** With webhooks, a repository with no open thread is read only once in this many rounds. */
const IDLE_ROUNDS = 6;
/** For each installation. It leaves two thirds of GitHub's limit for the work. */
const IDLE_READS_PER_MINUTE = 300;
/** For each repository and poll. Reading a commit's results takes two requests. */
const MAX_CI_READS = { recent: 20, older: 2 };

/** At most `max` of the items, so that each has its turn as `count` goes up. */
function takeTurns(ids: number[], max: number, count: number): number[] {
  const rounds = Math.ceil(ids.length / max);
  return ids.toSorted((one, other) => one - other).filter((_, index) => (index + count) % rounds === 0);
}

/** Which of an installation's repositories with no open thread to read in this round. A start reads all. */
export function pickIdleRepositories(ids: number[], { count, poll }: { count: number; poll?: number }) {
  if (count === 0) return ids;
  if (poll === undefined) return ids.filter((id) => (id + count) % IDLE_ROUNDS === 0);
  return takeTurns(ids, Math.ceil((IDLE_READS_PER_MINUTE * poll) / 60_000), count);
}

/** The issues whose PRs' CI to read in this round. With webhooks, only those that changed recently. */
export function pickIssuesForCi(issues: Record<"recent" | "older", number[]>, pollCount?: number): number[] {
  if (pollCount === undefined) return issues.recent;
  return [
    ...takeTurns(issues.recent, MAX_CI_READS.recent, pollCount),
    ...takeTurns(issues.older, MAX_CI_READS.older, pollCount),
  ];
}
