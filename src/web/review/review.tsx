// The page on which a thread's change is read, and then accepted, landed or sent back.

import { getButtonNames } from "../../commands/shared/buttons.ts";
import { formatCount } from "../../text/words.ts";
import { getSummary } from "../../threads/issue/summary.ts";
import { getState } from "../../threads/model/state.ts";
import { getShownHead, summarizeThreadEvidence } from "../../threads/views/evidence.ts";
import { chooseNextSteps } from "../../threads/views/review-steps.ts";
import { getShown } from "../../threads/views/shown.ts";
import { summarizeState } from "../../threads/wording/status.ts";
import type { RequestContext } from "../context.ts";
import { formatAgentName, readThreadView, type ThreadView, Title } from "../thread/view.tsx";
import { EvidenceLine } from "../parts/evidence-line.tsx";
import { page } from "../parts/layout.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { ThreadButtons } from "../parts/thread-buttons.tsx";
import { Alternatives } from "./alternatives.tsx";
import { DiffChoices, identifySelection, readSelection, renderChanges, type Selection } from "./changes.tsx";
import { EvidenceAndCi } from "./evidence.tsx";

/** A longer summary starts folded. */
const MAX_UNFOLDED_SUMMARY = 1200;

function Summary({ issue, thread }: ThreadView) {
  const summary = getSummary(issue, thread);
  const later = summary?.later.length ?? 0;
  return (
    <div id="summary" data-live="">
      {summary?.text && (
        <details
          id="summary-text"
          class="card agent-summary"
          open={summary.text.length <= MAX_UNFOLDED_SUMMARY}
        >
          <summary>
            <h2>Summary</h2> in the words of {formatAgentName(summary.run.agent)}
          </summary>
          <Markdown text={summary.text} verbatim />
          {later > 0 && (
            <p class="quiet">It leaves out {formatCount(later, "later run")} that changed the code.</p>
          )}
        </details>
      )}
    </div>
  );
}

/** Its buttons are offered only under the diff of the commit that they act on. */
function Decision({
  view,
  selection,
  isOutdated,
}: {
  view: ThreadView;
  selection: Selection;
  isOutdated: boolean;
}) {
  const { c, issue, thread, path } = view;
  if (isOutdated) {
    const { pathname, search } = new URL(c.req.url);
    return (
      <>
        <p role="status">
          <strong>There is a newer commit.</strong> The diff on this page does not have it.
        </p>
        <a class="button primary" href={pathname + search}>
          Show the new diff
        </a>
      </>
    );
  }
  const offered = view.repository.lost ? [] : getButtonNames(issue, thread);
  const { names, primary } = chooseNextSteps(thread, offered);
  if (names.length === 0)
    return (
      <>
        <div>
          <Markdown text={summarizeState(issue, thread)} />
        </div>
        <a class="button" href={path}>
          Open the thread
        </a>
      </>
    );
  const evidence = summarizeThreadEvidence(thread);
  const { range, query, beside, file } = selection;
  const isWhole = query === "" && !beside && file === undefined;
  return (
    <>
      <EvidenceLine evidence={evidence} short />
      {isWhole && range?.to === getShownHead(thread) ? (
        <ThreadButtons
          c={c}
          id="decide"
          repo={issue.key.repo}
          thread={thread.id}
          names={names}
          shown={getShown(thread)}
          primary={primary}
        />
      ) : (
        !isWhole && (
          <a class="button" href={`${path}/diff`}>
            Review all of {thread.id}
          </a>
        )
      )}
    </>
  );
}

function AskForChanges({ c, repository, issue, thread }: ThreadView) {
  const isOffered =
    !repository.lost && getState(thread) === "in-review" && getButtonNames(issue, thread).includes("agent");
  return (
    <div id="ask-for-changes" data-live="">
      {isOffered && (
        <div class="card">
          <h2>Ask for changes</h2>
          <ThreadButtons
            c={c}
            id="ask"
            repo={issue.key.repo}
            thread={thread.id}
            names={["agent"]}
            shown={getShown(thread)}
            primary="agent"
            box={{ label: "What the agent should change", rows: 2 }}
          />
        </div>
      )}
    </div>
  );
}

export async function reviewPage(c: RequestContext): Promise<Response> {
  const view = await readThreadView(c);
  const selection = readSelection(view);
  const current = identifySelection(selection);
  // A refresh says which diff the browser has. That diff is never swapped under its reader.
  const showing = c.req.header("coppice-refresh");
  const browserHasDiff = showing?.startsWith("diff ") === true;
  const isOutdated = browserHasDiff && showing !== current;
  const changes = browserHasDiff ? undefined : await renderChanges(view, selection);
  return page(
    c,
    { title: `Review of ${view.thread.id}`, tab: "Inbox" },
    <div class="review">
      <Title {...view} tab="Review" />
      <EvidenceAndCi view={view} />
      <Summary {...view} />
      <Alternatives view={view} canPick={!isOutdated && !view.repository.lost} />
      <div id="changes" class="heading" data-live="">
        <h2>Changes</h2>
        <DiffChoices view={view} selection={selection} />
      </div>
      {changes && (
        <div id="diff" data-live="" data-showing={changes.isComplete ? current : undefined}>
          {changes.content}
        </div>
      )}
      <AskForChanges {...view} />
      <section id="decision" class="decision" aria-label="Next step" data-live="">
        <Decision view={view} selection={selection} isOutdated={isOutdated} />
      </section>
    </div>,
  );
}
