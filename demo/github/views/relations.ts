import { isPull, type Issue, type Repo } from "../state/state.ts";
import { blockersOf, childrenOf, dependantsOf, type Located } from "../state/relations.ts";

const countOpen = (all: Located[]) => all.filter(({ issue }) => !issue.closed).length;

export function relationSummaries({ site }: Repo, issue: Issue) {
  if (!site.relations.offered || isPull(issue)) return {};
  const children = childrenOf(site, issue);
  const completed = children.length - countOpen(children);
  const [blockers, dependants] = [blockersOf(site, issue), dependantsOf(site, issue)];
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
