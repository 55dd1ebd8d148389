/** Errors as the engine shows them: a message and the user's own frames. */

import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

interface Frame {
  file: string;
  line: number;
  function: string;
}

const MAX_FRAMES = 20;
const SDK_URL = new URL(".", import.meta.url).href;
// Matches a stack frame, or the line in which Node gives the position of a syntax error.
const FRAME_LINE = /^(?: {4}at (?:async )?(?:(.+?) \()?)?(file:\S+?):(\d+)(?::\d+)?\)?$/gm;

export function* userFrames(stack: string): Generator<Frame, undefined> {
  for (const [, name = "", url = "", line] of stack.matchAll(FRAME_LINE)) {
    if (!url.startsWith(SDK_URL) && !url.includes("/node_modules/")) {
      yield { file: fileURLToPath(url), line: Number(line), function: name };
    }
  }
}

export function describe(error: unknown): { message: string; frames: Frame[] } {
  if (!(error instanceof Error)) {
    return { message: `the program threw ${inspect(error)}`, frames: [] };
  }
  const message = error.name === "Error" ? error.message : `${error.name}: ${error.message}`;
  return { message, frames: [...userFrames(error.stack ?? "")].slice(0, MAX_FRAMES) };
}
