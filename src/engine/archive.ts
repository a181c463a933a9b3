import type { Redis } from "ioredis";
import { z } from "zod";
import { commitsNeededBy, type StoredBundle } from "../threads/model/bundles.ts";
import { type IssueKey, setAsideSchema, type SetAsideWork } from "../threads/model/documents.ts";
import { type TranscriptEntry, entrySchema } from "../threads/model/transcript.ts";
import { Conversations } from "./conversations.ts";
import { formatKey, PREFIX } from "./redis/client.ts";
import { writeTogether } from "./redis/failover.ts";

const KEEP_SECONDS = 90 * 24 * 3600;
export const ENTRIES_PER_RUN = 2000;

const CHECKPOINT_SECONDS = 30 * 24 * 3600;

/** `within` names the bundle that has taken this one's place. */
const storedSchema = z.object({
  size: z.number(),
  needs: z.array(z.string()),
  within: z.string().optional(),
});
const parseStored = (json: string) => storedSchema.parse(JSON.parse(json));

/** Without a revision, an existing bundle is kept. */
const PUT_BUNDLE = `
local commits, index = KEYS[1], KEYS[2]
local tip, bundle, entry, replaced, revision = unpack(ARGV, 1, 5)
if revision == '' then
  if redis.call('HEXISTS', commits, tip) + redis.call('HEXISTS', index, tip) > 0 then return 1 end
elseif (redis.call('HGET', index, 'revision') or '0') ~= revision then
  return 0
end
for i = 6, #ARGV do
  redis.call('HDEL', commits, ARGV[i])
  redis.call('HSET', index, ARGV[i], replaced)
end
redis.call('HSET', commits, tip, bundle)
redis.call('HSET', index, tip, entry)
redis.call('HINCRBY', index, 'revision', 1)
return 1
`;

export const conversationRefSchema = z.object({ id: z.string(), reportedCost: z.number().optional() });
/** The harness's id for the conversation of a run, and the cost that it has reported for it. */
export type ConversationRef = z.output<typeof conversationRefSchema>;

/** A run that is under way, as its worker last saved it. A part is absent until it first changes. */
export interface Checkpoint {
  work?: { head: string; files: string; bundle?: Buffer; aside?: SetAsideWork[] };
  conversation?: Buffer;
  processes?: string[];
}

/** What is too large for a document: a thread's commits, saved conversations and transcripts. */
export class Archive {
  private readonly prefix: string;
  private readonly conversations: Conversations;

  /** `limit` is the bytes that its commits may take, and also its conversations. */
  constructor(
    private readonly redis: Redis,
    key: IssueKey,
    thread: string,
    readonly limit = Infinity,
  ) {
    this.prefix = `${PREFIX}archive:${formatKey(key)}:${thread}`;
    this.conversations = new Conversations(redis, `${this.prefix}:conversations`, {
      bytes: limit,
      seconds: KEEP_SECONDS,
    });
  }

  /** Bundles of format 1 count as size 0, so that a thread which was already over the limit can go on. */
  async bundles(): Promise<{ revision: string; stored: Map<string, StoredBundle> }> {
    const { revision = "0", ...index } = await this.redis.hgetall(`${this.prefix}:bundles`);
    const tips = await this.redis.hkeys(`${this.prefix}:commits`);
    const stored = new Map<string, StoredBundle>(tips.map((tip) => [tip, { size: 0 }]));
    for (const [tip, json] of Object.entries(index)) stored.set(tip, parseStored(json));
    return { revision, stored };
  }

  /**
   * Commits never expire: they may be the only copy of the work. The bundles that this one `replaces` go in the same
   * write. False, with nothing written, when another was stored since `revision`.
   */
  async putCommits(
    tip: string,
    bundle: Buffer,
    { revision, replaces }: { revision: string; replaces: string[] } = { revision: "", replaces: [] },
  ): Promise<boolean> {
    const keys = [`${this.prefix}:commits`, `${this.prefix}:bundles`];
    const entry = JSON.stringify({ size: bundle.length, needs: commitsNeededBy(bundle) });
    const replaced = JSON.stringify({ size: 0, needs: [tip], within: tip });
    const values = [tip, bundle, entry, replaced, revision, ...replaces];
    return (await this.redis.eval(PUT_BUNDLE, keys.length, ...keys, ...values)) === 1;
  }

  /** The bundle that holds `tip`. What it builds on is in other bundles, or on GitHub. */
  async commits(tip: string): Promise<Buffer | undefined> {
    const bundle = await this.redis.hgetBuffer(`${this.prefix}:commits`, tip);
    if (bundle) return bundle;
    const json = await this.redis.hget(`${this.prefix}:bundles`, tip);
    const within = json && parseStored(json).within;
    return within ? this.commits(within) : undefined;
  }

  /** Only for commits that GitHub has, since other bundles may build on them. */
  async dropCommits(tips: string[]): Promise<void> {
    if (tips.length === 0) return;
    await writeTogether(this.redis, (writes) =>
      writes.hdel(`${this.prefix}:commits`, ...tips).hdel(`${this.prefix}:bundles`, ...tips),
    );
  }

