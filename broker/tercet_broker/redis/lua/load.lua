-- Reads a task's records at one version, as a list of names and texts.
--   task_id, names
--   all:    every record instead, if the task is small; `whole` then says so
--           A task that is packed is always read whole.
--   leases: also its running jobs, each with when it was claimed
-- It stops after a bounded number of bytes: `read` says how many of the names it looked for.
local SMALL_FIELDS, MAX_LOAD_BYTES = 128, 1048576

local function running_jobs(task_id)
  local jobs, running = redis_call('HGETALL', jobs_of(task_id)), {}
  for at = 1, #jobs, 2 do
    local _, _, _, _, since = parse_job(jobs[at + 1])
    if since ~= '' then running[#running + 1] = {jobs[at], tonumber(since)} end
  end
  return running
end

function op.load(call)
  local key = KEY.task .. call.task_id
  local task = redis_call('HMGET', key, 'version', 'busy', 'large', 'a')
  local reply = {version = task[1] or '', busy = task[2] ~= false, read = #call.names, fields = {}}
  if not task[1] then return reply end
  if call.leases then reply.leases = running_jobs(call.task_id) end
  if (task[4] and call.names[1]) or (call.all and not task[3] and redis_call('HLEN', key) <= SMALL_FIELDS) then
    reply.whole, reply.fields = true, redis_call('HGETALL', key)
    return reply
  end
  local fields, bytes = reply.fields, 0
  for at, name in ipairs(call.names) do
    local text = redis_call('HGET', key, name)
    if text then
      fields[#fields + 1] = name
      fields[#fields + 1] = text
      bytes = bytes + #text
    end
    if bytes > MAX_LOAD_BYTES then
      reply.read = at
      break
    end
  end
  return reply
end

-- Reads a page of a task's events, and its version at that moment.
--   task_id, after, count
function op.events(call)
  local events = {}
  for at, entry in ipairs(redis_call('XRANGE', KEY.events .. call.task_id, '(' .. call.after, '+', 'COUNT', call.count)) do
    events[at] = {entry[1], entry[2][2], entry[2][4]}
  end
  return {version = redis_call('HGET', KEY.task .. call.task_id, 'version') or '', events = events}
end
