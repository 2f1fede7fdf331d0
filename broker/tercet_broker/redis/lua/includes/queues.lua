-- Jobs. Each has an entry in its queue's stream, a record in its task's `jobs` hash, and a time in `leases`
-- at which the sweep looks at it. The record is the truth:
--   queued <queue> <entry>    leased|begun <queue> <entry> <lease> <since>    timer
local LAPSE = string.format('%d', now + LEASE)
local RECHECK = string.format('%d', now + math.min(4 * LEASE, QUEUE_TIMEOUT / 4))
local touched = {}  -- queues that have gained or lost a job
local acks = {}     -- queue: entries that are done with
local due, timers = scores_of(KEY.leases), scores_of(KEY.timers)

local function agent_of(queue)
  return queue:sub(1, 5) == 'tool:' and 'executor' or queue
end

-- A member of `leases` says enough to clear up after a job whose record is gone.
local function look_at(time_due, task_id, name, queue, entry)
  due[task_id .. ' ' .. name .. ' ' .. queue .. ' ' .. entry] = time_due
end

-- With `event` and `data`, the job's claim adds that event to its task.
local function enqueue(task_id, name, queue, payload, event, data)
  local key, entry = KEY.queue .. queue
  if event then
    entry = redis_call('XADD', key, '*', 'task_id', task_id, 'job', name, 'payload', payload, event, data)
  else
    entry = redis_call('XADD', key, '*', 'task_id', task_id, 'job', name, 'payload', payload)
  end
  set_record(task_id, name, 'queued ' .. queue .. ' ' .. entry)
  look_at(RECHECK, task_id, name, queue, entry)
  touched[queue] = true
end

-- Forgets all of a job but its record.
local function retire_job(task_id, name, queue, entry)
  look_at(false, task_id, name, queue, entry)
  append(acks, queue, entry)
  touched[queue] = true
end

-- The same, for the record of a job or a timer.
local function retire(task_id, name, record)
  if record == 'timer' then
    timers[task_id .. ' ' .. name] = false
  else
    local _, queue, entry = parse_job(record)
    retire_job(task_id, name, queue, entry)
  end
end

local function release(task_id, name, record)
  retire(task_id, name, record)
  redis_call('HDEL', jobs_of(task_id), name)
end

local function flush_acks()
  for queue, entries in pairs(acks) do
    in_chunks('XACK', KEY.queue .. queue, entries, GROUP)
    in_chunks('XDEL', KEY.queue .. queue, entries)
    acks[queue] = nil
  end
end
