import { fenced } from "../../../text/markdown/escape.ts";
import { getSummary, makesWholePull } from "../../issue/summary.ts";
import type { Issue, Message, Thread } from "../../model/documents.ts";
import type { Conventions } from "../conventions.ts";
import { bullets, excerpt, paragraphs } from "../format.ts";
import { getPullTitle } from "../pull.ts";

// What the last message of an agent must hold, if its work goes into a PR. src/text/agent-report.ts reads it.

const MAX_LATER_RUNS = 5;

const FIRST_REPORT =
  "End with a summary for the reviewer: what you changed, why, and how you checked it. It becomes the description of the pull request. If no change is right, change nothing and say so.";

const LATER_REPORT = paragraphs(
  "End with a message in two parts, like this:",
  fenced(`Title: The subject of this turn's commit

What you changed in this turn, why, and how you checked it. Whoever asked gets this as your reply.

<pull-request>
Title: The title of the whole pull request

What the whole pull request does now, why, and how it was checked.
</pull-request>`),
  "The second part replaces the title and the description. Write it for a reviewer who has seen no earlier version: cover the whole change against the base, other people's commits too, and tell no history. Keep the title and the sentences that are still true. Coppice adds the changed files, the results of the checks and the links, and keeps what people have added.",
  "If no change is right, change nothing, say so, and leave out the second part.",
);

function describeStyle({ conventional, style, examples }: Conventions): string {
  return paragraphs(
    conventional && "The repository uses Conventional Commits: `type(scope): summary`.",
    style
      ? `The repository's style: ${style}`
      : examples.length > 0 && `Follow the style of the repository's recent subjects:\n${bullets(examples)}`,
  );
}

function showPresentDescription(issue: Issue, thread: Thread): string | undefined {
  const summary = getSummary(issue, thread);
  if (!summary) return undefined;
  const later = summary.later.slice(-MAX_LATER_RUNS);
  return paragraphs(
    thread.pull
      ? "The title and the description are now:"
      : "The work that you start from was described like this:",
    fenced(paragraphs(thread.pull && `Title: ${getPullTitle(thread)}`, summary.text)),
    later.length > 0 && "It lacks what later turns reported:",
    ...later.map((run) => excerpt(run.summary ?? "", 2000)),
  );
}

export function describeHandBack(
  issue: Issue,
  thread: Thread,
  message: Message,
  conventions: Conventions,
): string {
  const { template } = conventions;
  const isWhole = makesWholePull(issue, thread, message);
  return paragraphs(
    isWhole ? FIRST_REPORT : LATER_REPORT,
    isWhole
      ? "Begin that last message with a line `Title: …`. It is the subject of your commit and the title of the pull request. The same style goes for commits that you make yourself."
      : showPresentDescription(issue, thread),
    describeStyle(conventions),
    template &&
      paragraphs(
        `Give ${isWhole ? "the summary" : "the description"} as the repository's pull request template, filled in. Keep all of its headings and checkboxes, and tick only what is true:`,
        fenced(template),
      ),
  );
}
