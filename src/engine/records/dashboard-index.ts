import type { Redis } from "ioredis";
import { z } from "zod";
import {
  type IssueSummary,
  issueSummarySchema,
  type Section,
  SECTIONS,
} from "../../threads/views/summaries.ts";
import {
  getSearchText,
  parseSearch,
  rankResults,
  type Repository,
} from "../../threads/views/inbox/search.ts";
import type { IssueKey } from "../../threads/model/documents.ts";
import { script } from "../redis/client.ts";
import { findCandidates, KEYS, LUA_SECTIONS } from "./dashboard-search.ts";

/** The end of the key that holds the summaries. Format 1 fixed this name. */
const SUMMARIES = "cards";
/** Comes before a section's name in the key that lists it in the inbox's order. */
const INBOX = "inbox:";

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
  const { repo, number, section, at, listing } = summary;
  return { repo, number, section, at, listing, json: JSON.stringify(summary), words: getSearchText(summary) };
}

/** Lua: indexes `a.summary`, if there is one. An issue is in one list of each kind, and most writes leave it there. */
export const INDEX_SUMMARY = `
${SET_WORDS}
local function list(prefix, section, score, number)
  if redis.call('ZADD', prefix .. section, score, number) == 0 then return end
  for _, name in ipairs(${LUA_SECTIONS}) do
    if name ~= section then redis.call('ZREM', prefix .. name, number) end
  end
end
if a.summary then
  local c, prefix = a.summary, '${KEYS}' .. string.format('%d', a.summary.repo) .. ':'
  list(prefix, c.section, c.at, c.number)
  list(prefix .. '${INBOX}', c.listing.section, c.listing.rank, c.number)
  redis.call('HSET', prefix .. '${SUMMARIES}', c.number, c.json)
  setWords(prefix, c.number, c.words)
end
`;

/** Lua: removes the summary of `a.number` in `a.repo`. */
export const UNINDEX_SUMMARY = `
${SET_WORDS}
for _, name in ipairs(${LUA_SECTIONS}) do
  redis.call('ZREM', '${KEYS}' .. a.repo .. ':' .. name, a.number)
  redis.call('ZREM', '${KEYS}' .. a.repo .. ':${INBOX}' .. name, a.number)
end
redis.call('HDEL', '${KEYS}' .. a.repo .. ':${SUMMARIES}', a.number)
setWords('${KEYS}' .. a.repo .. ':', a.number)
`;

const top = script(`
local total, rows = 0, {}
for _, repo in ipairs(a.repos) do
  local key = '${KEYS}' .. repo .. ':' .. a.list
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

interface Range {
  skip?: number;
  count: number;
}

const pageSchema = z.tuple([z.number(), z.array(z.string())]);
const objectSchema = z.looseObject({});

/** Format 1 has `shelf` for `section`, and no `listing`. */
function parseSummary(json: string) {
  const stored = objectSchema.parse(JSON.parse(json));
  const section = stored.section ?? stored.shelf;
  return issueSummarySchema.parse({ section, listing: { section, rank: 0 }, ...stored });
}

/** The issues' summaries, by repository and section. The store updates them in the same write as the document. */
export class DashboardIndex {
  constructor(private readonly redis: Redis) {}

  /** By the states of their threads, the last changed first. Its cost does not depend on how many the section has. */
  async section(repos: number[], section: Section, range: Range) {
    return { section, ...(await this.read(repos, section, range)) };
  }

  /** The same by their `listing`, in the inbox's order. */
  async listed(repos: number[], section: Section, range: Range) {
    return { section, ...(await this.read(repos, INBOX + section, range)) };
  }

  private async read(repos: number[], list: string, { skip = 0, count }: Range) {
    const reply = await top(this.redis, { repos: repos.map(String), list, skip, count });
    const [total, summaries] = pageSchema.parse(reply);
    return { total, summaries: summaries.map(parseSummary) };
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

  /** The best matches first. */
  async search(all: Repository[], query: string, max: number): Promise<IssueSummary[]> {
    const { terms, repositories } = parseSearch(query, all);
    const keys = await findCandidates(this.redis, repositories, terms, max);
    const found = (await Promise.all(keys.map((key) => this.summary(key)))).filter(
      (one) => one !== undefined,
    );
    return rankResults(found, terms, repositories).slice(0, max);
  }
}
