import { createHash } from "node:crypto";
import type { Outcome, SearchRequest, Trial } from "./contract.ts";
import type { Built } from "./findings.ts";
import { chooseTrials, matters, type Need, type Wanted } from "./needs.ts";
import { lookUp, type Memory } from "./remember.ts";
import { Slots } from "./slots.ts";

export type TrialDeps = Pick<SearchRequest, "check" | "onOutcome" | "finished" | "maxRuns" | "jobs">;

/** Turns needs into runs. All that it asks for follows from the outcomes and their order, so a replay asks for the same. */
export class Trials {
  runs = 0;
  /** The trials under way, each with the clock of the findings when it was asked for. */
  readonly #open = new Map<Trial, number>();
  readonly #counts = new Map<string, number>();
  readonly #slots: Slots;
  readonly #jobs: number;
  #finished: NonNullable<TrialDeps["finished"]>;

  constructor(
    private readonly deps: TrialDeps,
    private readonly memory: Memory,
  ) {
    this.#jobs = deps.jobs ?? 1;
    this.#slots = new Slots(deps.check, this.#jobs);
    this.#finished = deps.finished ?? [];
  }

  /** Adds something to the findings. Returns false if nothing is needed, or the runs are used up. */
  async advance(needs: Need[]): Promise<boolean> {
    const { getSet } = this.memory.findings;
    const running = [...this.#open.keys()].filter((trial) => matters(trial, needs));
    const chosen = chooseTrials(needs, running, this.#jobs);
    const unseen = chosen.filter(({ names }) => getSet(names) === undefined);
    for (const { names } of unseen) await lookUp(this.memory, names);
    if (unseen.length > 0) return true;

    for (const trial of this.#open.keys()) if (!running.includes(trial)) this.#open.delete(trial);
    for (const wanted of chosen) {
      const set = getSet(wanted.names);
      if (!set) throw new Error(`${wanted.names.join(", ")} were tried, and now cannot be merged.`);
      const isRunning = [...this.#open.keys()].some(({ tree }) => tree === set.tree);
      if (!isRunning && this.runs < this.deps.maxRuns) this.#ask(set, wanted);
    }
    if (this.#open.size === 0) return false;
    const { trial, outcome } = this.#replay() ?? (await this.#slots.next([...this.#open.keys()]));
    await this.#take(trial, outcome);
    return true;
  }

  close = () => this.#slots.close();

  #ask(set: Built, { only, without, ahead }: Wanted): void {
    const { findings } = this.memory;
    const failed = findings.fails(set.names, only);
    // A whole run may follow the failure of a few tests.
    const last = failed ? failed.last : findings.listRuns(set.names).at(-1);
    const repeat = Boolean(failed || (!only && last?.failing?.length));
    const unexplained = only ? undefined : last?.unexplained;
    const purpose = {
      repeat,
      fresh: repeat || without !== undefined,
      ...(without !== undefined && { without }),
      ...(only && { only }),
      ...(ahead && { ahead }),
      ...(unexplained && { unexplained }),
    };
    const kind = `${set.tree}:${createHash("sha256").update(JSON.stringify(purpose)).digest("hex").slice(0, 8)}`;
    const count = (this.#counts.get(kind) ?? 0) + 1;
    this.#counts.set(kind, count);
    this.#open.set({ ...set, ...purpose, key: `${kind}:${count}` }, findings.clock);
    this.runs++;
  }

  #replay(): { trial: Trial; outcome: Outcome } | undefined {
    for (const stored of this.#finished) {
      const trial = [...this.#open.keys()].find(({ key }) => key === stored.key);
      if (!trial) continue;
      this.#finished = this.#finished.filter((other) => other !== stored);
      return { trial, outcome: stored.outcome };
    }
    // The earlier try went another way, perhaps because the cache has changed.
    this.runs += this.#finished.length;
    this.#finished = [];
    return undefined;
  }

  async #take(trial: Trial, given: Outcome): Promise<void> {
    const { findings, cache } = this.memory;
    this.deps.onOutcome?.(trial, given);
    const outcome = { ...given, passed: given.passed && !given.cutShort && !given.weakened };
    const flaky = findings.record(trial, this.#open.get(trial) ?? 0, outcome);
    this.#open.delete(trial);
    if (outcome.passed && !trial.only) await cache.set(trial.tree, { ...outcome, ...(flaky && { flaky }) });
  }
}
