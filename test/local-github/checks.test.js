import { expect } from "vitest";
import { test } from "./fixtures.js";

const action = { label: "Retry", identifier: "retry", description: "Run it again" };

test("an App's check run completes, and its buttons reach that App", async ({ github, as, shop }) => {
  const { head } = await shop.propose("eggs", { "eggs.txt": "6" });
  shop.takeEvents();
  const { id } = await as.coppice("POST check-runs", {
    name: "agent",
    head_sha: head.sha,
    status: "in_progress",
  });
  expect(await as.other.status(`PATCH check-runs/${id}`, { conclusion: "success" })).toBe(403);
  const output = { title: "Failed", summary: "One test" };
  await as.coppice(`PATCH check-runs/${id}`, { conclusion: "failure", output, actions: [action] });
  const shown = { status: "completed", output, pull_requests: [{ number: 1 }] };
  expect(await as.coppice(`GET check-runs/${id}`)).toMatchObject(shown);

  const visit = { repo: "maintainer/shop", checkRunId: id, login: "maintainer" };
  github.pressCheckAction({ ...visit, identifier: "retry" });
  github.rerunCheck(visit);
  expect(() => github.pressCheckAction({ ...visit, identifier: "land" })).toThrow("no such button");
  expect(() => github.rerunCheck({ ...visit, login: "stranger" })).toThrow("no such button");
  expect(shop.takeEvents()).toEqual([
    "check_run.created",
    "check_run.completed",
    "check_suite.completed",
    "check_run.requested_action",
    "check_run.rerequested",
  ]);
});

test("check runs are for Apps, and within GitHub's limits", async ({ as, shop }) => {
  const create = (who, run) => who.status("POST check-runs", { name: "ci", head_sha: shop.first, ...run });
  expect(await create(as.maintainer)).toBe(403);
  const refused = [
    { status: "completed" },
    { head_sha: "1".repeat(40) },
    { actions: [action, action, action, action] },
    { actions: [{ ...action, label: "x".repeat(21) }] },
    { output: { title: "Long", summary: "é".repeat(40_000) } },
  ];
  for (const run of refused) expect(await create(as.coppice, run)).toBe(422);
});

test("annotations are added by each update, and are within GitHub's limits", async ({ as, shop }) => {
  const note = { path: "a.js", start_line: 2, end_line: 3, annotation_level: "failure", message: "Fails" };
  const withNotes = (annotations) => ({ output: { title: "Failed", summary: "One test", annotations } });
  const { id } = await as.coppice("POST check-runs", {
    name: "ci",
    head_sha: shop.first,
    ...withNotes([note]),
  });
  const update = (annotations) => as.coppice.status(`PATCH check-runs/${id}`, withNotes(annotations));
  const faults = [
    { message: "" },
    { start_line: 0 },
    { end_line: 1 },
    { start_column: 1 },
    { title: "x".repeat(256) },
  ];
  for (const fault of faults) expect(await update([{ ...note, ...fault }])).toBe(422);
  expect(await update(Array.from({ length: 51 }, () => note))).toBe(422);

  expect(await update([{ ...note, title: "adds" }])).toBe(200);
  expect(await as.coppice(`GET check-runs/${id}/annotations`)).toMatchObject([
    { ...note, title: null, blob_href: expect.stringContaining(`/blob/${shop.first}/a.js`) },
    { title: "adds" },
  ]);
});

test("a list shows the latest run of each name unless asked for all", async ({ github, as, shop }) => {
  const report = (who, name, conclusion) =>
    who("POST check-runs", { name, head_sha: shop.first, conclusion });
  await report(as.other, "ci", "failure");
  await report(as.other, "ci", "success");
  await report(as.coppice, "agent", "neutral");
  const list = async (query) =>
    (await as.coppice(`GET commits/trunk/check-runs?${query}`)).check_runs.map((run) => run.conclusion);
  expect(await list("check_name=ci")).toEqual(["success"]);
  expect(await list("check_name=ci&filter=all")).toEqual(["success", "failure"]);
  expect(await list(`app_id=${github.appId}`)).toEqual(["neutral"]);
});

test("statuses combine, and none at all is pending", async ({ as, shop }) => {
  const combined = async () => (await as.coppice("GET commits/trunk/status")).state;
  const post = (context, state) => as.other(`POST statuses/${shop.first}`, { context, state });
  expect(await combined()).toBe("pending");
  await post("lint", "success");
  await post("test", "error");
  expect(await combined()).toBe("failure");
  await post("test", "success");
  expect(await combined()).toBe("success");
  expect(shop.takeEvents()).toEqual(["status", "status", "status"]);
});

test("a required check holds back merges and pushes, and neutral passes it", async ({ as, shop }) => {
  await as.maintainer("PUT branches/trunk/protection", {
    required_status_checks: { strict: false, contexts: ["ci"] },
    enforce_admins: true,
    required_pull_request_reviews: null,
    restrictions: null,
  });
  expect((await as.coppice("GET branches/trunk")).protection.required_status_checks.contexts).toEqual(["ci"]);
  expect(await as.coppice("GET rules/branches/trunk")).toEqual([]);
  const { head } = await shop.propose("eggs", { "eggs.txt": "6" });
  await expect(as.maintainer("PUT pulls/1/merge")).rejects.toThrow(/405.*Required status check/);
  await expect(shop.git("push", "origin", "eggs:trunk")).rejects.toThrow("protected branch hook declined");
  await as.other("POST check-runs", { name: "ci", head_sha: head.sha, conclusion: "neutral" });
  expect((await as.maintainer("PUT pulls/1/merge")).merged).toBe(true);
});

test("a job's log is behind a redirect, for those who may read Actions", async ({ github, as, shop }) => {
  const run = { name: "build", head_sha: shop.first, conclusion: "failure" };
  const job = await as.actions("POST check-runs", run);
  expect(job.app.slug).toBe("github-actions");
  const route = `GET actions/jobs/${job.id}/logs`;
  expect(await as.coppice.status(route)).toBe(404);

  github.setJobLog(job.id, "make\n##[error]No rule");
  expect(await as.coppice.status(route), "just after the job's end").toBe(404);
  const { headers, data } = await as.coppice.call(route);
  expect(github.exchanges.at(-1).status).toBe(302);
  expect(headers.get("Content-Type")).toBe("text/plain");
  expect(data).toMatch(/^\S+Z make\n\S+Z ##\[error\]No rule\n$/);
  expect(await (await as.mint({ permissions: { checks: "read" } })).status(route)).toBe(403);

  const { id } = await as.other("POST check-runs", run);
  expect(() => github.setJobLog(id, "make")).toThrow("is no job");
});

test("results are found by heads/BRANCH, whatever the branch's name", async ({ as, shop }) => {
  const { head } = await shop.propose("fix/#1", { "eggs.txt": "6" });
  await as.other("POST check-runs", { name: "ci", head_sha: head.sha });
  await as.other(`POST statuses/${head.sha}`, { state: "failure" });
  for (const ref of ["heads/fix/%231", encodeURIComponent("heads/fix/#1")]) {
    expect((await as.coppice(`GET commits/${ref}/check-runs`)).total_count).toBe(1);
    expect((await as.coppice(`GET commits/${ref}/status`)).state).toBe("failure");
  }
  expect((await as.coppice("GET commits/heads/trunk/check-runs")).total_count).toBe(0);
});
