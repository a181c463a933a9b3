import { createHash } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { nameOnSameGitHub } from "../../src/worktrees/extras/addresses.ts";
import { findSecrets } from "../../src/worktrees/extras/secrets.ts";
import { writeFiles } from "../support/files.js";
import { inside, LIMITS, REPO, SAVE } from "./fixture.js";
import { NO_FILES, fetchSources, test } from "./hosted.js";

const toSetup = (command, base) => ({ command, base, limits: LIMITS, signal: new AbortController().signal });
const declare = (path, url, more = "") =>
  `printf '[submodule "${path}"]\\npath = ${path}\\nurl = ${url}\\n${more}\\n' >> .gitmodules`;
const findMissing = (opening) =>
  opening.then(
    () => "nothing",
    (error) =>
      error.missing
        ? Object.fromEntries(error.missing.map(({ path, why }) => [path, why]))
        : Promise.reject(error),
  );

test("a repository that has no submodules, LFS or included files starts no further sandbox", async ({
  project,
}) => {
  const base = await project.commit({ "a.txt": "a\n", ".gitattributes": "* text=auto\n" });
  const sources = { trusted: base, remote: project.remote, allow: [], included: NO_FILES };
  const worktree = await project.open(base, { sources });
  await project.worktrees.checkout(REPO, base, sources);
  expect(project.scripts).toHaveLength(2);
  await inside(worktree, "echo b > b.txt");
  await worktree.save(SAVE);
  // The git state, the files, the bundle and the branch.
  expect(project.scripts).toHaveLength(6);
});

