-- Fires due timers, ends lapsed leases, and looks after jobs that have long been queued. A page of each.
--   gap: a longer time without a sweep means that Redis was out of reach, so nothing lapses for one lease
-- Gives the stored format, when the data was first written, the queues with a backlog, whether any breaker may
-- be open (`busy`), and when to come back.
local SWEEP_PAGE = 200

local function give_up(task_id, name, record, type, more)
  release(task_id, name, record)
  if name ~= FLOW then
    report(task_id, type, name, more)
  elseif redis_call('HEXISTS', KEY.task .. task_id, 'busy') == 1 then
    enqueue(task_id, FLOW, FLOW, '')
  end
  if redis_call('HEXISTS', KEY.task .. task_id, 'halt') == 1 then report_if_halted(task_id) end
end

local function is_waiting(queue, entry)
  local key = KEY.queue .. queue
  local pending = redis.pcall('XPENDING', key, GROUP, entry, entry, 1)
  return #redis_call('XRANGE', key, entry, entry) == 1 and #pending == 0
end

-- An agent outside asks for no more while it works, and a pause is meant to last.
local function is_attended(queue)
  local record = breaker(queue)
  return record and record.state == 'paused' or (redis.pcall('XPENDING', KEY.queue .. queue, GROUP)[1] or 0) > 0
end

local function inspect(member, heard_since)
  local task_id, name, queue, entry = member:match('(%S+) (%S+) (%S+) (%S+)')
  -- Without its record, nothing says that the job didn't begin.
  local record = get_record(task_id, name) or ('begun ' .. queue .. ' ' .. entry)
  local kind, _, current = parse_job(record)
  if current ~= entry then return retire_job(task_id, name, queue, entry) end
  if kind ~= 'queued' or not is_waiting(queue, entry) then
    return give_up(task_id, name, record, 'Lost', ',"begun":' .. tostring(kind == 'begun'))
  end
  local served = math.max(entry:match('%d+'), redis_call('HGET', KEY.backlog, queue) or 0, heard_since)
  if name ~= FLOW and now - served > QUEUE_TIMEOUT and not is_attended(queue) then
    return give_up(task_id, name, record, 'Unserved')
  end
  due[member] = RECHECK
  touched[queue] = true
end

function op.sweep(call)
  local meta = redis_call('HMGET', KEY.meta, 'format', 'born', 'swept', 'resumed')
  local format, born, resumed = tonumber(meta[1]) or FORMAT, tonumber(meta[2]) or now, tonumber(meta[4]) or 0
  if format ~= FORMAT then return {format = format, born = born} end
  if now - (meta[3] or now) > call.gap then resumed = now end
  redis_call('HSET', KEY.meta, 'format', format, 'born', born, 'swept', now, 'resumed', resumed)

  local fired = redis_call('ZRANGEBYSCORE', KEY.timers, '-inf', now, 'LIMIT', 0, SWEEP_PAGE)
  for _, member in ipairs(fired) do
    if timers[member] == nil then
      local task_id, name = member:match('(%S+) (%S+)')
      release(task_id, name, 'timer')
      report(task_id, 'Timer', name)
    end
  end

  local lapsed = NONE
  if now >= resumed + LEASE then
    lapsed = redis_call('ZRANGEBYSCORE', KEY.leases, '-inf', now, 'LIMIT', 0, SWEEP_PAGE)
  end
  for _, member in ipairs(lapsed) do
    if due[member] == nil then inspect(member, resumed) end
  end

  lift_paces()
  local more = tend_breakers(SWEEP_PAGE) or #lapsed == SWEEP_PAGE
  local next_timer = redis_call('ZRANGE', KEY.timers, #fired, #fired, 'WITHSCORES')[2]
  return {
    format = format,
    born = born,
    backlog = redis_call('HKEYS', KEY.backlog),
    busy = any_trouble(),
    next = more and now or tonumber(next_timer),
  }
end
