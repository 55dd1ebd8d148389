/** Makes Node find modules as the compiler does, and the SDK with nothing installed. */

import { readFileSync, statSync } from "node:fs";
import { registerHooks, stripTypeScriptTypes } from "node:module";

export function resolveImports(): void {
  registerHooks({
    resolve(specifier, context, next) {
      const parentURL = context.parentURL ?? "";
      if (/^kubewright(\/|$)/.test(specifier)) {
        const url = new URL(`./${specifier.slice("kubewright/".length) || "index"}.ts`, import.meta.url);
        return isFile(url) ? next(url.href, context) : missing(specifier, parentURL);
      }
      if (!parentURL.startsWith("file:") || (isInstalled(parentURL) && !parentURL.endsWith(".ts"))) {
        return next(specifier, context);
      }
      try {
        return next(/^\.\.?(\/|$)/.test(specifier) ? withExtension(specifier, parentURL) : specifier, context);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === "ERR_MODULE_NOT_FOUND") {
          missing(specifier, parentURL);
        }
        throw error;
      }
    },
    // Node strips no types in node_modules, where a library of components or of generated types may be.
    load(url, context, next) {
      if (!isInstalled(url) || !url.endsWith(".ts")) {
        return next(url, context);
      }
      const source = stripTypeScriptTypes(readFileSync(new URL(url), "utf8"));
      return { format: "module", source, shortCircuit: true };
    },
  });
}

function isInstalled(url: string): boolean {
  return url.startsWith("file:") && url.includes("/node_modules/");
}

function withExtension(specifier: string, parentURL: string): string {
  const stem = specifier.replace(/\.js$/, "");
  const candidates = [specifier, `${stem}.ts`, `${stem}.js`, `${specifier}/index.ts`];
  return candidates.find((candidate) => isFile(new URL(candidate, parentURL))) ?? specifier;
}

function isFile(url: URL): boolean {
  return statSync(url, { throwIfNoEntry: false })?.isFile() ?? false;
}

/** Throws an error for a missing module. Node's own error names neither the line nor the remedy. */
function missing(specifier: string, parentURL: string): never {
  const remedy = /^(\.|\/|kubewright\/)/.test(specifier) ? "" : ". If package.json lists it, run `npm install`.";
  const error = new Error(`cannot find the module ${JSON.stringify(specifier)}${remedy}`);
  const lines = readFileSync(new URL(parentURL), "utf8").split("\n");
  const index = lines.findIndex((line) => line.split(/["']/).includes(specifier));
  error.stack = `${parentURL}:${Math.max(index, 0) + 1}`;
  throw error;
}
