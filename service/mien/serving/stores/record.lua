-- Reads or writes one record. KEYS[1] is a hash of these fields, beside any that are attached:
--   record, reply    The base, a version that is stored whole.
--   difference       What turns the base into the latest version, or '' if it is that version.
--   writes           The ids of the writes back to the base's, newest first.
--   earlier_writes   The ids before those. A write whose id is in either list is a repeat, and applies once.
--
-- KEYS[2], if there are messages, is the outbox.
-- ARGV: nothing, to read; or this write's id, the id expected to be newest ('' to create), the time to live
--       in ms ('' to keep it), and either a difference, '' and '', or '' and a new base's record and reply.
--       Then come pairs: a field and its value ('' to remove it), or '' and a message.
-- Returns nil if there is no record; else the outcome, the time in seconds and microseconds,
-- the time to live and, unless the write is in, `writes`, `record`, `reply` and `difference`.
local WRITTEN, NOT_WRITTEN, FORGOTTEN = 1, 0, -1
local ID_BYTES, KEPT_IDS = 8, 64
local key, id, expected, ttl, difference, record, reply = KEYS[1], unpack(ARGV, 1, 6)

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
  if difference == '' then
    redis.call(
      'HSET', key, 'writes', id, 'earlier_writes', kept_ids(), 'record', record, 'reply', reply, 'difference', ''
    )
  else
    redis.call('HSET', key, 'writes', id .. writes, 'difference', difference)
  end
  for index = 7, #ARGV, 2 do
    local field, value = ARGV[index], ARGV[index + 1]
    if field == '' then
      redis.call('RPUSH', KEYS[2], value)
    elseif value == '' then
      redis.call('HDEL', key, field)
    else
      redis.call('HSET', key, field, value)
    end
  end
  if KEYS[2] then
    redis.call('LTRIM', KEYS[2], -$OUTBOX_LENGTH, -1)
    redis.call('PEXPIRE', KEYS[2], $OUTBOX_TTL_MS)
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
