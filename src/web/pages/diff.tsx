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

/** After these tries the page is sent without the diff, and its script adds it later. */
const POLLING = { tries: 30, intervalMs: 50 };
const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

async function requestDiff(c: RequestContext, key: IssueKey, range: CommitRange) {
  const { engine } = c.env;
  const readCached = () => engine.cache.get(diffCacheKey(key.repo, range), diffSchema);
  let found = await readCached();
  const effect = { type: "diff", id: `${range.from}-${range.to}`, ...range } as const;
  if (!found && !(await engine.isPending(key, effect))) await engine.addEffect(key, { effect });
  for (let tries = 0; !found && tries < POLLING.tries; tries++) {
    await sleep(POLLING.intervalMs);
    found = await readCached();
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
  // A private key has several lines. Once each is in its own element, `redactPage` would not find it.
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
  const view = await readThreadView(c);
  const { issue, thread, run, path } = view;
  const range = run ? getRunRange(run) : getBranchRange(thread);
  const diff = range && (await requestDiff(c, issue.key, range));
  const choices = [undefined, ...thread.runs.filter(({ work }) => work)].map((one) => ({
    label: one ? `Run ${one.number}` : "Whole branch",
    href: `${path}/diff${one ? `?run=${one.number}` : ""}`,
    chosen: one === run,
  }));
  return page(
    c,
    { title: `Diff of ${thread.id}`, tab: "Inbox" },
    <>
      <Title {...view} live={diff === undefined} />
      <div class="heading">
        <Choices name="Diffs" choices={choices} />
        {range && (
          <span class="quiet">
            <Commit id={range.from} /> to <Commit id={range.to} />
          </span>
        )}
      </div>
      <div id="diff" data-live={diff ? undefined : ""}>
        {range ? (
          <Patch diff={diff} />
        ) : (
          <Empty>No work is saved yet. A run's diff shows when it ends.</Empty>
        )}
      </div>
    </>,
  );
}
