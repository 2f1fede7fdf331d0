-- Stores a running job's log so far, and adds an event to its task.
--   task_id, job, lease, name, log, event
function op.show(call)
  if not holds(get_record(call.task_id, call.job), call.lease) then return {outcome = 'lost'} end
  redis_call('HSET', KEY.task .. call.task_id, call.name, call.log, 'large', '1')
  emit(call.task_id, call.event)
  return {outcome = 'shown'}
end
