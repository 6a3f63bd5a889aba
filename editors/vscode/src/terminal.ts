// Explains the commands that fail in a terminal. Their output goes to the server alone, and is never written anywhere.
import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";
import { applyFix, reveal, unlinked } from "./actions";
import type { Cause, Failure, Typed } from "./protocol";
import type { Server } from "./server";
import type { Views } from "./views";

/** A load error ends a command, so the end of the output is enough. */
const keptCharacters = 64 * 1024;
const keptCommands = 100;
/** These exit statuses mean success, and that the user pressed Ctrl+C. */
const quietStatuses = [0, 130];

interface Session {
  /** The commands that did their work, some of which will have set variables. */
  earlier: Typed[];
  /** The latest failure that has a cause. */
  failure?: Failure;
}

interface ErrorLink extends vscode.TerminalLink {
  failure: Failure;
}

function remember(session: Session, typed: Typed): void {
  session.earlier = [...session.earlier, typed].slice(-keptCommands);
}

function isWatched(): boolean {
  return vscode.workspace.getConfiguration("ldlens").get<boolean>("terminal", true);
}

async function tailOf(output: AsyncIterable<string>): Promise<string> {
  let tail = "";
  for await (const chunk of output) {
    tail += chunk;
    if (tail.length > 2 * keptCharacters) {
      tail = tail.slice(-keptCharacters);
    }
  }
  return tail;
}

/** Removes colours, and the marks that shell integration puts round a command. */
function plainText(output: string): string {
  return stripVTControlCharacters(output.replace(/\x1b\][^\x07\x1b]*(\x07|\x1b\\)/g, "")).replace(/\r+\n?/g, "\n");
}

function folderOf(cwd: vscode.Uri | undefined): string | undefined {
  return cwd && vscode.Uri.file(cwd.path).toString();
}

export class Terminals implements vscode.TerminalLinkProvider<ErrorLink> {
  private readonly sessions = new WeakMap<vscode.Terminal, Session>();
  private readonly outputs = new WeakMap<vscode.TerminalShellExecution, Promise<string>>();
  private readonly item = vscode.window.createStatusBarItem("ldlens.failure", vscode.StatusBarAlignment.Left);
  /** The cause that was last announced. If it comes again, only the status bar says so. */
  private announced = "";

  constructor(context: vscode.ExtensionContext, private readonly server: Server, private readonly views: Views) {
    this.item.name = "ldlens Terminal Failure";
    this.item.text = "$(lightbulb) Why did it fail?";
    context.subscriptions.push(
      this.item,
      vscode.window.registerTerminalLinkProvider(this),
      vscode.window.onDidStartTerminalShellExecution(({ execution }) => {
        if (isWatched()) {
          this.outputs.set(execution, tailOf(execution.read()));
        }
      }),
      vscode.window.onDidEndTerminalShellExecution((event) => this.ended(event)),
      vscode.window.onDidCloseTerminal(() => {
        this.withdraw();
      }),
    );
  }

  async provideTerminalLinks({ line, terminal }: vscode.TerminalLinkContext): Promise<ErrorLink[]> {
    if (!isWatched()) {
      return [];
    }
    // After a failure here, as while the server restarts, VS Code would never again show any link on the line.
    const { text: error } = await this.server.execute("findError", { text: line }).catch(() => ({ text: "" }));
    const startIndex = line.indexOf(error);
    if (error === "" || startIndex < 0) {
      return [];
    }
    return [Object.assign(new vscode.TerminalLink(startIndex, error.length, "Explain with ldlens"), { failure: this.failureWith(line, terminal) })];
  }

  handleTerminalLink({ failure }: ErrorLink): void {
    this.views.open({ kind: "explain", ...failure });
  }

  /** Returns what is known of how a terminal came to print some text. No text stands for its latest failure. */
  failureWith(text: string, terminal: vscode.Terminal): Failure {
    const { failure } = this.sessionOf(terminal);
    if (failure?.text === "") {
      return { ...failure, text };
    }
    return failure?.text.includes(text.trim()) ? failure : { text, uri: folderOf(terminal.shellIntegration?.cwd) };
  }

  private sessionOf(terminal: vscode.Terminal): Session {
    const session = this.sessions.get(terminal) ?? { earlier: [] };
    this.sessions.set(terminal, session);
    return session;
  }

  private async ended({ terminal, execution, exitCode }: vscode.TerminalShellExecutionEndEvent): Promise<void> {
    const output = this.outputs.get(execution);
    this.outputs.delete(execution);
    if (output === undefined || exitCode === undefined) {
      return;
    }
    const session = this.sessionOf(terminal);
    const typed = { command: execution.commandLine.value, uri: folderOf(execution.cwd) };
    if (quietStatuses.includes(exitCode)) {
      remember(session, typed);
      if (session.failure?.command === typed.command) {
        session.failure = undefined;
        this.withdraw();
      }
      return;
    }
    // VS Code often misses the output of a command that ends at once. The server then examines the command itself.
    const failure = { ...typed, earlier: session.earlier, text: plainText(await output).trim() };
    if (failure.text === "") {
      remember(session, typed); // a sourced file that ends in a false test fails without a word, and has set its variables
    }
    const cause = (await this.server.execute("terminal", failure)).causes.find(({ ofBuild }) => !ofBuild);
    if (cause !== undefined) {
      session.earlier = session.earlier.filter((earlier) => earlier !== typed); // it would take the blame for later failures
      session.failure = failure;
      await this.offer(cause, failure);
    }
  }

  private withdraw(): void {
    this.item.hide();
    this.item.command = undefined;
    this.announced = "";
  }

  private async offer(cause: Cause, failure: Failure): Promise<void> {
    const request = { kind: "explain", ...failure } as const;
    const message = cause.where === "" ? cause.message : `${cause.where}: ${cause.message}`;
    this.item.tooltip = message;
    this.item.command = { title: "Explain", command: "ldlens.openPage", arguments: [request] };
    this.item.show();
    if (message === this.announced) {
      return;
    }
    this.announced = message;
    const fix = cause.fix?.fix;
    const choices = [
      fix !== undefined && { title: cause.safe ? "Fix" : "Apply", run: () => applyFix(this.server, request, fix) },
      cause.line !== undefined && { title: "Go to Line", run: () => reveal(cause) },
      { title: "Explain", run: () => vscode.commands.executeCommand("ldlens.openPage", request) },
    ].filter((choice) => choice !== false);
    const text = cause.fix === undefined ? message : `${message}. ${cause.safe ? "Fix" : "Suggestion"}: ${cause.fix.text}`;
    await (await vscode.window.showInformationMessage(unlinked(text), ...choices))?.run();
  }
}

/** Returns the terminal's selection, which an extension can reach only through the clipboard. */
export async function terminalSelection(): Promise<string> {
  const { clipboard } = vscode.env;
  const before = await clipboard.readText();
  await clipboard.writeText("");
  try {
    await vscode.commands.executeCommand("workbench.action.terminal.copySelection");
    return await clipboard.readText();
  } finally {
    await clipboard.writeText(before);
  }
}
