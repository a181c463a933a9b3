const eventsByPermission = {
  actions: "workflow_job workflow_run",
  administration: "branch_protection_configuration branch_protection_rule repository_ruleset",
  checks: "check_run check_suite",
  contents: "commit_comment create delete fork gollum push release repository_dispatch workflow_dispatch",
  deployments: "deploy_key deployment deployment_protection_rule deployment_review deployment_status",
  discussions: "discussion discussion_comment",
  issues: "issue_comment issue_dependencies issues milestone sub_issues",
  members: "member membership organization team team_add",
  merge_queues: "merge_group",
  metadata: "label public repository star watch",
  pull_requests:
    "milestone pull_request pull_request_review pull_request_review_comment pull_request_review_thread",
  statuses: "status",
};

const needs = Object.entries(eventsByPermission).flatMap(([permission, events]) =>
  events.split(" ").map((event) => ({ event, permission })),
);

/** False for events about the App itself: every App gets those, and none may subscribe to them. */
export const isSubscribable = (event: string) => needs.some((need) => need.event === event);

export const mayReceive = (permissions: Record<string, string>, event: string) =>
  needs.some((need) => need.event === event && need.permission in permissions);
