import * as vscode from "vscode";
import { applyFix, reveal } from "./actions";
import type { Drawing, Wish } from "./page";
import type { PageRequest } from "./protocol";
import { messageOf, type Server } from "./server";

const typingPauseMs = 400;

/** A web view that shows one of the server's pages, and keeps it current. */
export class View {
  /** Counts the requests, so that a slow answer never replaces a later one. */
  private latest = 0;
  private fresh = true;
  private typing: NodeJS.Timeout | undefined;

  constructor(readonly panel: vscode.WebviewPanel, private request: PageRequest, private readonly server: Server, home: vscode.Uri) {
    const { webview } = panel;
    const address = (file: string) => webview.asWebviewUri(vscode.Uri.joinPath(home, file)).toString();
    const nonce = crypto.randomUUID();
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: ["media", "out"].map((folder) => vscode.Uri.joinPath(home, folder)) };
    // This is all the markup. What a page says arrives later, as data.
    webview.html = `<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'; require-trusted-types-for 'script'">
      <link rel="stylesheet" href="${address("media/page.css")}"></head>
      <body><script nonce="${nonce}" src="${address("out/draw.js")}"></script></body></html>`;
    const listeners = vscode.Disposable.from(
      webview.onDidReceiveMessage((wish: Wish) => this.grant(wish)),
      server.onDidChange(() => this.refresh()),
      panel.onDidChangeViewState(() => this.refresh()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document.uri.scheme !== "output") {
          clearTimeout(this.typing);
          this.typing = setTimeout(() => void this.refresh(), typingPauseMs);
        }
      }),
    );
    panel.onDidDispose(() => {
      this.latest++;
      clearTimeout(this.typing);
      listeners.dispose();
    });
  }

  /** Shows another page in the same panel. */
  show(request: PageRequest): void {
    this.request = request;
    this.fresh = true;
    this.panel.reveal();
    void this.refresh();
  }

  private async refresh(): Promise<void> {
    if (!this.panel.visible) {
      return;
    }
    const { request } = this;
    const number = ++this.latest;
    const drawing = await this.server.execute("page", request).then((page) => ({ page }), (error: unknown) => failure(error, request));
    if (number !== this.latest) {
      return;
    }
    if (request.kind === "tree" && drawing.page.launch !== undefined) {
      this.request = { ...request, line: drawing.page.line, launch: drawing.page.launch };
    }
    void this.panel.webview.postMessage({ ...drawing, fresh: this.fresh } satisfies Drawing);
    this.fresh = false;
  }

  private async grant(wish: Wish): Promise<unknown> {
    switch (wish.kind) {
      case "draw":
        return this.filter("");
      case "filter":
        return this.filter(wish.text);
      case "open":
        return reveal(wish.place);
      case "fix":
        return applyFix(this.server, this.request, wish.text);
      case "copy":
        return vscode.env.clipboard.writeText(wish.text);
      case "rule":
        return vscode.commands.executeCommand("ldlens.openRule", wish.text);
      case "openAsText":
        return vscode.commands.executeCommand("vscode.openWith", vscode.Uri.parse(wish.text), "default");
    }
  }

  private filter(filter: string): Promise<void> {
    this.request = { ...this.request, filter };
    return this.refresh();
  }
}

function failure(error: unknown, request: PageRequest): Omit<Drawing, "fresh"> {
  return {
    page: { title: "ldlens", subtitle: "", verdict: { tone: "info", text: "There is nothing to show", reason: messageOf(error) }, sections: [] },
    textUri: request.kind === "tree" && request.line === undefined ? request.uri : undefined,
  };
}
