local M = {}

local start_timeout_ms = 10000

--- Returns the client for a buffer, and starts one if none is attached, as for a binary or a log.
---@param buffer integer
---@return vim.lsp.Client?
local function client_for(buffer)
  local attached = vim.lsp.get_clients({ name = 'ldlens', bufnr = buffer })[1]
  if attached then
    return attached
  end
  local config = vim.deepcopy(vim.lsp.config.ldlens or {})
  if type(config.root_dir) ~= 'string' then
    local name = vim.api.nvim_buf_get_name(buffer)
    config.root_dir = vim.fs.root(vim.startswith(name, '/') and name or vim.fn.getcwd(), config.root_markers or {})
  end
  local id = vim.lsp.start(config --[[@as vim.lsp.ClientConfig]], { bufnr = buffer, attach = false, silent = true, reuse_client = config.reuse_client })
  local client = id and vim.lsp.get_client_by_id(id) or nil
  vim.wait(start_timeout_ms, function()
    return not client or client.initialized or client:is_stopped()
  end, 5)
  return client and client.initialized and client or nil
end

--- Runs one of the server's commands.
---@param buffer integer
---@param name string
---@param argument table
---@param done fun(result?: table, failure?: string)
function M.execute(buffer, name, argument, done)
  local client = client_for(vim.api.nvim_buf_is_valid(buffer) and buffer or vim.api.nvim_get_current_buf())
  if not client then
    done(nil, 'the server did not start: see :checkhealth ldlens')
    return
  end
  local params = { command = 'ldlens.' .. name, arguments = { next(argument) and argument or vim.empty_dict() } }
  client:request('workspace/executeCommand', params, function(err, result)
    done(result, err and err.message)
  end)
end

--- Tells the user a command's outcome.
---@param result? {text: string}
---@param failure? string
function M.tell(result, failure)
  local text = vim.trim(failure or result and result.text or '')
  if text ~= '' then
    vim.notify('ldlens: ' .. text, failure and vim.log.levels.ERROR or vim.log.levels.INFO)
  end
end

--- Neovim tells no server of a new 'fileformat', so the buffer is opened there again.
---@param buffer integer
function M.use_line_feeds(buffer)
  vim.bo[buffer].fileformat = 'unix'
  for _, attached in ipairs(vim.lsp.get_clients({ bufnr = buffer, name = 'ldlens' })) do
    vim.lsp.buf_detach_client(buffer, attached.id)
    vim.lsp.buf_attach_client(buffer, attached.id)
  end
end

return M
