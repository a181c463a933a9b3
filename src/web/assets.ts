import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { getMimeType } from "hono/utils/mime";

// This file runs from dist/src/web.
const FOLDER = new URL("../../../assets/", import.meta.url);

const files = [
  ...readdirSync(FOLDER, { recursive: true, encoding: "utf8" })
    .filter((name) => getMimeType(name))
    .toSorted()
    .map((name) => ({ name, url: new URL(name, FOLDER) })),
  { name: "scripts/idiomorph.js", url: new URL(import.meta.resolve("idiomorph")) },
].map(({ name, url }) => ({ name, text: readFileSync(url, "utf8") }));

/** Browsers keep assets for a year. The version is a folder, so that it also covers what they import. */
const VERSION = createHash("sha256").update(JSON.stringify(files)).digest("hex").slice(0, 10);

export const getAssetUrl = (name: string) => `/assets/${VERSION}/${name}`;

export const ASSETS = files.map(({ name, text }) => ({
  path: getAssetUrl(name),
  text,
  headers: { "content-type": getMimeType(name) ?? "", "cache-control": "max-age=31536000" },
}));
