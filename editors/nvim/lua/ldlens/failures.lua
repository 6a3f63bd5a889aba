-- Puts the causes of errors in :terminal and :make into the quickfix list.
-- The output goes to the server alone, and is never written anywhere.
local client = require('ldlens.client')

local M = {}

local title = 'ldlens: why it failed'
local pause_ms = 300
--- A load error ends a command, so the end of the output is enough.
local kept_lines = 300

---@class ldlens.Cause : ldlens.Place
---@field severity string
---@field message string
---@field fix? ldlens.Part
---@field safe boolean
---@field ofBuild boolean

---@return boolean
local function is_watched()
  return vim.g.ldlens_terminal ~= false and vim.lsp.is_enabled('ldlens')
end

--- Asks for the causes of some output, and hands on their quickfix entries if there are any.
---@param buffer integer
---@param argument table
---@param with_builds boolean whether errors of compilers and linkers count
---@param show fun(items: vim.quickfix.entry[])
local function explain(buffer, argument, with_builds, show)
  client.execute(buffer, 'terminal', argument, function(result)
    local items = {}
    ---@type ldlens.Cause[]
    local causes = result and result.causes or {}
    for _, cause in ipairs(causes) do
      if with_builds or not cause.ofBuild then
        table.insert(items, {
          filename = cause.uri and vim.uri_to_fname(cause.uri),
          lnum = cause.uri and (cause.line or 0) + 1,
          type = cause.severity:sub(1, 1):upper(),
          text = cause.fix and ('%s. %s: %s'):format(cause.message, cause.safe and 'Fix' or 'Suggestion', cause.fix.text) or cause.message,
        })
      end
    end
    if #items > 0 then
      show(items)
      client.tell({ text = 'the cause is in the quickfix list' })
    end
  end)
end

function M.after_make()
  if not is_watched() then
    return
  end
  local list, lines = vim.fn.getqflist({ id = 0, items = true }), {}
  for _, item in ipairs(vim.list_slice(list.items, math.max(#list.items - kept_lines, 1))) do
    table.insert(lines, item.text)
  end
  local argument = { text = table.concat(lines, '\n'), uri = vim.uri_from_fname(vim.fn.getcwd()) }
  explain(vim.api.nvim_get_current_buf(), argument, true, function(items)
    local count = vim.fn.getqflist({ id = list.id, size = true }).size
    vim.fn.setqflist({}, 'a', { id = list.id, items = items })
    vim.fn.setqflist({}, 'a', { id = list.id, idx = count + 1 })
  end)
end

--- Returns the width of a terminal. While it is hidden, it keeps the last that it had.
---@param buffer integer
---@return integer
local function terminal_width(buffer)
  local width
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    local info = vim.fn.getwininfo(window)[1]
    width = math.max(width or 0, info.width - info.textoff)
  end
  vim.b[buffer].ldlens_width = width or vim.b[buffer].ldlens_width or 0
  return vim.b[buffer].ldlens_width
end

--- Returns lines of a terminal as they were printed. Its buffer breaks them at the window's edge.
---@param buffer integer
---@param first integer from 0; a negative one counts from the end
---@param last integer
---@return string[]
local function printed_lines(buffer, first, last)
  local width, lines, is_continued = terminal_width(buffer), {}, false
  for _, line in ipairs(vim.api.nvim_buf_get_lines(buffer, first, last, false)) do
    if is_continued then
      lines[#lines] = lines[#lines] .. line
    else
      table.insert(lines, line)
    end
    is_continued = width > 0 and vim.api.nvim_strwidth(line) == width
  end
  return lines
end

--- Returns the argument for some lines of a terminal: their text, the terminal's command, and its folder.
---@param buffer integer
---@param lines string[]
---@return table
local function argument_for(buffer, lines)
  local started_in, pid, command = vim.api.nvim_buf_get_name(buffer):match('^term://(.-)//(%d+):(.*)')
  local folder = pid and vim.uv.fs_readlink(('/proc/%s/cwd'):format(pid)) or vim.fs.abspath(started_in or vim.fn.getcwd())
  return { text = table.concat(lines, '\n'), command = command, uri = vim.uri_from_fname(folder) }
end

---@param buffer integer a terminal
---@param first integer from 1
---@param last integer
---@return table
function M.selection(buffer, first, last)
  return argument_for(buffer, printed_lines(buffer, first - 1, last))
end

--- Explains what a terminal prints, whenever it pauses. Few shells tell Neovim where a command ends.
---@param buffer integer
function M.watch_terminal(buffer)
  ---@type table<string, integer>
  local seen = {}
  local function look()
    if not vim.api.nvim_buf_is_loaded(buffer) or not is_watched() then
      return
    end
    local counts, fresh = {}, {}
    for _, line in ipairs(printed_lines(buffer, -kept_lines, -1)) do
      local digest = vim.fn.sha256(line)
      counts[digest] = (counts[digest] or 0) + 1
      if line ~= '' and counts[digest] > (seen[digest] or 0) then
        table.insert(fresh, line)
      end
    end
    seen = counts
    if #fresh > 0 then
      explain(buffer, argument_for(buffer, fresh), false, function(items)
        local is_ours = vim.fn.getqflist({ title = true }).title == title
        vim.fn.setqflist({}, is_ours and 'r' or ' ', { title = title, items = items })
      end)
    end
  end
  vim.api.nvim_create_autocmd('BufWinLeave', {
    group = 'ldlens',
    buffer = buffer,
    callback = function()
      terminal_width(buffer) -- it cannot be measured once it is hidden
    end,
  })
  local timer = assert(vim.uv.new_timer())
  vim.api.nvim_buf_attach(buffer, false, {
    on_lines = function()
      timer:start(pause_ms, 0, vim.schedule_wrap(look))
    end,
    on_detach = function()
      timer:close()
    end,
  })
end

return M
