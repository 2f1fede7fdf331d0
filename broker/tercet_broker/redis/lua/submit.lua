-- Accepts a task, once.
--   task_id, owner, fingerprint, nonce, kind, max_live, locks, pins {borrows, keeps}, change
-- Without a change it only looks for the task. `borrows` stays pinned while the task lives, `keeps` while it is stored.
-- Outcomes: accepted, replayed, reused (the id has another fingerprint), absent, crowded, held, gone.
-- A task's `receipt` is its kind and creation, until it is packed, and then its estimate, nonce and fingerprint.
local DEFAULT_ESTIMATE = 1000

-- False, with nothing written, if one of the other tasks is gone.
local function pin(key, pins)
  for _, other in pairs(pins) do
    if redis_call('EXISTS', KEY.task .. other) == 0 then return false end
  end
  for field, other in pairs(pins) do
    redis_call('HINCRBY', KEY.task .. other, 'pins', 1)
    redis_call('HSET', key, field, other)
  end
  return true
end

function op.submit(call)
  local key = KEY.task .. call.task_id
  local known = redis_call('HGET', key, 'receipt')
  if known then
    local guess, nonce, fingerprint = known:match('(%d+) (%S+) (%S*)$')
    if fingerprint ~= call.fingerprint then return {outcome = 'reused'} end
    redis_call('HSET', key, 'receipt', known)  -- a write, so that WAIT covers the first one
    return {outcome = nonce == call.nonce and 'accepted' or 'replayed', estimate = tonumber(guess)}
  end
  if not call.change then return {outcome = 'absent'} end
  if call.max_live and not has_room(call.owner, call.max_live) then return {outcome = 'crowded'} end
  local held = call.locks and lock_holder(call.task_id, call.locks)
  if held then return held end
  if call.pins and not pin(key, call.pins) then return {outcome = 'gone'} end

  local guess = math.ceil(estimate(call.kind) or DEFAULT_ESTIMATE)
  local fields = call.change.fields
  local last = #fields
  local created = call.change.move[2]
  fields[last + 1], fields[last + 2], fields[last + 3] = 'owner', call.owner, 'receipt'
  fields[last + 4] = string.format('%s %s %d %s %s', call.kind, created, guess, call.nonce, call.fingerprint)
  live[call.owner] = live[call.owner] and live[call.owner] + 1
  if call.locks then take_locks(call.task_id, call.locks) end
  apply(call.task_id, call.change)
  return {outcome = 'accepted', estimate = guess}
end

-- Has a live task hold more locks.
--   task_id, locks
function op.lock(call)
  local version = redis_call('HGET', KEY.task .. call.task_id, 'version')
  local held = lock_holder(call.task_id, call.locks)
  if not held and version and version ~= 'ended' then take_locks(call.task_id, call.locks) end
  return held or {outcome = 'accepted'}
end
