import type { Repository } from "../repository.ts";
import { ignoreStatus } from "../errors.ts";

interface Label {
  name: string;
  color: string;
  description: string;
}

/** Creates the missing labels and changes no others. GitHub ignores a label's case. */
export async function ensureLabels({ octokit, repoParams }: Repository, labels: Label[]): Promise<void> {
  const { issues } = octokit.rest;
  const present = await octokit.paginate(issues.listLabelsForRepo, { ...repoParams, per_page: 100 });
  for (const label of labels) {
    if (present.some(({ name }) => name.toLowerCase() === label.name.toLowerCase())) continue;
    await ignoreStatus([422], issues.createLabel({ ...repoParams, ...label }));
  }
}
