import { formatVerdict } from "../../runner/batch.ts";
import { formatChanges } from "../../runner/changes.ts";
import { followThreads } from "../../runner/follow.ts";
import type { Demo } from "../../runner/run-demo.ts";
import { isIdle } from "../../runner/status-comment.ts";
import { claim, type Pulls, requirePulls, expectedSummary, fetchPullSummary } from "./claims.ts";
import { COUNT, REPAIRED } from "../scripts/fixes.ts";

/** Of a long log, the lines that lead up to its first error. */
function formatExcerpt(log: string): string {
  const lines = log.split("\n").filter((line) => !line.startsWith("```"));
  const error = lines.findIndex((line) => line.includes("SyntaxError"));
  const shown = error < 0 ? lines : lines.slice(Math.max(0, error - 2), error + 1);
  return `From its log of ${lines.length} lines:\n\n\`\`\`\n${shown.join("\n")}\n\`\`\``;
}

export async function showFailureTogether(demo: Demo, { slug, shorten, count }: Pulls): Promise<void> {
  const { screen, maintainer, until } = demo;
  screen.heading("2. Coppice merges the three in private, and runs the tests on the result");
  // The check runs of the first head outlast a repair, which replaces the verdict in the status comment.
  const fetchChecks = async (pull: number) =>
    maintainer.checks((await maintainer.commits(pull))[0]?.sha ?? "", "together");
  const waitForVerdicts = (pull: number) =>
    until("`coppice / together`", async () => {
      const verdicts = (await fetchChecks(pull)).filter(({ conclusion }) => conclusion !== null);
      return verdicts.length > 0 && verdicts;
    });
  const newer = await until("the verdict", async () =>
    (await fetchChecks(count)).findLast(({ conclusion }) => conclusion !== null),
  );
  const [older, unrelated] = [await waitForVerdicts(slug), await waitForVerdicts(shorten)];

  screen.item(`PR #${count}`, `\`coppice / together\`: ${newer.conclusion}`, "red");
  screen.quote(`${formatVerdict(newer)}\n\n${formatExcerpt(newer.output.text ?? "")}`);
  for (const [pull, [check]] of [
    [slug, older],
    [shorten, unrelated],
  ] as const) {
    screen.item(`PR #${pull}`, `\`coppice / together\`: ${check?.conclusion}`, "green");
  }

  screen.verbatim("");
  const files = [...(await maintainer.files(slug)), ...(await maintainer.files(count))];
  claim(
    demo,
    `PR #${slug} renames words(), and PR #${count} starts to call it. They share no file, so git sees no conflict.`,
    files,
    [...new Set(files)],
  );
  claim(
    demo,
    `PR #${count} is the newer of the two, so its check fails, with the other's number and the log.`,
    [
      newer.conclusion,
      /It and #(\d+) pass alone, and fail together/.exec(newer.output.summary ?? "")?.[1],
      /does not provide an export named '(\w+)'/.exec(newer.output.text ?? "")?.[1],
      older[0]?.conclusion,
    ],
    ["failure", String(slug), "words", "success"],
  );
  claim(
    demo,
    `PR #${shorten} has no part in it, and stays green.`,
    [...new Set(unrelated.map(({ conclusion }) => conclusion))],
    ["success"],
  );
}

export async function repair(demo: Demo, { issues, slug, count }: Pulls): Promise<void> {
  const { screen, maintainer } = demo;
  screen.heading(
    `3. Unasked, Coppice stacks PR #${count} on PR #${slug}, and gives its agent the log and the diff`,
  );
  requirePulls(
    await followThreads(demo, issues.slice(2), "the repair", (all) =>
      all.every((thread) => isIdle(thread) && (thread.runs > 1 || thread.state !== "in-review")),
    ),
  );

  const [parent, child] = [await maintainer.pull(slug), await maintainer.pull(count)];
  const changes = await maintainer.changes(child.head.sha);
  screen.verbatim("");
  screen.say("The agent's commit:");
  screen.quote(formatChanges(changes));
  screen.verbatim("");
  claim(
    demo,
    `PR #${count} is stacked on PR #${slug}, shows only its own change, and passes on top of it.`,
    [child.base.ref, await fetchPullSummary(demo, count), changes.map(({ filename }) => filename)],
    [parent.head.ref, expectedSummary(COUNT), Object.keys(REPAIRED.change)],
  );
}
