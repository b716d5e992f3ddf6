-- Changes the sorted set KEYS[1], whose scores are times by Redis's clock. `Sets` in store.py says how.
local set, action = KEYS[1], ARGV[1]
local time = redis.call('TIME')

local function from_now(ms)
  return string.format('%.3f', time[1] * 1000 + time[2] / 1000 + ms)
end

if action == 'add' then
  redis.call('ZADD', set, from_now(ARGV[3]), ARGV[2])
  return redis.call('ZCARD', set)
elseif action == 'after' then
  return redis.call('ZRANGEBYSCORE', set, '(' .. ARGV[2], '+inf', 'WITHSCORES', 'LIMIT', 0, ARGV[3])
elseif action == 'claim_due' then
  local due, claimed = redis.call('ZRANGEBYSCORE', set, '-inf', from_now(0), 'LIMIT', 0, ARGV[3]), from_now(ARGV[2])
  for _, member in ipairs(due) do
    redis.call('ZADD', set, claimed, member)
  end
  return {claimed, due}
elseif action == 'settle' and tonumber(redis.call('ZSCORE', set, ARGV[2]) or 0) == tonumber(ARGV[3]) then
  if ARGV[4] == '' then
    redis.call('ZREM', set, ARGV[2])
  else
    redis.call('ZADD', set, from_now(ARGV[4]), ARGV[2])
  end
end
