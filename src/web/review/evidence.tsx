import { formatEvidence } from "../../checks/summary.ts";
import { formatHeadline, formatTest, type Step, type Verdict, weakensChecks } from "../../checks/verdict.ts";
import { formatCount } from "../../text/words.ts";
import type { Thread } from "../../threads/model/documents.ts";
import type { CiState } from "../../threads/model/ci.ts";
import { CI_LABELS, getShownHead, listCiChecks, summarizeEvidence } from "../../threads/views/evidence.ts";
import { formatDuration } from "../../threads/wording/format.ts";
import { formatRemovedLines } from "../../threads/wording/merging.ts";
import { formatOutOfScopeFiles } from "../../threads/wording/plans.ts";
import { leftAside } from "../../threads/wording/set-aside.ts";
import { whyUnverified } from "../../threads/wording/verdict.ts";
import type { ThreadView } from "../thread/view.tsx";
import { Commit, Pill } from "../parts/basics.tsx";
import { Log } from "../parts/log.tsx";
import { Markdown } from "../parts/markdown.tsx";

const MAX_FAILURES_SHOWN = 5;
/** With more CI checks than this, those that are no concern are folded. */
const MAX_UNFOLDED_CHECKS = 6;
const RESULTS: Record<Step["result"], string> = {
  passed: "passed",
  failed: "failed",
  "base-fails": "fails on the base too",
};
const CI_WORDS: Record<CiState, string> = {
  failed: "failed",
  stopped: "no result",
  running: "running",
  missing: "not reported",
  passed: "passed",
  skipped: "skipped",
};

function Steps({ verdict: { steps, byCi, evidence, commit } }: { verdict: Verdict }) {
  const failures = evidence?.failing.filter(({ message }) => message).slice(0, MAX_FAILURES_SHOWN) ?? [];
  return (
    <div class="check-steps">
      {failures.map((test, index) => (
        <details id={`failure-${commit}-${index}`} open={index === 0}>
          <summary>Why {formatTest(test)} fails</summary>
          <Log text={test.message ?? ""} />
        </details>
      ))}
      {steps.map(({ command, result, ending, seconds, tests, log }, index) => {
        const facts = [
          result === "passed" ? tests !== undefined && formatCount(tests, "test") : ending,
          !byCi && formatDuration(seconds * 1000),
        ];
        const line = (
          <>
            <code>{command}</code> {[RESULTS[result], ...facts].filter(Boolean).join(" · ")}
          </>
        );
        if (!log.trim()) return <p class="quiet">{line}</p>;
        return (
          <details id={`step-${commit}-${index}`} open={result === "failed" && failures.length === 0}>
            <summary>{line}</summary>
            <Log text={log} />
          </details>
        );
      })}
    </div>
  );
}

function Findings({ view: { issue, thread }, verdict }: { view: ThreadView; verdict: Verdict }) {
  const { unverified, stuckInCi, outOfScope, acceptedBy } = verdict;
  const { merges, worktree } = thread;
  const texts = [
    outOfScope && formatOutOfScopeFiles(outOfScope),
    stuckInCi ?? (unverified && whyUnverified(unverified, issue.config)),
    formatEvidence(verdict),
    merges.removedLines && formatRemovedLines(merges.removedLines),
    worktree.aside && leftAside(worktree.aside),
  ];
  return (
    <>
      {texts.map((text) => text && <Markdown text={text} />)}
      {acceptedBy && weakensChecks(verdict) && (
        <p>{acceptedBy} has accepted what this commit does to the checks.</p>
      )}
      <Steps verdict={verdict} />
    </>
  );
}

/** A pass is left to the page of batches: the stored status outlives the proof that it rests on. */
function BatchProblem({ thread: { batchStatus: status, pull }, head }: { thread: Thread; head: string }) {
  if (status?.head !== head || pull?.state !== "open") return null;
  if (status.kind !== "fails" && status.kind !== "conflicts" && status.kind !== "blocked") return null;
  return (
    <div class="check-steps">
      <Pill tone="warn">Left out of its batch</Pill>
      <Markdown text={status.text} />
      {status.detail && (
        <details id="batch-detail">
          <summary>{status.kind === "conflicts" ? "The conflict" : "Details"}</summary>
          <Markdown text={status.detail} />
        </details>
      )}
    </div>
  );
}

function EvidenceCard({ view, head }: { view: ThreadView; head: string }) {
  const { verdict } = view.thread.checks;
  const { text, tone } = summarizeEvidence(view.thread.checks, head).verdict;
  return (
    <section class="card" aria-labelledby="evidence-title">
      <div class="line">
        <h2 id="evidence-title">Evidence</h2>
        <Pill tone={tone}>{text}</Pill>
        <span class="quiet">
          on <Commit id={head} />
        </span>
      </div>
      {verdict?.commit === head ? (
        <Findings view={view} verdict={verdict} />
      ) : (
        verdict && (
          <details id="other-verdict">
            <summary>
              The last verdict is for another commit, <Commit id={verdict.commit} />
            </summary>
            <p>{formatHeadline(verdict)}.</p>
            <Findings view={view} verdict={verdict} />
          </details>
        )
      )}
      <BatchProblem thread={view.thread} head={head} />
    </section>
  );
}

const CiChecks = ({ checks }: { checks: ReturnType<typeof listCiChecks> }) => (
  <ul class="ci-checks">
    {checks.map(({ name, state }) => (
      <li class={`is-${state}`}>
        <span>{name}</span> <span>{CI_WORDS[state]}</span>
      </li>
    ))}
  </ul>
);

function CiCard({ view: { thread, repoUrl }, head }: { view: ThreadView; head: string }) {
  const { ci } = thread.checks;
  const checks = listCiChecks(thread.checks, head);
  const label = checks[0] && CI_LABELS[checks[0].state];
  const isFine = ({ state }: { state: CiState }) => state === "passed" || state === "skipped";
  const folded = checks.length > MAX_UNFOLDED_CHECKS ? checks.filter(isFine) : [];
  return (
    <section class="card" aria-labelledby="ci-title">
      <div class="line">
        <h2 id="ci-title">The repository's CI</h2>
        {label && <Pill tone={label.tone}>{label.text}</Pill>}
      </div>
      {checks.length === 0 && <p class="quiet">No result on this commit so far.</p>}
      <CiChecks checks={checks.filter((check) => !folded.includes(check))} />
      {folded.length > 0 && (
        <details id="ci-passed">
          <summary>{folded.length} passed or skipped</summary>
          <CiChecks checks={folded} />
        </details>
      )}
      {checks.length > 0 && thread.pull && (
        <p>
          <a href={`${repoUrl}/pull/${thread.pull.number}/checks`}>
            {ci?.commit === head && ci.more ? `${ci.more} more checks, and the logs,` : "The logs"} on GitHub
          </a>
        </p>
      )}
    </section>
  );
}

/** A thread that was never pushed may still have a verdict. */
const getHead = (thread: Thread) => getShownHead(thread) ?? thread.checks.verdict?.commit;

/** What Coppice's checks show of the head, and then the repository's own CI. */
export function EvidenceAndCi({ view }: { view: ThreadView }) {
  const head = getHead(view.thread);
  return (
    <div id="evidence" class="evidence" data-live="">
      {head && <EvidenceCard view={view} head={head} />}
      {head && view.thread.pushed && <CiCard view={view} head={head} />}
    </div>
  );
}
