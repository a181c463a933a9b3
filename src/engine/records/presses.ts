import type { Redis } from "ioredis";
import { z } from "zod";
import { cut } from "../../text/cut.ts";
import { type Outcome, outcomeSchema, type Result, resultSchema } from "../../threads/model/outcomes.ts";
import { PREFIX, script } from "../redis/client.ts";

/** Counted from its last change. A landing may take hours. */
const KEPT_SECONDS = 24 * 3600;
const MAX_TEXT_BYTES = 4000;

const firstSchema = outcomeSchema.extend({
  /** The repository that it has changed. */
  repo: z.number().optional(),
  /** What was typed into the form and not used, with the id of that form. */
  unused: z.object({ form: z.string(), text: z.string() }).optional(),
});
const json = z.string().transform((text): unknown => JSON.parse(text));
const pressSchema = z.object({
  first: json.pipe(firstSchema),
  /** The latest reply that came after the first outcome. */
  later: json.pipe(outcomeSchema).optional(),
  /** The result that it had when it was dismissed. */
  dismissed: resultSchema.optional(),
  at: z.coerce.number(),
});

export type FirstOutcome = z.output<typeof firstSchema>;
export type Press = z.output<typeof pressSchema>;

/** What `WRITE_OUTCOMES` takes in `a.outcomes`. */
export const buildOutcomeEntry = (press: string, field: "first" | "later", outcome: FirstOutcome) => ({
  key: `${PREFIX}press:${press}`,
  field,
  json: JSON.stringify({ ...outcome, text: cut(outcome.text, MAX_TEXT_BYTES) }),
  isApplied: field === "first" && outcome.result !== "refused",
});

/** Lua. Once a press is applied, its first outcome stays: the same form, sent again, gets the same answer. */
export const WRITE_OUTCOMES = `
for _, o in ipairs(a.outcomes) do
  if o.field == 'later' or redis.call('HEXISTS', o.key, 'applied') == 0 then
    redis.call('HSET', o.key, o.field, o.json, 'at', string.format('%.0f', now))
    if o.isApplied then redis.call('HSET', o.key, 'applied', 1) end
  end
  redis.call('HDEL', o.key, 'dismissed')
  redis.call('EXPIRE', o.key, ${KEPT_SECONDS})
end
`;

const write = script(WRITE_OUTCOMES);
const dismiss = script(
  `if redis.call('EXISTS', a.key) == 1 then redis.call('HSET', a.key, 'dismissed', a.seen) end`,
);

/** What came of each press of a button. The store writes most outcomes, together with the change that they report. */
export class Presses {
  constructor(private readonly redis: Redis) {}

  async read(press: string): Promise<Press | undefined> {
    return pressSchema.safeParse(await this.redis.hgetall(`${PREFIX}press:${press}`)).data;
  }

  async answer(press: string, outcome: FirstOutcome): Promise<void> {
    await write(this.redis, { outcomes: [buildOutcomeEntry(press, "first", outcome)] });
  }

  /** For a job that has no document in which to reply. */
  async update(press: string, outcome: Outcome): Promise<void> {
    await write(this.redis, { outcomes: [buildOutcomeEntry(press, "later", outcome)] });
  }

  /** A later reply, or another result, shows it again. */
  async dismiss(press: string, seen: Result): Promise<void> {
    await dismiss(this.redis, { key: `${PREFIX}press:${press}`, seen });
  }
}
