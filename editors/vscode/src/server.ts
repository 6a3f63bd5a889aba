import { isAbsolute } from "node:path";
import * as vscode from "vscode";
import {
  DidChangeConfigurationNotification,
  ExecuteCommandRequest,
  LanguageClient,
  ShowMessageRequest,
  State,
} from "vscode-languageclient/node";
import type { Commands } from "./protocol";
import { followInterpreter } from "./python";

export const ruleScheme = "ldlens-rule";

/** The language server, across restarts. */
export class Server {
  private readonly changed = new vscode.EventEmitter<void>();
  /** Fires when an earlier answer may no longer hold. */
  readonly onDidChange = this.changed.event;
  private readonly log = vscode.window.createOutputChannel("ldlens", { log: true });
  private client: Promise<LanguageClient>;
  private selectedPython = "";

  constructor(private readonly context: vscode.ExtensionContext) {
    this.client = this.start();
    followInterpreter(context, (path) => {
      this.selectedPython = path;
      void this.configure();
    });
    context.subscriptions.push(
      this.changed,
      this.log,
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.configure()),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration("ldlens.path")) {
          this.restart();
        } else if (event.affectsConfiguration("ldlens")) {
          void this.configure();
        }
      }),
    );
  }

  async execute<Name extends keyof Commands>(name: Name, argument: Commands[Name]["argument"]): Promise<Commands[Name]["result"]> {
    const client = await this.client;
    const params = { command: `ldlens.${name}`, arguments: [argument] };
    return (await client.sendRequest(ExecuteCommandRequest.type, params)) as Commands[Name]["result"];
  }

  restart(): void {
    this.client = this.stop().then(() => this.start());
    this.changed.fire();
  }

  async stop(): Promise<void> {
    // A server that never started, or that has hung, is no reason not to start another.
    await this.client.then((client) => client.dispose()).catch((error: unknown) => {
      this.log.warn(String(error));
    });
  }

  private async start(): Promise<LanguageClient> {
    const chosen = vscode.workspace.getConfiguration("ldlens").get<string>("path", "");
    if (chosen !== "" && !isAbsolute(chosen)) {
      throw new Error("the setting ldlens.path must be absolute, or the workspace could supply the program");
    }
    const command = chosen || this.context.asAbsolutePath("bin/ldlens");
    const client = new LanguageClient("ldlens", { command, args: ["serve"] }, {
      // The server knows which files are its business: a script may source a file of any name.
      documentSelector: [{ scheme: "file" }, { scheme: "untitled", language: "shellscript" }],
      initializationOptions: () => ({ ...this.settings(), showTreeCommand: "ldlens.openTree", lineFeedsCommand: "ldlens.useLineFeeds", ruleScheme }),
      markdown: { isTrusted: false, supportHtml: false },
      outputChannel: this.log,
    });
    client.onNotification("ldlens/changed", () => {
      this.changed.fire();
    });
    client.onDidChangeState(({ newState }) => {
      if (newState === State.Running) {
        // A dialogue shows a file's name as text, where a notification would make links of it.
        client.onRequest(ShowMessageRequest.type, async ({ message, actions = [] }) => {
          return (await vscode.window.showWarningMessage("ldlens", { modal: true, detail: message }, ...actions)) ?? null;
        });
        this.changed.fire();
      }
    });
    await client.start();
    return client;
  }

  /** Returns all the settings under "ldlens". The server ignores those that are the extension's own. */
  private settings(): Record<string, unknown> {
    const values = vscode.workspace.getConfiguration().get<{ python: string }>("ldlens", { python: "" });
    return { ...values, python: values.python || this.selectedPython, trusted: vscode.workspace.isTrusted };
  }

  private async configure(): Promise<void> {
    const client = await this.client;
    await client.sendNotification(DidChangeConfigurationNotification.type, { settings: { ldlens: this.settings() } });
    this.changed.fire();
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
