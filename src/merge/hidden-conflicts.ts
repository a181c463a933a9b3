import { Combiner } from "./combiner.ts";
import { compare, withoutSettled } from "./compare.ts";
import type { Batch, Branch, Pair } from "./contract.ts";
import { update } from "./update/update.ts";

/** The branch with `floor` merged in, and its own lines wherever the two really conflict. */
async function liftOnto({ mirror, author, base, settle }: Batch, branch: Branch, floor: Branch) {
  const sides = { ours: branch.commit, theirs: floor.commit, message: "Trial" };
  const request = { mirror, author, ...sides, settle: settle && { base: base.commit } };
  let result = await update(request);
  if (result.kind === "conflicts")
    result = await update({ ...request, choices: result.files.map(({ path }) => ({ side: "ours", path })) });
  return result.kind === "merged" ? { ...branch, commit: result.commit } : branch;
}

/**
 * A comparison blames a conflict on the lowest pair that has it. This finds the conflicts behind those: the ones that
 * a branch will have with what stands on the base, or on another branch, once it has been fitted onto that.
 */
export async function findHiddenConflicts(batch: Batch, conflicts: Pair[]): Promise<Pair[]> {
  if (conflicts.length === 0) return [];
  const { stacks } = await Combiner.open(batch);
  const inOrder = stacks.order.flatMap((name) => batch.branches.filter((branch) => branch.name === name));
  const found = [...conflicts];
  const isKnown = (...names: string[]) =>
    found.some(({ between }) => names.every((name) => between.includes(name)));
  for (const floor of [batch.base, ...inOrder]) {
    const standsOn = ({ name }: Branch) => floor === batch.base || stacks.isOn(name, floor.name);
    const collides = ({ name }: Branch) =>
      name !== floor.name && !stacks.isOn(floor.name, name) && isKnown(floor.name, name);
    if (!inOrder.some(collides) || !inOrder.some(standsOn)) continue;
    const branches = [];
    for (const branch of inOrder) {
      if (collides(branch)) branches.push(await liftOnto(batch, branch, floor));
      else if (standsOn(branch)) branches.push(branch);
    }
    // The lifted commits are new each time, so a cache would only fill up.
    const lifted = withoutSettled(
      await compare({ ...batch, base: floor, branches, comparisonCache: undefined }),
    );
    for (const pair of lifted.conflicts) {
      const [one, other] = pair.between;
      if (one !== floor.name && !stacks.isOn(other, one) && !isKnown(one, other)) found.push(pair);
    }
  }
  return found.slice(conflicts.length);
}
