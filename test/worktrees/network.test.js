import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { describe, expect, onTestFinished, vi } from "vitest";
import { getNetworkVariables } from "../../src/worktrees/git/network.ts";
import { BOT, shell, test } from "./fixture.js";

const TOKEN = "ghs_good";
const BASIC = Buffer.from(`x-access-token:${TOKEN}`).toString("base64");

/** Serves the origin over HTTP to those who have the token. */
async function serve(project) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push(request.url);
    if (request.headers.authorization !== `Basic ${BASIC}`) {
      response.writeHead(401, { "www-authenticate": "Basic" }).end();
      return;
    }
    const url = new URL(request.url, "http://localhost");
    const backend = spawn("git", ["http-backend"], {
      env: {
        PATH: process.env.PATH,
        GIT_PROJECT_ROOT: project.root,
        GIT_HTTP_EXPORT_ALL: "1",
        GIT_PROTOCOL: request.headers["git-protocol"],
        REMOTE_USER: "app",
        REQUEST_METHOD: request.method,
        CONTENT_TYPE: request.headers["content-type"],
        PATH_INFO: url.pathname,
        QUERY_STRING: url.search.slice(1),
      },
    });
    request.pipe(backend.stdin);
    const reply = await buffer(backend.stdout);
    const end = reply.indexOf("\r\n\r\n");
    const type = /Content-Type: (.*)/.exec(reply.subarray(0, end).toString())[1];
    response.writeHead(200, { "content-type": type }).end(reply.subarray(end + 4));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}/origin`, requests };
}

describe("over HTTP", () => {
  test("an expired token gives 401, a fresh one works, and neither is stored", async ({ project }) => {
    const { mirror } = project;
    const base = await project.commit({ a: "1" });
    const { url } = await serve(project);
    let token = "ghs_expired";
    const remote = { url, withToken: (send) => send(token) };

    await expect(mirror.fetch(remote, "refs/heads/trunk")).rejects.toMatchObject({ status: 401 });
    await expect(mirror.listBranches(remote)).rejects.toMatchObject({ status: 401 });
    await expect(mirror.fetchCommit(remote, "1".repeat(40))).rejects.toMatchObject({ status: 401 });
    await expect(mirror.push(remote, base, "x", { create: true })).rejects.toMatchObject({ status: 401 });

    token = TOKEN;
    expect(await mirror.push(remote, base, "x", { create: true })).toEqual({ kind: "pushed" });
    expect(await mirror.fetch(remote, "refs/heads/x")).toBe(base);
    expect(shell(project.directory, `grep -rl -e ghs_ -e '${BASIC}' . || true`)).toBe("");
  });

  test("20 fetches of one ref at once ask the remote once", async ({ project }) => {
    await project.commit({ a: "1" });
    // A commit that the mirror has not seen, so that git is asked whatever this machine's variables are.
    const base = shell(
      project.origin,
      "git update-ref refs/heads/trunk $(git commit-tree -p trunk -m New trunk^{tree}); git rev-parse trunk",
    );
    const { url, requests } = await serve(project);
    const remote = { url, withToken: (send) => send(TOKEN) };
    const fetches = Array.from({ length: 20 }, () => project.mirror.fetch(remote, "refs/heads/trunk"));
    expect(new Set(await Promise.all(fetches))).toEqual(new Set([base]));
    expect(requests.filter((path) => path.includes("info/refs"))).toHaveLength(1);
  });

  test("a ref that has not moved costs one request, and one that has moved or gone is seen", async ({
    project,
  }) => {
    // With a proxy or certificates of its own, a machine leaves every request to git.
    for (const name of Object.keys(getNetworkVariables({ url: "" }))) vi.stubEnv(name, undefined);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { mirror, origin } = project;
    const base = await project.commit({ a: "1" });
    const { url, requests } = await serve(project);
    const remote = { url, withToken: (send) => send(TOKEN) };
    const topic = () => mirror.fetch(remote, "refs/heads/topic");
    const ours = await mirror.commit(base, [base], "Ours", BOT);
    await mirror.push(remote, ours, "topic", { create: true });
    shell(origin, "git branch topic-2; git tag topic");

    requests.length = 0;
    expect([await topic(), await topic()]).toEqual([ours, ours]);
    expect(Object.fromEntries(await mirror.listBranches(remote))).toEqual({
      topic: ours,
      "topic-2": base,
      trunk: base,
    });
    expect(requests).toEqual(Array(3).fill("/origin/git-upload-pack"));
    expect(project.inMirror("git for-each-ref --format='%(objectname)'")).toContain(ours);
    await expect(
      mirror.fetch({ url, withToken: (send) => send("ghs_expired") }, "refs/heads/topic"),
    ).rejects.toMatchObject({ status: 401 });

    expect(await topic()).toBe(ours);
    const theirs = shell(
      origin,
      `c=$(git commit-tree -p ${ours} -m Theirs HEAD^{tree}); git branch -f topic $c; echo $c`,
    );
    expect(await topic()).toBe(theirs);
    expect(project.inMirror(`git cat-file -t ${theirs}`)).toBe("commit");
    shell(origin, "git branch -D topic");
    expect(await topic()).toBeUndefined();
  });
});

test("an empty repository has no branches, and a missing one is an error", async ({ project }) => {
  const { mirror, remote } = project;
  expect(await mirror.fetch(remote, "refs/heads/trunk")).toBeUndefined();
  expect(await mirror.listBranches(remote)).toEqual(new Map());
  const missing = { ...remote, url: `${project.root}/missing` };
  await expect(mirror.fetch(missing, "refs/heads/trunk")).rejects.toThrow("Could not fetch refs/heads/trunk");
});

test.for(["feat(x)/#1,a+b@c", "--force", "--upload-pack=x", "🎉/é", "a'b\"$c;d"])(
  "the branch %s can be pushed, listed, fetched and worked on",
  async (branch, { project }) => {
    const { mirror, remote } = project;
    const base = await project.commit({ a: "1" });
    expect(await mirror.push(remote, base, branch, { create: true })).toEqual({ kind: "pushed" });
    expect((await mirror.listBranches(remote)).get(branch)).toBe(base);
    expect(await mirror.fetch(remote, `refs/heads/${branch}`)).toBe(base);
    const worktree = await project.open(base, { branch });
    const { stdout } = await worktree.run("git symbolic-ref HEAD", { time: 60_000 });
    expect(stdout).toBe(`refs/heads/${branch}\n`);
  },
);

test("text that is no ref or commit never reaches git", async ({ project }) => {
  const { mirror, remote } = project;
  const base = await project.commit({ a: "1" });
  expect(await mirror.fetch(remote, "refs/heads/*")).toBeUndefined();
  expect(await mirror.has("--all")).toBe(false);
  await expect(mirror.push(remote, base, "a:b", { create: true })).rejects.toThrow("no branch named");
  await expect(mirror.push(remote, "", "trunk", { create: false })).rejects.toThrow("not the id of a commit");
  await expect(mirror.changes("--output=x", base)).rejects.toThrow("not the id of a commit");
});

test("a pull request's head is fetched by its ref or by its id", async ({ project }) => {
  const { mirror, remote, origin } = project;
  await project.commit({ a: "1" });
  const [one, two] = [1, 2].map((number) =>
    shell(
      origin,
      `c=$(git commit-tree -p HEAD -m ${number} HEAD^{tree}); git update-ref refs/pull/${number}/head $c; echo $c`,
    ),
  );
  expect(await mirror.fetch(remote, "refs/pull/1/head")).toBe(one);
  expect(await mirror.has(two)).toBe(false);
  expect(await mirror.fetchCommit(remote, two)).toBe(true);
  expect(await mirror.has(two)).toBe(true);
  expect(await mirror.fetchCommit(remote, "1".repeat(40))).toBe(false);
});

test("a push never overwrites, and can be repeated", async ({ project }) => {
  const { mirror, remote } = project;
  const base = await project.commit({ a: "1" });
  const [ours, theirs] = await Promise.all(
    ["ours", "theirs"].map((text) => mirror.commit(base, [base], text, BOT)),
  );
  const push = async (commit, create) => (await mirror.push(remote, commit, "topic", { create })).kind;

  expect([await push(base, true), await push(base, true)]).toEqual(["pushed", "pushed"]);
  expect(await push(ours, true)).toBe("moved");
  expect([await push(theirs, false), await push(theirs, false)]).toEqual(["pushed", "pushed"]);
  expect(await push(ours, false)).toBe("moved");
  expect(await mirror.fetch(remote, "refs/heads/topic")).toBe(theirs);
});

test("a refusal comes in the remote's own words", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  shell(
    project.origin,
    `mkdir .git/hooks; cd .git/hooks; printf '#!/bin/sh\\necho GH006: Protected branch; exit 1' > pre-receive; chmod +x pre-receive`,
  );
  expect(await project.mirror.push(project.remote, base, "topic", { create: true })).toEqual({
    kind: "refused",
    reason: "GH006: Protected branch\npre-receive hook declined",
  });
});
