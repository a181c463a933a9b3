import type { User } from "./accounts.ts";

export interface Reaction {
  id: number;
  user: User;
  content: string;
  createdAt: string;
}

export interface Post {
  id: number;
  user: User;
  createdAt: string;
  updatedAt: string;
  reactions: Reaction[];
}

export interface Comment extends Post {
  body: string;
}

export interface Review extends Comment {
  state: "APPROVED" | "CHANGES_REQUESTED" | "COMMENTED" | "DISMISSED" | "PENDING";
  commit: string;
  /** Of an approval: what was approved. */
  diff?: string;
}

export interface Anchor {
  commit: string;
  path: string;
  side: "LEFT" | "RIGHT";
  line: number;
  startLine: number | null;
  position: number;
  diffHunk: string;
}

export interface ReviewComment extends Comment {
  reviewId: number;
  anchor: Anchor;
  replyTo?: number;
  resolved?: true;
}

/** A review that is not submitted yet. Only its author sees it. */
export interface PendingReview {
  review: Review;
  comments: ReviewComment[];
}
