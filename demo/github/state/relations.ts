import type { Issue, Repo, GitHubState } from "./state.ts";

/** An issue with its repository, since a relation can cross repositories. */
export interface IssueInRepo {
  repo: Repo;
  issue: Issue;
}

/** Each list is oldest first. */
export interface Relations {
  /** An older Enterprise Server has neither kind. */
  offered: boolean;
  subIssues: { parent: IssueInRepo; child: IssueInRepo }[];
  dependencies: { blocked: IssueInRepo; blocker: IssueInRepo }[];
}

export const getChildren = ({ relations }: GitHubState, issue: Issue) =>
  relations.subIssues.filter(({ parent }) => parent.issue === issue).map(({ child }) => child);

export const getParent = ({ relations }: GitHubState, issue: Issue) =>
  relations.subIssues.find(({ child }) => child.issue === issue)?.parent;

export const getBlockers = ({ relations }: GitHubState, issue: Issue) =>
  relations.dependencies.filter(({ blocked }) => blocked.issue === issue).map(({ blocker }) => blocker);

export const getDependants = ({ relations }: GitHubState, issue: Issue) =>
  relations.dependencies.filter(({ blocker }) => blocker.issue === issue).map(({ blocked }) => blocked);
