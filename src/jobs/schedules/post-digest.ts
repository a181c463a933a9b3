import { fetchCiProgress } from "../../github/ci/checks.ts";
import { toQuietLink } from "../../github/client/hosts.ts";
import { hasStatus } from "../../github/errors.ts";
import { DIGEST_TOPIC, postOnStandingIssue } from "../../github/issues/standing-issue.ts";
import { listOpenPulls } from "../../github/pulls/open-pulls.ts";
import { errorMessage } from "../../text/errors.ts";
import { isEmpty } from "../../threads/views/digest/contract.ts";
import { buildDigest, listAwaitingCi } from "../../threads/views/digest/digest.ts";
import type { CiProgress } from "../../threads/views/digest/judge.ts";
import {
  DIGEST_ISSUE,
  DIGEST_TITLE,
  formatDigest,
  ISSUES_ARE_OFF,
} from "../../threads/wording/digest/comment.ts";
import { failure } from "../../threads/wording/repository/schedules.ts";
import { repositoryEffect } from "../effect.ts";

const GONE = 410;

/** Posts the digest of one scheduled time. One that is still waiting gives way to the next, which covers its period too. */
export const postDigestEffect = repositoryEffect<"post-digest">({
  key: "one per document",
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job, { time, end, bareCommands }) {
    const timer = job.document?.scheduling?.digest;
    if (!timer || end.at <= (timer.last?.at ?? 0)) return;
    const repository = await job.repository();
    const open = await listOpenPulls(repository);
    const facts = { ...(await job.engine.digests.readFacts(repository.id, end)), open };
    const ci = new Map<number, CiProgress>();
    for (const { number, head, base, issue } of listAwaitingCi(facts))
      ci.set(number, await fetchCiProgress(repository, head, issue?.config.checks, base));
    const digest = buildDigest({ ...facts, ci });
    if (isEmpty(digest)) return;
    const issuesUrl = toQuietLink(repository.cloneUrl.replace(/(\.git)?$/, "/issues"));
    const text = formatDigest(digest, { issuesUrl, timezone: timer.timezone, bareCommands });
    const issue = await postOnStandingIssue(
      repository,
      { topic: DIGEST_TOPIC, title: DIGEST_TITLE, text: DIGEST_ISSUE, known: timer.issue },
      { topic: `digest ${time}`, text, since: time },
    );
    await job.dispatch({ type: "digest-posted", issue, end });
  },
  async giveUp(job, error) {
    const reason = hasStatus([GONE], error) ? ISSUES_ARE_OFF : failure("post it", errorMessage(error));
    await job.dispatch({ type: "digest-failed", reason });
  },
});
