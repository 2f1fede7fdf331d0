-- Extends leases and, with `begin`, records that their work is about to start.
--   task_ids, jobs, leases, begin
-- Gives for each: held, lost, or how its task is being halted (all, gently).
function op.renew(call)
  local states = {}
  for at, name in ipairs(call.jobs) do
    local task_id = call.task_ids[at]
    local record = get_record(task_id, name)
    states[at] = 'lost'
    local queue, entry = holds(record, call.leases[at])
    if queue then
      look_at(LAPSE, task_id, name, queue, entry)
      states[at] = redis_call('HGET', KEY.task .. task_id, 'halt') or 'held'
      if call.begin and states[at] == 'held' then
        set_record(task_id, name, (record:gsub('^leased', 'begun')))
      end
    end
  end
  return {states = states}
end
