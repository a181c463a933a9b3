import { buildSchema } from "graphql";

/** A true subset of GitHub's schema: a query that runs here is valid there. */
export const schema = buildSchema(`
  scalar BigInt
  scalar DateTime
  scalar GitObjectID

  type Query {
    repository(owner: String!, name: String!): Repository
  }
  type Mutation {
    addPullRequestReviewThreadReply(
      input: AddPullRequestReviewThreadReplyInput!
    ): AddPullRequestReviewThreadReplyPayload
    addReaction(input: AddReactionInput!): AddReactionPayload
    convertPullRequestToDraft(input: ConvertPullRequestToDraftInput!): ConvertPullRequestToDraftPayload
    dequeuePullRequest(input: DequeuePullRequestInput!): DequeuePullRequestPayload
    enqueuePullRequest(input: EnqueuePullRequestInput!): EnqueuePullRequestPayload
    markPullRequestReadyForReview(input: MarkPullRequestReadyForReviewInput!): MarkPullRequestReadyForReviewPayload
    resolveReviewThread(input: ResolveReviewThreadInput!): ResolveReviewThreadPayload
    transferIssue(input: TransferIssueInput!): TransferIssuePayload
  }

  interface Actor { login: String! }
  type User implements Actor { login: String! }
  type Bot implements Actor { login: String! }
  type PageInfo { hasNextPage: Boolean!, endCursor: String }
  type Repository {
    issue(number: Int!): Issue
    issueOrPullRequest(number: Int!): IssueOrPullRequest
    pullRequest(number: Int!): PullRequest
    ref(qualifiedName: String!): Ref
  }
  type Ref { name: String!, refUpdateRule: RefUpdateRule }
  type RefUpdateRule {
    pattern: String!
    requiredApprovingReviewCount: Int
    requiredStatusCheckContexts: [String]
    requiresConversationResolution: Boolean!
    requiresLinearHistory: Boolean!
    requiresSignatures: Boolean!
  }
  enum MergeStateStatus { BEHIND BLOCKED CLEAN DIRTY DRAFT UNKNOWN UNSTABLE }
  union IssueOrPullRequest = Issue | PullRequest
  type Issue { id: ID!, number: Int!, lastEditedAt: DateTime, editor: Actor }
  type Reaction { id: ID!, content: ReactionContent! }
  enum ReactionContent { THUMBS_UP THUMBS_DOWN LAUGH CONFUSED HEART HOORAY ROCKET EYES }
  enum PullRequestReviewDecision { APPROVED CHANGES_REQUESTED REVIEW_REQUIRED }
  type MergeQueueEntry { id: ID! }

  type PullRequest {
    id: ID!
    number: Int!
    lastEditedAt: DateTime
    editor: Actor
    isDraft: Boolean!
    isInMergeQueue: Boolean!
    isMergeQueueEnabled: Boolean!
    mergeStateStatus: MergeStateStatus!
    reviewDecision: PullRequestReviewDecision
    reviewThreads(first: Int, after: String): PullRequestReviewThreadConnection!
  }
  type PullRequestReviewThreadConnection {
    totalCount: Int!
    pageInfo: PageInfo!
    nodes: [PullRequestReviewThread]
  }
  type PullRequestReviewThread {
    id: ID!
    isResolved: Boolean!
    isOutdated: Boolean!
    path: String!
    line: Int
    startLine: Int
    originalLine: Int
    originalStartLine: Int
    comments(first: Int, after: String): PullRequestReviewCommentConnection!
  }
  type PullRequestReviewCommentConnection {
    totalCount: Int!
    pageInfo: PageInfo!
    nodes: [PullRequestReviewComment]
  }
  type PullRequestReviewComment {
    id: ID!
    databaseId: Int
    fullDatabaseId: BigInt
    body: String!
    diffHunk: String!
    author: Actor
  }

  input AddPullRequestReviewThreadReplyInput {
    body: String!
    clientMutationId: String
    pullRequestReviewId: ID
    pullRequestReviewThreadId: ID!
  }
  input AddReactionInput { clientMutationId: String, subjectId: ID!, content: ReactionContent! }
  input ConvertPullRequestToDraftInput { clientMutationId: String, pullRequestId: ID! }
  input DequeuePullRequestInput { clientMutationId: String, id: ID! }
  input EnqueuePullRequestInput { clientMutationId: String, pullRequestId: ID!, expectedHeadOid: GitObjectID }
  input MarkPullRequestReadyForReviewInput { clientMutationId: String, pullRequestId: ID! }
  input ResolveReviewThreadInput { clientMutationId: String, threadId: ID! }
  input TransferIssueInput { clientMutationId: String, issueId: ID!, repositoryId: ID! }

  type AddPullRequestReviewThreadReplyPayload { clientMutationId: String, comment: PullRequestReviewComment }
  type AddReactionPayload { clientMutationId: String, reaction: Reaction }
  type ConvertPullRequestToDraftPayload { clientMutationId: String, pullRequest: PullRequest }
  type DequeuePullRequestPayload { clientMutationId: String, mergeQueueEntry: MergeQueueEntry }
  type EnqueuePullRequestPayload { clientMutationId: String, mergeQueueEntry: MergeQueueEntry }
  type MarkPullRequestReadyForReviewPayload { clientMutationId: String, pullRequest: PullRequest }
  type ResolveReviewThreadPayload { clientMutationId: String, thread: PullRequestReviewThread }
  type TransferIssuePayload { clientMutationId: String, issue: Issue }
`);
