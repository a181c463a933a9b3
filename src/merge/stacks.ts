import { withAncestors } from "../worktrees/git/ancestors.ts";
import type { Branch } from "./contract.ts";

/** Which branches are stacked on which. Every list that it returns is in merge order. */
export class Stacks {
  /** Dependencies first, then oldest. */
  readonly order: string[] = [];
  readonly #below = new Map<string, Set<string>>();

  /** `links` are pairs of a branch and what it is stacked on. One that would close a circle is ignored. */
  constructor(oldestFirst: string[], links: [string, string][]) {
    for (const name of oldestFirst) this.#below.set(name, new Set());
    for (const [child, parent] of links) {
      const beneath = this.#below.get(parent);
      if (beneath === undefined || child === parent || beneath.has(child)) continue;
      for (const [name, below] of this.#below) {
        if (name === child || below.has(child)) for (const one of [parent, ...beneath]) below.add(one);
      }
    }
    const waiting = new Set(oldestFirst);
    const isReady = (name: string) => ![...(this.#below.get(name) ?? [])].some((one) => waiting.has(one));
    for (let next; (next = [...waiting].find(isReady)) !== undefined; waiting.delete(next)) {
      this.order.push(next);
    }
  }

  isOn(child: string, parent: string): boolean {
    return this.#below.get(child)?.has(parent) ?? false;
  }

  /** All that a branch is stacked on, directly or not. */
  below(name: string): string[] {
    return this.order.filter((other) => this.isOn(name, other));
  }

  /** The branches with all that they are stacked on. */
  withParents(names: string[]): string[] {
    const all = new Set(names);
    for (const name of names) for (const other of this.#below.get(name) ?? []) all.add(other);
    return this.order.filter((name) => all.has(name));
  }

  /** The branches that none of the others is stacked on. */
  tops(names: string[]): string[] {
    return names.filter((name) => !names.some((other) => this.isOn(other, name)));
  }
}

/** `history` has the parents of each commit that the base lacks. Nothing is stacked on a branch that is merged already. */
export function findStacks(branches: Branch[], history: Map<string, string[]>): Stacks {
  const open = branches.filter(({ commit }) => history.has(commit));
  const byHistory: [string, string][] = [];
  const declared: [string, string][] = [];
  const sameCommit: [string, string][] = [];
  for (const [index, child] of open.entries()) {
    const ancestors = withAncestors(history.get(child.commit) ?? [], history);
    for (const [otherIndex, other] of open.entries()) {
      if (ancestors.has(other.commit)) byHistory.push([child.name, other.name]);
      else if (child.on === other.name) declared.push([child.name, other.name]);
      else if (child.commit === other.commit && otherIndex < index) sameCommit.push([child.name, other.name]);
    }
  }
  return new Stacks(
    branches.map(({ name }) => name),
    [...byHistory, ...declared, ...sameCommit],
  );
}
