import { script } from "../redis/client.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
/** A write waits for its turn at most this long. Beyond that its job gives up the worker, and comes back. */
const MAX_WAIT_MS = 5000;
/** What is set aside is free again this long after its last use. */
const SET_ASIDE_MS = 10 * MINUTE;
/** What is set aside may be given back early, so a job that it holds up asks again this often. */
const ASK_AGAIN_MS = 5 * MINUTE;
const MAX_BACK_OFF_MS = 15 * MINUTE;

/** Lua. `pause` returns 1 if the pause is new. */
const PAUSES = `
local key, pauses = P .. 'pace:' .. a.installation, P .. 'pace:pauses'
redis.call('ZREMRANGEBYSCORE', pauses, '-inf', now)
local function name(cause) return a.installation .. ':' .. cause end
local function pausedUntil(cause) return tonumber(redis.call('ZSCORE', pauses, name(cause))) end
local function pause(cause, time) return redis.call('ZADD', pauses, math.ceil(time), name(cause)) end
local githubEnd = math.max(now, pausedUntil('github-primary') or 0, pausedUntil('github-secondary') or 0)
`;

/** Lua. `held` is what other jobs have set aside, and `wanted` also has what they wait to set aside. */
const QUOTA = `${PAUSES}
local writes, asides = key .. ':writes', key .. ':aside'
local function add(set, time, member)
  redis.call('ZREMRANGEBYSCORE', set, '-inf', now - ${HOUR})
  redis.call('ZADD', set, time, member)
  redis.call('PEXPIRE', set, math.ceil(time - now) + ${2 * HOUR})
end
-- The time from which fewer than 'limit' of the set's writes are younger than 'span'.
local function freeAt(set, limit, span)
  if limit < 1 then return now + span end
  local limiting = redis.call('ZRANGE', set, -limit, -limit, 'WITHSCORES')[2]
  return math.max(now, limiting and limiting + span or 0)
end
local function keep(aside)
  if aside.writes < 1 then return redis.call('HDEL', asides, a.owner) end
  redis.call('HSET', asides, a.owner, cjson.encode(aside))
  redis.call('PEXPIRE', asides, ${2 * HOUR})
end
local held, wanted, own = 0, 0, nil
for _, owner in ipairs(redis.call('HKEYS', asides)) do
  local aside = cjson.decode(redis.call('HGET', asides, owner))
  if aside.at + ${SET_ASIDE_MS} <= now then redis.call('HDEL', asides, owner)
  elseif owner == a.owner then own = aside
  else
    wanted = wanted + aside.writes
    if aside.isHeld then held = held + aside.writes end
  end
end
`;

/** Returns whether the write is granted, the wait, and the end of a pause that begins with it (or 0). */
export const reserve = script(`${QUOTA}
local isUrgent, isProgress = a.priority == 'urgent', a.priority == 'progress'
local ranked, gap = key .. ':' .. a.priority, ${MINUTE} / a.perMinute

-- A pause ends only when there is room for several writes, or it would begin again at once.
local function hourFreeAt(spare)
  local time = freeAt(writes, a.perHour - (isUrgent and held or wanted) - spare, ${HOUR})
  return isProgress and math.max(time, freeAt(ranked, a.progress.perHour - spare, ${HOUR})) or time
end
local turn = hourFreeAt(pausedUntil(a.priority) and a.spare or 0)
local isPaused, begun = turn - now > ${MAX_WAIT_MS}, 0
if isPaused then
  turn = hourFreeAt(a.spare)
  if pause(a.priority, turn) == 1 then begun = math.ceil(turn) end
  if wanted > 0 then turn = math.min(turn, now + ${ASK_AGAIN_MS}) end
else
  redis.call('ZREM', pauses, name(a.priority))
end

-- An urgent write lines up only behind urgent ones. The others leave it room in the minute.
turn = math.max(turn, freeAt(isUrgent and ranked or writes, 1, gap), freeAt(writes, a.perMinute, ${MINUTE}))
if isProgress then turn = math.max(turn, freeAt(ranked, a.progress.perMinute, ${MINUTE})) end

if turn - now > ${MAX_WAIT_MS} then
  -- Jobs come back one after the other, at the pace at which they can write.
  if a.priority == 'normal' and a.owner then
    local waiting = key .. ':waiting'
    redis.call('ZREMRANGEBYSCORE', waiting, '-inf', now)
    redis.call('ZREM', waiting, a.owner)
    turn = turn + gap * redis.call('ZCARD', waiting)
    add(waiting, turn, a.owner)
  end
  return { 0, math.ceil(turn - now), begun }
end
add(writes, turn, a.id)
if isUrgent or isProgress then add(ranked, turn, a.id) end
if own and own.isHeld then keep({ writes = own.writes - 1, at = now, isHeld = true }) end
return { 1, math.ceil(turn - now), 0 }
`);

/**
 * Returns the wait, and the end of a pause that begins with it (or 0). A job that must wait is noted too, or ordinary
 * writes would take all the room that comes free.
 */
export const setAside = script(`${QUOTA}
local time, begun = now, 0
if a.writes > (own and own.isHeld and own.writes or 0) then
  time = math.ceil(freeAt(writes, a.perHour - held - a.writes + 1, ${HOUR}))
end
if time > now then
  begun = pause('landing', time) * time
  if held > 0 then time = math.min(time, now + ${MINUTE}) end
elseif own and not own.isHeld then
  redis.call('ZREM', pauses, name('landing'))
end
-- The next write finds out whether its pause still holds.
if own and a.writes == 0 then redis.call('ZREM', pauses, name('normal'), name('progress')) end
keep({ writes = a.writes, at = time, isHeld = time == now })
return { math.max(time, a.writes > 0 and githubEnd or 0) - now, begun }
`);

/** Returns the wait, and the pause's end if it is new (or 0). With no `a.wait`, each pause in a row is twice as long. */
export const pause = script(`${PAUSES}
local last, wait = pausedUntil(a.cause), a.wait
if not wait and last then wait = last - now end
if not wait then
  wait = math.min(${MAX_BACK_OFF_MS}, 2 * (redis.call('GET', key .. ':back-off') or ${MINUTE / 2}))
  redis.call('SET', key .. ':back-off', wait, 'PX', wait + ${5 * MINUTE})
end
local time = math.ceil(math.max(last or 0, now + wait))
return { math.max(time, githubEnd) - now, pause(a.cause, time) * time }
`);

/** Returns the end of a pause of ordinary writes (or 0), and how many writes and jobs wait in the minute's line. */
export const readDelay = script(`${PAUSES}
local function countFrom(set, time) return redis.call('ZCOUNT', key .. set, time, '+inf') end
return { pausedUntil('normal') or 0, countFrom(':writes', now + 1000) + countFrom(':waiting', now) }
`);

export const pausedFor = script(`${PAUSES}
return githubEnd - now
`);
