local binary = require('ldlens.binary')
local client = require('ldlens.client')
local page = require('ldlens.page')

local M = {}

---@class ldlens.Context
---@field buffer integer
---@field uri? string the buffer's file, if it has one
---@field rest string what follows the subcommand
---@field first integer the range's first line, from 1
---@field last integer

---@type table<string, fun(context: ldlens.Context)>
local subcommands = {
  tree = function(context)
    ---@type {kind: string, uri?: string, line?: integer}
    local argument = { kind = 'tree', uri = context.uri }
    if context.rest ~= '' then
      argument.uri = vim.uri_from_fname(vim.fs.abspath((context.rest:gsub('\\(.)', '%1'))))
    elseif not binary.is_shown(context.buffer) then
      argument.line = vim.fn.line('.') - 1
    end
    page.open(context.buffer, argument)
  end,
  doctor = function(context)
    page.open(context.buffer, { kind = 'doctor', uri = context.uri })
  end,
  explain = function(context)
    local lines = vim.api.nvim_buf_get_lines(context.buffer, context.first - 1, context.last, false)
    local argument = { text = context.rest ~= '' and context.rest or table.concat(lines, '\n'), uri = context.uri }
    if context.rest == '' and vim.bo[context.buffer].buftype == 'terminal' then
      argument = require('ldlens.failures').selection(context.buffer, context.first, context.last)
    end
    page.open(context.buffer, vim.tbl_extend('force', argument, { kind = 'explain' }))
  end,
  fix = function(context)
    local name = binary.is_shown(context.buffer) and 'repair' or 'fixAll'
    client.execute(context.buffer, name, { uri = context.uri }, function(result, failure)
      if result and result.lineFeeds then
        client.use_line_feeds(context.buffer)
      end
      client.tell(result, failure)
    end)
  end,
}

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  local name, rest = call.args:match('^(%S+)%s*(.*)')
  if not subcommands[name] then
    client.tell(nil, ('there is no subcommand %q: use tree, doctor, explain or fix'):format(name))
    return
  end
  local buffer = vim.api.nvim_get_current_buf()
  local is_file = vim.startswith(vim.api.nvim_buf_get_name(buffer), '/')
  local uri = is_file and vim.uri_from_bufnr(buffer) or nil
  subcommands[name]({ buffer = buffer, uri = uri, rest = rest, first = call.line1, last = call.line2 })
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local name = line:match('Ld%a*%s+(%S+)%s')
  if name then
    return name == 'tree' and vim.tbl_map(vim.fn.fnameescape, vim.fn.getcompletion(lead, 'file')) or {}
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, vim.fn.sort(vim.tbl_keys(subcommands)) --[[@as string[] ]])
end

return M
