import type { Repository } from "../repository.ts";

/** Whether the installation lets the App see the commits of GitHub's merge queue. */
export const answersMergeGroups = async (repository: Repository) =>
  (await repository.fetchPermissions?.())?.merge_queues !== undefined;
