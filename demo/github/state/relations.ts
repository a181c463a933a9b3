import type { GitHubState, Issue } from "./state.ts";

export const getChildren = ({ relations }: GitHubState, issue: Issue) =>
  relations.subIssues.filter(({ parent }) => parent.issue === issue).map(({ child }) => child);

export const getParent = ({ relations }: GitHubState, issue: Issue) =>
  relations.subIssues.find(({ child }) => child.issue === issue)?.parent;

export const getBlockers = ({ relations }: GitHubState, issue: Issue) =>
  relations.dependencies.filter(({ blocked }) => blocked.issue === issue).map(({ blocker }) => blocker);

export const getDependants = ({ relations }: GitHubState, issue: Issue) =>
  relations.dependencies.filter(({ blocker }) => blocker.issue === issue).map(({ blocked }) => blocked);
