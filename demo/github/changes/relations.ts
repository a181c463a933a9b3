// The App does not subscribe to `sub_issues` or `issue_dependencies`, so these changes send no webhook.
import { isPull, type Issue, type IssueInRepo, type GitHubState } from "../state/state.ts";
import { orThrow, validationError } from "../api-error.ts";
import { getBlockers, getChildren, getDependants, getParent } from "../state/relations.ts";

const limits = { children: 100, levels: 8, dependencies: 50 };

const refuse = (message: string) => validationError("Issue", { message });

/** The issue, its parent, and so on to the top. */
function getAncestry(github: GitHubState, issue: Issue): Issue[] {
  const parent = getParent(github, issue);
  return parent ? [issue, ...getAncestry(github, parent.issue)] : [issue];
}

function getHeight(github: GitHubState, issue: Issue): number {
  return 1 + Math.max(0, ...getChildren(github, issue).map((child) => getHeight(github, child.issue)));
}

export function addSubIssue(parent: IssueInRepo, child: IssueInRepo, replaceParent: boolean) {
  const { github } = parent.repo;
  const ancestry = getAncestry(github, parent.issue);
  const former = getParent(github, child.issue);
  if (isPull(parent.issue) || isPull(child.issue)) throw refuse("A pull request is no parent or sub-issue.");
  if (parent.repo.owner !== child.repo.owner) throw refuse("A sub-issue must have its parent's owner.");
  if (ancestry.includes(child.issue)) throw refuse("An issue cannot be below itself.");
  if (former?.issue === parent.issue) throw refuse("That is a sub-issue of this issue already.");
  if (former && !replaceParent) throw refuse("A sub-issue has only one parent.");
  if (getChildren(github, parent.issue).length >= limits.children) {
    throw refuse(`An issue has at most ${limits.children} sub-issues.`);
  }
  if (ancestry.length + getHeight(github, child.issue) > limits.levels) {
    throw refuse(`Issues nest at most ${limits.levels} levels deep.`);
  }
  const others = github.relations.subIssues.filter((link) => link.child.issue !== child.issue);
  github.relations.subIssues = [...others, { parent, child }];
}

/** Only the shortest cycles are refused, so a client must expect longer ones. */
export function addBlocker(blocked: IssueInRepo, blocker: IssueInRepo) {
  const { github } = blocked.repo;
  const blockers = getBlockers(github, blocked.issue);
  const isBlocker = ({ issue }: IssueInRepo) => issue === blocker.issue;
  if (isPull(blocked.issue) || isPull(blocker.issue)) throw refuse("A pull request has no dependencies.");
  if (blockers.some(isBlocker)) throw refuse("Target issue has already been taken");
  if ([blocked, ...getDependants(github, blocked.issue)].some(isBlocker))
    throw refuse("That would be a cycle.");
  if (Math.max(blockers.length, getDependants(github, blocker.issue).length) >= limits.dependencies) {
    throw refuse(`An issue has at most ${limits.dependencies} dependencies each way.`);
  }
  github.relations.dependencies.push({ blocked, blocker });
}

export function removeBlocker({ relations }: GitHubState, blocked: Issue, blocker: Issue) {
  const link = orThrow(
    relations.dependencies.find((each) => each.blocked.issue === blocked && each.blocker.issue === blocker),
  );
  relations.dependencies = relations.dependencies.filter((each) => each !== link);
}
