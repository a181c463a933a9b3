import { graphql as execute, type GraphQLError } from "graphql";
import { Hono } from "hono";
import { z } from "zod";
import { canSee, requireRead, requireWrite, requireSignedIn } from "../../rules/access.ts";
import { dequeue } from "../../changes/dequeue.ts";
import { transferIssue } from "../../changes/issues.ts";
import { enqueue } from "../../changes/merge-queue.ts";
import { setDraft } from "../../changes/pulls.ts";
import { react } from "../../changes/reactions.ts";
import { addComment, postAlone } from "../../changes/reviews.ts";
import { findRepo, isPull, listPulls } from "../../state/state.ts";
import type { Caller, Pull, Repo, GitHubState } from "../../state/state.ts";
import type { Post } from "../../state/posts.ts";
import { orThrow, ApiError } from "../../api-error.ts";
import { parseBody, getScope, type Api } from "../request.ts";
import { nodeId } from "../../views/accounts.ts";
import { commentNode, issueNode, listReviewThreads, pullNode, threadNode } from "./nodes.ts";
import { refNode } from "./refs.ts";
import { schema } from "./schema.ts";

type Input<Fields> = { input: Fields & { clientMutationId?: string } };

function resolvers(github: GitHubState, caller: Caller) {
  const repos = github.repos.filter((repo) => canSee(repo, caller));
  const pulls = repos.flatMap((repo) => listPulls(repo).map((pull) => ({ repo, pull })));
  const withNodeId = <T extends { id: string }>(id: string, nodes: T[]) =>
    orThrow(
      nodes.find((node) => node.id === id),
      `Could not resolve to a node with the global id of '${id}'`,
    );
  const pullWithId = (id: string) =>
    withNodeId(
      id,
      pulls.map((each) => ({ ...each, id: nodeId("PR", each.pull.pullId) })),
    );
  const threadWithId = (id: string) =>
    withNodeId(
      id,
      pulls.flatMap((each) =>
        listReviewThreads(each.pull).map((root) => ({ ...each, root, id: nodeId("PRRT", root.id) })),
      ),
    );
  const asAuthorOrWriter = (repo: Repo, pull: Pull) =>
    requireWrite(repo, caller, "pull_requests", pull.user === caller.user ? "read" : "write");

  const draftMutation =
    (draft: boolean) =>
    ({ input }: Input<{ pullRequestId: string }>) => {
      const { repo, pull } = pullWithId(input.pullRequestId);
      asAuthorOrWriter(repo, pull);
      if (caller.grant) requireWrite(repo, caller, "contents", "write");
      setDraft(repo, caller.user, pull, draft);
      return { ...input, pullRequest: pullNode(repo, pull) };
    };

  return {
    markPullRequestReadyForReview: draftMutation(false),
    convertPullRequestToDraft: draftMutation(true),

    enqueuePullRequest({ input }: Input<{ pullRequestId: string; expectedHeadOid?: string | null }>) {
      const { repo, pull } = pullWithId(input.pullRequestId);
      requireWrite(repo, caller, "contents", "write");
      const entry = enqueue(repo, caller.user, pull, input.expectedHeadOid);
      return { ...input, mergeQueueEntry: { id: nodeId("MQE", entry.id) } };
    },

    dequeuePullRequest({ input }: Input<{ id: string }>) {
      const { repo, pull } = pullWithId(input.id);
      requireWrite(repo, caller, "contents", "write");
      const entry = orThrow(
        dequeue(repo, caller.user, pull, "MANUAL"),
        `Failed to remove PR #${pull.number}`,
        422,
      );
      return { ...input, mergeQueueEntry: { id: nodeId("MQE", entry.id) } };
    },

    repository({ owner, name }: { owner: string; name: string }) {
      const named = findRepo(github, `${owner}/${name}`);
      const missing = `Could not resolve to a Repository with the name '${owner}/${name}'.`;
      const repo = orThrow(
        repos.find((each) => each === named),
        missing,
      );
      return {
        ref({ qualifiedName }: { qualifiedName: string }) {
          requireRead(repo, caller, "contents");
          return refNode(repo, qualifiedName, caller.user);
        },
        issue({ number }: { number: number }) {
          requireRead(repo, caller, "issues");
          const issue = repo.issues.find((each) => each.number === number && !isPull(each));
          return issueNode(orThrow(issue, `Could not resolve to an Issue with the number of ${number}.`));
        },
        issueOrPullRequest({ number }: { number: number }) {
          const issue = orThrow(
            repo.issues.find((each) => each.number === number),
            `Could not resolve to an issue or pull request with the number of ${number}.`,
          );
          requireRead(repo, caller, getScope(issue));
          return isPull(issue) ? pullNode(repo, issue) : issueNode(issue);
        },
        pullRequest({ number }: { number: number }) {
          requireRead(repo, caller, "pull_requests");
          const pull = listPulls(repo).find((each) => each.number === number);
          return pullNode(
            repo,
            orThrow(pull, `Could not resolve to a PullRequest with the number of ${number}.`),
          );
        },
      };
    },

    resolveReviewThread({ input }: Input<{ threadId: string }>) {
      const { repo, pull, root } = threadWithId(input.threadId);
      asAuthorOrWriter(repo, pull);
      root.resolved = true;
      return { ...input, thread: threadNode(repo, pull, root) };
    },

    addPullRequestReviewThreadReply({
      input,
    }: Input<{ pullRequestReviewThreadId: string; pullRequestReviewId?: string | null; body: string }>) {
      const { repo, pull, root } = threadWithId(input.pullRequestReviewThreadId);
      requireWrite(repo, caller, "pull_requests", "read");
      const pending = pull.pendingReviews.get(caller.user);
      const own = pending ? [{ id: nodeId("PRR", pending.review.id) }] : [];
      if (input.pullRequestReviewId) withNodeId(input.pullRequestReviewId, own);
      const reply = { body: input.body, anchor: root.anchor, replyTo: root.id };
      const comment = pending ? addComment(repo, pending, reply) : postAlone(repo, caller.user, pull, reply);
      return { ...input, comment: commentNode(comment) };
    },

    transferIssue({ input }: Input<{ issueId: string; repositoryId: string }>) {
      const issues = repos.flatMap((repo) =>
        repo.issues.map((issue) => ({ repo, issue, id: nodeId("I", issue.id) })),
      );
      const { repo, issue } = withNodeId(input.issueId, issues);
      const { to } = withNodeId(
        input.repositoryId,
        repos.map((each) => ({ to: each, id: nodeId("R", each.id) })),
      );
      for (const each of [repo, to]) requireWrite(each, caller, "issues", "write");
      return { ...input, issue: issueNode(transferIssue(repo, caller.user, issue, to)) };
    },

    addReaction({ input }: Input<{ subjectId: string; content: string }>) {
      const { repo, post, scope } = withNodeId(input.subjectId, repos.flatMap(reactables));
      requireWrite(repo, caller, scope, "read");
      const content = thumbs[input.content] ?? input.content.toLowerCase();
      const { reaction } = react(repo, caller.user, post, content);
      return { ...input, reaction: { id: nodeId("REA", reaction.id), content: input.content } };
    },
  };
}

