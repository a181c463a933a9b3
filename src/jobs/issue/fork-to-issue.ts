import { observeIssue, openIssueOnce } from "../../github/issues/issues.ts";
import { firstLine } from "../../text/words.ts";
import { separated, separateIssue } from "../../threads/wording/notices.ts";
import { toTitle } from "../../threads/wording/pull.ts";
import { issueEffect, replyWithFailure } from "../effect.ts";

/** Opens the issue of `/fork --separate`, and starts its thread. */
export const forkToIssueEffect = issueEffect<"fork-to-issue">({
  key: ({ id }) => id,
  queue: "short",
  priority: "normal",
  writes: "urgent",
  tries: 24,
  withoutAccess: "wait",
  async run(job, { id, at, by, text, replyTo, agent }) {
    const { engine, issue } = job;
    const repository = await job.repository();
    const title = toTitle(firstLine(text), 100);
    const topic = `separate ${id}-${at}`;
    const number = await openIssueOnce(repository, {
      topic,
      title,
      text: separateIssue(by, replyTo.number, text),
      since: at,
    });

    const key = { repo: issue.key.repo, number };
    const observed = await observeIssue(repository, number, [], await engine.now());
    const issueContext = {
      key,
      installation: issue.installation,
      isPull: false,
      config: issue.config,
      observed,
    };
    const start = {
      by,
      agent,
      task: { title, body: text },
      text: `This came up in #${replyTo.number}, and is a problem of its own.`,
    };
    await job.dispatchTo(key, { type: "work-requested", issueContext, ...start });
    await job.dispatchTo(
      issue.key,
      { type: "notice-requested", replyTo, body: separated(number), isUrgent: true },
      topic,
    );
  },
  giveUp: (job, error, { replyTo }) => replyWithFailure(job, replyTo, error, "open the issue"),
});
