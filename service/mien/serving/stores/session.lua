-- Reads or writes one session, a hash of these fields:
--   record, reply    The base, a version that is stored whole.
--   difference       What turns the base into the latest version, or '' if it is that version.
--   writes           The ids of the writes back to the base's, newest first.
--   earlier_writes   The ids before those. A write whose id is in either list is a repeat, and applies once.
--
-- ARGV: nothing, to read; or this write's id, the id expected to be newest ('' to create), the time to live
--       in ms ('' to keep it), and then either a difference, or '' and a new base's record and reply.
-- Returns nil if there is no session; else the outcome, the time in seconds and microseconds,
-- the time to live and, unless the write is in, `writes`, `record`, `reply` and `difference`.
local WRITTEN, NOT_WRITTEN, FORGOTTEN = 1, 0, -1
local ID_BYTES, KEPT_IDS = 8, 64
local key, id, expected, ttl, difference, record, reply = KEYS[1], unpack(ARGV)

local writes = redis.call('HGET', key, 'writes')
if not writes and expected ~= '' then
  return nil
end
writes = writes or ''

local function kept_ids()
  return string.sub(writes .. (redis.call('HGET', key, 'earlier_writes') or ''), 1, ID_BYTES * KEPT_IDS)
end

local outcome, ttl_left = NOT_WRITTEN, nil
if expected == string.sub(writes, 1, ID_BYTES) then
  if record then
    redis.call(
      'HSET', key, 'writes', id, 'earlier_writes', kept_ids(), 'record', record, 'reply', reply, 'difference', ''
    )
  else
    redis.call('HSET', key, 'writes', id .. writes, 'difference', difference)
  end
  if ttl ~= '' then
    redis.call('PEXPIRE', key, ttl)
  end
  outcome, ttl_left = WRITTEN, tonumber(ttl)
elseif id then
  local kept = kept_ids()
  if string.find(kept, id, 1, true) then
    outcome = WRITTEN
  elseif #kept == ID_BYTES * KEPT_IDS and not string.find(kept, expected, 1, true) then
    outcome = FORGOTTEN
  end
end

local time = redis.call('TIME')
ttl_left = ttl_left or redis.call('PTTL', key)
if outcome == WRITTEN then
  return {outcome, time[1], time[2], ttl_left}
end
return {
  outcome, time[1], time[2], ttl_left, writes, unpack(redis.call('HMGET', key, 'record', 'reply', 'difference'))
}
