-- What the calls of one batch share. Times are milliseconds on Redis's clock.
local redis_call, unpack, next = redis.call, unpack, next
local batch = cmsgpack.unpack(ARGV[1])
local time = redis_call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local NOW = string.format('%d', now)  -- Lua is slow to turn a number into text
local NONE = {}
local op = {}

-- Lua can unpack only so many values at once.
local function in_chunks(command, key, args, first)
  for from = 1, #args, 2000 do
    local to = from + 1999 < #args and from + 1999 or #args
    if first then
      redis_call(command, key, first, unpack(args, from, to))
    else
      redis_call(command, key, unpack(args, from, to))
    end
  end
end

local function append(lists, name, value)
  local list = lists[name]
  if list then list[#list + 1] = value else lists[name] = {value} end
end

-- Changes to sorted sets are sent together at the batch's end. A score of false removes the member.
local scores = {}

local function scores_of(key)
  local members = scores[key]
  if not members then
    members = {}
    scores[key] = members
  end
  return members
end

local function flush_scores()
  for key, members in pairs(scores) do
    local add, added, remove, removed = {}, 0, {}, 0
    for member, score in next, members do
      if score then
        add[added + 1], add[added + 2], added = score, member, added + 2
      else
        remove[removed + 1], removed = member, removed + 1
      end
    end
    in_chunks('ZREM', key, remove)
    in_chunks('ZADD', key, add)
  end
end
