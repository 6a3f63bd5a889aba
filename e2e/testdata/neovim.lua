-- Drives the plugin, whose folder is the argument, in a copy of examples/macos, which also holds a project for this computer.
vim.opt.runtimepath:prepend(arg[1])
vim.lsp.enable('ldlens')

local function await(what, condition)
  if not vim.wait(60000, condition, 10) then
    local shown = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), '\n')
    error(('never saw %s\nbuffer:\n%s\ndiagnostics:\n%s'):format(what, shown, vim.inspect(vim.tbl_map(function(d) return d.message end, vim.diagnostic.get(0)))), 2)
  end
  print('ok: ' .. what)
end

local function holds(text, buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, false), '\n'):find(text, 1, true) ~= nil
end

local function await_text(text)
  await(text, function() return holds(text) end)
end

local function await_report(text)
  await('a report with ' .. text, function() return vim.bo.filetype == 'ldlens' and holds(text) end)
  vim.cmd.normal('q')
  assert(vim.bo.filetype ~= 'ldlens', 'q did not close the report')
end

local function problems()
  return vim.diagnostic.get(0, { severity = { min = vim.diagnostic.severity.WARN } })
end

local function await_problem(text)
  await('a problem with ' .. text, function() return #problems() == 1 and problems()[1].message:find(text, 1, true) ~= nil end)
end

local function await_clean()
  await('no problems', function() return #problems() == 0 end)
end

local function edit(name)
  vim.cmd.edit(name)
  await('a client for ' .. name, function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
end

local function relink(from, to)
  assert(vim.uv.fs_copyfile(from, to .. '.new'))
  assert(vim.uv.fs_rename(to .. '.new', to))
end

local function go_to(text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search('\\V' .. text) > 0, 'no ' .. text)
end

-- A binary comes first, so that it has to start the server itself.
local bytes = vim.fn.readblob('solver/bin/report')
vim.cmd.edit('solver/bin/report')
await_text('Will fail')
await_text('libtable.dylib  not found')
await_text('install_name_tool')
go_to('tried 1 place')
assert(vim.fn.foldclosed('.') == vim.fn.line('.'), 'the places that were tried are not folded')
assert(not pcall(vim.cmd, 'write!') and not pcall(vim.cmd, 'write! %'), 'the report can be written')
assert(vim.fn.readblob('solver/bin/report') == bytes, 'the binary was changed')
vim.ui.select = function(items, _, choose) choose(items[1], 1) end
vim.fn.confirm = function() return 1 end
vim.fn.inputlist = vim.fn.confirm
vim.cmd('Ldlens fix')
await_text('libtable.dylib  solver/lib/libtable.dylib')

-- The squiggle, the hover, the quick fix.
edit('solver/run.sh')
await_problem('_mesh_refine')
assert(#vim.lsp.get_clients() == 1, 'the script started a second server')
local problem = problems()[1]
assert(vim.api.nvim_buf_get_text(0, problem.lnum, problem.col, problem.end_lnum, problem.end_col, {})[1] == '/opt/viewer/lib')
vim.fn.cursor(5, 10)
vim.lsp.buf.hover()
await('a hover', function()
  local window = vim.b.lsp_floating_preview
  return window and holds('/opt/mesh/lib', vim.api.nvim_win_get_buf(window))
end)
vim.fn.cursor(5, problem.col + 1)
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
await_text('=/opt/mesh/lib:/opt/viewer/lib')
await_clean()
vim.cmd.write()

-- A rebuild that loses a symbol, and one that brings it back.
local library = 'opt/mesh/lib/libmesh.2.dylib'
relink(library, '../good')
relink('opt/viewer/lib/libmesh.2.dylib', library)
await_problem('the last build of libmesh.2.dylib dropped')
relink('../good', library)
await_clean()

-- The commands.
vim.fn.cursor(7, 1)
local script = vim.api.nvim_get_current_buf()
vim.cmd('Ldlens tree')
await_text('opt/mesh/lib/libmesh.2.dylib  DYLD_LIBRARY_PATH')
vim.api.nvim_buf_set_lines(script, 5, 5, false, { 'export DYLD_LIBRARY_PATH=/opt/viewer/lib' })
await_text('Will fail')
await_report('Started at  solver/run.sh:8')
vim.cmd('edit!')
vim.cmd('Ldlens tree solver/bin/solve')
await_report('libmesh.2.dylib')
vim.cmd('Ldlens doctor')
await_report('macOS 14.5 arm64')
vim.cmd('Ldlens explain dyld[1]: Library not loaded: @rpath/libmesh.2.dylib')
await_report('libmesh.2.dylib')
assert(vim.deep_equal(vim.fn.getcompletion('Ldlens d', 'cmdline'), { 'doctor' }))

edit('solver/env.sh')
await_problem('PATH')
vim.cmd('Ldlens fix')
await_text('export PATH="/solver/bin')
await_clean()
vim.cmd.undo()
await_problem('PATH')
require('ldlens').fix_spelling(vim.api.nvim_get_current_buf())
assert(holds('export PATH="/solver/bin'), 'the repair on save did not wait')
vim.cmd.write()

-- Neovim hides carriage returns in 'fileformat', where no edit reaches them.
for name, mend in pairs({
  ['quick.sh'] = function() vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end }) end,
  ['all.sh'] = function() vim.cmd('Ldlens fix') end,
}) do
  vim.fn.writefile({ 'export DYLD_LIBRARY_PATH=/opt/mesh/lib\r', '/solver/bin/solve\r' }, name)
  edit(name)
  await_problem('carriage return')
  mend()
  await('line feeds in ' .. name, function() return vim.bo.fileformat == 'unix' end)
  vim.cmd.write()
  assert(not vim.fn.readblob(name):find('\r'), name .. ' was saved with carriage returns')
  await_clean()
end

-- Job scripts attach, and files that only share a general type do not.
vim.fn.writefile({ '{}' }, 'other.json')
vim.cmd.edit('other.json')
local other = vim.api.nvim_get_current_buf()
vim.fn.writefile({ '#SBATCH -n 1', 'export PATH = /solver/bin:$PATH' }, 'job.sbatch')
edit('job.sbatch')
await_problem('PATH')
assert(#vim.lsp.get_clients({ bufnr = other }) == 0, 'attached to other.json')

-- A library's page: its users, its other copies, the search, and gf.
vim.cmd.cd('native')
vim.cmd.edit('new/libgeo.so.2')
await_text('old/libgeo.so.2  lacks geo_area')
vim.ui.input = function(_, answer) answer('AREA') end
vim.cmd.normal('s')
await_text('1 matching')
go_to('old/libgeo.so.2  lacks')
vim.cmd.normal('gf')
await_text('new/libgeo.so.2  also has geo_area')

-- A real failure, in :make, in a terminal of its own and in a shell.
local function await_cause(where)
  await('the cause of a failure in ' .. where, function()
    local list = vim.fn.getqflist({ items = true, idx = 0 })
    local item = list.items[list.idx]
    return item and vim.fn.bufname(item.bufnr):find('draw.sh$') and item.lnum == 3 and item.text:find('hides the copy', 1, true)
  end)
  vim.fn.setqflist({}, 'f')
end
vim.cmd.enew()
vim.o.shell, vim.o.makeprg = '/bin/sh', './draw.sh'
vim.cmd('silent make!')
await_cause(':make')
vim.cmd.terminal('./draw.sh')
await_cause(':terminal')
vim.cmd('bwipeout!') -- a new width would make it print its error again
vim.cmd.enew()
vim.cmd('50vsplit') -- the error is broken over two lines
vim.cmd.terminal()
local shell, terminal = vim.api.nvim_get_current_buf(), vim.bo.channel
vim.fn.chansend(terminal, './draw.sh\n')
await_cause('a shell')
vim.cmd.hide()
vim.fn.chansend(terminal, './draw.sh\n')
await_cause('a hidden shell')
vim.cmd('50vsplit | buffer ' .. shell)
vim.cmd('Ldlens explain')
await_text('draw.sh:3')
go_to('[Move')
vim.cmd.normal(vim.keycode('<CR>'))
await_text('=$here/new:$here/old')
vim.cmd.write()
assert(vim.fn.system('./draw.sh') == 'area 42\n', 'the fix did not mend the run')
vim.fn.jobstop(terminal)

-- Python files are sent.
vim.fn.writefile({ 'import ctypes', 'ctypes.CDLL("./nwe/libgeo.so.2")' }, 'use.py')
edit('use.py')
await_problem('libgeo.so.2')
assert(#vim.lsp.get_clients() == 1, 'the inner project started a second server')

-- So is every other kind of file that the server reads, and nothing else of the same types.
for name, is_sent in pairs({
  ['a.ipynb'] = true, ['Dockerfile'] = true, ['Containerfile'] = true, ['Dockerfile-gpu'] = true, ['Dockerfile_gpu'] = true,
  ['compose.yaml'] = true, ['docker-compose.dev.yml'] = true, ['.github/workflows/ci.yml'] = true, ['meson.build'] = true,
  ['Makefile.am'] = true, ['CMakeLists.txt'] = true, ['go.mod'] = true, ['cgo.go'] = true, ['build.rs'] = true,
  ['.cargo/config.toml'] = true, ['.cargo/config'] = true, ['.env'] = true, ['.envrc'] = true,
  ['main.rs'] = false, ['Cargo.toml'] = false, ['mkdocs.yml'] = false,
}) do
  vim.fn.mkdir(vim.fs.dirname(name), 'p')
  vim.fn.writefile({ name == 'cgo.go' and 'import "C"' or '' }, name)
  vim.cmd.edit(name)
  vim.wait(is_sent and 60000 or 100, function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end, 10)
  assert((#vim.lsp.get_clients({ bufnr = 0 }) == 1) == is_sent, ('%s has the type %q'):format(name, vim.bo.filetype))
end

vim.cmd.help('ldlens-setup')
assert(holds('vim.lsp.enable'))
vim.cmd.checkhealth('ldlens')
await_text('checked for macOS 14.5 arm64')
assert(holds('ldlens version 1.2.3') and not holds('ERROR') and not holds('WARNING'))
