import { pino } from "pino";
import { onTestFinished } from "vitest";
import { decide } from "../../src/commands/shared/decide.ts";
import { EFFECTS } from "../../src/effects.ts";
import { Engine } from "../../src/engine/engine.ts";

export const MB = 2 ** 20;
export const log = pino({ level: "silent" });

export async function openEngine({ url }, settings) {
  const engine = await Engine.open({
    url,
    decide,
    effects: EFFECTS,
    quota: { perMinute: 80, perHour: 500 },
    redact: String,
    log,
    ...settings,
  });
  onTestFinished(() => engine.close());
  return engine;
}

const COUNT = `
local bytes = 0
for _, key in ipairs(redis.call('KEYS', 'coppice:archive:*')) do
  local type = redis.call('TYPE', key).ok
  if type == 'string' then bytes = bytes + redis.call('STRLEN', key) end
  for _, field in ipairs(type == 'hash' and redis.call('HKEYS', key) or {}) do
    bytes = bytes + #field + redis.call('HSTRLEN', key, field)
  end
end
return bytes`;

/** All that threads have archived, but for their transcripts. */
export const archivedBytes = (redis) => redis.eval(COUNT, 0);
