// Finds issues by their words in the dashboard's index.

import type { Redis } from "ioredis";
import { z } from "zod";
import type { IssueKey } from "../../threads/model/documents.ts";
import { planLookups, type Repository } from "../../threads/views/inbox/search.ts";
import { SECTIONS } from "../../threads/views/summaries.ts";
import { formatKey, PREFIX, script } from "../redis/client.ts";

/** For a word in more issues than this, reading the sections in order soon finds enough hits. */
const COMMON = 500;
/** How many issues one call looks at. Redis does nothing else meanwhile. */
const PAGE = 100;

/** The start of the index's keys. Format 1 fixed this name. */
export const KEYS = `${PREFIX}shelf:`;
export const LUA_SECTIONS = `{ ${SECTIONS.map((name) => `'${name}'`).join(", ")} }`;

/** Lua: `matches` says whether an issue's words hold all of `a.wanted`. A hit is its number, section and time. */
const MATCHING = `
local key, hits = '${KEYS}' .. a.repo .. ':', {}
local function matches(number)
  local words = redis.call('HGET', key .. 'words', number) or ''
  for _, terms in ipairs(a.wanted) do
    if not string.find(words, terms, 1, true) then return false end
  end
  return true
end
`;

/** All the hits, or nothing if each word is common. */
const findByRarest = script(`
${MATCHING}
local rarest, fewest = nil, ${COMMON + 1}
for _, terms in ipairs(a.wanted) do
  -- Each part of a word such as 12-a keeps the space after it, so that only the last may be cut short.
  for term in string.gmatch(terms, '[^ ]+ ?') do
    local count = redis.call('ZLEXCOUNT', key .. 'terms', '[' .. term, '(' .. term .. '\\255')
    if count < fewest then rarest, fewest = term, count end
  end
end
if not rarest then return nil end

local seen = {}
for _, member in ipairs(redis.call('ZRANGEBYLEX', key .. 'terms', '[' .. rarest, '(' .. rarest .. '\\255')) do
  local number = string.match(member, '%d+$')
  if not seen[number] and matches(number) then
    for _, section in ipairs(${LUA_SECTIONS}) do
      local at = redis.call('ZSCORE', key .. section, number)
      if at then table.insert(hits, { number, section, at }) end
    end
  end
  seen[number] = true
end
return hits
`);

/** Gives how many issues one page of a section has, and the hits among them. */
const findInPage = script(`
${MATCHING}
local rows = redis.call('ZREVRANGE', key .. a.section, a.from, a.from + ${PAGE} - 1, 'WITHSCORES')
for i = 1, #rows, 2 do
  if matches(rows[i]) then table.insert(hits, { rows[i], a.section, rows[i + 1] }) end
end
return { #rows / 2, hits }
`);

const hitsSchema = z.array(
  z
    .tuple([z.coerce.number(), z.enum(SECTIONS), z.coerce.number()])
    .transform(([number, section, at]) => ({ number, rank: SECTIONS.indexOf(section), at })),
);

/** At least the first `max`, if there are so many. */
async function find(redis: Redis, repo: string, wanted: string[], max: number) {
  const all = await findByRarest(redis, { repo, wanted });
  if (all) return hitsSchema.parse(all);
  // An issue that changes between two pages can be met twice.
  const found = new Map<number, z.output<typeof hitsSchema>[number]>();
  for (const section of SECTIONS) {
    for (let from = 0, size = PAGE; size === PAGE && found.size < max; from += PAGE) {
      const reply = await findInPage(redis, { repo, wanted, section, from });
      const [count, hits] = z.tuple([z.number(), hitsSchema]).parse(reply);
      for (const hit of hits) found.set(hit.number, hit);
      size = count;
    }
  }
  return [...found.values()];
}

/** The issues that may be among the best `max`: the most urgent of each kind of match. */
export async function findCandidates(redis: Redis, repositories: Repository[], terms: string[], max: number) {
  const inEach = await Promise.all(
    repositories.map(async (repository) => {
      const { id: repo } = repository;
      const { lookups, points } = planLookups(terms, repository);
      const found = await Promise.all(
        lookups.map(async (wanted, kind) =>
          lookups.findIndex((other) => other.join() === wanted.join()) === kind
            ? (await find(redis, String(repo), wanted, max)).map((hit) => ({ ...hit, repo, kind, points }))
            : [],
        ),
      );
      return found.flat();
    }),
  );
  const hits = inEach
    .flat()
    .toSorted((one, other) => other.points - one.points || one.rank - other.rank || other.at - one.at);
  const best = [...new Set(hits.map(({ kind }) => kind))].flatMap((kind) =>
    hits.filter((hit) => hit.kind === kind).slice(0, max),
  );
  return [...new Map<string, IssueKey>(best.map((hit) => [formatKey(hit), hit])).values()];
}
