-- Reads or writes one session, a hash of `writes`, `record` and `reply`.
-- `writes` is the ids of the latest writes, newest first, so that a repeated write applies once.
--
-- ARGV: nothing, to read; or this write's id, the id expected to be newest ('' to create),
--       the record, the reply, and the time to live in ms ('' to keep it).
-- Returns nil if there is no session; else the outcome, the time in seconds and microseconds,
-- the time to live and, unless the write is in, the newest id, the record and the reply.
local WRITTEN, NOT_WRITTEN, FORGOTTEN = 1, 0, -1
local ID_BYTES, KEPT_IDS = 8, 64
local key, id, expected = KEYS[1], ARGV[1], ARGV[2]

local writes = redis.call('HGET', key, 'writes')
if not writes and expected ~= '' then
  return nil
end
writes = writes or ''

local outcome = NOT_WRITTEN
local newest = string.sub(writes, 1, ID_BYTES)
if expected == newest then
  local kept = id .. string.sub(writes, 1, ID_BYTES * (KEPT_IDS - 1))
  redis.call('HSET', key, 'writes', kept, 'record', ARGV[3], 'reply', ARGV[4])
  if ARGV[5] ~= '' then
    redis.call('PEXPIRE', key, ARGV[5])
  end
  outcome = WRITTEN
elseif id and string.find(writes, id, 1, true) then
  outcome = WRITTEN
elseif id and #writes == ID_BYTES * KEPT_IDS and not string.find(writes, expected, 1, true) then
  outcome = FORGOTTEN
end

local time, ttl = redis.call('TIME'), redis.call('PTTL', key)
if outcome == WRITTEN then
  return {outcome, time[1], time[2], ttl}
end
return {outcome, time[1], time[2], ttl, newest, unpack(redis.call('HMGET', key, 'record', 'reply'))}
