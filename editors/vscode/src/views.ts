import { basename } from "node:path";
import * as vscode from "vscode";
import type { PageRequest } from "./protocol";
import { ruleScheme, type Server } from "./server";
import { View } from "./view";

const titles = { tree: "ldlens Launch", doctor: "ldlens Doctor", explain: "ldlens Explain", rule: "ldlens Rule" };

/** Opens pages: one editor for each binary or rule, and one panel for each other kind. */
export class Views implements vscode.CustomReadonlyEditorProvider {
  private readonly panels = new Map<PageRequest["kind"], View>();

  constructor(private readonly context: vscode.ExtensionContext, private readonly server: Server) {
    for (const viewType of ["ldlens.library", "ldlens.program", "ldlens.rule"]) {
      context.subscriptions.push(vscode.window.registerCustomEditorProvider(viewType, this, { webviewOptions: { enableFindWidget: true } }));
    }
  }

  openCustomDocument(uri: vscode.Uri): vscode.CustomDocument {
    return { uri, dispose: () => undefined };
  }

  resolveCustomEditor({ uri }: vscode.CustomDocument, panel: vscode.WebviewPanel): void {
    const request: PageRequest = uri.scheme === ruleScheme ? { kind: "rule", name: basename(uri.path, ".md") } : { kind: "tree", uri: uri.toString() };
    new View(panel, request, this.server, this.context.extensionUri);
  }

  /** Shows a page beside the editor, in place of the last one of its kind. */
  open(request: PageRequest): void {
    const existing = this.panels.get(request.kind);
    if (existing !== undefined) {
      existing.show(request);
      return;
    }
    const isEmpty = vscode.window.tabGroups.activeTabGroup.tabs.length === 0;
    const column = [...this.panels.values()][0]?.panel.viewColumn ?? (isEmpty ? vscode.ViewColumn.Active : vscode.ViewColumn.Beside);
    const panel = vscode.window.createWebviewPanel("ldlens.page", titles[request.kind], column, { enableFindWidget: true });
    panel.iconPath = vscode.Uri.joinPath(this.context.extensionUri, "media/icon.png");
    panel.onDidDispose(() => this.panels.delete(request.kind));
    this.panels.set(request.kind, new View(panel, request, this.server, this.context.extensionUri));
  }
}
