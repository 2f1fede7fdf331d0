-- Writes what `advance` decided, for both submit and commit. Tables are slow to unpack, so `jobs` is one list,
-- with each job's name, queue, payload, and the type and data of the event that its claim adds, or false.
local written = {}  -- task: the version that this batch gave it

local function reshelve(task_id, owner, created, shelf, before, asking)
  if shelf ~= before then
    if before then unshelve(task_id, before, owner) end
    shelve(task_id, shelf, owner, created)
  end
  if asking ~= nil then scores_of(KEY.shelf .. 'approval')[task_id] = asking and created end
end

local function hand_off(task_id, jobs)
  local queue, agent
  for at = 1, #jobs, 5 do
    if jobs[at + 1] ~= queue then queue, agent = jobs[at + 1], agent_of(jobs[at + 1]) end
    enqueue(task_id, jobs[at], queue, jobs[at + 2], jobs[at + 3], jobs[at + 4])
    journal(task_id, agent, jobs[at + 2])
  end
end

local function set_timers(task_id, change)
  for name, at in next, change.timers do
    set_record(task_id, name, 'timer')
    timers[task_id .. ' ' .. name] = at
  end
  for timer, field in next, change.parked or NONE do
    park(task_id, timer, field)
  end
end

local function apply(task_id, change)
  local key, move, entries = KEY.task .. task_id, change.move, change.audit or NONE
  in_chunks('HSET', key, change.fields)
  written[task_id] = change.version
  if change.dropped then in_chunks('HDEL', key, change.dropped) end
  if move then reshelve(task_id, move[1], move[2], move[3], move[4], move[5]) end
  if change.halt then drop_jobs(task_id, false) end
  if change.received then journal(task_id, change.received[1], change.received[2]) end
  if change.jobs then hand_off(task_id, change.jobs) end
  if change.timers then set_timers(task_id, change) end
  for at = 1, #entries do
    audit(entries[at][1], entries[at][2], task_id, entries[at][3])
  end
  emit(task_id, change.events or NONE, change.status)
  if change.version == 'ended' then close(task_id, change) end
  for at = 1, #(change.children or NONE) do
    op.submit(change.children[at])
  end
  for at = 1, #(change.messages or NONE) do
    op.signal(change.messages[at])
  end
end
