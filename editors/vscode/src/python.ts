import * as vscode from "vscode";

/** The part of the Python extension's interface that tells which interpreter the user has selected. */
interface PythonApi {
  environments: {
    getActiveEnvironmentPath(): { path: string };
    resolveEnvironment(path: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
    onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

/** Reports the selected interpreter, once a Python file has been opened and whenever it changes. */
export function followInterpreter(context: vscode.ExtensionContext, report: (path: string) => void): void {
  let following = false;
  const follow = async ({ languageId }: vscode.TextDocument) => {
    const extension = vscode.extensions.getExtension<PythonApi>("ms-python.python");
    if (following || languageId !== "python" || extension === undefined) {
      return;
    }
    following = true;
    const { environments } = await extension.activate();
    const update = async () => {
      const selected = await environments.resolveEnvironment(environments.getActiveEnvironmentPath());
      report(selected?.executable.uri?.fsPath ?? "");
    };
    context.subscriptions.push(environments.onDidChangeActiveEnvironmentPath(update));
    await update();
  };
  context.subscriptions.push(vscode.workspace.onDidOpenTextDocument(follow));
  void Promise.all(vscode.workspace.textDocuments.map(follow));
}
