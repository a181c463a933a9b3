import { getConfigPaths } from "../../config/read/repository-file.ts";
import { ensureCheck } from "../../github/checks.ts";
import { pullChangesAny } from "../../github/config/proposed.ts";
import { fetchFiles } from "../../github/config/read.ts";
import { createIgnoreMatcher } from "../../threads/plans/globs.ts";
import { buildConfigReport } from "./config-report.ts";
import { fetchActor, type WebhookContext, findKeyForPull } from "./context.ts";

const CONFIG_CHECK = "coppice / config";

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
  await ensureCheck(repository, { name: CONFIG_CHECK, commit, id: "config", ...report });
}
