import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { expect, onTestFinished, vi } from "vitest";
import { ObjectReader } from "../../src/worktrees/git/object-reader.ts";
import { ENV, test } from "./fixture.js";

const ABSENT = "1".repeat(40);

/** A reader of the project's mirror, and the processes that it has started. */
function openReader({ mirror }) {
  const started = [];
  onTestFinished(() => started.forEach((child) => child.kill("SIGKILL")));
  const reader = new ObjectReader((args) => {
    started.push(spawn("git", args, { cwd: mirror.git.directory, env: ENV }));
    return started.at(-1);
  });
  return { reader, started };
}

test("replies stay in step, whatever their size, and follow fetches and repacks", async ({ project }) => {
  const { reader, started } = openReader(project);
  const files = { large: randomBytes(500_000).toString("hex"), empty: "", reply: `${ABSENT} blob 1\n` };
  expect(await reader.describe(ABSENT)).toBeUndefined();
  const commit = await project.commit(files);
  const readAll = () =>
    Promise.all(
      Object.keys(files).flatMap((path) => [
        reader.read(`${commit}:${path}`).then(({ content }) => String(content)),
        reader.find(ABSENT),
        reader.describe(`${commit}:${path}`).then(({ size }) => size),
        reader.find(`${commit}^{blob}`),
      ]),
    );
  const expected = Object.values(files).flatMap((text) => [text, undefined, text.length, undefined]);
  expect(await readAll()).toEqual(expected);
  project.inMirror("git repack -adq");
  expect(await readAll()).toEqual(expected);

  await expect(reader.read(ABSENT)).rejects.toThrow(`The mirror has no object ${ABSENT}.`);
  await expect(reader.find(`${commit}\ninfo ${commit}`)).rejects.toThrow("is not the name of an object");
  expect(started).toHaveLength(1);
});

test("a git that dies, hangs or is idle is replaced", async ({ project }) => {
  const commit = await project.commit({ file: "text" });
  const { reader, started } = openReader(project);
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const expectAnswer = async () => expect(await reader.describe(commit)).toMatchObject({ type: "commit" });

  await expectAnswer();
  started[0].kill("SIGKILL");
  await expect(reader.find(commit)).rejects.toThrow("git cat-file failed: SIGKILL");

  await expectAnswer();
  started[1].kill("SIGSTOP");
  const hanging = reader.find(commit);
  vi.advanceTimersByTime(11 * 60_000);
  await expect(hanging).rejects.toThrow("no answer for 10 minutes");
  await once(started[1], "close");

  await expectAnswer();
  vi.advanceTimersByTime(20_000);
  await once(started[2], "close");
  await expectAnswer();
  expect(started).toHaveLength(4);
});
