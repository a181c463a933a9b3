import type { Task } from "../engine/perform.ts";
import { readConfigOf } from "../github/config.ts";
import { ensureLabels } from "../github/labels.ts";
import { REPOSITORY } from "../threads/repositories.ts";
import { labelsFor } from "../threads/wording/labels.ts";
import type { Errand, Services } from "./job.ts";

/** Asks GitHub where the App is installed, and welcomes the repositories that are new. */
export async function census({ engine, github }: Services, { lost }: Task): Promise<void> {
  for (const { id: installation, suspended } of await github.installations.list()) {
    if (suspended) continue;
    lost.throwIfAborted();
    for (const { id, name, archived } of await github.installations.repositoriesOf(installation)) {
      lost.throwIfAborted();
      await engine.directory.note({ id, installation, name });
      if (archived || (await engine.directory.isWelcomed(id))) continue;
      const key = { repo: id, number: REPOSITORY };
      await engine.plan(key, { effect: { type: "labels", installation } });
      await engine.plan(key, { effect: { type: "schedules", installation, id: "census", human: false } });
      await engine.directory.markWelcomed(id);
    }
  }
}

/** An installation can hold thousands of repositories, so their labels keep to the share of writes that progress gets. */
export async function labels(job: Errand): Promise<void> {
  const repository = await job.repository({ progress: true });
  const reading = await readConfigOf(repository);
  const names =
    "config" in reading
      ? { label: reading.config.label, together: reading.config.together }
      : { label: reading.label };
  await ensureLabels(repository, labelsFor(names, await job.services.offer()));
}
