import type { Redis } from "ioredis";
import { z } from "zod";
import { type Card, cardSchema, type Shelf, SHELVES, wordsOf } from "../threads/cards.ts";
import { PREFIX, script } from "./redis.ts";

const SEARCH_STEP = 1000;

/** What `SHELVE` takes as `a.card`. */
export function filingOf(card: Card) {
  const { repo, number, shelf, at } = card;
  return { repo, number, shelf, at, json: JSON.stringify(card), words: wordsOf(card) };
}

/** Lua: files `a.card`, if there is one. */
export const SHELVE = `
if a.card then
  local c, shelf = a.card, P .. 'shelf:' .. string.format('%d', a.card.repo) .. ':'
  for _, name in ipairs({ ${SHELVES.map((name) => `'${name}'`).join(", ")} }) do
    if name ~= c.shelf then redis.call('ZREM', shelf .. name, c.number) end
  end
  redis.call('ZADD', shelf .. c.shelf, c.at, c.number)
  redis.call('HSET', shelf .. 'cards', c.number, c.json)
  redis.call('HSET', shelf .. 'words', c.number, c.words)
end
`;

/** Lua: takes the card of `a.number` in `a.repo` off the shelf of the settled. */
export const UNSHELVE = `
redis.call('ZREM', P .. 'shelf:' .. a.repo .. ':settled', a.number)
for _, part in ipairs({ 'cards', 'words' }) do redis.call('HDEL', P .. 'shelf:' .. a.repo .. ':' .. part, a.number) end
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

  /** Cards that hold all the words, in their own or in their repository's name. Open ones come first. */
  async search(repos: { id: number; name: string }[], words: string[], most: number): Promise<Card[]> {
    const found: Card[] = [];
    for (const shelf of SHELVES) {
      for (const { id, name } of repos) {
        const key = `${PREFIX}shelf:${id}`;
        const wanted = words.filter((word) => !name.toLowerCase().includes(word));
        for (let from = 0; found.length < most; from += SEARCH_STEP) {
          const numbers = await this.redis.zrevrange(`${key}:${shelf}`, from, from + SEARCH_STEP - 1);
          if (numbers.length === 0) break;
          const texts = await this.redis.hmget(`${key}:words`, ...numbers);
          const hits = numbers
            .filter((_, index) => wanted.every((word) => texts[index]?.includes(word)))
            .slice(0, most - found.length);
          const cards = hits.length > 0 ? await this.redis.hmget(`${key}:cards`, ...hits) : [];
          found.push(...cards.flatMap((json) => (json ? cardIn(json) : [])));
          if (numbers.length < SEARCH_STEP) break;
        }
      }
    }
    return found;
  }
}
