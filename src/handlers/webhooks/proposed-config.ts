import { type ConfigFile, getConfigPaths, parseRepositoryConfig } from "../../config/read/repository-file.ts";
import { type Annotation, type CheckRun, ensureCheck } from "../../github/checks.ts";
import { fetchFiles } from "../../github/config/read.ts";
import { pullChangesAny } from "../../github/pulls/pulls.ts";
import { code, fenced } from "../../text/markdown/escape.ts";
import { printable } from "../../text/printable.ts";
import { formatCount } from "../../text/words.ts";
import { createIgnoreMatcher } from "../../threads/plans/globs.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { fetchActor, type WebhookContext, findKeyForPull } from "./context.ts";

/** Anyone can send a file from a fork, and thousands of mistakes take seconds to explain. */
const MAX_UNTRUSTED_CONFIG_LENGTH = 8 * 1024;
/** GitHub's limit of annotations per request. With `MAX_PROBLEM_LENGTH`, the summary fits its limit too. */
const MAX_PROBLEMS_SHOWN = 50;
const MAX_PROBLEM_LENGTH = 300;
const LOCAL_CHECK_HINT = "`coppice config check` checks it in a checkout.";

/** Adds a check to a PR that changes the config. The file is only parsed, so this is safe for forks too. */
export async function checkProposedConfig(context: WebhookContext<"pull_request">): Promise<void> {
  const { engine, webhook } = context;
  const { pull_request: pull, sender } = webhook;
  if (!pull.head) return;
  const paths = getConfigPaths(webhook.repository.full_name.replace(/.*\//, ""));
  const key = await findKeyForPull(context, pull);
  // Keyed by issue, since a thread's forks inherit a person's commits.
  const touched = `config-touched:${key.repo}:${key.number}`;

  const isOwnPush = key.number !== pull.number && sender.login === pull.user?.login;
  if (isOwnPush && !(await engine.cursors.getMark(touched))) {
    // The push guard blocks changes to protected paths, so no request is needed.
    const isProtected = createIgnoreMatcher((await engine.store.read(key))?.config?.push.protected ?? []);
    if (paths.every((path) => isProtected(path))) return;
  }

  const repository = await context.repository();
  if (!(await pullChangesAny(repository, pull.number, paths))) return;
  await engine.cursors.setMark(touched, 1);
  const commit = pull.head.sha;
  const isByWriter = async () => isOwnPush || (await fetchActor(context)).writer;
  const report = await buildConfigReport(await fetchFiles(repository, paths, commit), isByWriter);
  await ensureCheck(repository, { name: "coppice / config", commit, id: "config", ...report });
}

export async function buildConfigReport(
  files: ConfigFile[],
  isByWriter: () => Promise<boolean>,
): Promise<Pick<CheckRun, "conclusion" | "output">> {
  const [first] = files;
  if (!first) {
    const summary =
      "With no config file, that of the owner's `.github` repository holds, or else the defaults.";
    return { conclusion: "success", output: { title: "The config is removed", summary } };
  }
  const isLarge = files.length === 1 && (first.text?.length ?? 0) > MAX_UNTRUSTED_CONFIG_LENGTH;
  if (isLarge && !(await isByWriter())) {
    const summary = `${code(first.name)} is larger than ${MAX_UNTRUSTED_CONFIG_LENGTH / 1024} KB, and was pushed by someone without write access. ${LOCAL_CHECK_HINT}`;
    return { conclusion: "neutral", output: { title: "The config was not checked", summary } };
  }
  // Two files are a mistake whatever they hold, so neither is parsed.
  const reading = parseRepositoryConfig(files.length > 1 ? files.map(({ name }) => ({ name })) : files);
  if ("config" in reading) {
    const summary = `${code(first.name)} takes effect when it is on the default branch.`;
    return { conclusion: "success", output: { title: "The config has no mistakes", summary } };
  }
  const { length } = reading.problems;
  const shown = reading.problems
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map((problem) => problem.slice(0, MAX_PROBLEM_LENGTH));
  return {
    conclusion: "failure",
    output: {
      title: `The config has ${formatCount(length, "mistake")}`,
      summary: paragraphs(
        fenced(shown.join("\n")),
        length > shown.length && `These are the first ${shown.length}.`,
        `With this config on the default branch, Coppice would start no work. Push a fix. ${LOCAL_CHECK_HINT}`,
      ),
      annotations: shown.map((problem) => buildAnnotation(problem, first.name)),
    },
  };
}

/** A mistake of the whole file has no line, and goes on the first. */
function buildAnnotation(problem: string, path: string): Annotation {
  const [, line = "1", message = problem] = /^[^:\s]+:(\d+): (.*)/s.exec(problem) ?? [];
  const lines = { start_line: Number(line), end_line: Number(line) };
  return { path, ...lines, annotation_level: "failure", message: printable(message) };
}
