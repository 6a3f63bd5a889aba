// Most programs have no suffix for an editor's selector to match, so they open as text first.
import { open, stat } from "node:fs/promises";
import * as vscode from "vscode";

// The first bytes of ELF, thin Mach-O and fat Mach-O files, without object files and Java's classes.
const signature = /^(7f454c46.{24}0[23]|c[ef]faedfe.{16}0[268]|cafebab[ef]0000000)/;

async function isBinary(path: string): Promise<boolean> {
  if (!(await stat(path)).isFile()) {
    return false;
  }
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(17)).finally(() => file.close());
  return signature.test(buffer.toString("hex"));
}

function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

function textPathOf({ input }: vscode.Tab): string | undefined {
  return input instanceof vscode.TabInputText && input.uri.scheme === "file" ? input.uri.fsPath : undefined;
}

/** Replaces a program's text tabs. VS Code makes new Tab objects as it goes, so they are looked up at each step. */
async function reopen(path: string): Promise<void> {
  const textTabs = () => allTabs().filter((tab) => textPathOf(tab) === path);
  if (!(await isBinary(path))) {
    return;
  }
  for (const { group, isPreview } of textTabs()) {
    await vscode.commands.executeCommand("vscode.openWith", vscode.Uri.file(path), "ldlens.program", { viewColumn: group.viewColumn, preview: isPreview });
  }
  await vscode.window.tabGroups.close(textTabs(), true);
}

/** Shows a program's page wherever it is opened as text. */
export function reopenPrograms(): vscode.Disposable {
  // A double click opens a file twice in quick succession, so each opening waits for the last.
  let finished = Promise.resolve();
  const consider = (tabs: readonly vscode.Tab[]) => {
    for (const path of tabs.map(textPathOf)) {
      if (path !== undefined) {
        finished = finished.then(() => reopen(path)).catch(() => undefined); // a file that cannot be read stays as it is
      }
    }
  };
  consider(allTabs());
  return vscode.window.tabGroups.onDidChangeTabs(({ opened, changed }) => {
    consider([...opened, ...changed]);
  });
}
