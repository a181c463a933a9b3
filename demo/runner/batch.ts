import { isWeakened } from "./evidence.ts";
import type { Maintainer } from "./maintainer.ts";
import { parseCells } from "../terminal/markdown.ts";
import type { Demo } from "./run-demo.ts";
import { isIdle, type Thread } from "./status-comment.ts";

type Check = Awaited<ReturnType<Maintainer["checks"]>>[number];
type Pull = Awaited<ReturnType<Maintainer["pulls"]>>[number];

/** Comments that can come while a landing is under way, and do not end it. */
const PROGRESS_COMMENT =
  /^(Landing #|The landing (waits|goes on)|This was landed as|(@\S+ )?Thread `|This PR conflicts or fails together)/m;

const PROBLEM = /^(Tests fail|Conflicts|Weakens)/;

/** The text of a `coppice / together` check, without links and commands: nobody can type those into the demo. */
export function formatVerdict({ output }: Check): string {
  const [finding = ""] = (output.summary ?? "").split("\n\nThe [batch report]");
  return `**${output.title}.** ${finding.replaceAll(/(?<=\.) (On a PR that Coppice opened, )?`\/.*$/gm, "")}`;
}

/** A PR that is stacked on one outside the batch is outside it too. */
function keepOnDefaultBranch(pulls: Pull[]): Pull[] {
  const kept = pulls.filter(
    ({ base }) => base.ref === base.repo.default_branch || pulls.some(({ head }) => head.ref === base.ref),
  );
  return kept.length === pulls.length ? kept : keepOnDefaultBranch(kept);
}

/**
 * Whether the batch is fully verified: its report lists the current heads, and each PR shows its verdict. A
 * repair is queued in the same step as the verdict, so no repair will follow for a thread that is idle by then.
 */
export async function isBatchDone({ maintainer }: Demo, threads: Thread[]): Promise<boolean> {
  if (!threads.every(isIdle)) return false;
  const ready = [];
  for (const pull of await maintainer.pulls())
    if (pull.state === "open" && !pull.draft && !(await isWeakened(maintainer, pull.head.sha)))
      ready.push(pull);
  const pulls = keepOnDefaultBranch(ready);
  const base = pulls[0]?.base.repo.default_branch;
  if (base === undefined) return true;
  for (const { head } of pulls) {
    const [check] = await maintainer.checks(head.sha, "together");
    if (!check?.conclusion) return false;
  }
  const [report] = await maintainer.checks(await maintainer.tip(base), "batch report");
  const rows = (report?.output.summary ?? "").split("\n").map(parseCells);
  return pulls.every(({ number, head }) => {
    const [, testedHead, verdict] = rows.find(([name]) => name === `#${number}`) ?? [];
    const shown = threads.find(({ pull }) => pull === number)?.together;
    // In a busy repository, a status has that row only for a problem.
    const isShown = shown === undefined ? !PROBLEM.test(verdict ?? "") : shown === verdict;
    return testedHead === head.sha && isShown;
  });
}

/** Posts a `/land` and shows Coppice's replies. Returns the last one, which is the result or the refusal. */
export async function askToLand({ screen, maintainer, until }: Demo, pull: number, command: string) {
  let known = (await maintainer.readComments(pull)).notices.length;
  await maintainer.comment(pull, command);
  screen.item(`PR #${pull}`, command, "bold");
  return until("the landing", async () => {
    const fresh = (await maintainer.readComments(pull)).notices.slice(known);
    known += fresh.length;
    for (const notice of fresh)
      screen.quote(notice.replaceAll(/(?<=\.) `\/land` tries again\.|; `\/land stop` [\w ]+/g, ""));
    return fresh.find((notice) => !PROGRESS_COMMENT.test(notice));
  });
}
