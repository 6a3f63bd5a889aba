-- Turns one of the server's pages into lines. docs/server.md describes a page.
local M = {}

---@class ldlens.Place
---@field uri? string
---@field line? integer from 0

---@class ldlens.Part : ldlens.Place
---@field text string
---@field style? string
---@field rule? string
---@field fix? string
---@field copy? boolean a command, which is for copying

---@class ldlens.Row
---@field kind? string
---@field tone? string
---@field parts ldlens.Part[]
---@field text? string
---@field rows ldlens.Row[]
---@field folded? boolean

---@class ldlens.Page
---@field title string
---@field subtitle string
---@field verdict? {tone: string, text: string, reason: string}
---@field sections {heading: string, remark?: string, rows: ldlens.Row[], filtered?: boolean}[]
---@field line? integer
---@field launch? table

---@class ldlens.Line
---@field text string
---@field marks {part: ldlens.Part, first: integer, last: integer}[] byte columns from 0, the last excluded
---@field fold string its value for 'foldexpr'
---@field folded? boolean

local widest_column = 40

--- Returns the width of the first parts of some rows, so that what follows them forms a column.
---@param rows ldlens.Row[]
---@return integer
local function column_width(rows)
  local widest = 0
  for _, row in ipairs(rows) do
    local width = #row.parts > 1 and row.kind ~= 'problem' and vim.api.nvim_strwidth(row.parts[1].text) or 0
    widest = math.max(widest, width <= widest_column and width or 0)
  end
  return widest
end

---@param lines ldlens.Line[]
---@param lead string
---@param parts ldlens.Part[]
---@param fold string|integer
---@param width? integer of the first part
local function add_line(lines, lead, parts, fold, width)
  local line = { text = lead, marks = {}, fold = tostring(fold) }
  for i, part in ipairs(parts) do
    local text = part.fix and ('[%s]'):format(part.text) or part.text
    if i == 2 and width then
      line.text = line.text .. (' '):rep(width - vim.api.nvim_strwidth(parts[1].text))
    end
    line.text = line.text .. (i > 1 and text ~= '' and '  ' or '')
    table.insert(line.marks, { part = part, first = #line.text, last = #line.text + #text })
    line.text = line.text .. text
  end
  table.insert(lines, line)
end

---@param lines ldlens.Line[]
---@param rows ldlens.Row[]
---@param depth integer
---@param is_aligned boolean
local function add_rows(lines, rows, depth, is_aligned)
  local indent, width = ('  '):rep(depth), is_aligned and column_width(rows) or 0
  for _, row in ipairs(rows) do
    if row.text then
      for text in vim.gsplit(row.text, '\n') do
        add_line(lines, indent .. '  ', { { text = text, style = 'command', copy = row.kind == 'command' } }, depth)
      end
    else
      local is_failing = row.tone == 'error' and row.kind ~= 'problem'
      add_line(lines, is_failing and '✗' .. indent:sub(2) or indent, row.parts, #row.rows > 0 and '>' .. depth + 1 or depth, width)
      lines[#lines].folded = row.folded
      add_rows(lines, row.rows, depth + 1, row.kind ~= 'problem')
    end
  end
end

---@param page ldlens.Page
---@return ldlens.Line[]
function M.lines(page)
  local lines = {}
  add_line(lines, '', { { text = page.title, style = 'title' }, { text = page.subtitle, style = 'faint' } }, 0)
  if page.verdict then
    add_line(lines, '', { { text = page.verdict.text, style = page.verdict.tone }, { text = page.verdict.reason } }, 0)
  end
  for _, section in ipairs(page.sections) do
    add_line(lines, '', {}, 0)
    local remark = section.filtered and 'press s to search' or section.remark or ''
    add_line(lines, '', { { text = section.heading, style = 'title' }, { text = remark, style = 'faint' } }, '>1')
    add_rows(lines, section.rows, 1, true)
  end
  return lines
end

return M
