import type { Redis } from "ioredis";
import { z } from "zod";
import { type Card, cardSchema, type Shelf, SHELVES, termsOf, wordsOf } from "../threads/cards.ts";
import { PREFIX, script } from "./redis.ts";

/** A word that more issues have than this is sought along the shelves, where it soon turns up. */
const COMMON = 500;

const LUA_SHELVES = `{ ${SHELVES.map((name) => `'${name}'`).join(", ")} }`;

/** Lua: gives `number` its `words`, or none. `terms` has a member "WORD NUMBER" for each, in the order of the alphabet. */
const REWORD = `
local function reword(shelf, number, words)
  local old = redis.call('HGET', shelf .. 'words', number) or ''
  if old == words then return end
  local suffix = string.format(' %d', number)
  for word in string.gmatch(old, '[^ ]+') do redis.call('ZREM', shelf .. 'terms', word .. suffix) end
  for word in string.gmatch(words or '', '[^ ]+') do redis.call('ZADD', shelf .. 'terms', 0, word .. suffix) end
  if words then redis.call('HSET', shelf .. 'words', number, words) else redis.call('HDEL', shelf .. 'words', number) end
end
`;

/** What `SHELVE` takes as `a.card`. */
export function filingOf(card: Card) {
  const { repo, number, shelf, at } = card;
  return { repo, number, shelf, at, json: JSON.stringify(card), words: wordsOf(card) };
}

/** Lua: files `a.card`, if there is one. */
export const SHELVE = `
${REWORD}
if a.card then
  local c, shelf = a.card, P .. 'shelf:' .. string.format('%d', a.card.repo) .. ':'
  for _, name in ipairs(${LUA_SHELVES}) do
    if name ~= c.shelf then redis.call('ZREM', shelf .. name, c.number) end
  end
  redis.call('ZADD', shelf .. c.shelf, c.at, c.number)
  redis.call('HSET', shelf .. 'cards', c.number, c.json)
  reword(shelf, c.number, c.words)
end
`;

/** Lua: takes the card of `a.number` in `a.repo` off the shelf of the settled. */
export const UNSHELVE = `
${REWORD}
redis.call('ZREM', P .. 'shelf:' .. a.repo .. ':settled', a.number)
redis.call('HDEL', P .. 'shelf:' .. a.repo .. ':cards', a.number)
reword(P .. 'shelf:' .. a.repo .. ':', a.number)
`;

const top = script(`
local total, rows = 0, {}
for _, repo in ipairs(a.repos) do
  local key = P .. 'shelf:' .. repo .. ':' .. a.shelf
  total = total + redis.call('ZCARD', key)
  local found = a.count > 0 and redis.call('ZREVRANGE', key, 0, a.skip + a.count - 1, 'WITHSCORES') or {}
  for i = 1, #found, 2 do table.insert(rows, { repo, found[i], tonumber(found[i + 1]) }) end
end
table.sort(rows, function(x, y)
  if x[3] ~= y[3] then return x[3] > y[3] end
  return x[1] .. '/' .. x[2] > y[1] .. '/' .. y[2]
end)
local cards = {}
for i = a.skip + 1, math.min(#rows, a.skip + a.count) do
  table.insert(cards, redis.call('HGET', P .. 'shelf:' .. rows[i][1] .. ':cards', rows[i][2]))
end
return { total, cards }
`);

/** Gives the number, shelf and time of issues whose words hold all of `a.wanted`: all, or the first `a.most`. */
const find = script(`
local key, shelves, hits = P .. 'shelf:' .. a.repo .. ':', ${LUA_SHELVES}, {}
local function matches(number)
  local words = redis.call('HGET', key .. 'words', number) or ''
  for _, terms in ipairs(a.wanted) do
    if not string.find(words, terms, 1, true) then return false end
  end
  return true
end

local rarest, fewest = nil, ${COMMON + 1}
for _, terms in ipairs(a.wanted) do
  -- Each part of a word such as 12-a keeps the space after it, so that only the last may be cut short.
  for term in string.gmatch(terms, '[^ ]+ ?') do
    local count = redis.call('ZLEXCOUNT', key .. 'terms', '[' .. term, '(' .. term .. '\\255')
    if count < fewest then rarest, fewest = term, count end
  end
end

if rarest then
  local seen = {}
  for _, member in ipairs(redis.call('ZRANGEBYLEX', key .. 'terms', '[' .. rarest, '(' .. rarest .. '\\255')) do
    local number = string.match(member, '%d+$')
    if not seen[number] and matches(number) then
      for index, shelf in ipairs(shelves) do
        local at = redis.call('ZSCORE', key .. shelf, number)
        if at then table.insert(hits, { number, index, at }) end
      end
    end
    seen[number] = true
  end
  return hits
end

for index, shelf in ipairs(shelves) do
  for from = 0, redis.call('ZCARD', key .. shelf) - 1, a.most do
    local rows = redis.call('ZREVRANGE', key .. shelf, from, from + a.most - 1, 'WITHSCORES')
    for i = 1, #rows, 2 do
      if matches(rows[i]) then table.insert(hits, { rows[i], index, rows[i + 1] }) end
      if #hits == a.most then return hits end
    end
  end
end
return hits
`);

const hitsSchema = z.array(z.tuple([z.string(), z.number(), z.string()]));

const cardIn = (json: string) => cardSchema.parse(JSON.parse(json));

/** The issues' cards, by repository and shelf. The store files them with each change. */
export class Board {
  constructor(private readonly redis: Redis) {}

  /** The last changed first. Its cost does not depend on how many lie on the shelf. */
  async shelf(repos: number[], shelf: Shelf, { skip = 0, count }: { skip?: number; count: number }) {
    const reply = await top(this.redis, { repos: repos.map(String), shelf, skip, count });
    const [total, cards] = z.tuple([z.number(), z.array(z.string())]).parse(reply);
    return { shelf, total, cards: cards.map(cardIn) };
  }

  async settledBefore(repo: number, time: number, most: number): Promise<number[]> {
    return (
      await this.redis.zrangebyscore(`${PREFIX}shelf:${repo}:settled`, "-inf", time, "LIMIT", 0, most)
    ).map(Number);
  }

  async changedSince(repo: number, shelf: Shelf, time: number): Promise<number[]> {
    return (await this.redis.zrangebyscore(`${PREFIX}shelf:${repo}:${shelf}`, time, "+inf")).map(Number);
  }

  /** Cards in which, or in whose repository's name, each word of the query begins a word. Open ones come first. */
  async search(repos: { id: number; name: string }[], query: string, most: number): Promise<Card[]> {
    const sought = query.split(/\s+/).map(termsOf).filter(Boolean);
    if (sought.length === 0) return [];
    const inEach = await Promise.all(
      repos.map(async ({ id, name }) => {
        const inName = termsOf(name);
        const wanted = sought.filter((terms) => !inName.includes(terms));
        const hits = hitsSchema.parse(await find(this.redis, { repo: String(id), wanted, most }));
        return hits.map(([number, shelf, at]) => ({ repo: id, number, shelf, at: Number(at) }));
      }),
    );
    const cards = await Promise.all(
      inEach
        .flat()
        .toSorted((one, other) => one.shelf - other.shelf || other.at - one.at)
        .slice(0, most)
        .map(({ repo, number }) => this.redis.hget(`${PREFIX}shelf:${repo}:cards`, number)),
    );
    return cards.flatMap((json) => (json ? cardIn(json) : []));
  }
}
