-- KEYS: the order, the stock, the sale's buyers, and the deadlines or the stream.
-- ARGV: id, buyer, quantity, record, and the deadline, or nothing where orders go to a stream.
local seen = redis.call('MGET', KEYS[1], KEYS[2])
if seen[1] then
    return seen[1]
end
if (tonumber(seen[2]) or 0) < tonumber(ARGV[3]) then
    return 'sold_out'
end
if redis.call('SADD', KEYS[3], ARGV[2]) == 0 then
    return 'limit_reached'
end
redis.call('DECRBY', KEYS[2], ARGV[3])
redis.call('SET', KEYS[1], ARGV[4])
if ARGV[5] then
    redis.call('ZADD', KEYS[4], ARGV[5], ARGV[1])
else
    redis.call('XADD', KEYS[4], '*', ARGV[1], ARGV[4])
end
return 'ok'
