import { expect } from "vitest";
import { combine } from "../src/merge/combine.ts";
import { compare } from "../src/merge/compare.ts";
import { lines, test } from "../test/merge/repository.js";
import { report, time, timed } from "./figures.js";

const PULLS = 50;
const RELEASED = Array.from({ length: 2000 }, (_, index) =>
  index % 20 === 0 ? `\n## 1.${2000 - index}\n` : `- Fix the fault that was reported as number ${index}.`,
);
const log = (entries) => ({ "CHANGELOG.md": lines("## Unreleased", "", ...entries, ...RELEASED) });

test("settle", async ({ repo }) => {
  const entries = Array.from({ length: PULLS }, (_, index) => `- Add feature ${index}.`);
  const main = repo.commit([], log(["- old"]));
  const branches = Object.fromEntries(
    entries.map((entry, index) => [`pr${index}`, repo.commit(main, log(["- old", entry]))]),
  );
  const plain = repo.batch(main, branches);
  const batch = { ...plain, settle: {} };

  const compareAll = async (one, mechanical) =>
    expect((await compare(one)).conflicts.filter((pair) => pair.mechanical === mechanical)).toHaveLength(
      (PULLS * (PULLS - 1)) / 2,
    );
  const compared = await timed(() => compareAll(batch, true));
  const unsettled = await timed(() => compareAll(plain, undefined));
  const combined = await timed(async () =>
    expect(repo.files((await combine(batch)).commit)).toEqual(log(["- old", ...entries])),
  );
  report("settle", {
    ours: `${time(compared)} to compare ${PULLS} PRs on one changelog, ${time(combined)} to combine them`,
    baseline: `${time(unsettled)} to compare them with nothing settled`,
    target: "comparing takes at most twice as long",
    met: compared <= 2 * unsettled,
  });
});
