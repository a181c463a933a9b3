import { postOnce } from "../github/comments.ts";
import type { EffectOf } from "../threads/effects.ts";
import { cut } from "../threads/text/cut.ts";
import { withCommandForm } from "../threads/wording/advice.ts";
import type { Job } from "./job.ts";

const MOST = 65_000;

export async function notice(job: Job, { id, place, body, at }: EffectOf<"notice">): Promise<void> {
  const text = cut(withCommandForm(body, job.issue.config["bare-commands"]), MOST, "start");
  await postOnce(await job.repository(), place, { topic: `notice ${id}-${at}`, text, since: at });
}
