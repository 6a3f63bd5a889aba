// What the links and buttons of pages and notifications do.
import * as vscode from "vscode";
import type { Place } from "./page";
import type { PageRequest } from "./protocol";
import { messageOf, type Server } from "./server";

/** A notification makes a link, which may run a command, of "[a](b)" in a file's name. */
export function unlinked(text: string): string {
  return text.replaceAll("](", "] (");
}

export function notify(text: string): void {
  void vscode.window.showInformationMessage(`ldlens: ${unlinked(text)}`);
}

export async function reveal({ uri = "", line }: Place): Promise<void> {
  const showing = vscode.window.visibleTextEditors.find((editor) => editor.document.uri.toString() === vscode.Uri.parse(uri).toString());
  const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
  await vscode.commands.executeCommand("vscode.open", vscode.Uri.parse(uri), { selection, viewColumn: showing?.viewColumn ?? vscode.ViewColumn.One });
}

export async function useLineFeeds(): Promise<void> {
  await vscode.window.activeTextEditor?.edit((edit) => {
    edit.setEndOfLine(vscode.EndOfLine.LF);
  });
}

/** Applies a page's fix and shows it. It saves the files that had no unsaved changes, so that the next run has the fix. */
export async function applyFix(server: Server, request: PageRequest, fix: string): Promise<void> {
  const unsaved = new Set(vscode.workspace.textDocuments.filter((document) => document.isDirty));
  try {
    const { text, edited, lineFeeds } = await server.execute("applyFix", { ...request, fix });
    if (edited[0] !== undefined) {
      await reveal(edited[0]);
    }
    if (lineFeeds) {
      await useLineFeeds();
    }
    for (const { uri = "" } of edited) {
      const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
      if (!unsaved.has(document)) {
        await document.save();
      }
    }
    if (text !== "") {
      notify(text);
    }
  } catch (error) {
    notify(messageOf(error));
  }
}
