-- The records in tasks' `jobs` hashes. Most jobs are queued and leased in one batch, so a task's are written
-- together: at the batch's end, or when `jobs_of` gives its key.
local unwritten = {}  -- task: name: record

local function set_record(task_id, name, record)
  local records = unwritten[task_id]
  if records then records[name] = record else unwritten[task_id] = {[name] = record} end
end

local function get_record(task_id, name)
  local records = unwritten[task_id]
  return records and records[name] or redis_call('HGET', KEY.jobs .. task_id, name)
end

local function jobs_of(task_id)
  local key, records = KEY.jobs .. task_id, unwritten[task_id]
  if records then
    local fields, count = {false, false, nil, nil}, 0
    for name, record in next, records do
      fields[count + 1], fields[count + 2], count = name, record, count + 2
    end
    unwritten[task_id] = nil
    in_chunks('HSET', key, fields)
  end
  return key
end

local function flush_records()
  for task_id in next, unwritten do jobs_of(task_id) end
end

local function parse_job(record)
  if not record then return nil end
  return record:match('^(%S+) ?(%S*) ?(%S*) ?(%S*) ?(%S*)')
end

-- Gives the queue and the entry of a job that this lease holds; else nothing.
local function holds(record, lease)
  if not record then return nil end
  local queue, entry, holder = record:match('^[^ ]+ ([^ ]+) ([^ ]+) ([^ ]+)')
  if holder == lease then return queue, entry end
end
