/** A PR of a batch, as the plan of repairs sees it. */
export interface PlannedPull {
  number: number;
  /** The PR that it is stacked on. */
  on?: number;
  /** The search did not leave it out. */
  isTaken: boolean;
  /**
   * `never`: no automatic repair may change it. `unless-it-lands`: it is on its way into the base, so it is repaired
   * only if it collides with what it is based on.
   */
  moves: "freely" | "unless-it-lands" | "never";
  /** It is left out for a fault of its own, which no merge repairs. */
  isBroken?: boolean;
  /** The PRs that it really conflicts with, or fails with. */
  collidesWith: number[];
  /** Set if it collides with the base. `lackedBy` are the PRs that lack that part of the base. */
  withBase?: { lackedBy: number[] };
}

/** `onto` is a PR, or undefined for the base. */
export type Turn =
  | { kind: "repair"; onto?: number }
  /** It cannot move. A person may put it on `onto`. */
  | { kind: "stays"; onto?: number }
  /** `repaired`: the turn of these comes first. `landed`: no one branch holds all that it collides with. */
  | { kind: "waits"; until: "repaired" | "landed"; pulls: number[] };

/**
 * Decides which PRs are repaired now, and on what. `pulls` are oldest first.
 *
 * The PRs stand in one order, and each gives way only to those ahead of it. It is repaired when none of those that it
 * collides with will change any more, on the one whose stack holds them all. So it is repaired once, the first is
 * never repaired for another's sake, and nothing waits in a circle.
 */
export function planRepairs(pulls: PlannedPull[]): Map<number, Turn> {
  const byNumber = new Map(pulls.map((pull) => [pull.number, pull]));
  /** A PR and those below it, the lowest first. */
  function listStack(number: number | undefined): PlannedPull[] {
    const stack: PlannedPull[] = [];
    let pull = byNumber.get(number ?? 0);
    for (; pull && !stack.includes(pull); pull = byNumber.get(pull.on ?? 0)) stack.unshift(pull);
    return stack;
  }
  // A PR that passes and will not move goes first. A repair ahead of it would leave it out.
  const fixed = pulls.filter(({ isTaken, moves }) => isTaken && moves !== "freely");
  const order = new Set([...fixed, ...pulls].flatMap(({ number }) => listStack(number)));

  const turns = new Map<number, Turn>();
  const ahead: PlannedPull[] = [];
  const changing = new Set<PlannedPull>();
  for (const pull of order) {
    const { number, isTaken, moves, withBase } = pull;
    const below = listStack(number).slice(0, -1);
    // Nobody waits for a PR that stays out, or for what is stacked on it.
    if (pull.isBroken || below.some((other) => !ahead.includes(other))) continue;
    const rivals = ahead.filter(
      (other) => pull.collidesWith.includes(other.number) || other.collidesWith.includes(number),
    );
    const isBlocked = below.some((other) => changing.has(other));
    const isOut = !isTaken && !isBlocked && (rivals.length > 0 || withBase !== undefined);
    const top = rivals.findLast((rival) =>
      [...rivals, ...below].every((other) => listStack(rival.number).includes(other)),
    );
    const cannotLand = withBase !== undefined || rivals.some((rival) => below.includes(rival));
    const stays = moves === "never" || (moves === "unless-it-lands" && !cannotLand);
    if (isOut && stays) turns.set(number, { kind: "stays", onto: (top ?? rivals[0])?.number });
    if (moves === "never" && !isTaken) continue;
    ahead.push(pull);
    if (isBlocked || isOut || rivals.length > 0) changing.add(pull);
    if (!isOut || stays) continue;

    const first = rivals.findLast((rival) => changing.has(rival));
    const fits = top ? !withBase?.lackedBy.includes(top.number) : rivals.length + below.length === 0;
    if (first) turns.set(number, { kind: "waits", until: "repaired", pulls: [first.number] });
    else if (fits) turns.set(number, { kind: "repair", onto: top?.number });
    else {
      const awaited = ahead.filter((other) => rivals.includes(other) || below.includes(other));
      turns.set(number, { kind: "waits", until: "landed", pulls: awaited.map((other) => other.number) });
    }
  }
  return turns;
}
