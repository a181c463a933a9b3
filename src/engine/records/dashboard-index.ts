import type { Redis } from "ioredis";
import { z } from "zod";
import {
  type IssueSummary,
  issueSummarySchema,
  type Section,
  SECTIONS,
  toSearchTerms,
  getSearchText,
} from "../../threads/views/summaries.ts";
import type { IssueKey } from "../../threads/model/documents.ts";
import { PREFIX, script } from "../redis/client.ts";

/** For a word in more issues than this, reading the sections in order soon finds enough hits. */
const COMMON = 500;
/** How many issues one call looks at. Redis does nothing else meanwhile. */
const PAGE = 100;

/** The start of the index's keys, and the end of the key that holds the summaries. Format 1 fixed these names. */
const [KEYS, SUMMARIES] = [`${PREFIX}shelf:`, "cards"];

const LUA_SECTIONS = `{ ${SECTIONS.map((name) => `'${name}'`).join(", ")} }`;

/** Lua: gives `number` its `words`, or none. `terms` has a member "WORD NUMBER" for each, sorted alphabetically. */
const SET_WORDS = `
local function setWords(prefix, number, words)
  local old = redis.call('HGET', prefix .. 'words', number) or ''
  if old == words then return end
  local suffix = string.format(' %d', number)
  for word in string.gmatch(old, '[^ ]+') do redis.call('ZREM', prefix .. 'terms', word .. suffix) end
  for word in string.gmatch(words or '', '[^ ]+') do redis.call('ZADD', prefix .. 'terms', 0, word .. suffix) end
  if words then redis.call('HSET', prefix .. 'words', number, words) else redis.call('HDEL', prefix .. 'words', number) end
end
`;

/** What `INDEX_SUMMARY` takes as `a.summary`. */
export function buildIndexEntry(summary: IssueSummary) {
  const { repo, number, section, at } = summary;
  return { repo, number, section, at, json: JSON.stringify(summary), words: getSearchText(summary) };
}

/** Lua: indexes `a.summary`, if there is one. */
export const INDEX_SUMMARY = `
${SET_WORDS}
if a.summary then
  local c, prefix = a.summary, '${KEYS}' .. string.format('%d', a.summary.repo) .. ':'
  for _, name in ipairs(${LUA_SECTIONS}) do
    if name ~= c.section then redis.call('ZREM', prefix .. name, c.number) end
  end
  redis.call('ZADD', prefix .. c.section, c.at, c.number)
  redis.call('HSET', prefix .. '${SUMMARIES}', c.number, c.json)
  setWords(prefix, c.number, c.words)
end
`;

/** Lua: removes the summary of `a.number` in `a.repo`. */
export const UNINDEX_SUMMARY = `
${SET_WORDS}
for _, name in ipairs(${LUA_SECTIONS}) do redis.call('ZREM', '${KEYS}' .. a.repo .. ':' .. name, a.number) end
redis.call('HDEL', '${KEYS}' .. a.repo .. ':${SUMMARIES}', a.number)
setWords('${KEYS}' .. a.repo .. ':', a.number)
`;

const top = script(`
local total, rows = 0, {}
for _, repo in ipairs(a.repos) do
  local key = '${KEYS}' .. repo .. ':' .. a.section
  total = total + redis.call('ZCARD', key)
  local found = a.count > 0 and redis.call('ZREVRANGE', key, 0, a.skip + a.count - 1, 'WITHSCORES') or {}
  for i = 1, #found, 2 do table.insert(rows, { repo, found[i], tonumber(found[i + 1]) }) end
end
table.sort(rows, function(x, y)
  if x[3] ~= y[3] then return x[3] > y[3] end
  return x[1] .. '/' .. x[2] > y[1] .. '/' .. y[2]
end)
local summaries = {}
for i = a.skip + 1, math.min(#rows, a.skip + a.count) do
  table.insert(summaries, redis.call('HGET', '${KEYS}' .. rows[i][1] .. ':${SUMMARIES}', rows[i][2]))
end
return { total, summaries }
`);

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

/** Format 1 has `shelf` for `section`. */
function parseSummary(json: string) {
  const stored = z.looseObject({}).parse(JSON.parse(json));
  return issueSummarySchema.parse({ section: stored.shelf, ...stored });
}

/** The issues' summaries, by repository and section. The store updates them in the same write as the document. */
export class DashboardIndex {
  constructor(private readonly redis: Redis) {}

  /** The last changed first. Its cost does not depend on how many the section has. */
  async section(repos: number[], section: Section, { skip = 0, count }: { skip?: number; count: number }) {
    const reply = await top(this.redis, { repos: repos.map(String), section, skip, count });
    const [total, summaries] = z.tuple([z.number(), z.array(z.string())]).parse(reply);
    return { section, total, summaries: summaries.map(parseSummary) };
  }

  async summary({ repo, number }: IssueKey): Promise<IssueSummary | undefined> {
    const json = await this.redis.hget(`${KEYS}${repo}:${SUMMARIES}`, String(number));
    return json ? parseSummary(json) : undefined;
  }

  async changedBefore(repo: number, section: Section, time: number): Promise<number[]> {
    const key = `${KEYS}${repo}:${section}`;
    return (await this.redis.zrangebyscore(key, "-inf", time)).map(Number);
  }

  async changedSince(repo: number, section: Section, time: number): Promise<number[]> {
    return (await this.redis.zrangebyscore(`${KEYS}${repo}:${section}`, time, "+inf")).map(Number);
  }

  /** How many issues are queued or at work, or have changed since `time`. */
  async countActive(repo: number, time: number): Promise<number> {
    const count = (section: Section) =>
      this.redis.zcount(`${KEYS}${repo}:${section}`, section === "working" ? "-inf" : time, "+inf");
    return (await Promise.all(SECTIONS.map(count))).reduce((total, one) => total + one);
  }

  /** Each word of the query must begin a word of the summary or of its repository's name. Open ones come first. */
  async search(repos: { id: number; name: string }[], query: string, max: number): Promise<IssueSummary[]> {
    const queryTerms = query
      .split(/[\s#]+/)
      .map(toSearchTerms)
      .filter(Boolean);
    if (queryTerms.length === 0) return [];
    const inEach = await Promise.all(
      repos.map(async ({ id, name }) => {
        const inName = toSearchTerms(name);
        const wanted = queryTerms.filter((terms) => !inName.includes(terms));
        return (await this.find(String(id), wanted, max)).map((hit) => ({ repo: id, ...hit }));
      }),
    );
    const summaries = await Promise.all(
      inEach
        .flat()
        .toSorted((one, other) => one.rank - other.rank || other.at - one.at)
        .slice(0, max)
        .map((key) => this.summary(key)),
    );
    return summaries.filter((summary) => summary !== undefined);
  }

  /** At least the first `max`, if there are so many. */
  private async find(repo: string, wanted: string[], max: number) {
    const all = await findByRarest(this.redis, { repo, wanted });
    if (all) return hitsSchema.parse(all);
    // An issue that changes between two pages can be met twice.
    const found = new Map<number, z.output<typeof hitsSchema>[number]>();
    for (const section of SECTIONS) {
      for (let from = 0, size = PAGE; size === PAGE && found.size < max; from += PAGE) {
        const reply = await findInPage(this.redis, { repo, wanted, section, from });
        const [count, hits] = z.tuple([z.number(), hitsSchema]).parse(reply);
        for (const hit of hits) found.set(hit.number, hit);
        size = count;
      }
    }
    return [...found.values()];
  }
}
