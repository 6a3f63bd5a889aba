// Package editors holds the clients for VS Code and Neovim. Its only Go code is the test that keeps their schema current.
package editors
