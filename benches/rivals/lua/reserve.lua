-- KEYS: the stock, the sale's buyers, the stream. ARGV: buyer, id, quantity, record.
-- Answers the id of the buyer's order, which may be an earlier one, or nothing once sold out.
if tonumber(redis.call('GET', KEYS[1])) < tonumber(ARGV[3]) then
    return false
end
if redis.call('HSETNX', KEYS[2], ARGV[1], ARGV[2]) == 0 then
    return redis.call('HGET', KEYS[2], ARGV[1])
end
redis.call('DECRBY', KEYS[1], ARGV[3])
redis.call('XADD', KEYS[3], '*', 'order', ARGV[4])
return ARGV[2]
