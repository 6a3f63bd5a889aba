-- Shows a program's or library's page in place of its bytes.
local M = {}

--- The first bytes of ELF, thin Mach-O and fat Mach-O files, without object files and Java's classes.
local signatures = { '^\127ELF............[\2\3]', '^[\206\207]\250\237\254........[\2\6\8]', '^\202\254\186[\190\191]%z%z%z[\1-\16]' }

---@param path string
---@return boolean
local function is_binary(path)
  local stat = vim.uv.fs_stat(path)
  local file = stat and stat.type == 'file' and io.open(path, 'rb')
  if not file then
    return false
  end
  local head = file:read(17) or ''
  file:close()
  return vim.iter(signatures):any(function(signature)
    return head:find(signature) ~= nil
  end)
end

---@param buffer integer
---@return boolean
function M.is_shown(buffer)
  return vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].filetype == 'ldlens' and vim.bo[buffer].buftype == 'nowrite'
end

--- Takes over the reading of a buffer if it is a binary. Most programs have no suffix for a pattern to match.
---@param buffer integer
local function claim(buffer)
  if vim.go.binary or vim.g.ldlens_binary_view == false or not is_binary(vim.api.nvim_buf_get_name(buffer)) then
    return
  end
  vim.api.nvim_create_autocmd('BufReadCmd', {
    group = 'ldlens',
    buffer = buffer,
    callback = function()
      require('ldlens.page').attach(buffer, 'nowrite', buffer, { kind = 'tree', uri = vim.uri_from_bufnr(buffer) })
    end,
  })
end

function M.watch_buffers()
  vim.api.nvim_create_autocmd('BufNew', {
    group = 'ldlens',
    callback = function(event)
      claim(event.buf)
    end,
  })
  vim.iter(vim.api.nvim_list_bufs()):each(claim) -- those named on the command line
end

return M
