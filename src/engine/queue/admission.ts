import type { Redis } from "ioredis";
import { z } from "zod";
import type { IssueKey } from "../../threads/model/documents.ts";
import { DEFAULT_TIMERS, LONG_QUEUES, type LongQueue } from "./policy.ts";
import { PREFIX, script } from "../redis/client.ts";
import { HARNESSES, WORKERS } from "./worker-registry.ts";

/** A worker has this share of a lease to claim what it is given. */
const RESERVATION = 0.4;
/** How long work waits for the busy worker that has its worktree, before another builds one. A trial has none. */
const AFFINITY_MS = 20_000;
/** How far down a repository's line to look for work that a free worker can do. */
const LOOK_AHEAD = 200;

const admit = script(`
local function isDue(id, at)
  return at and tonumber(at) <= now and redis.call('EXISTS', P .. 'lease:' .. id) == 0
end

for index, id in ipairs(a.ids) do
  local key = P .. 'effect:' .. id
  local queue, at, reserved, since, worker = unpack(redis.call('HMGET', key, 'queue', 'at', 'reserved', 'since', 'worker'))
  if isDue(id, at) and tonumber(reserved or 0) <= now then
    -- Work that was interrupted keeps its place in the line.
    if not since then
      since = time[1] * 1000000 + time[2] + index
      redis.call('HSET', key, 'since', string.format('%.0f', since))
    end
    local repo = string.match(id, '^%d+')
    if redis.call('ZADD', P .. 'ready:' .. queue .. ':' .. repo, 'NX', string.format('%.0f', since), id) == 1 then
      redis.call('HSET', key, 'joinedAt', string.format('%.0f', now))
    end
    -- Its own old slot must not make a worker that has restarted look full.
    if worker then redis.call('ZREM', P .. 'load:' .. worker .. ':' .. queue, id) end
    redis.call('ZADD', P .. 'ready:' .. queue, 'NX', now, repo)
  end
end

local function countTaken(key)
  return redis.call('ZCOUNT', key, '(' .. string.format('%.0f', now), '+inf')
end

local function listWorkers(queue)
  local workers, free = {}, 0
  for _, json in ipairs(redis.call('HVALS', '${WORKERS}')) do
    local w = cjson.decode(json)
    if now <= w.expires and not w.paused then
      w.load = P .. 'load:' .. w.name .. ':' .. queue
      local capacity = w.capacity[queue]
      -- Trials take the slots that threads' checks leave free, and always one. No check waits for a trial.
      if queue == 'trials' then
        capacity = math.max(1, capacity - countTaken(P .. 'load:' .. w.name .. ':checks'))
      end
      w.free = math.max(0, capacity - countTaken(w.load))
      w.has = {}
      for _, name in ipairs(w.harnesses) do w.has['harness:' .. name] = true end
      for _, name in ipairs(w.tags) do w.has['tag:' .. name] = true end
      free = free + w.free
      table.insert(workers, w)
    end
  end
  return workers, free
end

-- If no worker has the harness, any worker suits: its job then tells people that the harness is missing.
local function suits(w, needs)
  for need in string.gmatch(needs, '%S+') do
    local harness = string.match(need, '^harness:(.*)')
    if not w.has[need] and not (harness and tonumber(redis.call('ZSCORE', '${HARNESSES}', harness) or 0) < now) then
      return false
    end
  end
  return true
end

local function choose(workers, needs, prefers, mayWait)
  local best
  for _, w in ipairs(workers) do
    if suits(w, needs) then
      if w.name == prefers and w.free > 0 then return w end
      if w.name == prefers and mayWait then return end
      if w.free > (best and best.free or 0) then best = w end
    end
  end
  return best
end

local admitted = {}
local function serve(queue, repo, workers)
  local line = P .. 'ready:' .. queue .. ':' .. repo
  for _, id in ipairs(redis.call('ZRANGE', line, 0, ${LOOK_AHEAD - 1})) do
    local key = P .. 'effect:' .. id
    local at, slot, limit, needs, prefers, joinedAt = unpack(redis.call('HMGET', key, 'at', 'slot', 'limit', 'needs', 'prefers', 'joinedAt'))
    if not isDue(id, at) then
      redis.call('ZREM', line, id)
    else
      local slots = P .. 'slots:' .. slot
      if slot ~= '' then
        redis.call('ZREM', slots, id)
        if countTaken(slots) >= tonumber(limit) then return false end
      end
      local w = choose(workers, needs or '', prefers, queue ~= 'trials' and now - (joinedAt or 0) < ${AFFINITY_MS})
      if w then
        w.free = w.free - 1
        redis.call('ZREM', line, id)
        redis.call('HSET', key, 'worker', w.name, 'reserved', string.format('%.0f', now + a.reservationMs))
        for _, set in ipairs({ w.load, slot ~= '' and slots or nil }) do
          redis.call('ZREMRANGEBYSCORE', set, '-inf', now)
          redis.call('ZADD', set, now + a.reservationMs, id)
        end
        redis.call('ZADD', P .. 'due', now + a.reservationMs, id)
        redis.call('ZADD', P .. 'ready:' .. queue, now, repo)
        table.insert(admitted, { id, queue, w.name })
        return true
      end
    end
  end
  return false
end

for _, queue in ipairs({ ${LONG_QUEUES.map((name) => `'${name}'`).join(", ")} }) do
  local ready = P .. 'ready:' .. queue
  local workers, free = {}, 0
  if redis.call('EXISTS', ready) == 1 then workers, free = listWorkers(queue) end
  local round = {}
  for turn, repo in ipairs(free > 0 and redis.call('ZRANGE', ready, 0, -1) or {}) do
    table.insert(round, { repo = repo, turn = turn, running = countTaken(P .. 'slots:repo/' .. repo) })
  end
  table.sort(round, function(x, y)
    if x.running ~= y.running then return x.running < y.running end
    return x.turn < y.turn
  end)
  while #round > 0 do
    local again = {}
    for _, one in ipairs(round) do
      if free > 0 and serve(queue, one.repo, workers) then
        free = free - 1
        table.insert(again, one)
      end
      if redis.call('EXISTS', ready .. ':' .. one.repo) == 0 then redis.call('ZREM', ready, one.repo) end
    end
    round = again
  end
end
return admitted
`);

const admittedSchema = z.array(z.tuple([z.string(), z.enum(LONG_QUEUES), z.string()]));

/**
 * Decides which worker does which long effect. Repositories take turns, the one with the fewest runs first. An effect
 * takes its repository's slot and its worker's in one step, and holds neither while it waits.
 */
export class Admission {
  constructor(
    private readonly redis: Redis,
    private readonly timers = DEFAULT_TIMERS,
  ) {}

  /** Puts effects in line, and returns all that can start now, each with its queue and its worker. */
  async admit(ids: string[]): Promise<z.output<typeof admittedSchema>> {
    return admittedSchema.parse(
      await admit(this.redis, { ids, reservationMs: Math.ceil(this.timers.lease * RESERVATION) }),
    );
  }

  /** The documents whose effects wait for a worker, once for each effect. */
  async waiting(queue: LongQueue): Promise<IssueKey[]> {
    const repos = await this.redis.zrange(`${PREFIX}ready:${queue}`, "0", "-1");
    const lines = await Promise.all(
      repos.map((repo) => this.redis.zrange(`${PREFIX}ready:${queue}:${repo}`, "0", "-1")),
    );
    return lines.flat().map((id) => {
      const [repo = 0, number = 0] = id.split("/").map(Number);
      return { repo, number };
    });
  }
}
