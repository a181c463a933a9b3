import type { Redis } from "ioredis";
import { z } from "zod";
import { issueKeySchema, parseIssue } from "../threads/model/documents.ts";
import { type Effect, effectSchema } from "../threads/model/effects.ts";
import { EFFECT_MOVES, moveFields } from "../threads/model/migration.ts";
import { activeRun, getThread } from "../threads/model/state.ts";
import { planBatchRefresh, REPOSITORY } from "../threads/repository/decide.ts";
import type { LandingEvent } from "../threads/repository/queue/events.ts";
import type { PostedEvent } from "../threads/repository/posted.ts";
import type { TrialEvent } from "../threads/repository/trials.ts";
import { summarizeIssue } from "../threads/views/summaries.ts";
import { Archive, conversationRefSchema } from "./archive.ts";
import { MARK_SECONDS } from "./cursors.ts";
import { Outbox } from "./queue/outbox.ts";
import type { QueuePolicies } from "./queue/policy.ts";
import { buildIndexEntry, DashboardIndex, INDEX_SUMMARY } from "./records/dashboard-index.ts";
import { KnownRepositories } from "./records/known-repositories.ts";
import { buildTallyEntry, COUNT_TALLIES } from "./records/tallies.ts";
import { formatKey, PREFIX, readTime, script } from "./redis/client.ts";
import { REPOSITORY_KIND, Store } from "./store.ts";

const RENAMED_EFFECTS: Record<string, string> = {
  census: "sync-installations",
  round: "maintenance",
  commission: "open-scheduled-issue",
  raise: "raise-budget",
  separate: "fork-to-issue",
  nudge: "notify-waiting",
  paused: "paused-notice",
};
/** A page's documents are in memory together, and must all be parsed before a command times out. */
const KEYS_PER_PAGE = 200;
const storedEffectSchema = z.looseObject({ type: z.string() });
const bodySchema = z.object({ key: issueKeySchema, effect: z.unknown() });
const MARK_MEMO = /^(heard|pushed|config-touched):/;
const REPOSITORY_MEMO = /^(land-stop|land-pins|together|said|trial):(\d+):(.+)$/;
const CONVERSATION_MEMO = /^conversation:(\d+):((\d+)-[^:]+):(\d+)$/;
const trialMemoSchema = z.object({ pushed: z.object({ commit: z.string(), at: z.number() }).optional() });

const moveEffect = script(`
redis.call('RENAME', P .. 'effect:' .. a.from, P .. 'effect:' .. a.id)
redis.call('HSET', P .. 'effect:' .. a.id, 'body', a.body, 'queue', a.queue)
redis.call('ZREM', P .. 'due', a.from)
redis.call('ZADD', P .. 'due', 0, a.id)
`);

const moveMemo = script(`
local from, to = P .. 'memo:' .. a.name, P .. a.to .. ':' .. a.name
if redis.call('EXISTS', from) == 1 then redis.call('RENAME', from, to) end
if a.to == 'mark' and redis.call('GET', to) == 'true' then redis.call('SET', to, 1, 'EX', ${MARK_SECONDS}) end
`);

/** A document that has been written since it was read needs neither. */
const indexIssue = script(`
local key = P .. 'issue:' .. a.name
if redis.call('HGET', key, 'revision') ~= a.revision then return end
${INDEX_SUMMARY}
${COUNT_TALLIES}
`);

/** An effect of format 1, in format 2. */
export function upgradeEffect(stored: unknown): Effect {
  const effect = storedEffectSchema.parse(stored);
  moveFields(effect, EFFECT_MOVES);
  const type = effect.what === "stop" ? "landing-stop" : (RENAMED_EFFECTS[effect.type] ?? effect.type);
  return effectSchema.parse({ ...effect, type });
}

/** The keys that begin with `start`, each without it. */
async function* scanPages(redis: Redis, start: string): AsyncGenerator<string[]> {
  for await (const keys of redis.scanStream({ match: `${PREFIX}${start}*`, count: KEYS_PER_PAGE }))
    yield z
      .array(z.string())
      .parse(keys)
      .map((key) => key.slice(PREFIX.length + start.length));
}

async function* scan(redis: Redis, start: string): AsyncGenerator<string> {
  for await (const names of scanPages(redis, start)) yield* names;
}

