import type { CommitInfo, ScratchCommit } from "../worktrees/contract.ts";
import { withAncestors } from "../worktrees/git/ancestors.ts";
import { zip } from "./batching.ts";
import type { Batch, Conflicts, Settlement } from "./contract.ts";
import { type Settled, Settler } from "./settle/settler.ts";
import { findStacks, type Stacks } from "./stacks.ts";

/** Each settled file is held in memory until its pairs are done. */
const PAIRS_AT_ONCE = 500;

/** The base with some branches merged into it. Merging continues past a conflict, and the files then contain markers. */
interface Combination extends CommitInfo {
  /** The files in conflict in its last merge, when that was not clean. */
  conflict?: string[];
  /** The files in conflict in any of its merges, when one was not clean. */
  conflicted?: string[];
  /** What was settled in any of its merges. */
  settled?: Settlement[];
  /** What was settled in its last merge. */
  justSettled?: Settlement[];
}

/** The last merge of a sequence. */
interface Step {
  key: string;
  name: string;
  onto: Combination;
  parents: [string, string];
  time: number;
}

/** Merges a batch's branches, each sequence once. Commits take the time of their newer parent, so ids repeat. */
export class Combiner {
  readonly #combinations = new Map<string, Combination>();
  readonly #settler: Settler;
  /** Callers take turns, so that no sequence is merged, or locked, twice. */
  #turn: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly batch: Batch,
    readonly stacks: Stacks,
    readonly base: CommitInfo,
    private readonly tips: Map<string, CommitInfo>,
    private readonly history: Map<string, string[]>,
    private readonly isScratch = false,
  ) {
    this.#settler = new Settler(batch.mirror, base.commit, batch.settle);
  }

  static async open(batch: Batch): Promise<Combiner> {
    const { plumbing } = batch.mirror;
    const given = batch.branches.filter(
      ({ name }, index, all) => all.findIndex((other) => other.name === name) === index,
    );
    const described = await plumbing.describe([batch.base, ...given].map(({ commit }) => commit));
    const base = getOrThrow(described, batch.base.commit);
    const tips = new Map(given.map(({ name, commit }) => [name, getOrThrow(described, commit)]));
    const branches = given.map((branch) => ({ ...branch, commit: getOrThrow(tips, branch.name).commit }));
    const history = await plumbing.history(
      base.commit,
      branches.map(({ commit }) => commit),
    );
    return new Combiner(batch, findStacks(branches, history), base, tips, history);
  }

  /**
   * A combiner whose commits are far cheaper, but have no author, message or signature, and no lockfile made again. So
   * they must never be pushed or verified.
   */
  forScratch(): Combiner {
    return new Combiner(this.batch, this.stacks, this.base, this.tips, this.history, true);
  }

  tip(name: string): string {
    return getOrThrow(this.tips, name).commit;
  }

  /** The commits that these branches have and the base lacks. */
  newCommits(names: string[]): string[] {
    const tips = names.map((name) => this.tip(name));
    return [...withAncestors(tips, this.history)].filter((commit) => this.history.has(commit));
  }

  /** `names` are in the order of the merges, with all that they are stacked on. */
  async combine(names: string[]): Promise<Combination> {
    await this.prepare([names]);
    return this.#combination(names);
  }

  /** Makes many combinations at once, with one git process for the last merges of all of them. */
  async prepare(sequences: string[][]): Promise<void> {
    if (sequences.every((names) => this.#combinations.has(JSON.stringify(names)))) return;
    const prepared = this.#turn.then(() => this.#prepare(sequences));
    this.#turn = prepared.catch(() => {});
    await prepared;
  }

  async #prepare(sequences: string[][]): Promise<void> {
    const distinct = new Map(sequences.map((names) => [JSON.stringify(names), names]));
    const wanted = [...distinct].filter(([key, names]) => names.length > 0 && !this.#combinations.has(key));
    if (wanted.length === 0) return;
    await this.#prepare(wanted.map(([, names]) => names.slice(0, -1)));
    const steps: Step[] = [];
    for (const [key, names] of wanted) {
      const [earlier, name = ""] = [names.slice(0, -1), names.at(-1)];
      const onto = this.#combination(earlier);
      const tip = getOrThrow(this.tips, name);
      if (!this.history.has(tip.commit) || earlier.some((other) => this.tip(other) === tip.commit)) {
        this.#combinations.set(key, { ...onto, conflict: undefined, justSettled: undefined });
      } else {
        const time = Math.max(onto.time, tip.time);
        steps.push({ key, name, onto, parents: [onto.commit, tip.commit], time });
      }
    }
    await this.#merge(steps);
  }

  /** The conflicts of each pair of commits, the older first. */
  async conflicts(pairs: [string, string][]): Promise<Conflicts[]> {
    const found = [];
    for (let start = 0; start < pairs.length; start += PAIRS_AT_ONCE) {
      const results = await this.#settle(pairs.slice(start, start + PAIRS_AT_ONCE));
      found.push(...results.map(({ conflict = [], settled }) => ({ real: conflict, settled })));
    }
    return found;
  }

  async #settle(pairs: [string, string][]): Promise<Settled[]> {
    const merges = await this.batch.mirror.plumbing.mergePairs(pairs);
    return this.#settler.settle(
      zip(pairs, merges).map(([parents, merge]) => ({ merge, parents, older: "ours" })),
    );
  }

  #combination(names: string[]): Combination {
    return names.length === 0 ? this.base : getOrThrow(this.#combinations, JSON.stringify(names));
  }

  async #merge(steps: Step[]): Promise<void> {
    const results = [];
    for (const [{ onto }, result] of zip(steps, await this.#settle(steps.map(({ parents }) => parents)))) {
      results.push(this.isScratch || onto.conflicted ? result : await this.#settler.finish(result));
    }
    const trees = await this.batch.mirror.plumbing.replaceFiles(results);
    const merged = zip(zip(steps, results), trees).map(([[step, result], tree]) => ({
      ...step,
      ...result,
      tree,
    }));
    for (const [step, commit] of zip(merged, await this.#commit(merged))) {
      const { key, onto, conflict, settled: justSettled, tree, time } = step;
      const conflicted = conflict === undefined ? onto.conflicted : [...(onto.conflicted ?? []), ...conflict];
      const isNew = (one: Settlement) =>
        !onto.settled?.some(({ path, how }) => path === one.path && how === one.how);
      const settled =
        justSettled.length === 0 ? onto.settled : [...(onto.settled ?? []), ...justSettled.filter(isNew)];
      this.#combinations.set(key, { commit, tree, time, conflict, conflicted, settled, justSettled });
    }
  }

  async #commit(merged: (Step & ScratchCommit)[]): Promise<string[]> {
    const { mirror, author } = this.batch;
    if (this.isScratch) return mirror.plumbing.writeScratchCommits(merged);
    const commits = [];
    for (const { name, tree, parents, time } of merged) {
      commits.push(await mirror.commit(tree, parents, `Merge ${name}`, author, time));
    }
    return commits;
  }
}

function getOrThrow<Value>(values: Map<string, Value>, key: string): Value {
  const found = values.get(key);
  if (found === undefined) throw new Error(`${key} is not in the batch.`);
  return found;
}
