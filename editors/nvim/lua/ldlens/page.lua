-- Shows the server's pages in buffers, and keeps them current.
local client = require('ldlens.client')

local M = {}

---@class ldlens.Shown
---@field request table the argument of ldlens.page
---@field source integer the buffer whose server answers
---@field lines ldlens.Line[]
---@field latest integer counts the requests, so that a slow answer never replaces a later one

---@type table<integer, ldlens.Shown>
local shown = {}

local namespace = vim.api.nvim_create_namespace('ldlens')
local highlights = {
  title = 'Title',
  strong = 'Identifier',
  faint = 'Comment',
  command = 'String',
  ok = 'DiagnosticOk',
  info = 'DiagnosticInfo',
  warning = 'DiagnosticWarn',
  error = 'DiagnosticError',
}

---@return string
function M.fold_level()
  local page = shown[vim.api.nvim_get_current_buf()]
  local line = page and page.lines[vim.v.lnum]
  return line and line.fold or '0'
end

--- Sets the current window's folds: as the user left them, or else as the server suggests.
---@param lines ldlens.Line[]
---@param closed table<string, boolean> by the text of a fold's first line
local function set_folds(lines, closed)
  local options = vim.wo[0][0]
  options.foldexpr, options.foldtext, options.foldmethod = "v:lua.require'ldlens.page'.fold_level()", '', 'expr'
  vim.cmd('normal! zR')
  for number = #lines, 1, -1 do
    local line = lines[number]
    if vim.startswith(line.fold, '>') and vim.F.if_nil(closed[line.text], line.folded) then
      vim.cmd(number .. 'foldclose')
    end
  end
end

---@param lines ldlens.Line[]
---@return table<string, boolean>
local function closed_folds(lines)
  local closed = {}
  for number, line in ipairs(lines) do
    local first = vim.fn.foldclosed(number)
    if first == -1 or first == number then
      closed[line.text] = first == number
    end
  end
  return closed
end

---@param buffer integer
---@param lines ldlens.Line[]
local function draw(buffer, lines)
  local page = shown[buffer]
  if vim.deep_equal(page.lines, lines) then
    return
  end
  local closed = {}
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    closed[window] = vim.api.nvim_win_call(window, function()
      return closed_folds(page.lines)
    end)
  end
  page.lines = lines
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.tbl_map(function(line)
    return line.text
  end, lines))
  vim.bo[buffer].modifiable, vim.bo[buffer].modified = false, false
  for number, line in ipairs(lines) do
    for _, mark in ipairs(line.marks) do
      local group = mark.part.fix and 'Special' or mark.part.uri and 'Underlined' or highlights[mark.part.style]
      vim.api.nvim_buf_set_extmark(buffer, namespace, number - 1, mark.first, { end_col = mark.last, hl_group = group })
    end
  end
  for window, folds in pairs(closed) do
    vim.api.nvim_win_call(window, function()
      set_folds(lines, folds)
    end)
  end
end

---@param buffer integer
local function refresh(buffer)
  local page = shown[buffer]
  if not page then
    return
  end
  page.latest = page.latest + 1
  local number = page.latest
  client.execute(page.source, 'page', page.request, function(result, failure)
    if shown[buffer] == page and number == page.latest and vim.api.nvim_buf_is_loaded(buffer) then
      ---@type ldlens.Page
      local answer = result or { title = (failure or ''):gsub('\n', ' '), subtitle = '', sections = {} }
      if answer.launch then
        page.request.line, page.request.launch = answer.line, answer.launch
      end
      draw(buffer, require('ldlens.layout').lines(answer))
    end
  end)
end

function M.refresh_visible()
  for buffer in pairs(shown) do
    if #vim.fn.win_findbuf(buffer) > 0 then
      refresh(buffer)
    end
  end
end

--- Goes to a place, in the window that the page was opened from if it has one of its own.
---@param place ldlens.Place
local function reveal(place)
  if vim.bo.buftype == 'nofile' then
    vim.cmd.wincmd('p')
  end
  local start = { line = place.line or 0, character = 0 }
  vim.lsp.util.show_document({ uri = place.uri, range = { start = start, ['end'] = start } }, 'utf-8', { reuse_win = true })
