import { formatVerdict } from "../runner/batch.ts";
import { isWeakened, parseEvidence } from "../runner/evidence.ts";
import type { Demo } from "../runner/run-demo.ts";
import { getShortReason, type Thread } from "../runner/status-comment.ts";

const TIMEOUT_MS = 10_000;

/** Prints the outcome of a task, and returns whether it was merged. */
export async function reportOutcome(demo: Demo, thread: Thread, landed: number[]): Promise<boolean> {
  const { screen, maintainer } = demo;
  const { title } = await maintainer.issue(thread.issue);
  const name = `#${thread.issue} ${title}${thread.task ? ` (${thread.task})` : ""}`;
  const reportUnmerged = (outcome: string, why: string) => {
    screen.item("✗", `${name}: ${outcome}${thread.pull === undefined ? "" : `, PR #${thread.pull}`}`, "red");
    screen.quote(why);
    return false;
  };

  if (thread.pull !== undefined && landed.includes(thread.pull)) {
    const files = await maintainer.files(thread.pull);
    const changed = files.length > 5 ? `${files.length} files` : files.join(", ");
    screen.item("✓", `${name}: merged, PR #${thread.pull}. Changed ${changed}.`, "green");
    const evidence = parseEvidence((await maintainer.pull(thread.pull)).body);
    if (evidence) screen.quote(evidence);
    return true;
  }
  if (thread.state !== "in-review" || thread.pull === undefined) {
    const draft = thread.pull !== undefined && (await maintainer.pull(thread.pull)).draft;
    const why = await fetchStopReason(demo, thread);
    return reportUnmerged(draft ? `${thread.state}, draft` : thread.state, why);
  }
  const { draft, head } = await maintainer.pull(thread.pull);
  const [check] = await maintainer.checks(head.sha, "agent");
  if (!draft && (await isWeakened(maintainer, head.sha)))
    return reportUnmerged("weakened", parseEvidence(check?.output.summary));
  if (draft || check?.conclusion !== "success") {
    const why = [check?.output.summary ?? thread.reason, check?.output.text].filter(Boolean).join("\n\n");
    return reportUnmerged(draft ? "draft" : "not verified", why);
  }
  const [together] = await maintainer.checks(head.sha, "together");
  return together && together.conclusion !== "success"
    ? reportUnmerged("left out", formatVerdict(together))
    : reportUnmerged(
        "not landed",
        "It passes its checks, but the landing did not merge it. Coppice's comment above says why.",
      );
}

/** Coppice's comment about the stop has the agent's answer or log. It can arrive after the status comment. */
async function fetchStopReason({ maintainer, until }: Demo, thread: Thread): Promise<string> {
  if (thread.state === "blocked") return getShortReason(thread);
  if (thread.state !== "failed" && thread.state !== "needs-you") return thread.reason;
  const opening = new RegExp(`^@\\S+ Thread \`${thread.id}\` (failed|needs you)\\. `, "m");
  const places = [thread.issue, thread.pull ?? []].flat();
  const end = Date.now() + TIMEOUT_MS;
  const notice = await until(`the reason why ${thread.id} stopped`, async () => {
    const comments = await Promise.all(places.map((number) => maintainer.readComments(number)));
    const found = comments.flatMap(({ notices }) => notices).findLast((text) => opening.test(text));
    return found ?? (Date.now() > end && thread.reason);
  });
  // Its last paragraph names commands, which nobody can type into the demo.
  return notice.replace(opening, "").replace(/\n\n`\/.*\s*$/, "");
}
