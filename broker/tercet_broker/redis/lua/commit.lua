-- Ends some jobs of one task, and records their outcomes.
--   task_id, jobs, leases: the jobs, each with the lease that must still hold it
--   version, change:       what `advance` made of the outcomes, valid only at that version
--   drained:               for a flow job, how much of the inbox that covers
--   news:                  or the outcomes themselves, for the inbox
--   paces:                 by job, what it says of its downstream's load: ok or overloaded
-- Outcomes: committed; lost (some leases are gone: `lost` says which); moved (send the news instead).
-- Only `committed` writes anything, so a call that is sent twice acts once.
local COMMITTED = {outcome = 'committed'}

function op.commit(call)
  local task_id, names, leases, key, lost = call.task_id, call.jobs, call.leases, jobs_of(call.task_id), nil
  local records, queues, entries = redis_call('HMGET', key, unpack(names)), {false}, {false}
  for at = 1, #names do
    queues[at], entries[at] = holds(records[at], leases[at])
    if not queues[at] then
      lost = lost or {}
      lost[#lost + 1] = names[at]
    end
  end
  if lost then return {outcome = 'lost', lost = lost} end

  local task = redis_call('HMGET', KEY.task .. task_id, 'version', 'busy', 'halt')
  local change, halting, paces = call.change, task[3], call.paces or NONE
  if change and (task[1] ~= call.version or (task[2] and not call.drained)) then return {outcome = 'moved'} end

  for at = 1, #names do
    retire_job(task_id, names[at], queues[at], entries[at])
    if paces[names[at]] then feel(queues[at], paces[names[at]], tonumber((select(5, parse_job(records[at]))))) end
  end
  redis_call('HDEL', key, unpack(names))
  if call.drained then consume(task_id, call.drained) end
  if call.news then deliver(task_id, call.news) end
  if change then
    apply(task_id, change)
    if change.version == 'ended' then return COMMITTED end
    if change.awaits_halt then
      halting = change.halt
      redis_call('HSET', KEY.task .. task_id, 'halt', halting)
    end
  end
  if halting then report_if_halted(task_id) end
  return COMMITTED
end
