import { createHash } from "node:crypto";
import { stripInvisible } from "../text/printable.ts";

/** Lets a form say which text it showed. It is the same for that text as a browser sends it back. */
export const fingerprint = (text: string) =>
  createHash("sha256").update(stripInvisible(text).trim()).digest("hex").slice(0, 16);