describe("submodules", () => {
  test("are checked out, built by setup, moved and saved, and edits in them are reported", async ({
    project,
    hosted,
  }) => {
    const [app, lib, inner] = [await hosted(), await hosted(), await hosted()];
    const deep = await inner.push("echo deep > deep.txt");
    const first = await lib.push(
      `echo one > lib.txt; ${declare("inner", `git@127.0.0.1:maintainer/${inner.name}.git`)}`,
      { inner: deep },
    );
    const second = await lib.push("echo two > lib.txt");
    const base = await app.push(declare("vendor/my lib", `../${lib.name}`), { "vendor/my lib": first });
    const sources = await fetchSources(project, app);
    const setup = toSetup(
      "git submodule update --init --recursive && echo built > 'vendor/my lib/out [1].o'",
      base,
    );

    const worktree = await project.open(base, { sources });
    expect(await worktree.setUp(setup)).toEqual({ kind: "copied" });
    const read = "cd 'vendor/my lib'; cat lib.txt inner/deep.txt out*; cd ../..; git status --short";
    expect(await inside(worktree, read)).toBe("one\ndeep\nbuilt");

    await inside(worktree, "git -C 'vendor/my lib' checkout -q origin/main");
    const moved = await worktree.save(SAVE);
    expect(moved.edits).toBeUndefined();
    expect(project.inMirror(`git rev-parse '${moved.work.head}:vendor/my lib'`)).toBe(second);
    const clean = await project.worktrees.checkout(REPO, moved.work.head, sources);
    expect(await inside(clean, "cat vendor/*/lib.txt vendor/*/inner/deep.txt")).toBe("two\ndeep");

    const again = await project.open(moved.work, { sources, token: moved.token });
    expect(again.reused).toBe(true);
    await inside(
      again,
      `cd 'vendor/my lib'; echo mine > lib.txt; git -c user.name=a -c user.email=a@example.com commit -qam Mine
      echo new > new.txt; cd ../..; git commit -qam "Point at my own commit"`,
    );
    const edited = await again.save(SAVE);
    expect(edited.work).toEqual(moved.work);
    expect(edited.edits).toMatchObject([{ path: "vendor/my lib", commit: second, whole: true }]);
    writeFileSync(join(project.root, "patch"), edited.edits[0].patch);
    expect(await lib.sh(`git apply ${project.root}/patch; cat lib.txt new.txt`)).toBe("mine\nnew");

    const back = await project.open(base, { sources, token: edited.token });
    expect(await inside(back, "cat vendor/*/lib.txt")).toBe("one");
  });

  test("come only from where the default branch says, and each that cannot be fetched is named", async ({
    project,
    hosted,
  }) => {
    const [app, lib, secret] = [await hosted(), await hosted(), await hosted({ private: true })];
    const [open, hidden] = [await lib.push("echo open > file"), await secret.push("echo hidden > file")];
    const base = await app.push(
      [declare("lib", lib.url), declare("skipped", "/nowhere", "update = none")].join("\n"),
      { lib: open, skipped: open },
    );
    const asked = [];
    const fetchSiblingToken = async (name) => void asked.push(name);
    const sources = await fetchSources(project, app, { fetchSiblingToken });

    await app.push(`rm .gitmodules; ${declare("lib", secret.url)}; ${declare("added", secret.url)}`, {
      lib: hidden,
      added: hidden,
    });
    const { trusted: changed } = await fetchSources(project, app);
    expect(await findMissing(project.worktrees.checkout(REPO, changed, sources))).toEqual({
      lib: `its repository has no commit ${hidden}`,
    });
    const worktree = await project.open(changed, { sources });
    expect(worktree.missing.map(({ path, cause }) => `${path} ${cause}`)).toEqual([
      "added undeclared",
      "lib change",
    ]);
    expect(asked).not.toContain(`maintainer/${secret.name}`);
    expect(sources.trusted).toBe(base);

    const near = `localhost:${new URL(app.url).port}`;
    const urls = {
      file: `file://${project.origin}`,
      folder: project.origin,
      ssh: `ssh://git@${near}/a/b.git`,
      near: `https://${near}/a/b.git`,
    };
    const links = Object.fromEntries(Object.keys(urls).map((path) => [path, open]));
    const odd = await app.push(
      Object.entries(urls)
        .map(([path, url]) => declare(path, url))
        .join("\n"),
      links,
    );
    // A token got the private one into a mirror, which is no use to a checkout that has none.
    const withToken = async (name) =>
      name.endsWith(secret.name) && { id: secret.id, withToken: secret.remote.withToken };
    const allowed = await project.worktrees.checkout(REPO, changed, {
      ...sources,
      trusted: changed,
      fetchSiblingToken: withToken,
    });
    expect(
      await inside(
        allowed,
        "cat lib/file; ! grep -rE 'gh[ps]_|[Aa]uthorization|[Ee]xtra[Hh]eader' . /coppice/git",
      ),
    ).toBe("hidden");
    expect(
      await findMissing(project.open(odd, { sources: await fetchSources(project, app, { allow: [near] }) })),
    ).toEqual({
      added: expect.stringContaining("may not be read"),
      lib: expect.stringContaining("may not be read"),
      file: expect.stringContaining("only over https"),
      folder: expect.stringContaining("neither on this GitHub nor an https one"),
      ssh: expect.stringContaining("only over https"),
      near: "localhost has a private address",
    });
  });

  test.for([
    ["git@github.com:a/b.git", "a/b"],
    ["ssh://git@ssh.github.com:443/a/b", "a/b"],
    ["git://github.com/a/b.js.git", "a/b.js"],
    ["https://me@GitHub.com/a/b/", "a/b"],
    ["../../a/b.git", "a/b"],
    ["https://github.com.example.com/a/b", undefined],
    ["https://github.com:8443/a/b", undefined],
    ["file://github.com/a/b", undefined],
    ["--upload-pack=x", undefined],
  ])("%s is the repository %s of this GitHub", ([address, name]) => {
    expect(nameOnSameGitHub(address, "https://github.com/me/app.git")).toBe(name);
  });
});

