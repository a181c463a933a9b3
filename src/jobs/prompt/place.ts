import { section } from "../../agents/prompt.ts";
import type { Thread } from "../../threads/model/documents.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import type { StartingPoint } from "../run/starting-point.ts";

/** The latest commit of the base that the work holds. A person or the agent may have merged the base since it began. */
export async function findBaseCommit(
  mirror: Mirror,
  { base, baseTip, work }: StartingPoint,
): Promise<string> {
  if (!baseTip || baseTip === base.commit) return base.commit;
  const fork = await mirror.mergeBase(baseTip, work.head);
  return fork && fork !== base.commit && (await mirror.isAncestor(base.commit, fork)) ? fork : base.commit;
}

function describePull({ kind, pull, source }: Thread, base: string): string | false {
  if (kind) return false;
  if (pull)
    return `Your pull request is #${pull.number}${pull.state === "open" ? "" : `, which is ${pull.state}`}.`;
  const began =
    source &&
    "pull" in source &&
    `You began from the commits of #${source.pull}, whose branch stays as it is. `;
  return `${began || ""}You have no pull request yet. Coppice opens one into \`${base}\` when you have finished.`;
}

/** The facts that change from run to run. */
export function describePlace(thread: Thread, { work, base }: StartingPoint, baseCommit: string): string {
  const sentences = [
    `You are the agent of thread ${thread.id}. The current folder is a git worktree of your own, on branch \`${thread.branch}\` at commit ${work.head}${work.files === work.head ? "" : ", with uncommitted changes"}.`,
    work.files === baseCommit
      ? `That is a commit of your base, \`${base.branch}\`.`
      : `Your base is \`${base.branch}\` at commit ${baseCommit}; \`git diff\` with that commit shows the work so far.`,
    "The base's branch and the tags are here, as in a clone.",
    describePull(thread, base.branch),
  ];
  return section("Where you are", sentences.filter(Boolean).join(" "));
}
