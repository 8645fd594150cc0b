-- wrk script. The file holds the start of a request body, then one set of variables per line.
local opening, endings, threads = nil, {}, {}
failures, first_failure = 0, ""

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  for line in io.lines(args[1]) do
    if opening then endings[#endings + 1] = line else opening = line end
  end
  math.randomseed(tonumber(args[2]))
end

function request()
  return wrk.format("POST", nil, nil, opening .. endings[math.random(#endings)] .. "}")
end

function response(status, _, body)
  -- A list of errors is looked for by its bracket, which is rare, so that the search is cheap.
  local has_errors = body:find('[{"message":', 1, true)
  if status ~= 200 or body:sub(1, 9) ~= '{"data":{' or body:sub(-2) ~= "}}" or has_errors then
    if failures == 0 then first_failure = status .. " " .. body:sub(1, 300) end
    failures = failures + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.stderr:write(threads[1]:get("first_failure"))
  print(string.format('{"rate":%f,"p50":%f,"p99":%f,"failures":%d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    threads[1]:get("failures") + errors.connect + errors.read + errors.write + errors.timeout))
end
