-- Breakers. Only one that isn't closed has a record, under its downstream's name or `<name> <owner>`:
--   state (open; or, by an operator, held or paused), tier, cause, since, retry_at, digest, probe
-- A step that waits for one is a timer, listed under `parked` so that it can be fired early.
local FORGOTTEN_AFTER = 300000  -- with no call that could have been its probe
local breakers, troubled = {}, nil

-- Usually false, which spares every claim the rest.
local function any_trouble()
  if troubled == nil then troubled = redis_call('EXISTS', KEY.breakers, KEY.paces) > 0 end
  return troubled
end

local function breaker(field)
  if breakers[field] == nil then
    local text = any_trouble() and redis_call('HGET', KEY.breakers, field)
    breakers[field] = text and cjson.decode(text)
  end
  return breakers[field]
end

-- With no record, it closes the breaker, and the sweep wakes its steps.
local function set_breaker(field, record)
  breakers[field], troubled = record or false, true
  if record then
    redis_call('HSET', KEY.breakers, field, cjson.encode(record))
  else
    redis_call('HDEL', KEY.breakers, field)
  end
  if record and not record.retry_at then
    redis_call('ZREM', KEY.probes, field)
  else
    redis_call('ZADD', KEY.probes, record and record.retry_at or now, field)
  end
  redis_call('PUBLISH', KEY.dispatch .. SWEEP, field)
end

-- A probe is `<task id> <job>`, and lasts as long as that job; or `<lease> <until when>`.
local function is_probing(record)
  local holder, rest = (record.probe or ''):match('(%S+) (%S+)')
  if not holder then return false end
  if tonumber(rest) then return now < tonumber(rest) end
  return redis_call('HEXISTS', jobs_of(holder), rest) == 1
end

-- Gives `refused` with the breaker's field; or `probe`, which `caller` then is; or nothing, if the way is free.
local function gate(name, owner, digest, caller)
  local due_fields = {}
  for _, field in ipairs({name, name .. ' ' .. owner}) do
    local record = breaker(field)
    if record and record.state == 'open' and digest and record.digest ~= digest then
      set_breaker(field, nil)  -- the tool has been edited since
    elseif record then
      if record.state ~= 'open' or now < record.retry_at or is_probing(record) then return 'refused', field end
      due_fields[#due_fields + 1] = field
    end
  end
  for _, field in ipairs(caller and due_fields or NONE) do
    breakers[field].probe = caller
    redis_call('HSET', KEY.breakers, field, cjson.encode(breakers[field]))
  end
  return due_fields[1] and 'probe'
end

local function park(task_id, timer, field)
  if breaker(field) then
    redis_call('RPUSH', KEY.parked .. field, task_id .. ' ' .. timer)
  else
    timers[task_id .. ' ' .. timer] = NOW
  end
end

-- Gives how many parked steps it looked at.
local function unpark(field, wanted, most)
  local fired, seen = 0, 0
  while fired < wanted and seen < most do
    local task_id, timer = (redis_call('LPOP', KEY.parked .. field) or ''):match('(%S+) (%S+)')
    if not task_id then break end
    seen = seen + 1
    if redis_call('HEXISTS', jobs_of(task_id), timer) == 1 then
      fired = fired + 1
      release(task_id, timer, 'timer')
      report(task_id, 'Timer', timer)
    end
  end
  return seen
end

-- For the sweep: wakes one step for a breaker that needs a probe, and all for one that has closed.
-- Gives whether more is left.
local function tend_breakers(budget)
  for _, field in ipairs(redis_call('ZRANGEBYSCORE', KEY.probes, '-inf', now, 'LIMIT', 0, budget)) do
    local record = breaker(field)
    local seen = record and is_probing(record) and 1 or unpark(field, record and 1 or budget, budget)
    budget = budget - seen
    if budget <= 0 then return true end
    if not record then
      redis_call('ZREM', KEY.probes, field)
    elseif seen == 0 and now > record.retry_at + FORGOTTEN_AFTER then
      set_breaker(field, nil)
    else
      redis_call('ZADD', KEY.probes, now + 200, field)
    end
  end
  return false
end
