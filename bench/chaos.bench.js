import { expect, test } from "vitest";
import { runChaos } from "../test/chaos/chaos.js";
import { time } from "./figures.js";

test("chaos", async () => {
  const seed = process.env.SEED ?? "1";
  const start = performance.now();
  const { merged, faults, ...met } = await runChaos({ seed, issues: 200, kills: 50 });
  console.log(
    `chaos: seed ${seed}, ${merged} issues merged in ${time(performance.now() - start)}, ${faults.length} faults. ${JSON.stringify(met)}`,
  );
  expect(faults).toEqual([]);
});
