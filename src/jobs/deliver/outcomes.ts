import { z } from "zod";
import type { Cache } from "../../merge/contract.ts";
import type { Outcome } from "../../merge/search/contract.ts";
import { outcomeSchema, type VerifyMethod } from "../../threads/repository/searches.ts";
import { digest } from "../digest.ts";
import type { Job } from "../job.ts";

const storedSchema = z.object({ outcome: outcomeSchema, at: z.number() });

const describe = (method: VerifyMethod) =>
  method.kind === "commands"
    ? [method.setup, method.verify, method.env, method.reports, method.tools, method.services, method.fromCi]
    : method;

/**
 * Outcomes by tree, shared by threads, batches and landings. A tree may weaken the checks of one base branch and not
 * those of another. `ignoreFailuresBefore` also holds for a pass in which tests failed that fail on the base.
 */
export function openOutcomeCache(
  { engine, claim }: Job,
  method: VerifyMethod,
  base: string,
  ignoreFailuresBefore = 0,
): Cache<Outcome> {
  const cacheKey = (tree: string) => `outcomes:${claim.key.repo}:${digest([describe(method), base])}:${tree}`;
  return {
    async get(tree) {
      const stored = await engine.cache.get(cacheKey(tree), storedSchema);
      const isCertain = stored?.outcome.passed && !stored.outcome.excused;
      return stored && (isCertain || stored.at >= ignoreFailuresBefore) ? stored.outcome : undefined;
    },
    set: async (tree, outcome) => engine.cache.set(cacheKey(tree), { outcome, at: await engine.now() }),
  };
}
