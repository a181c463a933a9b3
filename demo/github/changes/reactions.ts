import { timestamp, type Repo } from "../state/state.ts";
import type { Post } from "../state/posts.ts";
import type { User } from "../state/accounts.ts";

export function react(repo: Repo, user: User, post: Post, content: string) {
  const existing = post.reactions.find((each) => each.user === user && each.content === content);
  const reaction = existing ?? { id: repo.github.nextId(), user, content, createdAt: timestamp() };
  if (!existing) post.reactions.push(reaction);
  return { reaction, created: !existing };
}