function toEvent(
  kind: string,
  name: string,
  stored: unknown,
  now: number,
): LandingEvent | PostedEvent | TrialEvent | undefined {
  if (kind === "together") return { type: "check-posting", number: Number(name) };
  if (kind === "said") return { type: "warning-posted", key: name };
  if (kind === "trial") {
    // A landing goes on waiting for CI. A search starts again, and its old branch is deleted.
    const { pushed } = trialMemoSchema.parse(stored);
    const [owner = "", ...key] = name.split(":");
    return (
      pushed && {
        type: "trial-found",
        trial: { owner, key: key.join(":"), commit: pushed.commit, pushedAt: pushed.at },
      }
    );
  }
  if (kind === "land-stop")
    return { type: "landing-stop-asked", base: name, asked: { at: z.number().parse(stored) } };
  const heads = z
    .array(z.string())
    .parse(stored)
    .map((pin) => ({ number: parseInt(pin), head: pin.slice(-40) }));
  return { type: "landing-pinned", pinned: { id: name, at: now, heads } };
}

/** A run that its worker has not saved still needs the id of its conversation. */
async function moveConversationRef(redis: Redis, name: string): Promise<void> {
  const [, repo, id = "", number, run] = CONVERSATION_MEMO.exec(name) ?? [];
  if (!repo) return;
  const key = { repo: Number(repo), number: Number(number) };
  const issue = await redis.hget(`${PREFIX}issue:${formatKey(key)}`, "json");
  const thread = issue ? getThread(parseIssue(issue), id) : undefined;
  if (thread?.runs.length !== Number(run) || !(activeRun(thread) || thread.worktree.unsaved)) return;
  const json = await redis.get(`${PREFIX}memo:${name}`);
  if (json)
    await new Archive(redis, key, id).putConversationRef(
      Number(run),
      conversationRefSchema.parse(JSON.parse(json)),
    );
}

function tryToDescribe(json: string | null | undefined) {
  try {
    const issue = parseIssue(json ?? "");
    return { summary: summarizeIssue(issue), tallies: buildTallyEntry(issue) };
  } catch {
    return undefined;
  }
}

/**
 * Format 1 has no tallies and no order for the inbox, and its search keeps accents. A settled issue is never written
 * again. One damaged document must neither stop the start nor vanish from the inbox.
 */
async function reindex(redis: Redis, name: string): Promise<void> {
  const [json, revision] = await redis.hmget(`${PREFIX}issue:${name}`, "json", "revision");
  const [repo = 0, number = 0] = name.split("/").map(Number);
  const found = tryToDescribe(json);
  const summary = found ? found.summary : await new DashboardIndex(redis).summary({ repo, number });
  const entry = summary && buildIndexEntry(summary);
  await indexIssue(redis, { name, revision, summary: entry, tallies: found?.tallies });
}

/** Each step is safe to repeat. Documents are upgraded when they are read, and the sweep gives each effect its job. */
export async function upgradeFromFormat1(redis: Redis, policies: QueuePolicies): Promise<void> {
  const outbox = new Outbox(redis, policies);
  for (const from of await redis.zrange(`${PREFIX}due`, "0", "-1")) {
    const { key, effect } = bodySchema.parse(
      JSON.parse((await redis.hget(`${PREFIX}effect:${from}`, "body")) ?? ""),
    );
    const entry = outbox.buildEntry(key, { effect: upgradeEffect(effect) });
    await moveEffect(redis, { ...entry, from });
  }
  for (const start of ["bull:", "listed:", "workers"])
    for await (const rest of scan(redis, start)) await redis.del(PREFIX + start + rest);
  await moveMemos(redis, outbox);
  for await (const names of scanPages(redis, "issue:"))
    await Promise.all(names.map((name) => reindex(redis, name)));

  // Format 1 has no record of what a green check rests on.
  const now = await readTime(redis);
  for (const { id, installation } of await new KnownRepositories(redis).all())
    for (const request of planBatchRefresh(installation, now))
      await outbox.addEffect({ repo: id, number: REPOSITORY }, request);
}

/** Format 1 kept its cache and some state together, as `memo:` keys. */
async function moveMemos(redis: Redis, outbox: Outbox): Promise<void> {
  const repositories = new Store(redis, REPOSITORY_KIND, outbox, async () => {});
  const knownRepositories = new KnownRepositories(redis);
  const now = await readTime(redis);
  for await (const name of scan(redis, "memo:")) {
    const [, what, repo, rest = ""] = REPOSITORY_MEMO.exec(name) ?? [];
    const json = what && (await redis.get(`${PREFIX}memo:${name}`));
    const { id, installation } = (json && (await knownRepositories.get(Number(repo)))) || {};
    if (what && json && id && installation) {
      const event = toEvent(what, rest, JSON.parse(json), now);
      if (event) await repositories.dispatch({ repo: id, number: REPOSITORY }, { ...event, installation });
    }
    await moveConversationRef(redis, name);
    await moveMemo(redis, { name, to: MARK_MEMO.test(name) ? "mark" : "cache" });
  }
}
