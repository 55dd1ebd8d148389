/** Runs a program, hands what it declared to the engine, and answers callbacks until the engine is done. */

import { readSync, writeSync } from "node:fs";
import { Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import { describe, userFrames } from "./failure.ts";
import { resolveImports } from "./imports.ts";
import { escaped } from "./output.ts";
import { program } from "./program.ts";

/** The version of the conversation with the engine. */
const PROTOCOL = 1;
/** The standard input that the engine gave, which carries both directions. The program gets an empty one. */
const CHANNEL = 0;

const exact = JSON as JSON & { rawJSON(text: string): object };

function send(message: object): void {
  const text = JSON.stringify(message, (_, value) => (typeof value === "bigint" ? exact.rawJSON(`${value}`) : value));
  const line = Buffer.from(`${text}\n`);
  for (let sent = 0; sent < line.length; ) {
    sent += writeSync(CHANNEL, line, sent);
  }
}

/** The engine's next line. An integer that a number cannot hold becomes a bigint. */
function receive<T>(): T {
  const chunks: Buffer[] = [];
  while (chunks.at(-1)?.at(-1) !== "\n".charCodeAt(0)) {
    const chunk = Buffer.allocUnsafe(1 << 16);
    chunks.push(chunk.subarray(0, readSync(CHANNEL, chunk) || process.exit()));
  }
  return JSON.parse(Buffer.concat(chunks).toString(), (_, value, { source = "" }: { source?: string } = {}) =>
    /^-?[0-9]{16,}$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value,
  );
}

function stop(error: unknown): never {
  send({ failure: describe(error) });
  process.exit(1);
}

/** Runs the program until it has nothing left to do, so that what it declares late is not missed. */
async function declareAll(entry: string): Promise<object> {
  let finished = false;
  const idle = new Promise((resolve) => process.once("beforeExit", resolve));
  import(pathToFileURL(entry).href).then(() => (finished = true), stop);
  await idle;
  if (!finished) {
    stop(new Error("the program awaits a promise that never settles"));
  }
  if (process.exitCode) {
    process.exit();
  }
  program.ended = true;
  return { nodes: program.nodes, exports: escaped([...program.exports]) };
}

async function serve(entry: string): Promise<never> {
  send({ protocol: PROTOCOL });
  program.invocation = receive();
  send({ result: await declareAll(entry) });
  process.on("SIGINT", () => {}); // An interrupted engine still finishes what it has started.
  for (;;) {
    const request = receive<{ callback: number; arguments: never[] }>();
    try {
      send({ result: await program.callbacks[request.callback]!(...request.arguments) });
    } catch (error) {
      send({ failure: describe(error) });
    }
  }
}

Error.stackTraceLimit = 1024; // Enough to reach the user's frames from the bottom of a deep value.
Object.defineProperty(process, "stdin", { get: () => Readable.from([]) });
program.locate = (above) => {
  const holder = { stack: "" };
  Error.captureStackTrace(holder, above as Function | undefined);
  return userFrames(holder.stack).next().value;
};
resolveImports();
process.on("uncaughtException", stop);
void serve(process.argv[2]!);