describe("Git LFS", () => {
  const TRACK = `git lfs install --local; git lfs track '*.bin'`;
  const pointerTo = (text) =>
    `version https://git-lfs.github.com/spec/v1\noid sha256:${createHash("sha256").update(text).digest("hex")}\nsize ${text.length}\n`;

  test("content goes from git-lfs to a worktree, and an agent's goes back by way of another worker", async ({
    start,
    hosted,
  }) => {
    const [project, other, app] = [
      await start(),
      await start({ worker: "other", kind: "none" }),
      await hosted({ private: true }),
    ];
    const base = await app.push(`echo raw > raw.bin; git add raw.bin; git commit -qm "Before LFS"; ${TRACK}
      git update-index --assume-unchanged raw.bin
      seq 100000 > big.bin; echo old > old.bin; : > empty.bin; printf '${pointerTo("old\n")}' > example.txt`);
    const worktree = await project.open(base, { sources: await fetchSources(project, app) });
    expect(
      await inside(
        worktree,
        "seq 100000 | cmp - big.bin; grep -q ^oid example.txt; cat raw.bin; touch *; git status --short big.bin old.bin empty.bin",
      ),
    ).toBe("raw");
    expect((await worktree.save(SAVE)).work.files).toBe(base);

    await inside(
      worktree,
      `echo draft > new.bin; git add new.bin; git commit -qm Draft
      { head -c 200000 /dev/zero; echo a-secret-value; } > new.bin; echo changed > old.bin`,
    );
    const { work } = await worktree.save(SAVE);
    expect(await project.changed(base, work.head)).toEqual(["added new.bin", "modified old.bin"]);
    expect(await project.mirror.read(work.head, "old.bin")).toBe(pointerTo("changed\n"));

    const sources = await fetchSources(other, app);
    await other.mirror.unpack(await project.mirror.pack(work, base));
    const clean = await other.worktrees.checkout(REPO, work.head, sources);
    expect(await inside(clean, "cat old.bin; wc -c < new.bin")).toBe("changed\n200015");
    const found = await other.mirror.inspectUnpushed({
      commit: work.head,
      published: [base],
      maxSize: 1000,
      secrets: ["a-secret-value", "absent"],
    });
    expect(found).toMatchObject({ large: [], secrets: [{ path: "new.bin", secret: "a-secret-value" }] });

    expect(await other.mirror.push(app.remote, work.head, "work", { create: true })).toEqual({
      kind: "pushed",
    });
    const fetched =
      "git fetch -q origin work; git checkout -q FETCH_HEAD^; cat new.bin; git checkout -q FETCH_HEAD; cat old.bin; tail -c 15 new.bin";
    expect(await app.sh(fetched)).toBe("draft\nchanged\na-secret-value");
  });

  test("what is missing, wrong or too large is named, and the cache keeps to its size", async ({
    start,
    hosted,
    server,
  }) => {
    const [project, app] = [await start({ lfs: { checkout: 100, cache: 10 } }), await hosted()];
    const base = await app.push(`${TRACK}; echo first > a.bin; echo second > b.bin`);
    const sources = await fetchSources(project, app);
    const restore = server.github.intercept(({ path }, next) =>
      path.startsWith("/lfs-storage/") ? new Response("other\n") : next(),
    );
    const wrong = await findMissing(project.open(base, { sources })).finally(restore);
    expect(wrong["a.bin"]).toContain("does not match the pointer");
    expect(await inside(await project.worktrees.checkout(REPO, base, sources), "cat *.bin")).toBe(
      "first\nsecond",
    );
    expect(
      readdirSync(join(project.directory, "repos", String(REPO), "mirror.git/objects/lfs")),
    ).toHaveLength(1);

    const broken = await app.push(`export GIT_LFS_SKIP_PUSH=1; echo lost > lost.bin; seq 100 > z.bin
      git config -f .lfsconfig lfs.fetchexclude 'lost.bin, z.*'`);
    const later = await fetchSources(project, app);
    expect(await findMissing(project.worktrees.checkout(REPO, broken, sources))).toEqual({
      "lost.bin": "the LFS server does not give it (Object does not exist on the server)",
      "z.bin": expect.stringContaining("limits.lfs"),
    });
    expect(await inside(await project.worktrees.checkout(REPO, broken, later), "cat lost.bin")).toBe(
      pointerTo("lost\n").trim(),
    );

    const moved = await app.push(
      `export GIT_LFS_SKIP_PUSH=1; echo third > c.bin
      git config -f .lfsconfig lfs.url https://localhost:${new URL(app.url).port}/lfs`,
    );
    const missing = await findMissing(project.open(moved, { sources: await fetchSources(project, app) }));
    expect(missing["c.bin"]).toContain("network.allow");
  });
});

