import { readFile } from "node:fs/promises";
import { inflateRawSync } from "node:zlib";

/** Offsets and signatures of the ZIP format. */
const INDEX = { signature: 0x02014b50, method: 10, size: 20, offset: 42, name: 46 };
const ENTRY = { nameLength: 26, extraLength: 28, name: 30 };
const DEFLATED = 8;

/** The bytes of one file in a jar, as text. Empty if it is not there. A worker need not have `unzip`. */
export async function readFromJar(jar: string, name: string): Promise<string> {
  try {
    const zip = await readFile(jar);
    // The index is at the end, so the name occurs there last.
    const record = zip.lastIndexOf(name) - INDEX.name;
    if (zip.readUInt32LE(record) !== INDEX.signature) return "";
    const entry = zip.readUInt32LE(record + INDEX.offset);
    const start =
      entry +
      ENTRY.name +
      zip.readUInt16LE(entry + ENTRY.nameLength) +
      zip.readUInt16LE(entry + ENTRY.extraLength);
    const bytes = zip.subarray(start, start + zip.readUInt32LE(record + INDEX.size));
    return (zip.readUInt16LE(record + INDEX.method) === DEFLATED ? inflateRawSync(bytes) : bytes).toString(
      "latin1",
    );
  } catch {
    return "";
  }
}
