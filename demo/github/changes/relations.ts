// The App does not subscribe to `sub_issues` or `issue_dependencies`, so none of these acts sends a webhook.
import { isPull, type Issue, type Site } from "../state/state.ts";
import { found, invalid } from "../api-error.ts";
import { blockersOf, childrenOf, dependantsOf, parentOf, type Located } from "../state/relations.ts";

const limits = { children: 100, levels: 8, dependencies: 50 };

const refuse = (message: string) => invalid("Issue", { message });

/** The issue, its parent, and so on to the top. */
function lineOf(site: Site, issue: Issue): Issue[] {
  const parent = parentOf(site, issue);
  return parent ? [issue, ...lineOf(site, parent.issue)] : [issue];
}

function heightOf(site: Site, issue: Issue): number {
  return 1 + Math.max(0, ...childrenOf(site, issue).map((child) => heightOf(site, child.issue)));
}

export function addSubIssue(parent: Located, child: Located, replaceParent: boolean) {
  const { site } = parent.repo;
  const line = lineOf(site, parent.issue);
  const former = parentOf(site, child.issue);
  if (isPull(parent.issue) || isPull(child.issue)) throw refuse("A pull request is no parent or sub-issue.");
  if (parent.repo.owner !== child.repo.owner) throw refuse("A sub-issue must have its parent's owner.");
  if (line.includes(child.issue)) throw refuse("An issue cannot be below itself.");
  if (former?.issue === parent.issue) throw refuse("That is a sub-issue of this issue already.");
  if (former && !replaceParent) throw refuse("A sub-issue has only one parent.");
  if (childrenOf(site, parent.issue).length >= limits.children) {
    throw refuse(`An issue has at most ${limits.children} sub-issues.`);
  }
  if (line.length + heightOf(site, child.issue) > limits.levels) {
    throw refuse(`Issues nest at most ${limits.levels} levels deep.`);
  }
  const others = site.relations.subIssues.filter((link) => link.child.issue !== child.issue);
  site.relations.subIssues = [...others, { parent, child }];
}

/** Only the shortest cycles are refused, so a client must expect longer ones. */
export function addBlocker(blocked: Located, blocker: Located) {
  const { site } = blocked.repo;
  const blockers = blockersOf(site, blocked.issue);
  const isBlocker = ({ issue }: Located) => issue === blocker.issue;
  if (isPull(blocked.issue) || isPull(blocker.issue)) throw refuse("A pull request has no dependencies.");
  if (blockers.some(isBlocker)) throw refuse("Target issue has already been taken");
  if ([blocked, ...dependantsOf(site, blocked.issue)].some(isBlocker)) throw refuse("That would be a cycle.");
  if (Math.max(blockers.length, dependantsOf(site, blocker.issue).length) >= limits.dependencies) {
    throw refuse(`An issue has at most ${limits.dependencies} dependencies each way.`);
  }
  site.relations.dependencies.push({ blocked, blocker });
}

export function removeBlocker({ relations }: Site, blocked: Issue, blocker: Issue) {
  const link = found(
    relations.dependencies.find((each) => each.blocked.issue === blocked && each.blocker.issue === blocker),
  );
  relations.dependencies = relations.dependencies.filter((each) => each !== link);
}
