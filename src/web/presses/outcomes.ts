import type { Press } from "../../engine/records/presses.ts";
import type { Outcome } from "../../threads/model/outcomes.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { describeOutcome, isDismissed } from "../../threads/views/outcomes.ts";
import type { RequestContext } from "../context.ts";
import { getPressKey, readPresses } from "./address.ts";

/** The page may not have shown an outcome that is newer than this. */
const UNSEEN_MS = 3000;

export async function readOutcome(c: RequestContext, press: Press & { id: string }): Promise<Outcome> {
  const { engine } = c.env;
  const { first, later } = press;
  const { repo } = first;
  if (repo === undefined) return describeOutcome(press, {});
  const follows = later?.follows ?? first.follows;
  const awaitsVerdict = follows?.until === "verified" && !later;
  // Asked first: a search stores its verdicts before it ends.
  const isSearching =
    awaitsVerdict &&
    (await engine.isPending({ repo, number: REPOSITORY }, { type: "batches", installation: 0 }));
  const outcome = describeOutcome(press, {
    issue: follows && (await engine.store.read(follows)),
    reports: isSearching ? await engine.reports.list(repo) : undefined,
    lost: (await engine.knownRepositories.get(repo))?.lost,
  });
  // Otherwise each later search would put it under way again.
  if (awaitsVerdict && outcome.result !== "waiting")
    await engine.presses.update(getPressKey(c, press.id), outcome);
  return outcome;
}

/** The presses that stay on the page after another: those that have not ended, and bad news that came late. */
export async function listOpenPresses(c: RequestContext, address: string): Promise<string[]> {
  const open: string[] = [];
  for (const press of await readPresses(c, address)) {
    const { result } = await readOutcome(c, press);
    const isNews = result === "failed" || (press.later && Date.now() - press.at < UNSEEN_MS);
    if (result === "waiting" || (isNews && !isDismissed(press.dismissed, result))) open.push(press.id);
  }
  return open;
}

/** What was typed into the form with this id, if the last press has not used it. */
export async function readTyped(c: RequestContext, form: string): Promise<string | undefined> {
  if (c.req.header("coppice-refresh") !== undefined) return undefined;
  const unused = (await readPresses(c, c.req.url)).at(-1)?.first.unused;
  return unused?.form === form ? unused.text : undefined;
}
