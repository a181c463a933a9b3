import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { isRefusal } from "../../github/errors.ts";
import { APP } from "../../threads/model/effects.ts";
import { explainLoss } from "../../threads/issue/access.ts";
import { HttpError } from "../base-app.ts";
import { type RequestContext, requireRepository } from "../context.ts";
import { requireWriter } from "../sessions.ts";
import { refusal } from "./answer.ts";

const OUT_OF_REACH =
  "GitHub refuses Coppice this repository. It may have been deleted, or taken out of the App's installation.";

/** GitHub can refuse before the webhook that says why, or without it. */
export function explainIfRefused(c: RequestContext) {
  return async (error: unknown): Promise<never> => {
    if (error instanceof HttpError || !isRefusal(error)) throw error;
    await c.env.engine.addEffect(APP, { effect: { type: "sync-installations" } });
    throw refusal(OUT_OF_REACH);
  };
}

/** The repository that the path names, if the viewer may change it and Coppice can work in it. */
export async function requireWritable(
  c: RequestContext,
  { evenIfLost = false } = {},
): Promise<KnownRepository> {
  const repository = await requireRepository(c);
  if (repository.lost && !evenIfLost) throw refusal(explainLoss(repository.lost));
  await requireWriter(c, repository).catch(explainIfRefused(c));
  return repository;
}
