import {
  isPull,
  type Comment,
  type Issue,
  type Label,
  type Post,
  type Reaction,
  type Repo,
  type User,
} from "../state/state.ts";
import { appView, linksUnder, nodeId, userOrNull } from "./accounts.ts";
import { relationSummaries } from "./relations.ts";
import { apiUrlOf, pageOf } from "./repos.ts";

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
    user: userOrNull(repo.site, user),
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
    user: userOrNull(repo.site, user),
    author_association: user === repo.owner ? "OWNER" : association,
    created_at: createdAt,
    updated_at: updatedAt,
  };
}

export function labelView(repo: Repo, label: Label) {
  return {
    ...label,
    node_id: nodeId("LA", label.id),
    url: `${apiUrlOf(repo)}/labels/${encodeURIComponent(label.name)}`,
    default: false,
    archived_at: null,
    archived_by: null,
  };
}

export const pageOfIssue = (repo: Repo, issue: Issue) =>
  `${pageOf(repo)}/${isPull(issue) ? "pull" : "issues"}/${issue.number}`;

/** What an issue and a pull request have in common. */
export function topicView(repo: Repo, issue: Issue) {
  return {
    ...postView(repo, "I", issue),
    number: issue.number,
    title: issue.title,
    body: issue.body,
    state: issue.closed ? "closed" : "open",
    closed_at: issue.closed?.at ?? null,
    labels: issue.labels.map((label) => labelView(repo, label)),
    html_url: pageOfIssue(repo, issue),
    assignee: issue.assignees?.[0] ? userOrNull(repo.site, issue.assignees[0]) : null,
    assignees: issue.assignees?.map((user) => userOrNull(repo.site, user)) ?? [],
    milestone: null,
    locked: false,
    active_lock_reason: null,
  };
}

export function issueView(repo: Repo, issue: Issue) {
  const url = `${apiUrlOf(repo)}/issues/${issue.number}`;
  const page = pageOfIssue(repo, issue);
  return {
    ...topicView(repo, issue),
    url,
    repository_url: apiUrlOf(repo),
    ...linksUnder(url, "comments events labels"),
    state_reason: issue.stateReason,
    closed_by: userOrNull(repo.site, issue.closed?.by),
    comments: issue.comments.length,
    reactions: reactionCounts(url, issue),
    ...relationSummaries(repo, issue),
    ...(isPull(issue) && {
      draft: issue.draft,
      pull_request: {
        url: `${apiUrlOf(repo)}/pulls/${issue.number}`,
        html_url: page,
        diff_url: `${page}.diff`,
        patch_url: `${page}.patch`,
        merged_at: (issue.merged && issue.closed?.at) ?? null,
      },
    }),
  };
}

export function performerView({ site }: Repo, user: User) {
  const app = [site.app, ...site.installations.map((each) => each.app)].find(({ bot }) => bot === user);
  return app ? appView(site, app) : null;
}

export function commentView(repo: Repo, issue: Issue, comment: Comment) {
  const url = `${apiUrlOf(repo)}/issues/comments/${comment.id}`;
  return {
    ...postView(repo, "IC", comment),
    body: comment.body,
    url,
    html_url: `${pageOfIssue(repo, issue)}#issuecomment-${comment.id}`,
    issue_url: `${apiUrlOf(repo)}/issues/${issue.number}`,
    performed_via_github_app: performerView(repo, comment.user),
    reactions: reactionCounts(url, comment),
  };
}
