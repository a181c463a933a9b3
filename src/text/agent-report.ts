import { splitTitle } from "./commit-subjects.ts";

/** The tags stand on lines of their own. An agent may put a fence around them, or forget the last one. */
const PULL_BLOCK =
  /^(?:(`{3,})\w*\n)?[ \t]*<pull-request>[ \t]*\n([^]*?)(?:^[ \t]*<\/pull-request>[ \t]*(?:\n\1)?$|(?![^]))/im;

interface Report {
  /** These two are about the run. */
  title?: string;
  summary: string;
  /** About the whole PR. */
  description?: { title?: string; text: string };
}

/** Takes an agent's last message apart. */
export function splitReport(lastMessage: string): Report {
  const message = lastMessage.replaceAll("\r\n", "\n");
  const [block, , inner = ""] = PULL_BLOCK.exec(message) ?? [];
  const { title, rest: summary } = splitTitle(block ? message.replace(block, "").trim() : message);
  const whole = splitTitle(inner.trim());
  if (!whole.rest) return { title, summary };
  const description = { title: whole.title, text: whole.rest };
  // A message that is only the block is all that there is to say about the run.
  return { title: title ?? (summary ? undefined : whole.title), summary: summary || whole.rest, description };
}
