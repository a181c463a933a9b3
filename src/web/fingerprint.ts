import { createHash } from "node:crypto";
import { stripInvisible } from "../text/printable.ts";

/** A short name for a value, which is safe in an id, an address or a header. */
export const hashValue = (value: unknown) =>
  createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 24);

/** Lets a form say which text it showed. It is the same for that text as a browser sends it back. */
export const fingerprint = (text: string) => hashValue(stripInvisible(text).trim());