end

--- Returns the part under the cursor that passes a test, or else the first on its line.
---@param wanted fun(part: ldlens.Part): any
---@return ldlens.Part?
local function part_at_cursor(wanted)
  local number, column = unpack(vim.api.nvim_win_get_cursor(0))
  local line = shown[vim.api.nvim_get_current_buf()].lines[number]
  local found
  for _, mark in ipairs(line and line.marks or {}) do
    if wanted(mark.part) and (not found or mark.first <= column and column < mark.last) then
      found = mark.part
    end
  end
  return found
end

---@param page ldlens.Shown
---@param fix string
local function apply(page, fix)
  client.execute(page.source, 'applyFix', vim.tbl_extend('force', page.request, { fix = fix }), function(result, failure)
    if result and result.edited[1] then
      reveal(result.edited[1])
    end
    if result and result.lineFeeds then
      client.use_line_feeds(vim.api.nvim_get_current_buf())
    end
    client.tell(result, failure)
  end)
end

---@type table<string, fun(page: ldlens.Shown)>
local keys = {
  gf = function()
    local part = part_at_cursor(function(candidate)
      return candidate.uri
    end)
    if part then
      reveal(part)
    end
  end,
  ['<CR>'] = function(page)
    local part = part_at_cursor(function(candidate)
      return candidate.uri or candidate.fix or candidate.rule or candidate.copy
    end)
    if not part then
      vim.cmd('silent! normal! za')
    elseif part.fix then
      apply(page, part.fix)
    elseif part.rule then
      M.open(page.source, { kind = 'rule', name = part.rule })
    elseif part.copy then
      vim.fn.setreg(vim.fn.has('clipboard') == 1 and '+' or '"', part.text)
      client.tell({ text = 'Copied.' })
    else
      reveal(part)
    end
  end,
  s = function(page)
    local buffer = vim.api.nvim_get_current_buf()
    vim.ui.input({ prompt = 'Search the symbols: ' }, function(filter)
      page.request.filter = filter
      refresh(buffer)
    end)
  end,
}

--- Makes a buffer show a page. It is never written.
---@param buffer integer
---@param buftype 'nofile'|'nowrite'
---@param source integer
---@param request table
function M.attach(buffer, buftype, source, request)
  shown[buffer] = { request = request, source = source, lines = {}, latest = 0 }
  local options = vim.bo[buffer]
  options.buftype, options.swapfile, options.undolevels = buftype, false, -1
  options.modeline = false -- a page quotes other people's text
  options.filetype = 'ldlens'
  for key, act in pairs(keys) do
    vim.keymap.set('n', key, function()
      act(shown[buffer])
    end, { buffer = buffer, nowait = true })
  end
  local group = vim.api.nvim_create_augroup('ldlens.page.' .. buffer, {})
  vim.api.nvim_create_autocmd('BufWinEnter', {
    group = group,
    buffer = buffer,
    callback = vim.schedule_wrap(function()
      refresh(buffer)
    end),
  })
  vim.api.nvim_create_autocmd('BufUnload', {
    group = group,
    buffer = buffer,
    callback = function()
      shown[buffer] = nil
    end,
  })
  vim.schedule(function()
    refresh(buffer)
  end)
end

--- Shows a page in a window that q closes, in place of the last one of its kind.
---@param source integer
---@param request table
function M.open(source, request)
  for buffer, page in pairs(shown) do
    local window = vim.fn.bufwinid(buffer)
    if page.request.kind == request.kind and vim.bo[buffer].buftype == 'nofile' and window ~= -1 then
      vim.api.nvim_set_current_win(window)
      M.attach(buffer, 'nofile', source, request)
      return
    end
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_open_win(buffer, true, { split = 'below', height = math.floor(vim.o.lines / 2) })
  M.attach(buffer, 'nofile', source, request)
  vim.bo[buffer].bufhidden = 'wipe'
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, nowait = true })
end

return M
