// Makes the sample of the present format, once, just before the next begins.
// Copy this file to record.test.js, run that, and remove the copy.
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { createGzip } from "node:zlib";
import { expect } from "vitest";
import { decode, encode } from "../../src/engine/backup/file.ts";
import { FORMAT } from "../../src/threads/model/format.ts";
import { standaloneTest as test } from "../support/fixtures.js";
import { makeHistory } from "./history.js";

const sample = (ending) => fileURLToPath(new URL(`format-${FORMAT}.${ending}`, import.meta.url));
/** So that the sample's transcripts outlast the project. */
const CENTURY = 100 * 365 * 24 * 3600_000;

test("records a backup, and the repository that its bundles build on", async ({ newTestbed }) => {
  expect(existsSync(sample("backup")), "A sample is never made again.").toBe(false);
  const testbed = await newTestbed();
  await testbed.start();
  const { repo } = await makeHistory(testbed);
  expect(await testbed.run(["backup", "made"]).ended).toBe(0);

  const parts = [];
  for await (const part of decode(createReadStream(join(testbed.folder, "made")), "made")) parts.push(part);
  const [{ format, version, time }, ...records] = parts;
  const scrub = (text) =>
    text
      .replaceAll(testbed.folder, "/srv/coppice")
      .replaceAll(new RegExp(`${hostname()}(?=-[\\da-f]{6})`, "g"), "worker");
  const scrubbed = records.map(({ kind, key, items }) => ({
    kind,
    key,
    items: items.map((item) =>
      Buffer.from(
        kind === "expiry" ? String(Number(item) + CENTURY) : scrub(item.toString("latin1")),
        "latin1",
      ),
    ),
  }));
  await pipeline(
    encode({ format, version, time }, [scrubbed]),
    createGzip(),
    createWriteStream(sample("backup")),
  );
  await repo.git("fetch", "origin");
  await repo.git("bundle", "create", sample("bundle"), "origin/main");
});