const thumbs: Record<string, string> = { THUMBS_UP: "+1", THUMBS_DOWN: "-1" };

function reactables(repo: Repo) {
  return repo.issues.flatMap((issue) => {
    const nodes = (kind: string, posts: Post[]) =>
      posts.map((post) => ({ id: nodeId(kind, post.id), repo, post, scope: getScope(issue) }));
    const inReviews =
      "pullId" in issue ? [...nodes("PRR", issue.reviews), ...nodes("PRRC", issue.reviewComments)] : [];
    return [...nodes("I", [issue]), ...nodes("IC", issue.comments), ...inReviews];
  });
}

const errorTypes: Record<number, string> = { 403: "FORBIDDEN", 404: "NOT_FOUND", 422: "UNPROCESSABLE" };

function errorView(error: GraphQLError) {
  const cause = error.originalError;
  if (!(cause instanceof ApiError)) return error.toJSON();
  return {
    ...error.toJSON(),
    type: errorTypes[cause.status],
    message: cause.errors?.[0]?.message ?? cause.message,
  };
}

const operation = z.object({
  query: z.string(),
  variables: z.record(z.string(), z.unknown()).nullish(),
  operationName: z.string().nullish(),
});

// A failed operation is still a 200.
export const graphql = new Hono<Api>().post("/graphql", async (c) => {
  const rootValue = resolvers(c.env.github, requireSignedIn(c.env.caller));
  const { query: source, variables: variableValues, operationName } = parseBody(c, operation);
  const { data, errors } = await execute({ schema, source, rootValue, variableValues, operationName });
  return c.json({ data, errors: errors?.map(errorView) });
});
