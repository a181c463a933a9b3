import { parsePerson } from "../../config/schema/conventions.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { TtlCache } from "../../github/client/ttl-cache.ts";
import { asConventional, isConventional, wrapCommitMessage } from "../../text/commit-subjects.ts";
import { escapePlainText } from "../../text/markdown/escape.ts";
import { WORD_JOINER } from "../../text/triggers.ts";
import { firstLine } from "../../text/words.ts";
import type { Conventions } from "../../threads/wording/conventions.ts";
import type { Author, Mirror } from "../../worktrees/contract.ts";

const COMMITS_READ = 30;
/** A pattern counts as a convention if at least this many commits, and this share of them, follow it. */
const HABIT_THRESHOLD = { count: 3, share: 0.7 };
const TEMPLATE = /^pull_request_template(\.(md|txt))?$/i;
const COMMITLINT = /^(\.commitlintrc|commitlint\.config\.)/;
const MAX_TEMPLATE_LENGTH = 10_000;

type DetectedConventions = Omit<Conventions, "style"> & { signsOff: boolean };
const detectedByCommit = new TtlCache<DetectedConventions>(3600_000);

const isHabit = (messages: string[], shows: (message: string) => boolean) =>
  messages.filter(shows).length >= Math.max(HABIT_THRESHOLD.count, HABIT_THRESHOLD.share * messages.length);

/** Searches in GitHub's order. A folder of templates has a default only if it has exactly one. */
async function readPullTemplate(
  mirror: Mirror,
  commit: string,
  paths: string[],
): Promise<string | undefined> {
  for (const folder of [".github/", "", "docs/"]) {
    const path = paths.find((one) => one.startsWith(folder) && TEMPLATE.test(one.slice(folder.length)));
    const text = path && (await mirror.read(commit, path));
    const [only, another] = path && text === undefined ? await mirror.list(commit, [`${path}/`]) : [];
    const template = only && !another ? await mirror.read(commit, only) : text;
    if (template?.trim())
      return template
        .replace(/^\uFEFF/, "")
        .replaceAll("\r\n", "\n")
        .trim()
        .slice(0, MAX_TEMPLATE_LENGTH);
  }
  return undefined;
}

async function detectConventions(mirror: Mirror, commit: string): Promise<DetectedConventions> {
  const [paths, messages] = await Promise.all([
    mirror.list(commit, [".", ".github/", "docs/"]),
    mirror.messages(commit, COMMITS_READ),
  ]);
  const lint = paths.find((path) => COMMITLINT.test(path));
  const settings = lint ?? paths.find((path) => path === "package.json");
  const rules = lint ? /conventional/ : /"commitlint":\s*\{[^}]*conventional/;
  const linted = settings !== undefined && rules.test((await mirror.read(commit, settings)) ?? "");
  return {
    linted,
    conventional: linted || isHabit(messages, isConventional),
    signsOff:
      paths.includes(".github/dco.yml") || isHabit(messages, (message) => /^Signed-off-by: /m.test(message)),
    examples: messages.slice(0, 8).map((message) => firstLine(message).slice(0, 120)),
    template: await readPullTemplate(mirror, commit, paths),
  };
}

/** The conventions in the config, and otherwise those that the default branch's history and files show. */
export async function readConventions(mirror: Mirror, tip: string, { commits }: RepositoryConfig) {
  const found = await detectedByCommit.get(tip, () => detectConventions(mirror, tip));
  const named = /^conventional( commits)?$/i.test(commits.style ?? "");
  const style = named ? undefined : commits.style;
  return {
    ...found,
    style,
    conventional: named || (!style && found.conventional),
    signsOff: commits["sign-off"] ?? found.signsOff,
  };
}

/** The author of Coppice's commits in this repository. `finish` formats every commit message, of merges too. */
export function buildAuthor(
  app: Author,
  { commits }: RepositoryConfig,
  { conventional, linted, signsOff }: DetectedConventions,
): Author {
  const { name, email } = commits.author ? parsePerson(commits.author) : app;
  return {
    ...app,
    name,
    email,
    finish(message) {
      const styled = conventional
        ? escapePlainText(wrapCommitMessage(asConventional(message, { linted })))
        : message;
      if (!signsOff) return styled;
      // Remove the agent's own sign-off, which has been escaped and would not count.
      const unsigned = styled
        .replaceAll(new RegExp(`\\nSigned-off-by${WORD_JOINER}?:.*`, "gi"), "")
        .trimEnd();
      return `${unsigned}\n\nSigned-off-by: ${name} <${email}>`;
    },
  };
}
