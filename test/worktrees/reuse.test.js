import { existsSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { showsEveryChange } from "../../src/worktrees/reuse/unchanged-files.ts";
import { inside, LIMITS, REPO, withProjects } from "./fixture.js";
import { fetchSources, test } from "./hosted.js";
import { fillSetupCache, listScratch, setUp } from "./spare.js";

const MANY = "mkdir many; cd many; touch $(seq 1000); cd ..";
const FILES = {
  "package.json": '{"name":"one"}',
  "src/a/one": "1",
  "src/a/two": "2",
  "src/b/one": "3",
  "src/né e\n": "4",
  "docs/kept": "5",
};

/** Its key is that of the manifests alone. It writes a lockfile, and npm's log in the home. */
const INSTALL = { command: "npm install --offline --no-audit", limits: LIMITS };
/** Its key is the whole tree. */
const BUILD = {
  command: `mkdir -p built/inner "$HOME/cache"; cat src/a/* | tee built/inner/out "$HOME/cache/out"; ln -s ../docs built/link
    git config setup.ran "$(cat src/a/one)"`,
  limits: LIMITS,
};

/** All that a check can see of its folders, but for times and inodes. */
const LOOK = `
  find . "$HOME" /coppice/git /coppice/origin -name _logs -prune -o -printf '%p %y %m %n %l\\n' | sort
  find . "$HOME" -name _logs -prune -o -type f -print0 | sort -z | xargs -0 cksum
  git status --short --ignored; git config --list; git rev-parse HEAD
  mkdir src/probe; touch src/probe/file; stat -c %a src/probe/file; rm -r src/probe
`;

/** The usual temporary folder may be a tmpfs, where nothing is reused. */
const DISK = "/var/tmp";

const onDisk = test.extend({
  // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs
  async start({}, use) {
    expect(await showsEveryChange(DISK), `${DISK} must be on ext4, XFS, Btrfs, ZFS or F2FS`).toBe(true);
    await withProjects(use, undefined, DISK);
  },
});

const identify = ({ mounts }, path = "many/1") => {
  const { ino, birthtimeMs } = statSync(join(mounts.cwd.source, path));
  return `${ino} ${birthtimeMs}`;
};

async function checkOut(project, commit, like, sources) {
  onTestFinished(() => project.worktrees.close());
  const checkout = await project.worktrees.checkout(REPO, commit, sources, like);
  if (like?.setup) await setUp(checkout, like.setup, like.base);
  return checkout;
}

/** What a check sees in a checkout that is written for it alone. */
async function lookAtNew(project, commit, { base, setup }, sources, look = LOOK) {
  const checkout = await project.worktrees.checkout(REPO, commit, sources);
  if (setup) await setUp(checkout, setup, base);
  return inside(checkout, look).finally(() => checkout.remove());
}

/** Gives the folder an ACL by which new files in it get no rights. */
const SET_ACL = String.raw`python3 -c '
import os, struct
entries = b"".join(struct.pack("<HHi", tag, 0, -1) for tag in (1, 4, 32))
os.setxattr("src", "system.posix_acl_default", struct.pack("<I", 2) + entries)'`;

const DAMAGE = {
  "adds files": `mkdir -p new/inner src/a/empty; touch new/inner/x src/x "$HOME/.npmrc" /coppice/git/hooks/x; mkfifo pipe`,
  "rewrites a file, and restores its size and time": `for file in src/a/two $MADE; do
    cp -p "$file" /tmp/old; tr -c x x < /tmp/old 1<> "$file"; touch -r /tmp/old "$file"; done`,
  "writes through a memory map": `python3 -c 'import mmap; f = open("src/a/two", "r+b"); m = mmap.mmap(f.fileno(), 0); m[0] = m[0] + 1'`,
  "swaps folders": "mv src/a src/c; mv src/b src/a; mv src/c src/b",
  "puts a link in a folder's place": "mv src /tmp/src; mv docs other; ln -s other docs; ln -s /etc src",
  "deletes files": `rm -rf src/a $MADE "$HOME"/* "$HOME"/.npm .git`,
  "changes modes and links": "chmod +x src/a/two; chmod 700 src/b .; ln src/b/one docs/twin",
  "sets an ACL": SET_ACL,
  "changes git":
    "git config core.hooksPath src; git tag mine; git commit -q --allow-empty -m Mine; git rm -q --cached docs/kept",
};

onDisk.for([
  ["no setup", { made: "" }],
  ["a setup that is copied", { setup: INSTALL, made: "package-lock.json" }],
  ["a setup that depends on every file", { setup: BUILD, made: "built/inner/out" }],
])(
  "with %s, a check starts from a clean tree whatever the one before it did",
  async ([, { setup, made }], { project }) => {
    const base = await project.commit(FILES, MANY);
    // It changes, adds and removes files, and tracks one that a setup makes.
    const change = await project.commit(
      { "src/a/one": "changed", "more/new": "6", "built/inner": "7" },
      "rm -r src/b",
    );
    const like = { base, setup };
    if (setup) await fillSetupCache(project, base, setup);
    const clean = await lookAtNew(project, base, like);
    let checkout = await checkOut(project, base, like);
    const files = identify(checkout);

    for (const [what, script] of Object.entries(DAMAGE)) {
      await inside(checkout, `MADE=${made}\n${script}`);
      await checkout.remove();
      checkout = await checkOut(project, base, like);
      expect([what, identify(checkout), await inside(checkout, LOOK)]).toEqual([what, files, clean]);
    }
    await checkout.remove();

    for (const commit of [change, change, base]) {
      const expected = commit === base ? clean : await lookAtNew(project, commit, like);
      checkout = await checkOut(project, commit, like);
      expect(await inside(checkout, LOOK)).toBe(expected);
      await checkout.remove();
    }
    expect(project.logged).toEqual([]);
  },
);

/** A submodule's index and reflog have times, and the order of settings means nothing. */
const LOOK_AT_EXTRAS = `
  find . -path './lib/.git/index' -o -name logs -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort
  for folder in . lib; do git -C $folder status --short --ignored; git -C $folder config --list | sort; done
`;

onDisk("submodules and LFS files are as in a new checkout", async ({ project, hosted }) => {
  const [app, lib] = [await hosted(), await hosted()];
  const pinned = await lib.push("mkdir src; echo one > src/one; echo two > src/two");
  const base = await app.push(
    `${MANY}; git lfs install --local; git lfs track '*.bin'; echo kept > kept.bin; echo old > edited.bin
    printf '[submodule "lib"]\\npath = lib\\nurl = ../${lib.name}\\n' > .gitmodules`,
    { lib: pinned },
  );
  const sources = await fetchSources(project, app);
  const change = await app.push("echo new > edited.bin; ln -s lib/src link");
  await project.mirror.fetch(app.remote, "refs/heads/main");
  const like = { base, setup: { command: "echo built > lib/src/out", limits: LIMITS } };
  const damage = `echo x | tee edited.bin lib/src/two lib/src/out lib/added lib/.git/info/attributes
    git -C lib -c user.name=a -c user.email=a@example.com commit -qam Mine; git add edited.bin`;

  for (const commit of [base, change]) {
    const clean = await lookAtNew(project, commit, like, sources, LOOK_AT_EXTRAS);
    const used = await checkOut(project, commit, like, sources);
    const file = identify(used, "kept.bin");
    await inside(used, damage);
    await used.remove();
    const next = await checkOut(project, commit, like, sources);
    expect([identify(next, "kept.bin"), await inside(next, LOOK_AT_EXTRAS)]).toEqual([file, clean]);
    expect(await inside(next, "cat kept.bin lib/src/*")).toBe("kept\none\nbuilt\ntwo");
    await next.remove();
  }
  expect(project.logged).toEqual([]);
});

onDisk(
  "a base that keeps changing leaves few files, and a second removal does nothing",
  async ({ project }) => {
    await project.commit(FILES, MANY);
    for (const rule of ["a", "b", "c", "d"]) {
      const base = await project.commit({ ".gitignore": rule });
      const checkout = await checkOut(project, base, { base });
      await Promise.all([checkout.remove(), checkout.remove()]);
    }
    expect([listScratch(project).length, project.logged]).toEqual([3, []]);
  },
);

onDisk("what a change's own setup makes does not reach the next check", async ({ project }) => {
  const base = await project.commit(FILES, MANY);
  const [one, other] = [
    await project.commit({ "src/a/one": "x" }),
    await project.commit({ "src/a/one": "y" }),
  ];
  const first = await checkOut(project, one, { base, setup: BUILD });
  const files = identify(first);
  await first.remove();

  const second = await project.worktrees.checkout(REPO, other, undefined, { base, setup: BUILD });
  expect(identify(second)).toBe(files);
  expect(await inside(second, `ls -A . "$HOME"; git config setup.ran || true`)).not.toMatch(/built|cache|x/);
  await second.remove();
  await project.worktrees.close();
  expect(listScratch(project)).toEqual([]);
});

onDisk(
  "checks that run at once have their own files, which are kept until the disk is low",
  async ({ project }) => {
    const base = await project.commit(FILES, MANY);
    const count = availableParallelism() + 1;
    const all = await Promise.all(Array.from({ length: count }, () => checkOut(project, base, { base })));
    expect(new Set(all.map((checkout) => identify(checkout))).size).toBe(count);
    await Promise.all(all.map((checkout) => checkout.remove()));
    expect(listScratch(project)).toHaveLength(count);

    project.spares.minFreeBytes = Infinity;
    await (await checkOut(project, base, { base })).remove();
    expect(listScratch(project)).toEqual([]);
  },
);

onDisk(
  "files are not reused across new rules, with secrets, or if they cannot be compared",
  async ({ project }) => {
    const base = await project.commit({ ...FILES, "docs/lines": "a\nb\n" }, MANY);
    const sources = await project.sources();
    const withRules = await project.commit({ ".gitattributes": "docs/* text eol=crlf" });
    await (await checkOut(project, base, { base })).remove();
    const [kept] = listScratch(project);

    const converted = await checkOut(project, withRules, { base });
    expect(await inside(converted, "wc -c < docs/lines")).toBe("6");
    await converted.remove();
    const files = [{ path: ".env", content: Buffer.from("secret"), executable: false }];
    const withSecret = await checkOut(
      project,
      base,
      { base },
      { ...sources, included: { files, secrets: [] } },
    );
    expect(await inside(withSecret, "cat .env")).toBe("secret");
    await withSecret.remove();
    expect([listScratch(project), existsSync(join(kept, "work/.env"))]).toEqual([[kept], false]);

    const locked = await checkOut(project, base, { base });
    await inside(locked, "chmod 0 src");
    await locked.remove();
    expect([listScratch(project), project.logged]).toMatchObject([
      [],
      [{ text: "Could not reuse a checkout" }],
    ]);
  },
);

test.for([
  ["on a tmpfs", "/dev/shm", {}],
  ["with no sandbox", DISK, { kind: "none" }],
  ["with `limits.spares: 0`", DISK, { spares: { maxRepos: 0 } }],
])("%s, every check gets new files", ([, folder, options]) =>
  withProjects(
    async (start) => {
      const project = await start(options);
      const base = await project.commit(FILES, MANY);
      const checkout = await checkOut(project, base, { base });
      expect(existsSync(join(checkout.mounts.cwd.source, "../listing"))).toBe(false);
      await checkout.remove();
      expect(listScratch(project)).toEqual([]);
    },
    undefined,
    folder,
  ),
);
