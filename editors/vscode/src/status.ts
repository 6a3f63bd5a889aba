import * as vscode from "vscode";
import type { Place } from "./page";
import { messageOf, type Server } from "./server";

/** The file in front, which chooses the project. */
export function activeFile(): Place {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const hasFile = input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom;
  return hasFile && input.uri.scheme === "file" ? { uri: input.uri.toString() } : {};
}

/** Shows the target and the toolkit in the status bar. */
export function showStatus(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("ldlens.target", vscode.StatusBarAlignment.Right);
  item.name = "ldlens Target";
  const refresh = async () => {
    try {
      const { target, toolkit, root, files, busy } = await server.execute("status", activeFile()).catch(() => server.execute("status", {}));
      item.text = `$(${busy ? "sync~spin" : "link"}) ldlens: ${[target, toolkit].filter(Boolean).join(" · ")}`;
      item.tooltip = `ldlens checks ${String(files)} files for ${root || "this computer"}. Click to run the doctor.`;
      item.command = "ldlens.runDoctor";
    } catch (error) {
      item.text = "$(warning) ldlens";
      item.tooltip = `${messageOf(error)}. Click to restart.`;
      item.command = "ldlens.restart";
    }
    item.show();
  };
  let shownFor: string | undefined;
  const followTabs = () => {
    if (activeFile().uri !== shownFor) {
      shownFor = activeFile().uri;
      void refresh();
    }
  };
  const { tabGroups } = vscode.window;
  void refresh();
  return vscode.Disposable.from(item, server.onDidChange(refresh), tabGroups.onDidChangeTabs(followTabs), tabGroups.onDidChangeTabGroups(followTabs));
}
