local M = {}

local save_timeout_ms = 5000

local loaded = false

--- Defines the command, the file types, the view of binaries and the watch on failures, once.
function M.load()
  if loaded then
    return
  end
  loaded = true

  vim.api.nvim_create_user_command('Ldlens', function(call)
    require('ldlens.commands').run(call)
  end, {
    desc = 'Ask ldlens: tree, doctor, explain or fix',
    nargs = '+',
    range = '%',
    complete = function(lead, line)
      return require('ldlens.commands').complete(lead, line)
    end,
  })

  ---@param _ string
  ---@param buffer? integer
  ---@return string
  local function job_script(_, buffer)
    local first = buffer and vim.api.nvim_buf_get_lines(buffer, 0, 1, false)[1] or ''
    return first:match('^#!.*%f[%w](t?csh)%f[%W]') or first:match('^#!.*%f[%w](zsh)%f[%W]') or 'sh'
  end
  vim.filetype.add({
    extension = {
      sbatch = job_script,
      slurm = job_script,
      pbs = job_script,
      lsf = job_script,
      sge = job_script,
      command = job_script,
      service = 'systemd',
    },
    filename = { ['make.inc'] = 'make' },
    pattern = { ['.*%.service%.d/.*%.conf'] = 'systemd', ['Dockerfile[-_].*'] = { 'dockerfile', { priority = -1 } } },
  })

  local group = vim.api.nvim_create_augroup('ldlens', {})
  require('ldlens.binary').watch_buffers()
  vim.api.nvim_create_autocmd('TermOpen', {
    group = group,
    callback = function(event)
      require('ldlens.failures').watch_terminal(event.buf)
    end,
  })
  vim.api.nvim_create_autocmd('QuickFixCmdPost', {
    group = group,
    pattern = 'make',
    callback = function()
      require('ldlens.failures').after_make()
    end,
  })
  -- The server publishes after every edit, so this keeps pages current with unsaved text.
  vim.api.nvim_create_autocmd('DiagnosticChanged', {
    group = group,
    callback = function(event)
      if vim.bo[event.buf].modified and #vim.lsp.get_clients({ name = 'ldlens', bufnr = event.buf }) > 0 then
        require('ldlens.page').refresh_visible()
      end
    end,
  })
end

--- Applies the safe repairs of spelling, and waits for them.
---@param buffer integer
function M.fix_spelling(buffer)
  for _, client in ipairs(vim.lsp.get_clients({ name = 'ldlens', bufnr = buffer })) do
    local start = { line = 0, character = 0 }
    local response = client:request_sync('textDocument/codeAction', {
      textDocument = vim.lsp.util.make_text_document_params(buffer),
      range = { start = start, ['end'] = start },
      context = { only = { 'source.fixAll.ldlens' }, diagnostics = {} },
    }, save_timeout_ms, buffer)
    local action = vim.tbl_get(response or {}, 'result', 1)
    if action and action.edit then
      vim.lsp.util.apply_workspace_edit(action.edit, client.offset_encoding)
    end
    if action and action.command then
      client:exec_cmd(action.command, { bufnr = buffer })
    end
  end
end

return M
