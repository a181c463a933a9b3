import type { Maintainer } from "./maintainer.ts";
import { parseCells } from "../terminal/markdown.ts";
import type { Demo } from "./run-demo.ts";
import { isIdle, type Thread } from "./status-comment.ts";

type Check = Awaited<ReturnType<Maintainer["checks"]>>[number];

/** Comments that can come while a landing is under way, and do not end it. */
const PROGRESS_COMMENT =
  /^(Landing #|The landing waits|This was landed as|(@\S+ )?Thread `|This PR does not fit)/m;

/** The finding of a `coppice / together`, without its links and the commands, which nobody can type into the demo. */
export function formatVerdict({ output }: Check): string {
  const [finding = ""] = (output.summary ?? "").split("\n\nThe [batch report]");
  return `**${output.title}.** ${finding.replaceAll(/(?<=\.) `\/.*$/gm, "")}`;
}

/**
 * Whether the batch has come to rest: its report lists the present heads, and each thread has been told its verdict.
 * A repair is queued in the same step as that, so a thread that rests then has none to come.
 */
export async function isBatchDone({ maintainer }: Demo, threads: Thread[]): Promise<boolean> {
  if (!threads.every(isIdle)) return false;
  const members = (await maintainer.pulls()).filter(({ state, draft }) => state === "open" && !draft);
  const base = members[0]?.base.repo.default_branch;
  if (base === undefined) return true;
  const [report] = await maintainer.checks(await maintainer.tip(base), "batch report");
  const rows = (report?.output.summary ?? "").split("\n").map(parseCells);
  return members.every(({ number, head }) => {
    const [, judged, verdict] = rows.find(([name]) => name === `#${number}`) ?? [];
    return judged === head.sha && verdict === threads.find(({ pull }) => pull === number)?.together;
  });
}

/** Comments a `/land`, and shows Coppice's answers. Gives the last, which is its result or its refusal. */
export async function askToLand({ screen, maintainer, until }: Demo, pull: number, command: string) {
  let known = (await maintainer.heard(pull)).notices.length;
  await maintainer.comment(pull, command);
  screen.item(`PR #${pull}`, command, "bold");
  return until("the landing", async () => {
    const news = (await maintainer.heard(pull)).notices.slice(known);
    known += news.length;
    for (const notice of news) screen.quote(notice.replaceAll(/(?<=\.) `\/land(?: stop)?` st\w+ \w+\./g, ""));
    return news.find((notice) => !PROGRESS_COMMENT.test(notice));
  });
}
