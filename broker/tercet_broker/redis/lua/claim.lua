-- Ends every batch: leases jobs to the caller, and announces those that are left to other workers.
--   batch.wants: queues that the caller serves, each with its pool, its limit, the `most` that it will take now,
--                its tool's digest, whether it has a backlog, and whether the caller is `unfit` to run it
--   batch.room:  the free slots of each pool
-- Gives the claims, and the wanted queues from which more could be taken. A claim's mark is `flow`, with the inbox;
-- `refused`, with its breaker; `probe`; `paced`; or empty.

-- Runs a command that needs the queue's group, which a lost or deleted stream lacks.
local function with_group(key, ...)
  local reply = redis.pcall(...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  redis_call('XGROUP', 'CREATE', key, GROUP, '0', 'MKSTREAM')
  return redis_call(...)
end

local function running_in(queue)
  return with_group(KEY.queue .. queue, 'XPENDING', KEY.queue .. queue, GROUP)[1]
end

local function mark(want, task_id, name, paced)
  if name == FLOW then return 'flow', peek(task_id) end
  if not (want.digest and any_trouble()) then return '', NONE end
  local owner = redis_call('HGET', KEY.task .. task_id, 'owner') or ''
  local verdict, field = gate(want.queue, owner, want.digest, task_id .. ' ' .. name)
  return verdict or paced and 'paced' or '', field and {field, cjson.encode(breaker(field))} or NONE
end

local function lease(taker, want, entry, fields, paced)
  local queue, task_id, name = want.queue, fields[2], fields[4]
  if not name or get_record(task_id, name) ~= 'queued ' .. queue .. ' ' .. entry then
    append(acks, queue, entry)
    return
  end
  set_record(task_id, name, 'leased ' .. queue .. ' ' .. entry .. ' ' .. taker.lease .. ' ' .. NOW)
  look_at(LAPSE, task_id, name, queue, entry)
  local word, more = mark(want, task_id, name, paced)
  if fields[7] and word ~= 'refused' then emit(task_id, {fields[7], fields[8]}) end
  local version = written[task_id] or redis_call('HGET', KEY.task .. task_id, 'version') or ''
  taker.claims[#taker.claims + 1] = {task_id, version, fields[6], word, more}
end

-- Gives whether jobs are left in the queue, and whether its limit would let one more start.
local function take(taker, want)
  local queue, key, room = want.queue, KEY.queue .. want.queue, taker.room[want.pool] or 0
  local paced, record = paced_limit(queue, running_in), breaker(queue)
  felt[queue] = nil
  local most = record and record.state == 'paused' and 0 or math.min(want.limit or math.huge, paced or math.huge)
  local allowed = math.min(most < math.huge and most - running_in(queue) or most, want.most or math.huge)
  local count = math.min(room, allowed)
  if count > 0 then
    local reply = with_group(key, 'XREADGROUP', 'GROUP', GROUP, GROUP, 'COUNT', count, 'STREAMS', key, '>')
    local entries = reply and reply[1][2] or NONE
    for at = 1, #entries do
      lease(taker, want, entries[at][1], entries[at][2], paced)
    end
    taker.room[want.pool] = room - #entries
    if #entries < count then return false, true end
  end
  return running_in(queue) < redis_call('XLEN', key), allowed > math.max(0, count)
end

local function note_backlog(queue, served, left, is_open)
  if not left then return redis_call('HDEL', KEY.backlog, queue) end
  local new = redis_call(served and 'HSET' or 'HSETNX', KEY.backlog, queue, NOW) == 1
  if is_open and (new or touched[queue]) then redis_call('PUBLISH', KEY.dispatch .. agent_of(queue), queue) end
end

-- Workers that serve a queue with a backlog say so at every sweep.
local function is_left_to_others(queue)
  return now - (redis_call('HGET', KEY.backlog, queue) or now) < 1500
end

-- Gives the wanted queues from which more could be taken.
local function serve(taker, seen)
  local more = {}
  taker.claims = {}
  flush_acks()
  for _, want in ipairs(taker.wants) do
    if (want.backlog or touched[want.queue]) and not (want.unfit and is_left_to_others(want.queue)) then
      seen[want.queue] = true
      local left, is_open = take(taker, want)
      note_backlog(want.queue, not want.unfit, left, is_open)
      if left and is_open then more[#more + 1] = want.queue end
    end
  end
  return more
end

local function claim()
  local seen = {}
  local more = serve(batch, seen)
  for queue in pairs(touched) do
    if not seen[queue] then note_backlog(queue, false, take(batch, {queue = queue, pool = ''})) end
  end
  flush_acks()
  return batch.claims, more
end
