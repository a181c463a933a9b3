import { setTimeout as sleep } from "node:timers/promises";
import {
  diffCacheKey,
  diffSchema,
  type CommitRange,
  getBranchRange,
  getRunRange,
} from "../../threads/views/diffs.ts";
import type { IssueKey } from "../../threads/model/documents.ts";
import type { RequestContext } from "../context.ts";
import { redactCredentials } from "../redact.ts";
import { Choices, Commit, Empty } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";
import { readThreadView, Title } from "./thread-view.tsx";

/** After this the page is sent without the diff, and fills itself in. */
const POLLING = { times: 30, each: 50 };
const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

async function requestDiff(c: RequestContext, key: IssueKey, span: CommitRange) {
  const { engine } = c.var.backing;
  const look = () => engine.cache.get(diffCacheKey(key.repo, span), diffSchema);
  let found = await look();
  const effect = { type: "diff", id: `${span.from}-${span.to}`, ...span } as const;
  if (!found && !(await engine.isPending(key, effect))) await engine.plan(key, { effect });
  for (let times = 0; !found && times < POLLING.times; times++) {
    await sleep(POLLING.each);
    found = await look();
  }
  return found;
}

function File({ patch }: { patch: string }) {
  const start = patch.search(/^@@ /m);
  const [head, body] =
    start < 0 ? [patch, patch.slice(patch.indexOf("\n") + 1)] : [patch.slice(0, start), patch.slice(start)];
  const path =
    /^(?:rename to |\+\+\+ "?b\/)(.*?)"?\t?$/m.exec(head) ?? /^diff --git "?a\/(.*?)"? "?b\//.exec(head);
  const lines = body.trimEnd().split("\n");
  const count = (mark: string) => (start < 0 ? 0 : lines.filter((line) => line.startsWith(mark)).length);
  return (
    <details class="card file" open>
      <summary>
        <code>{path?.[1]}</code> <span class="plus">+{count("+")}</span>{" "}
        <span class="minus">−{count("-")}</span>
      </summary>
      <pre tabindex={0}>
        <code>
          {lines.map((line) => (
            <span class={start < 0 ? undefined : LINE_CLASSES[line.charAt(0)]}>{`${line}\n`}</span>
          ))}
        </code>
      </pre>
    </details>
  );
}

function Patch({ diff }: { diff: Awaited<ReturnType<typeof requestDiff>> }) {
  if (!diff) return <Empty>Waiting for a worker to make the diff…</Empty>;
  if ("gone" in diff) return <Empty>These commits are no longer kept, here or on GitHub.</Empty>;
  if (!diff.patch) return <Empty>No file is changed.</Empty>;
  // A key spans lines, which the page's own mask would no longer see as one text.
  const files = redactCredentials(diff.patch).split(/^(?=diff --git )/m);
  return (
    <>
      {files.map((patch) => (
        <File patch={patch} />
      ))}
    </>
  );
}

export async function diffPage(c: RequestContext): Promise<Response> {
  const subject = await readThreadView(c);
  const { issue, thread, run, path } = subject;
  const span = run ? getRunRange(run) : getBranchRange(thread);
  const diff = span && (await requestDiff(c, issue.key, span));
  const choices = [undefined, ...thread.runs.filter(({ work }) => work)].map((one) => ({
    label: one ? `Run ${one.number}` : "Whole branch",
    href: `${path}/diff${one ? `?run=${one.number}` : ""}`,
    chosen: one === run,
  }));
  return page(
    c,
    { title: `Diff of ${thread.id}`, tab: "Inbox" },
    <>
      <Title {...subject} still={diff !== undefined} />
      <div class="heading">
        <Choices name="Diffs" choices={choices} />
        {span && (
          <span class="quiet">
            <Commit id={span.from} /> to <Commit id={span.to} />
          </span>
        )}
      </div>
      <div id="diff" data-live={diff ? undefined : ""}>
        {span ? <Patch diff={diff} /> : <Empty>No work is saved yet. A run's diff shows when it ends.</Empty>}
      </div>
    </>,
  );
}
