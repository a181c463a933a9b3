import { fetchRepoConfig } from "../../github/config/read.ts";
import { ensureLabels } from "../../github/issues/labels.ts";
import { buildLabels } from "../../threads/wording/repository/labels.ts";
import { repositoryEffect } from "../effect.ts";

/** An installation can have thousands of repositories, so labels use the low-priority share of GitHub writes. */
export const labelsEffect = repositoryEffect<"labels">({
  key: "one per document",
  queue: "short",
  priority: "low",
  tries: 24,
  withoutAccess: "drop",
  async run(job) {
    const repository = await job.repository({ priority: "progress" });
    const reading = await fetchRepoConfig(repository);
    const names =
      "config" in reading
        ? { label: reading.config.label, together: reading.config.together }
        : { label: reading.label };
    await ensureLabels(repository, buildLabels(names, await job.services.harnessNames()));
  },
  giveUp: "silently",
});
