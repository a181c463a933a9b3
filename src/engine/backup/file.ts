import { createHash } from "node:crypto";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { z } from "zod";
import { ConfigError } from "../../text/errors.ts";
import { FORMAT } from "../../threads/model/format.ts";
import { tooNew } from "../format.ts";
import { PREFIX } from "../redis/client.ts";

// Inside gzip: a line of JSON, the records, a count of 0, and the SHA-256 of all that came before.
// A record is a count of byte strings, then each with its length: the kind, the key, and the items.

const LAYOUT = 1;
const MAX_HEADER_LENGTH = 1024;
/** Redis's limit for one value. */
const MAX_ITEM_LENGTH = 2 ** 29;
const MAX_ITEMS = 100_000;

const versionsSchema = z.object({ coppice: z.literal("backup"), layout: z.int(), format: z.int() });
const headerSchema = versionsSchema.extend({ version: z.string(), time: z.iso.datetime() });
const kindSchema = z.enum(["clear", "string", "hash", "list", "set", "zset", "stream", "expiry"]);

/** `layout` is that of the file, `format` that of the data, and `version` Coppice's. */
export type Header = z.output<typeof headerSchema>;

/** One step in building a key. `clear` starts it again, so a later reading of a key replaces an earlier one. */
export interface BackupRecord {
  kind: z.output<typeof kindSchema>;
  key: Buffer;
  items: Buffer[];
}

function encodeCount(count: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(count);
  return bytes;
}

/** The file's bytes, before gzip. */
export async function* encode(
  about: Pick<Header, "format" | "version" | "time">,
  pages: AsyncIterable<BackupRecord[]> | Iterable<BackupRecord[]>,
): AsyncGenerator<Buffer> {
  const hash = createHash("sha256");
  const hashed = (bytes: Buffer) => (hash.update(bytes), bytes);
  yield hashed(Buffer.from(`${JSON.stringify({ coppice: "backup", layout: LAYOUT, ...about })}\n`));
  for await (const page of pages) {
    const parts = page.flatMap(({ kind, key, items }) => [
      encodeCount(items.length + 2),
      ...[Buffer.from(kind), key, ...items].flatMap((part) => [encodeCount(part.length), part]),
    ]);
    yield hashed(Buffer.concat(parts));
  }
  yield hashed(encodeCount(0));
  yield hash.digest();
}

/** Hands out a stream's bytes by count, and hashes them. */
class ByteReader {
  readonly hash = createHash("sha256");
  private rest: Buffer = Buffer.alloc(0);

  constructor(private readonly chunks: AsyncIterator<Buffer>) {}

  async take(count: number): Promise<Buffer> {
    const parts = [];
    for (let left = count; left > 0;) {
      if (this.rest.length === 0 && (await this.isOver())) throw new Error("it ends too early");
      const part = this.rest.subarray(0, left);
      this.rest = this.rest.subarray(part.length);
      this.hash.update(part);
      parts.push(part);
      left -= part.length;
    }
    return Buffer.concat(parts);
  }

  async count(max: number): Promise<number> {
    const count = (await this.take(4)).readUInt32BE();
    if (count > max) throw new Error("a record is too long");
    return count;
  }

  async isOver(): Promise<boolean> {
    if (this.rest.length > 0) return false;
    const next = await this.chunks.next();
    if (!next.done) this.rest = next.value;
    return next.done === true;
  }
}

async function readHeader(bytes: ByteReader, name: string): Promise<Header> {
  let line = "";
  while (!line.endsWith("\n") && line.length < MAX_HEADER_LENGTH) line += (await bytes.take(1)).toString();
  if (!line.startsWith('{"coppice":"backup"')) throw new Error("it has no header");
  const json: unknown = JSON.parse(line);
  const { layout, format } = versionsSchema.parse(json);
  if (format > FORMAT) throw tooNew(`The data in ${name}`, format, FORMAT);
  if (layout > LAYOUT) throw tooNew(`The file ${name}`, layout, LAYOUT);
  return headerSchema.parse(json);
}

async function readRecord(bytes: ByteReader): Promise<BackupRecord | undefined> {
  const parts = [];
  for (let left = await bytes.count(MAX_ITEMS); left > 0; left--)
    parts.push(await bytes.take(await bytes.count(MAX_ITEM_LENGTH)));
  const [kind, key, ...items] = parts;
  if (!kind) return undefined;
  if (key?.toString("latin1", 0, PREFIX.length) !== PREFIX) throw new Error("a key is not Coppice's");
  return { kind: kindSchema.parse(kind.toString()), key, items };
}

/** The header, then each record. The checksum is verified only at the end. */
export async function* decode(file: Readable, name: string): AsyncGenerator<Header | BackupRecord> {
  // A failure of either stream reaches the reader through the last.
  const plain = pipeline(file, createGunzip({ chunkSize: 2 ** 18 }), () => {});
  const bytes = new ByteReader(plain[Symbol.asyncIterator]());
  try {
    yield await readHeader(bytes, name);
    for (let record; (record = await readRecord(bytes));) yield record;
    const sum = bytes.hash.copy().digest();
    if (!sum.equals(await bytes.take(sum.length))) throw new Error("its checksum differs");
    if (!(await bytes.isOver())) throw new Error("it goes on after its end");
  } catch (error) {
    if (error instanceof ConfigError) throw error;
    const reason =
      error instanceof Error && !(error instanceof z.ZodError) ? error.message : "a part is unknown";
    throw new ConfigError(
      `${name} is cut short, damaged or not a backup of Coppice (${reason}). Use another copy.`,
    );
  } finally {
    plain.destroy();
  }
}