describe(".worktreeinclude", () => {
  const TOKEN = "s3cr3t-of-the-shop";

  function writeOperatorFiles(project, files) {
    writeFiles(join(project.root, "files/Me/shop"), files);
  }
  const readIncluded = (project, trusted, repo = REPO) =>
    project.worktrees.readIncluded({ repo, trusted, owner: "me", name: "Shop" });
  const sourcesAt = async (project, trusted) => ({
    trusted,
    remote: project.remote,
    included: await readIncluded(project, trusted),
  });

  test("its files are there for setup, are never stale, and are never committed", async ({ project }) => {
    const base = await project.commit({
      ".gitignore": "made\n",
      "tracked.txt": "ours\n",
      ".worktreeinclude": "# Local\r\n.env\r\ncerts/*\n!*.old\n/absent.json\n*.txt\n",
    });
    writeOperatorFiles(project, {
      ".env": `API_TOKEN=${TOKEN}\n`,
      "certs/a b.pem": "pem\n",
      "certs/a.old": "old\n",
      "tracked.txt": "theirs\n",
      unnamed: "no\n",
    });
    const sources = await sourcesAt(project, base);
    expect(sources.included.missing).toEqual(["/absent.json"]);
    const setup = toSetup("cat .env > made || true", base);
    const worktree = await project.open(base, { sources });
    await worktree.setUp(setup);
    expect(
      await inside(worktree, "cat made certs/* tracked.txt; test ! -e unnamed; git status --short"),
    ).toBe(`API_TOKEN=${TOKEN}\npem\nours`);
    expect((await worktree.run("cat .env", LIMITS, setup.signal)).log).toBe("API_TOKEN=[hidden]\n");

    const blob = await inside(
      worktree,
      "echo a > a; git add -f a .env; git commit -qm All; echo '!.env' >> .gitignore; git add -f certs; git rev-parse HEAD:.env",
    );
    expect(await project.changed(base, await worktree.snapshot())).toEqual([
      "modified .gitignore",
      "added a",
    ]);
    const { work, token } = await worktree.save(SAVE);
    expect(await project.changed(base, work.head)).toEqual(["modified .gitignore", "added a"]);
    expect(project.inMirror(`git cat-file -e ${blob} || echo absent`)).toBe("absent");

    const outsider = await project.worktrees.checkout(REPO, base, { ...sources, included: NO_FILES });
    await outsider.setUp(setup);
    expect(await inside(outsider, "cat made; test ! -e .env")).toBe("");

    writeOperatorFiles(project, { ".env": "API_TOKEN=new\n" });
    const renewed = await sourcesAt(project, base);
    const clean = await project.worktrees.checkout(REPO, base, renewed);
    await clean.setUp(setup);
    expect(await inside(clean, "cat made")).toBe("API_TOKEN=new");

    await inside(worktree, "echo unsaved > b");
    const kept = await project.open(work, { token, sources: renewed });
    expect(await inside(kept, "cat b .env")).toBe("unsaved\nAPI_TOKEN=new");
    const saved = await kept.save(SAVE);
    const rebuilt = await project.open(saved.work, { token: saved.token, sources: renewed });
    expect(rebuilt.reused).toBe(false);
    expect(await inside(rebuilt, "cat b .env; test ! -e made")).toBe("unsaved\nAPI_TOKEN=new");
  });

  test("a link does not lead a file elsewhere, and a repository that takes over the name gets nothing", async ({
    project,
  }) => {
    const base = await project.commit({ "src/a": "", ".worktreeinclude": "config/local.json\n" });
    writeOperatorFiles(project, { "config/local.json": "{}" });
    const sources = await sourcesAt(project, base);
    expect(sources.included.files).toHaveLength(1);
    const linked = await project.commit({}, "ln -s src config");
    expect(await inside(await project.worktrees.checkout(REPO, linked, sources), "ls src")).toBe("a");

    await (await project.worktrees.mirror(8)).fetch(project.remote, "refs/heads/trunk");
    expect(await readIncluded(project, base, 8)).toMatchObject({ files: [], refused: "another-repository" });
  });

  test("values that look secret are found, and plain settings are not", () => {
    const text = `PORT=3000\nNODE_ENV=development\nAUTH_URL=https://example.com/login\nKEY_FILE=/etc/shop/key.pem\nDB_PASSWORD=dev
      AUTH_HOST=localhost:3000\nAUTHOR=somebody@example.com\nKEYCLOAK_REALM=development-realm\nTOKEN_TTL=3600000ms
      export API_KEY="two words and more"\nDATABASE_URL=postgres://shop:hunter2hunter2@db/shop\n{"clientSecret": "abcd1234"}\n${"Ab1+".repeat(16)}`;
    expect(findSecrets(Buffer.from(text))).toEqual([
      "two words and more",
      "abcd1234",
      "hunter2hunter2",
      "Ab1+".repeat(16),
    ]);
  });
});
