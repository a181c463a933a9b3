import { timestamp, type Post, type Repo, type User } from "../state/state.ts";

export function react(repo: Repo, user: User, post: Post, content: string) {
  const existing = post.reactions.find((each) => each.user === user && each.content === content);
  const reaction = existing ?? { id: repo.github.nextId(), user, content, createdAt: timestamp() };
  if (!existing) post.reactions.push(reaction);
  return { reaction, created: !existing };
}
