import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Archive } from "../../src/engine/archive.ts";
import { EFFECTS } from "../../src/effects.ts";
import { upgradeFromFormat1 } from "../../src/engine/upgrade.ts";
import { Records } from "../../src/engine/records/records.ts";
import { SECTIONS } from "../../src/threads/views/summaries.ts";
import { parseIssue } from "../../src/threads/model/documents.ts";
import { FORMAT } from "../../src/threads/model/format.ts";
import { effectSchema } from "../../src/threads/model/effects.ts";
import { parseRepository } from "../../src/threads/repository/decide.ts";
import { formatStatus } from "../../src/threads/wording/status/comment.ts";
import { PATH } from "../support/coppice.js";
import { scratchRedis } from "./fixtures.js";

// Each .backup was made by record.js, and the .bundle beside it is its repository. Neither is ever edited.
const here = fileURLToPath(new URL(".", import.meta.url));
const samples = readdirSync(here).filter((name) => name.endsWith(".backup"));

test("each earlier format has a backup", () => {
  expect(samples).toEqual(Array.from({ length: FORMAT - 1 }, (_, index) => `format-${index + 1}.backup`));
});

test.for(samples)("%s is restored, and all of it opens", async (name) => {
  const { folder, redis, coppice } = await scratchRedis();
  expect(gunzipSync(readFileSync(join(here, name))).toString()).not.toMatch(/\/tmp\/|127\.0\.0\.1/);
  expect(await coppice(["restore", join(here, name)])).toMatchObject({ code: 0 });

  const { dashboard: board, knownRepositories } = new Records(redis);
  const [{ id: repo }] = await knownRepositories.all();
  const sections = await Promise.all(SECTIONS.map((name) => board.section([repo], name, { count: 10 })));
  const summaries = sections.flatMap((section) => section.summaries).toSorted((a, b) => a.number - b.number);
  expect(summaries.map(({ title, threads }) => [title, threads[0].state])).toEqual([
    ["Add a greeting", "settled"],
    ["Add a farewell", "in-review"],
    ["Write a poem", "needs-you"],
  ]);

  expect(await board.search([{ id: repo, name: "" }], "poem", 10)).toEqual([summaries[2]]);

  const issues = [];
  for (const { number } of summaries) {
    const json = await redis.hget(`coppice:issue:${repo}/${number}`, "json");
    const issue = parseIssue(json);
    const [{ id, task, work, branch }] = JSON.parse(json).threads;
    expect(issue.threads).toMatchObject([{ id, task, work, branch, runs: [{ number: 1 }] }]);
    expect(formatStatus(issue)).toContain(`Thread \`${id}\``);
    issues.push(issue);
  }
  expect(issues.map(({ threads }) => threads[0].pull?.state)).toEqual(["merged", "open", undefined]);
  const archives = issues.map(({ key, threads }) => new Archive(redis, key, threads[0].id));
  const transcripts = await Promise.all(archives.map((archive) => archive.transcript(1)));
  expect(transcripts.map((entries) => JSON.stringify(entries))).toEqual(
    ["Added a greeting.", "Added a greeting.", "Two lines so far."].map((text) =>
      expect.stringContaining(text),
    ),
  );

  const { scheduling } = parseRepository(await redis.hget(`coppice:repository:${repo}/0`, "json"));
  expect(scheduling.schedules).toMatchObject([{ name: "leap", cron: "0 9 29 2 *" }]);
  const due = await redis.zrange("coppice:due", "0", "-1");
  expect(due).toContain(`${repo}/0/tick/leap`);
  for (const id of due) {
    const { effect } = JSON.parse(await redis.hget(`coppice:effect:${id}`, "body"));
    expect(effectSchema.parse(effect)).toMatchObject(effect);
  }

  await upgradeFromFormat1(redis, EFFECTS);
  const listed = await Promise.all(SECTIONS.map((name) => board.listed([repo], name, { count: 10 })));
  expect(listed.map((section) => section.summaries.map(({ number }) => number))).toEqual(
    sections.map((section) => section.summaries.map(({ number }) => number)),
  );
  const [poem] = await board.search([{ id: repo, name: "" }], `#${summaries[2].number}`, 10);
  expect(poem.listing.rank).toBe(-issues[2].threads[0].hold.since);

  const env = { PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args) => execFileSync("git", args, { cwd: folder, env, encoding: "utf8", stdio: "pipe" });
  const { work } = issues[2].threads[0];
  writeFileSync(join(folder, "work.bundle"), await archives[2].commits(work.files));
  git("init", "--object-format=sha1", "--template=");
  for (const bundle of [join(here, name.replace(/backup$/, "bundle")), "work.bundle"])
    git("bundle", "unbundle", bundle);
  expect(git("show", `${work.files}:poem.txt`)).toBe("roses\nviolets\n");
  expect(git("log", "--format=%s", work.head)).toContain("Begin the poem");
});
