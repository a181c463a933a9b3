import { configPathsOf } from "../../config/read/repository-file.ts";
import { ensureCheck } from "../../github/checks.ts";
import { changesAny, filesAt } from "../../github/config/proposed.ts";
import { matcherAnywhere } from "../../threads/plans/globs.ts";
import { verdictOn } from "./config-report.ts";
import { actorOf, type Handling, keyOfPull } from "./context.ts";
import type { WebhookOf } from "./schemas.ts";

const CONFIG_CHECK = "coppice / config";

/** Gives the head of a PR that changes the config its check. The file is only parsed, so a fork's is safe too. */
export async function checkProposedConfig(handling: Handling<WebhookOf<"pull_request">>): Promise<void> {
  const { engine, webhook } = handling;
  const { pull_request: pull, sender } = webhook;
  if (!pull.head) return;
  const paths = configPathsOf(webhook.repository.full_name.replace(/.*\//, ""));
  const key = await keyOfPull(handling, pull);
  // By issue, since the forks of a thread take a person's commits along.
  const touched = `config-touched:${key.repo}:${key.number}`;

  const isOwnPush = key.number !== pull.number && sender.login === pull.user?.login;
  if (isOwnPush && !(await engine.cursors.getMark(touched))) {
    // The push guard has let no change of a protected path through, so GitHub need not be asked.
    const isProtected = matcherAnywhere((await engine.store.read(key))?.config?.push.protected ?? []);
    if (paths.every((path) => isProtected(path))) return;
  }

  const repository = await handling.repository();
  if (!(await changesAny(repository, pull.number, paths))) return;
  await engine.cursors.setMark(touched, 1);
  const commit = pull.head.sha;
  const isByWriter = async () => isOwnPush || (await actorOf(handling)).writer;
  const verdict = await verdictOn(await filesAt(repository, commit, paths), isByWriter);
  await ensureCheck(repository, { name: CONFIG_CHECK, commit, id: "config", ...verdict });
}
