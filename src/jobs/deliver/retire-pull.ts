import { retargetPull } from "../../github/pulls/merges.ts";
import { listOpenPulls } from "../../github/pulls/open-pulls.ts";
import { closePull, fetchPull } from "../../github/pulls/pulls.ts";
import { REPLACED_STATUS } from "../../threads/wording/status/description.ts";
import { writeDescription } from "../description/write.ts";
import { issueEffect } from "../effect.ts";

/** Closes a PR that was replaced. PRs stacked on it contain the purged commit too, and can drop it only on the base. */
export const retirePullEffect = issueEffect<"retire-pull">({
  key: ({ number }) => number,
  queue: "short",
  priority: "normal",
  tries: 24,
  withoutAccess: "drop",
  async run(job, { number }) {
    const repository = await job.repository();
    const { branch, base } = await fetchPull(repository, number);
    for (const other of await listOpenPulls(repository))
      if (other.base === branch) await retargetPull(repository, other.number, base);
    await closePull(repository, number);
    await writeDescription(job, number, REPLACED_STATUS);
  },
  giveUp: "silently",
});
