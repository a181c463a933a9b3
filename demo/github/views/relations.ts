import { isPull, type Issue, type IssueInRepo, type Repo } from "../state/state.ts";
import { getBlockers, getChildren, getDependants } from "../state/relations.ts";

const countOpen = (all: IssueInRepo[]) => all.filter(({ issue }) => !issue.closed).length;

export function relationSummaries({ github }: Repo, issue: Issue) {
  if (!github.relations.offered || isPull(issue)) return {};
  const children = getChildren(github, issue);
  const completed = children.length - countOpen(children);
  const [blockers, dependants] = [getBlockers(github, issue), getDependants(github, issue)];
  return {
    sub_issues_summary: {
      total: children.length,
      completed,
      percent_completed: children.length > 0 ? Math.floor((100 * completed) / children.length) : 0,
    },
    issue_dependencies_summary: {
      blocked_by: countOpen(blockers),
      total_blocked_by: blockers.length,
      blocking: countOpen(dependants),
      total_blocking: dependants.length,
    },
  };
}
