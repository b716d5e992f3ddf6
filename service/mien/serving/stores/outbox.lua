-- Gives the head of the list KEYS[1] to the one sender who holds the lease KEYS[2].
-- ARGV: the sender, the lease in ms, and the message that it has sent, or ''.
local outbox, lease, sender, lease_ms, sent = KEYS[1], KEYS[2], unpack(ARGV)

if (redis.call('GET', lease) or sender) ~= sender then
  return nil
end
if redis.call('LINDEX', outbox, 0) == sent then
  redis.call('LPOP', outbox)
end
local head = redis.call('LINDEX', outbox, 0)
if head then
  redis.call('SET', lease, sender, 'PX', lease_ms)
else
  redis.call('DEL', lease)
end
return head
