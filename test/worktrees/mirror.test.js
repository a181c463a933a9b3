import { expect } from "vitest";
import { openFilesAt } from "../../src/worktrees/files.ts";
import { unchanged, BOT, inside, shell, test } from "./fixture.js";

test("reads follow a link within the commit, and no further", async ({ project }) => {
  const base = await project.commit(
    {
      "docs/é/a": "deep\n",
      "docs/AGENTS.md": "Be brief.\n",
      empty: "",
      wide: Buffer.from("\uFEFFcafé\n", "utf16le"),
    },
    "ln -s docs/AGENTS.md CLAUDE.md; ln -s /etc/hosts outside; ln -s loop loop; ln -s docs manual",
  );
  const files = openFilesAt(project.mirror, base);
  for (const read of [(path) => project.mirror.read(base, path), (path) => files.read(path)]) {
    expect(await read("CLAUDE.md")).toBe("Be brief.\n");
    expect(await read("./empty")).toBe("");
    expect(await read("wide")).toBe("café\n");
    expect([await read("docs/é/a"), await read("manual/é/a")]).toEqual(["deep\n", "deep\n"]);
    for (const path of ["outside", "loop", "docs", "missing", "empty/x", "../x", "", "a\nb"]) {
      expect(await read(path)).toBeUndefined();
    }
  }
  expect([await files.list("docs"), await files.list("empty")]).toEqual([["AGENTS.md", "é"], []]);
});

test("changes name each file with its status and lines", async ({ project }) => {
  const base = await project.commit({ edited: "1\n2\n", gone: "x\n", old: "same\n".repeat(9) });
  const next = await project.commit({ edited: "1\n3\n4\n", ":tab\there": "\0" }, "rm gone; mv old 'fresh é'");
  expect(await project.mirror.changes(base, next)).toEqual([
    { path: ":tab\there", status: "added" },
    { path: "edited", status: "modified", lines: { added: 2, removed: 1 } },
    { path: "fresh é", from: "old", status: "renamed", lines: { added: 0, removed: 0 } },
    { path: "gone", status: "deleted", lines: { added: 0, removed: 1 } },
  ]);
  expect(await project.mirror.log(base, next)).toEqual([
    { sha: next, author: { name: "maintainer", email: "maintainer@example.com" }, subject: "Change by hand" },
  ]);
});

test("a merge gives a commit, or the files in conflict", async ({ project }) => {
  const { mirror } = project;
  const base = await project.commit({ a: "1\n", b: "1\n" });
  const branch = (name, files) => {
    shell(project.origin, `git checkout -q -b ${name} ${base}`);
    return project.commit(files);
  };
  const [one, two, rival] = [
    await branch("one", { a: "2\n" }),
    await branch("two", { b: "2\n" }),
    await branch("rival", { a: "3\n" }),
  ];

  const { commit } = await mirror.merge(one, two, "Merge", BOT);
  expect(await project.changed(base, commit)).toEqual(["modified a", "modified b"]);
  expect([await mirror.isAncestor(two, commit), await mirror.isAncestor(commit, two)]).toEqual([true, false]);
  expect(await mirror.mergeBase(one, two)).toBe(base);
  expect(await mirror.merge(one, rival, "Merge", BOT)).toEqual({ conflicts: ["a"] });
  expect(await mirror.merge(one, base, "Merge", BOT)).toEqual({ commit: one });
  expect(await mirror.merge(base, one, "Merge", BOT)).toEqual({ commit: one });
  await expect(mirror.merge(one, "1".repeat(40), "Merge", BOT)).rejects.toThrow("merge-base failed");
});

test("another worker rebuilds a thread from its base, its bundle and its conversation", async ({ start }) => {
  const first = await start();
  const base = await first.commit({ a: "1\n" });
  const worktree = await first.open(base);
  await inside(worktree, "echo 2 > a; git commit -qam Two; echo draft > b");
  shell(worktree.conversationFolder, "mkdir turns; echo hello > turns/1; ln -s /etc/hosts link");
  const { work, token } = await worktree.save({ clean: unchanged });
  const bundle = await first.mirror.pack(work, base);
  expect(await first.mirror.pack({ head: base, files: base }, base)).toBeUndefined();

  const second = await start({ worker: "second" });
  await expect(second.mirror.unpack(bundle)).rejects.toThrow("Fetch its base first");
  await second.mirror.fetchCommit(second.remote, base);
  await expect(second.mirror.unpack(Buffer.from("nonsense"))).rejects.toThrow("not a git bundle");
  await expect(second.mirror.unpack(bundle.subarray(0, -30))).rejects.toThrow("index-pack failed");
  await second.mirror.unpack(bundle);

  const rebuilt = await second.open(work, { token });
  expect(rebuilt.reused).toBe(false);
  expect(await inside(rebuilt, "git log -1 --format=%s; git status --short")).toBe("Two\n?? b");
  shell(rebuilt.conversationFolder, "touch stale");
  await rebuilt.unpackConversation(await worktree.packConversation());
  await expect(rebuilt.unpackConversation(Buffer.from("nonsense"))).rejects.toThrow("gzip");
  expect(shell(rebuilt.conversationFolder, "ls; cat turns/1; readlink link")).toBe(
    "link\nturns\nhello\n/etc/hosts",
  );
});

test("cleaning up joins packs and keeps commits that no ref holds", async ({ project }) => {
  const base = await project.commit({ a: "1" });
  const commits = project
    .inMirror(
      `for i in $(seq 55); do
        c=$(git commit-tree -p ${base} -m $i ${base}^{tree}); echo $c
        echo $c | git pack-objects -q objects/pack/pack > /dev/null
      done; git prune-packed`,
    )
    .split("\n");
  await project.worktrees.cleanUp();
  expect(Number(project.inMirror("ls objects/pack/*.pack | wc -l"))).toBeLessThan(5);
  expect(await Promise.all(commits.map((commit) => project.mirror.has(commit)))).not.toContain(false);
});

test("an inspection names every path that a commit changed, also a copy that is gone again", async ({
  project,
}) => {
  const base = await project.commit({ old: "published\n" });
  const commit = await project.commit(
    {},
    `cp old "guarded é"; git add -A; git commit -q -m Copy; git rm -q "guarded é"; git commit -q -m Remove
    git checkout -q -b side ${base}; touch side; git add -A; git commit -q -m Side; git checkout -q -
    git merge -q --no-commit side; cp old in-merge`,
  );
  const { paths } = await project.mirror.inspectUnpushed({
    commit,
    published: [base],
    maxSize: 100,
    secrets: [],
    withPaths: true,
  });
  expect(paths.toSorted()).toEqual(["guarded é", "in-merge", "side"]);
});

test("a patch is text, and is cut at 200 KB", async ({ project }) => {
  const base = await project.commit({ a: "1\n" });
  const small = await project.commit({ a: "2\n", image: "\0" });
  const large = await project.commit({ b: "é é é é\n".repeat(50_000) });
  expect(await project.mirror.diff(base, small)).toMatch(/\n-1\n\+2\n.*Binary files .* differ\n$/s);
  const cut = await project.mirror.diff(base, large);
  expect(cut.endsWith("+é é é é\n[The rest of this patch is left out.]\n")).toBe(true);
  expect(Buffer.byteLength(cut)).toBeGreaterThan(199_000);
  expect(Buffer.byteLength(cut)).toBeLessThanOrEqual(200_000);
});
