import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { needsNoPermission as isFreeInAcp } from "../../src/agents/drivers/acp/permission.ts";
import { Rpc } from "../../src/agents/drivers/codex/rpc.ts";
import { needsNoPermission as isFreeInPi } from "../../src/agents/drivers/pi/permission.ts";
import { makeMounts, sandboxWith } from "../sandbox/fixtures.js";

test("with Pi and ACP, a file is the worktree's only where its links stay inside and out of .git", async () => {
  const where = makeMounts({ "src/a": "", ".git/config": "" });
  const links = { in: "src", out: "/home/coppice", git: ".git", dangling: "/tmp/none" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(where.cwd.source, name));
  const turn = { sandbox: await sandboxWith(), mounts: where, mcp: {} };

  const own = ["in/new/file", "/workspace/.github/a"];
  const others = ["out/a", "git/config", "dangling", ".git/config", "out/../a", "~/a", "/workspace2/a"];
  for (const path of [...own, ...others]) {
    const answers = await Promise.all([
      isFreeInPi({ toolName: "write", input: { path } }, turn),
      isFreeInAcp({ kind: "edit", locations: [{ path: "src/a" }, { path }] }, turn),
    ]);
    expect([path, ...answers]).toEqual([path, own.includes(path), own.includes(path)]);
  }
});

test("a request that Codex cancels is cancelled, and its others stay open", () => {
  const signals = [];
  const rpc = new Rpc(new PassThrough(), {
    onRequest: (_call, signal) => new Promise(() => signals.push(signal)),
  });
  for (const id of [0, 1]) rpc.read(JSON.stringify({ id, method: "item/fileChange/requestApproval" }));
  rpc.read(JSON.stringify({ method: "serverRequest/resolved", params: { threadId: "one", requestId: 1 } }));
  expect(signals.map(({ aborted }) => aborted)).toEqual([false, true]);
});
