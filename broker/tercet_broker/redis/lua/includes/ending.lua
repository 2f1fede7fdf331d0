-- What a task's ending clears up, and how it is then kept in little memory.
local estimates, revised = {}, {}  -- by kind of task

local function estimate(kind)
  estimates[kind] = estimates[kind] or tonumber(redis_call('HGET', KEY.estimates, kind)) or false
  return estimates[kind]
end

local function flush_estimates()
  for kind in pairs(revised) do
    redis_call('HSET', KEY.estimates, kind, estimates[kind])
  end
end

-- Redis keeps a hash in one block while no value is longer than this. The pieces' fields are a, b and so on.
local PIECE, MOST_PIECES = 64, 26
local KEPT = {'receipt', 'owner', 'keeps', 'pins', 'tokens'}

-- Leaves only the scripts' own fields, whose values `task` begins with, and the packed records.
local function replace_records(key, task, change, has_logs)
  local packed, fields, count = change.packed, {'version', change.version, 'status', change.status}, 4
  for at = 1, #KEPT do
    if task[at] then fields[count + 1], fields[count + 2], count = KEPT[at], task[at], count + 2 end
  end
  local size, letter = #packed > MOST_PIECES * PIECE and #packed or PIECE, string.byte('a')
  for from = 1, #packed, size do
    fields[count + 1], fields[count + 2] = string.char(letter), packed:sub(from, from + size - 1)
    count, letter = count + 2, letter + 1
  end
  if not has_logs then redis_call('DEL', key) end
  in_chunks('HSET', key, fields)
end

local function close(task_id, change)
  local key, events = KEY.task .. task_id, KEY.events .. task_id
  local task = redis_call('HMGET', key, KEPT[1], KEPT[2], KEPT[3], KEPT[4], KEPT[5],
    'locks', 'borrows', 'busy', 'halt', 'large')
  local locks, borrows, busy, halting, large = unpack(task, 6)
  local kind, created, answer = task[1]:match('^([^ ]+) ([^ ]+) (.*)')
  task[1] = answer
  drop_jobs(task_id, true)
  if busy or halting then
    redis_call('UNLINK', KEY.inbox .. task_id)
    redis_call('HDEL', key, 'busy', 'halt')
  end
  if locks then free_locks(locks) end
  if borrows then unpin(borrows) end
  if change.packed then replace_records(key, task, change, large) end
  redis_call('RPUSH', KEY.ended, NOW .. ' ' .. task_id)
  if change.status == 'succeeded' then
    local took = math.max(0, now - created / 1000)
    estimates[kind], revised[kind] = 0.8 * (estimate(kind) or took) + 0.2 * took, true
  end
  -- A copy of a short stream lacks the 4 KB that Redis set aside for more.
  if redis_call('XLEN', events) < 100 and redis_call('COPY', events, events .. ':copy') == 1 then
    redis_call('RENAME', events .. ':copy', events)
  end
end
