import { z } from "zod";
import type { Cache, Outcome } from "../../merge/contract.ts";
import { outcomeSchema, type VerifyMethod } from "../../threads/repository/searches.ts";
import { digest } from "../digest.ts";
import type { Job } from "../job.ts";

const storedSchema = z.object({ outcome: outcomeSchema, at: z.number() });

/** Outcomes by tree and prover, for threads, batches and landings alike. A failure from before `doubtedAt` is forgotten. */
export function openOutcomeCache({ engine, task }: Job, prover: VerifyMethod, doubtedAt = 0): Cache {
  const how = digest(prover.kind === "commands" ? [prover.setup, prover.verify, prover.env] : prover);
  const memo = (tree: string) => `outcome:${task.key.repo}:${how}:${tree}`;
  return {
    async get(tree: string): Promise<Outcome | undefined> {
      const stored = await engine.cache.get(memo(tree), storedSchema);
      return stored && (stored.outcome.passed || stored.at >= doubtedAt) ? stored.outcome : undefined;
    },
    set: async (tree, outcome) => engine.cache.set(memo(tree), { outcome, at: await engine.now() }),
  };
}
