-- Claims jobs under a lease of the caller's choosing, for an agent outside.
--   lease, wants, room: as for a batch
function op.lend(call)
  serve(call, {})
  return {claims = call.claims}
end

-- Looks up a job that was lent, as a claim, with when that was; and adds an event to its task.
--   task_id, job, lease, event
function op.loan(call)
  local record = get_record(call.task_id, call.job)
  local _, queue, entry, holder, since = parse_job(record)
  local found = holder == call.lease and redis_call('XRANGE', KEY.queue .. queue, entry, entry)[1]
  if not found then return {outcome = 'lost'} end
  emit(call.task_id, call.event or NONE)
  local version = redis_call('HGET', KEY.task .. call.task_id, 'version') or ''
  return {claims = {{call.task_id, version, found[2][6], '', NONE}}, born = tonumber(since)}
end
