-- Stopping a task's jobs. A task has a bounded number of them.

-- Drops timers and queued jobs, or everything, and tells the workers that hold the rest.
local function drop_jobs(task_id, everything)
  local key, names, leased = jobs_of(task_id), {}, false
  local jobs = redis_call('HGETALL', key)
  for at = 1, #jobs, 2 do
    local name, kind = jobs[at], jobs[at + 1]:match('^[^ ]+')
    local running = kind == 'leased' or kind == 'begun'
    leased = leased or (running and name ~= FLOW)
    if everything or not (running or name == FLOW) then
      retire(task_id, name, jobs[at + 1])
      names[#names + 1] = name
    end
  end
  in_chunks('HDEL', key, names)
  if leased then redis_call('PUBLISH', KEY.dispatch .. HALT, task_id) end
end

-- For a task whose `halt` field is set: news comes when its last lease has ended.
local function report_if_halted(task_id)
  local key = jobs_of(task_id)
  if redis_call('HLEN', key) == redis_call('HEXISTS', key, FLOW) then
    redis_call('HDEL', KEY.task .. task_id, 'halt')
    deliver(task_id, {'{"type":"Halted"}'})
  end
end
