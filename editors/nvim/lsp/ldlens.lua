-- plugin/ is not read if this folder joins the runtime path after start-up.
require('ldlens').load()

--- General file types, and patterns for the paths among them that are worth starting a server for.
---@type table<string, string[]>
local only = {
  conf = { '/environment', '/modulef?i?l?e?s/' },
  json = { '/%.vscode/', '%.ipynb$' },
  jsonc = { '/%.vscode/' },
  lua = { '/modulef?i?l?e?s/' },
  rust = { '/build%.rs$' },
  tcl = { '/modulef?i?l?e?s/' },
  toml = { '/ldlens%.toml$', '/%.cargo/config' },
  xml = { '%.plist$' },
  yaml = { '/%.github/workflows/', 'compose[^/]*$' },
}

---@param buffer integer
---@return boolean
local function is_wanted(buffer)
  local name, first = vim.api.nvim_buf_get_name(buffer), vim.api.nvim_buf_get_lines(buffer, 0, 1, false)[1] or ''
  if vim.bo[buffer].filetype == 'go' then
    return vim.list_contains(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), 'import "C"')
  end
  return vim.startswith(first, '#%Module')
    or vim.iter(only[vim.bo[buffer].filetype] or { '' }):any(function(pattern)
      return name:find(pattern) ~= nil
    end)
end

---@type vim.lsp.Config
return {
  cmd = { 'ldlens', 'serve' },
  filetypes = vim.list_extend(
    { 'sh', 'bash', 'zsh', 'csh', 'tcsh', 'fish', 'env', 'make', 'cmake', 'dockerfile', 'systemd', 'desktop' },
    vim.list_extend({ 'python', 'meson', 'automake', 'go', 'gomod', 'yaml.docker-compose' }, vim.tbl_keys(only))
  ),
  -- A server checks all that lies below its folder, so a second one further in would repeat its findings.
  root_markers = { '.git', 'ldlens.toml' },
  reuse_client = function(client, config)
    local is_inside = client.root_dir and config.root_dir and vim.fs.relpath(client.root_dir, config.root_dir) ~= nil
    return client.name == config.name and not client:is_stopped() and (is_inside or client.root_dir == config.root_dir)
  end,
  root_dir = function(buffer, attach)
    if is_wanted(buffer) then
      attach() -- with no folder, so that root_markers choose it
    end
  end,
  init_options = { showTreeCommand = 'ldlens.openTree', lineFeedsCommand = 'ldlens.useLineFeeds' },
  commands = {
    ['ldlens.openTree'] = function(command, context)
      require('ldlens.page').open(context.bufnr, vim.tbl_extend('force', command.arguments[1] --[[@as table]], { kind = 'tree' }))
    end,
    ['ldlens.useLineFeeds'] = function(_, context)
      require('ldlens.client').use_line_feeds(context.bufnr)
    end,
  },
  handlers = {
    ['ldlens/changed'] = function()
      require('ldlens.page').refresh_visible()
    end,
  },
}
