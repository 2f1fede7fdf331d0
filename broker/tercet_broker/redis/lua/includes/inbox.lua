-- A task's inbox. While it holds news the task is `busy`, and has exactly one job on the flow queue.
local MAX_NEWS, MAX_NEWS_BYTES = 128, 1048576

-- False if the task has ended or is gone.
local function deliver(task_id, news)
  local key = KEY.task .. task_id
  local task = redis_call('HMGET', key, 'version', 'busy')
  if not task[1] or task[1] == 'ended' then return false end
  in_chunks('RPUSH', KEY.inbox .. task_id, news)
  if not task[2] then
    redis_call('HSET', key, 'busy', '1')
    enqueue(task_id, FLOW, FLOW, '')
  end
  return true
end

-- The news that the scripts themselves write. Job names need no escaping.
local function report(task_id, type, job, more)
  deliver(task_id, {'{"type":"' .. type .. '","job":"' .. job .. '"' .. (more or '') .. '}'})
end

local function peek(task_id)
  local news, bytes = {}, 0
  repeat
    local page = redis_call('LRANGE', KEY.inbox .. task_id, #news, #news + 15)
    for _, item in ipairs(page) do
      news[#news + 1] = item
      bytes = bytes + #item
    end
  until #page < 16 or #news >= MAX_NEWS or bytes >= MAX_NEWS_BYTES
  return news
end

local function consume(task_id, count)
  redis_call('LTRIM', KEY.inbox .. task_id, count, -1)
  if redis_call('EXISTS', KEY.inbox .. task_id) == 1 then
    enqueue(task_id, FLOW, FLOW, '')
  else
    redis_call('HDEL', KEY.task .. task_id, 'busy')
  end
end
