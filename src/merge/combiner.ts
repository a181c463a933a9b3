import type { CommitFacts } from "../worktrees/contract.ts";
import type { Batch } from "./contract.ts";
import { pathsInConflict, readable } from "./paths.ts";
import { findStacks, type Stacks } from "./stacks.ts";

/** The base with some branches merged into it. It goes on past a conflict, and then holds the markers. */
export interface Combination extends CommitFacts {
  /** The files in conflict in its last merge, when that was not clean. */
  conflict?: string[];
  /** The files in conflict in any of its merges, when one was not clean. */
  troubled?: string[];
}

/** Merges a batch's branches, each sequence once. Commits take the time of their newer parent, so ids repeat. */
export class Combiner {
  readonly #made = new Map<string, Combination>();

  private constructor(
    readonly batch: Batch,
    readonly stacks: Stacks,
    private readonly base: CommitFacts,
    private readonly tips: Map<string, CommitFacts>,
    private readonly history: Map<string, string[]>,
  ) {}

  static async open(batch: Batch): Promise<Combiner> {
    const { plumbing } = batch.mirror;
    const given = batch.branches.filter(
      ({ name }, index, all) => all.findIndex((other) => other.name === name) === index,
    );
    const facts = await plumbing.describe([batch.base, ...given].map(({ commit }) => commit));
    const base = known(facts, batch.base.commit);
    const tips = new Map(given.map(({ name, commit }) => [name, known(facts, commit)]));
    const branches = given.map((branch) => ({ ...branch, commit: known(tips, branch.name).commit }));
    const history = await plumbing.history(
      base.commit,
      branches.map(({ commit }) => commit),
    );
    return new Combiner(batch, findStacks(branches, history), base, tips, history);
  }

  tip(name: string): string {
    return known(this.tips, name).commit;
  }

  /** `names` are in the order of the merges, with all that they are stacked on. */
  async combine(names: string[]): Promise<Combination> {
    const name = names.at(-1);
    if (name === undefined) return this.base;
    const key = JSON.stringify(names);
    const made = this.#made.get(key) ?? (await this.#merge(names.slice(0, -1), name));
    this.#made.set(key, made);
    return made;
  }

  /** For each pair of commits, the files in conflict, or nothing when they merge cleanly. */
  async conflicts(pairs: [string, string][]): Promise<(string[] | undefined)[]> {
    const merges = await this.batch.mirror.plumbing.merges(pairs);
    return merges.map((merge, index) =>
      merge.clean ? undefined : pathsInConflict(merge, pairs[index] ?? []).map(readable),
    );
  }

  /** The files that a branch changes, beyond those that it is stacked on. */
  async ownFiles(name: string): Promise<string[]> {
    const below = this.stacks.below(name);
    const before = await this.combine(below);
    const after = await this.combine([...below, name]);
    const changes = await this.batch.mirror.changes(before.commit, after.commit);
    return changes.flatMap(({ path, from }) => (from === undefined ? [path] : [from, path]));
  }

  async #merge(earlier: string[], name: string): Promise<Combination> {
    const { mirror, author } = this.batch;
    const onto = await this.combine(earlier);
    const tip = known(this.tips, name);
    if (!this.history.has(tip.commit) || earlier.some((other) => this.tip(other) === tip.commit)) {
      return { ...onto, conflict: undefined };
    }
    const parents: [string, string] = [onto.commit, tip.commit];
    const [merge] = await mirror.plumbing.merges([parents]);
    if (merge === undefined) throw new Error(`Git gave no result for the merge of ${name}.`);
    const time = Math.max(onto.time, tip.time);
    const commit = await mirror.commit(merge.tree, parents, `Merge ${name}`, author, time);
    const conflict = merge.clean ? undefined : pathsInConflict(merge, parents).map(readable);
    const troubled = conflict === undefined ? onto.troubled : [...(onto.troubled ?? []), ...conflict];
    return { commit, tree: merge.tree, time, conflict, troubled };
  }
}

function known(facts: Map<string, CommitFacts>, key: string): CommitFacts {
  const found = facts.get(key);
  if (found === undefined) throw new Error(`${key} is not in the batch.`);
  return found;
}
