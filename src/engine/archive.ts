import type { Redis } from "ioredis";
import type { IssueKey } from "../threads/documents.ts";
import { type Entry, entrySchema } from "../threads/transcript.ts";
import { nameOf } from "./outbox.ts";
import { PREFIX } from "./redis.ts";

const KEEP_SECONDS = 90 * 24 * 3600;
const SNAPSHOT_SECONDS = 6 * 3600;
export const ENTRIES_PER_RUN = 2000;

const CHECKPOINT_SECONDS = 30 * 24 * 3600;

/** A run that is under way, as its worker last saved it. A part is absent until it has changed. */
export interface Checkpoint {
  work?: { head: string; files: string; bundle?: Buffer };
  conversation?: Buffer;
  processes?: string[];
}

/** What is too large for a document: a thread's commits, saved conversations and transcripts. */
export class Archive {
  private readonly prefix: string;

  constructor(
    private readonly redis: Redis,
    key: IssueKey,
    thread: string,
  ) {
    this.prefix = `${PREFIX}archive:${nameOf(key)}:${thread}`;
  }

  /** Commits never expire: they may be the only copy of the work. */
  async putCommits(tip: string, bundle: Buffer): Promise<void> {
    await this.redis.hset(`${this.prefix}:commits`, tip, bundle);
  }

  async commits(tip: string): Promise<Buffer | undefined> {
    return (await this.redis.hgetBuffer(`${this.prefix}:commits`, tip)) ?? undefined;
  }

  /** The files of a run that is under way, for other workers to compare theirs with. */
  async putSnapshot(bundle: Buffer): Promise<void> {
    await this.redis.set(`${this.prefix}:snapshot`, bundle, "EX", SNAPSHOT_SECONDS);
  }

  async snapshot(): Promise<Buffer | undefined> {
    return (await this.redis.getBuffer(`${this.prefix}:snapshot`)) ?? undefined;
  }

  /** Parts that are left out stay as they were. */
  async putCheckpoint(run: number, { work, conversation, processes }: Checkpoint): Promise<void> {
    const key = `${this.prefix}:checkpoint:${run}`;
    const fields = {
      ...(work && { head: work.head, files: work.files, bundle: work.bundle ?? "" }),
      ...(conversation && { conversation }),
      ...(processes && { processes: processes.join("\n") }),
    };
    await this.redis.multi().hset(key, fields).expire(key, CHECKPOINT_SECONDS).exec();
  }

  async checkpoint(run: number): Promise<Checkpoint> {
    const { head, files, bundle, conversation, processes } = await this.redis.hgetallBuffer(
      `${this.prefix}:checkpoint:${run}`,
    );
    return {
      work: head &&
        files && {
          head: head.toString(),
          files: files.toString(),
          bundle: bundle?.length ? bundle : undefined,
        },
      conversation,
      processes: processes?.toString().split("\n").filter(Boolean),
    };
  }

  async dropCheckpoint(run: number): Promise<void> {
    await this.redis.del(`${this.prefix}:checkpoint:${run}`);
  }

  async putConversation(run: number, archive: Buffer): Promise<void> {
    await this.redis.set(`${this.prefix}:conversation:${run}`, archive, "EX", KEEP_SECONDS);
  }

  async conversation(run: number): Promise<Buffer | undefined> {
    return (await this.redis.getBuffer(`${this.prefix}:conversation:${run}`)) ?? undefined;
  }

  async append(run: number, entries: Entry[]): Promise<void> {
    const key = `${this.prefix}:transcript:${run}`;
    const writes = this.redis.multi();
    for (const entry of entries.slice(-ENTRIES_PER_RUN)) {
      writes.xadd(key, "MAXLEN", "~", ENTRIES_PER_RUN, "*", "entry", JSON.stringify(entry));
    }
    await writes.expire(key, KEEP_SECONDS).exec();
  }

  /** The last entries of a run, oldest first. */
  async transcript(run: number, count = ENTRIES_PER_RUN): Promise<Entry[]> {
    const rows = await this.redis.xrevrange(`${this.prefix}:transcript:${run}`, "+", "-", "COUNT", count);
    return rows.reverse().map(([, [, json = ""]]) => entrySchema.parse(JSON.parse(json)));
  }

  /** The entries that follow the one with the id `after`, or all. */
  async transcriptAfter(run: number, after?: string): Promise<{ id: string; entry: Entry }[]> {
    const rows = await this.redis.xrange(`${this.prefix}:transcript:${run}`, after ?? "-", "+");
    return rows
      .filter(([id]) => id !== after)
      .map(([id, [, json = ""]]) => ({ id, entry: entrySchema.parse(JSON.parse(json)) }));
  }

  /** All that it can hold. */
  keys(runs: number[]): string[] {
    const ofRuns = runs.flatMap((run) =>
      ["conversation", "transcript", "checkpoint"].map((part) => `${part}:${run}`),
    );
    return ["commits", "snapshot", ...ofRuns].map((part) => `${this.prefix}:${part}`);
  }

  /** Drops commits and conversations. Transcripts stay until they expire. */
  async dropWork(runs: number[]): Promise<void> {
    await this.redis.del(
      `${this.prefix}:commits`,
      ...runs.map((run) => `${this.prefix}:conversation:${run}`),
    );
  }
}