  /** Parts that are left out stay as they were. */
  async putCheckpoint(run: number, { work, conversation, processes }: Checkpoint): Promise<void> {
    const key = `${this.prefix}:checkpoint:${run}`;
    const fields = {
      ...(work && { head: work.head, files: work.files, bundle: work.bundle ?? "" }),
      ...(work?.aside && { aside: JSON.stringify(work.aside) }),
      ...(processes && { processes: processes.join("\n") }),
    };
    if (!(await this.redis.hexists(key, "processes"))) await this.dropCheckpoint(run - 1);
    if (conversation) await this.conversations.put(`checkpoint:${run}`, conversation);
    await writeTogether(this.redis, (writes) => writes.hset(key, fields).expire(key, CHECKPOINT_SECONDS));
  }

  /** Stored beside the run's checkpoint, and dropped with it. */
  async putConversationRef(run: number, { id, reportedCost }: ConversationRef): Promise<void> {
    const key = `${this.prefix}:checkpoint:${run}`;
    const json = JSON.stringify({ id, reportedCost });
    await writeTogether(this.redis, (writes) =>
      writes.hset(key, "conversation-ref", json).expire(key, CHECKPOINT_SECONDS),
    );
  }

  async conversationRef(run: number): Promise<ConversationRef | undefined> {
    const json = await this.redis.hget(`${this.prefix}:checkpoint:${run}`, "conversation-ref");
    return json ? conversationRefSchema.parse(JSON.parse(json)) : undefined;
  }

  async checkpoint(run: number): Promise<Checkpoint> {
    const key = `${this.prefix}:checkpoint:${run}`;
    // Format 1 has the conversation among the fields.
    const [conversation, processes] = await this.redis.hmgetBuffer(key, "conversation", "processes");
    return {
      work: await this.checkpointedWork(run),
      conversation: conversation ?? (await this.conversations.get(`checkpoint:${run}`)),
      processes: processes?.toString().split("\n").filter(Boolean),
    };
  }

  async checkpointedWork(run: number): Promise<Checkpoint["work"]> {
    const key = `${this.prefix}:checkpoint:${run}`;
    const [head, files, bundle, aside] = await this.redis.hmgetBuffer(
      key,
      "head",
      "files",
      "bundle",
      "aside",
    );
    if (!head || !files) return undefined;
    return {
      head: head.toString(),
      files: files.toString(),
      bundle: bundle?.length ? bundle : undefined,
      aside: aside ? setAsideSchema.array().parse(JSON.parse(aside.toString())) : undefined,
    };
  }

  /** Also drops the checkpoints of earlier unsaved runs. Only the last run's is ever used. */
  async dropCheckpoint(run: number): Promise<void> {
    if (run < 1) return;
    await this.redis.del(Array.from({ length: run }, (_, index) => `${this.prefix}:checkpoint:${index + 1}`));
    await this.conversations.drop((name, other) => name.startsWith("checkpoint:") && other <= run);
  }

  putConversation(run: number, archive: Buffer): Promise<void> {
    return this.conversations.put(`run:${run}`, archive);
  }

  /** Format 1 has a key for each run. */
  async conversation(run: number): Promise<Buffer | undefined> {
    return (
      (await this.conversations.get(`run:${run}`)) ??
      (await this.redis.getBuffer(`${this.prefix}:conversation:${run}`)) ??
      undefined
    );
  }

  async append(run: number, entries: TranscriptEntry[]): Promise<void> {
    const key = `${this.prefix}:transcript:${run}`;
    await writeTogether(this.redis, (writes) => {
      for (const entry of entries.slice(-ENTRIES_PER_RUN)) {
        writes.xadd(key, "MAXLEN", "~", ENTRIES_PER_RUN, "*", "entry", JSON.stringify(entry));
      }
      writes.expire(key, KEEP_SECONDS);
    });
  }

  /** The last entries of a run, oldest first. */
  async transcript(run: number, count = ENTRIES_PER_RUN): Promise<TranscriptEntry[]> {
    const rows = await this.redis.xrevrange(`${this.prefix}:transcript:${run}`, "+", "-", "COUNT", count);
    return rows.reverse().map(([, [, json = ""]]) => entrySchema.parse(JSON.parse(json)));
  }

  /** The entries that follow the one with the id `after`, or all. */
  async transcriptAfter(run: number, after?: string): Promise<{ id: string; entry: TranscriptEntry }[]> {
    const rows = await this.redis.xrange(`${this.prefix}:transcript:${run}`, after ?? "-", "+");
    return rows
      .filter(([id]) => id !== after)
      .map(([id, [, json = ""]]) => ({ id, entry: entrySchema.parse(JSON.parse(json)) }));
  }

  /** Every Redis key that it may use. */
  keys(runs: number[]): string[] {
    return [...this.getWorkKeys(runs), ...runs.map((run) => `${this.prefix}:transcript:${run}`)];
  }

  /** Transcripts stay until they expire. */
  async dropWork(runs: number[]): Promise<void> {
    await this.redis.del(this.getWorkKeys(runs));
  }

  private getWorkKeys(runs: number[]): string[] {
    const ofRuns = runs.flatMap((run) => [`conversation:${run}`, `checkpoint:${run}`]);
    return ["commits", "bundles", "conversations", ...ofRuns].map((part) => `${this.prefix}:${part}`);
  }
}
