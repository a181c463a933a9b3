import { isPull, type Issue, type Label, type Repo } from "../state/state.ts";
import type { Comment, Post, Reaction } from "../state/posts.ts";
import type { User } from "../state/accounts.ts";
import { appView, linksUnder, nodeId, userOrNull } from "./accounts.ts";
import { relationSummaries } from "./relations.ts";
import { repoApiUrl, repoPageUrl } from "./repos.ts";

export const reactionKinds = ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"] as const;

export function reactionCounts(url: string, { reactions }: Post) {
  const count = (kind: string) => reactions.filter(({ content }) => content === kind).length;
  return {
    url: `${url}/reactions`,
    total_count: reactions.length,
    ...Object.fromEntries(reactionKinds.map((kind) => [kind, count(kind)])),
  };
}

export function reactionView(repo: Repo, { id, user, content, createdAt }: Reaction) {
  return {
    id,
    node_id: nodeId("REA", id),
    user: userOrNull(repo.github, user),
    content,
    created_at: createdAt,
  };
}

export function postView(repo: Repo, kind: string, { id, user, createdAt, updatedAt }: Post) {
  const outsider = repo.collaborators.has(user) ? "COLLABORATOR" : "NONE";
  const association = user === repo.owner.admin ? "MEMBER" : outsider;
  return {
    id,
    node_id: nodeId(kind, id),
    user: userOrNull(repo.github, user),
    author_association: user === repo.owner ? "OWNER" : association,
    created_at: createdAt,
    updated_at: updatedAt,
  };
}

export function labelView(repo: Repo, label: Label) {
  return {
    ...label,
    node_id: nodeId("LA", label.id),
    url: `${repoApiUrl(repo)}/labels/${encodeURIComponent(label.name)}`,
    default: false,
    archived_at: null,
    archived_by: null,
  };
}

export const issuePageUrl = (repo: Repo, issue: Issue) =>
  `${repoPageUrl(repo)}/${isPull(issue) ? "pull" : "issues"}/${issue.number}`;

/** What an issue and a pull request have in common. */
export function sharedIssueView(repo: Repo, issue: Issue) {
  return {
    ...postView(repo, "I", issue),
    number: issue.number,
    title: issue.title,
    body: issue.body,
    state: issue.closed ? "closed" : "open",
    closed_at: issue.closed?.at ?? null,
    labels: issue.labels.map((label) => labelView(repo, label)),
    html_url: issuePageUrl(repo, issue),
    assignee: issue.assignees?.[0] ? userOrNull(repo.github, issue.assignees[0]) : null,
    assignees: issue.assignees?.map((user) => userOrNull(repo.github, user)) ?? [],
    milestone: null,
    locked: issue.locked === true,
    active_lock_reason: null,
  };
}

export function issueView(repo: Repo, issue: Issue) {
  const url = `${repoApiUrl(repo)}/issues/${issue.number}`;
  const page = issuePageUrl(repo, issue);
  return {
    ...sharedIssueView(repo, issue),
    url,
    repository_url: repoApiUrl(repo),
    ...linksUnder(url, "comments events labels"),
    state_reason: issue.stateReason,
    closed_by: userOrNull(repo.github, issue.closed?.by),
    comments: issue.comments.length,
    reactions: reactionCounts(url, issue),
    ...relationSummaries(repo, issue),
    ...(isPull(issue) && {
      draft: issue.draft,
      pull_request: {
        url: `${repoApiUrl(repo)}/pulls/${issue.number}`,
        html_url: page,
        diff_url: `${page}.diff`,
        patch_url: `${page}.patch`,
        merged_at: (issue.merged && issue.closed?.at) ?? null,
      },
    }),
  };
}

export function viaAppView({ github }: Repo, user: User) {
  const app = [github.app, ...github.installations.map((each) => each.app)].find(({ bot }) => bot === user);
  return app ? appView(github, app) : null;
}

export function commentView(repo: Repo, issue: Issue, comment: Comment) {
  const url = `${repoApiUrl(repo)}/issues/comments/${comment.id}`;
  return {
    ...postView(repo, "IC", comment),
    body: comment.body,
    url,
    html_url: `${issuePageUrl(repo, issue)}#issuecomment-${comment.id}`,
    issue_url: `${repoApiUrl(repo)}/issues/${issue.number}`,
    performed_via_github_app: viaAppView(repo, comment.user),
    reactions: reactionCounts(url, comment),
  };
}
