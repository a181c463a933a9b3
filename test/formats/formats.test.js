import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseWebhook } from "../../src/handlers/webhooks/schemas.ts";
import { parseIssue } from "../../src/threads/model/documents.ts";
import { FORMAT } from "../../src/threads/model/format.ts";
import { upgradeEffect } from "../../src/engine/upgrade.ts";
import { formatStatus } from "../../src/threads/wording/status/comment.ts";

// Each file is what a running Coppice had stored. None is ever edited; a format gets one when the next begins.
const files = readdirSync(new URL(".", import.meta.url)).filter((name) => name.endsWith(".json"));

/** The strings, numbers and booleans in a value, sorted. */
function valuesIn(value) {
  if (value === undefined) return [];
  if (typeof value !== "object") return [JSON.stringify(value)];
  return Object.values(value)
    .flatMap(valuesIn)
    .toSorted((a, b) => a.localeCompare(b));
}

test("each earlier format has a sample", () => {
  expect(files).toEqual(Array.from({ length: FORMAT - 1 }, (_, index) => `format-${index + 1}.json`));
});

test.for(files)("what was stored in %s opens whole", (name) => {
  const { issues, effects, deliveries } = JSON.parse(readFileSync(new URL(name, import.meta.url), "utf8"));
  expect([issues, effects, deliveries].map(({ length }) => length)).not.toContain(0);
  for (const stored of issues) {
    const issue = parseIssue(JSON.stringify(stored));
    const { format, threads, said, seen, ...unmoved } = stored;
    expect([format, issue.format]).toEqual([1, FORMAT]);
    expect(issue).toMatchObject({ ...unmoved, postedTopics: said, observed: seen });
    // A thread's fields have moved, and migration.test.js checks where each goes. `questionsCost` was always 0.
    expect(valuesIn(issue.threads.map((thread) => ({ ...thread, directions: undefined })))).toEqual(
      valuesIn(threads.map((thread) => ({ ...thread, questionsCost: undefined, instructions: undefined }))),
    );
    for (const [index, { directions }] of issue.threads.entries())
      expect(directions.list.map(({ text }) => text)).toEqual(
        expect.arrayContaining(threads[index].instructions),
      );
    expect(formatStatus(issue)).toContain("Thread `1-a`");
  }
  for (const { place, ...effect } of effects.map((stored) => stored.effect))
    expect(upgradeEffect({ ...effect, place })).toMatchObject({
      ...effect,
      ...(place && { replyTo: place }),
    });
  for (const { name: event, payload } of deliveries)
    expect(parseWebhook(event, payload)).toMatchObject(payload);
});
