import * as vscode from "vscode";
import { notify, useLineFeeds } from "./actions";
import type { Place } from "./page";
import { reopenPrograms } from "./programs";
import type { Failure, PageRequest } from "./protocol";
import { ruleScheme, Server } from "./server";
import { activeFile, showStatus } from "./status";
import { Terminals, terminalSelection } from "./terminal";
import { Views } from "./views";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const server = (running = new Server(context));
  const views = new Views(context, server);
  const terminals = new Terminals(context, server, views);

  const explain = (failure: Failure) => {
    if (failure.text.trim() === "" && failure.command === undefined) {
      notify("select or copy an error's text first");
    } else {
      views.open({ kind: "explain", ...failure });
    }
  };
  const commands = {
    runDoctor: () => {
      views.open({ kind: "doctor", ...activeFile() });
    },
    explainSelection: () => {
      const editor = vscode.window.activeTextEditor;
      explain({ ...activeFile(), text: editor?.document.getText(editor.selection) ?? "" });
    },
    explainClipboard: async () => {
      explain({ ...activeFile(), text: await vscode.env.clipboard.readText() });
    },
    explainTerminalSelection: async () => {
      const terminal = vscode.window.activeTerminal;
      explain(terminal ? terminals.failureWith(await terminalSelection(), terminal) : { text: "" });
    },
    restart: () => {
      server.restart();
    },
    openTree: (at: Place) => {
      views.open({ kind: "tree", ...at });
    },
    openPage: (request: PageRequest) => {
      views.open(request);
    },
    openRule: (name: string) => vscode.commands.executeCommand("vscode.open", vscode.Uri.from({ scheme: ruleScheme, path: `/${name}.md` })),
    useLineFeeds,
  };

  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`ldlens.${name}`, run)),
    reopenPrograms(),
    showStatus(server),
  );
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
