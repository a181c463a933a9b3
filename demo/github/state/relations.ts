import type { Issue, Repo, Site } from "./state.ts";

/** An issue with its repository, since a relation can cross repositories. */
export interface Located {
  repo: Repo;
  issue: Issue;
}

/** Each list is oldest first. */
export interface Relations {
  /** An older Enterprise Server has neither kind. */
  offered: boolean;
  subIssues: { parent: Located; child: Located }[];
  dependencies: { blocked: Located; blocker: Located }[];
}

export const childrenOf = ({ relations }: Site, issue: Issue) =>
  relations.subIssues.filter(({ parent }) => parent.issue === issue).map(({ child }) => child);

export const parentOf = ({ relations }: Site, issue: Issue) =>
  relations.subIssues.find(({ child }) => child.issue === issue)?.parent;

export const blockersOf = ({ relations }: Site, issue: Issue) =>
  relations.dependencies.filter(({ blocked }) => blocked.issue === issue).map(({ blocker }) => blocker);

export const dependantsOf = ({ relations }: Site, issue: Issue) =>
  relations.dependencies.filter(({ blocker }) => blocker.issue === issue).map(({ blocked }) => blocked);
