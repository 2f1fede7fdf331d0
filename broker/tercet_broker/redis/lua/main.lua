-- Runs the batch's calls in order. One that fails doesn't stop the rest, nor what was put off until the end.
local results, calls = {}, batch.calls
for at = 1, #calls do
  local ok, result = pcall(op[calls[at].op], calls[at])
  results[at] = ok and result or {fault = type(result) == 'table' and result.err or tostring(result)}
end
local claimed, claims, more = pcall(claim)
flush_scores()
flush_records()
flush_estimates()
if not claimed then error(claims, 0) end
return cmsgpack.pack({now = now, results = results, claims = claims, more = more})
