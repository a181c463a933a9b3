import { personOf } from "../../config/schema/conventions.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { firstLine } from "../../text/words.ts";
import { Kept } from "../../github/client/ttl-cache.ts";
import { BREAK } from "../../text/triggers.ts";
import { plain } from "../../text/markdown/escape.ts";
import { asConventional, isConventional, withinWidth } from "../../text/commit-subjects.ts";
import type { Conventions } from "../../threads/wording/conventions.ts";
import type { Author, Mirror } from "../../worktrees/contract.ts";

const COMMITS_READ = 30;
/** A habit counts as a rule when this many commits show it, and this share of them. */
const HABIT = { least: 3, share: 0.7 };
const TEMPLATE = /^pull_request_template(\.(md|txt))?$/i;
const COMMITLINT = /^(\.commitlintrc|commitlint\.config\.)/;
const LONGEST_TEMPLATE = 10_000;

type Found = Omit<Conventions, "style"> & { signsOff: boolean };
const known = new Kept<Found>(3600_000);

const isHabit = (messages: string[], shows: (message: string) => boolean) =>
  messages.filter(shows).length >= Math.max(HABIT.least, HABIT.share * messages.length);

/** In the order in which GitHub looks. Of a folder of templates, only a lone one is the default. */
async function templateOf(mirror: Mirror, commit: string, paths: string[]): Promise<string | undefined> {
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
        .slice(0, LONGEST_TEMPLATE);
  }
  return undefined;
}

async function find(mirror: Mirror, commit: string): Promise<Found> {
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
    template: await templateOf(mirror, commit, paths),
  };
}

/** What the config asks for, and where it is silent, what the default branch's history and files show. */
export async function conventionsOf(mirror: Mirror, tip: string, { commits }: RepositoryConfig) {
  const found = await known.get(tip, () => find(mirror, tip));
  const named = /^conventional( commits)?$/i.test(commits.style ?? "");
  const style = named ? undefined : commits.style;
  return {
    ...found,
    style,
    conventional: named || (!style && found.conventional),
    signsOff: commits["sign-off"] ?? found.signsOff,
  };
}

/** Whoever commits for Coppice in this repository. Every commit, merges too, goes through its `finish`. */
export function authorOf(
  app: Author,
  { commits }: RepositoryConfig,
  { conventional, linted, signsOff }: Found,
): Author {
  const { name, email } = commits.author ? personOf(commits.author) : app;
  return {
    ...app,
    name,
    email,
    finish(message) {
      const styled = conventional ? plain(withinWidth(asConventional(message, { linted }))) : message;
      if (!signsOff) return styled;
      // An agent's own sign-off has been made inert, and would only stand beside the real one.
      const unsigned = styled.replaceAll(new RegExp(`\\nSigned-off-by${BREAK}?:.*`, "gi"), "").trimEnd();
      return `${unsigned}\n\nSigned-off-by: ${name} <${email}>`;
    },
  };
}
