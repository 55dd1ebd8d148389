/** Everything that has been declared. */

type Callback = (...values: never[]) => unknown;

interface Invocation {
  project: string;
  stack: string;
  /** All that each setting can stand for. The first of the type that the program asks for is its value. */
  readings?: Record<string, unknown[]>;
  secrets: string[];
}

export const program = {
  /** The project, stack and settings that the engine sent. */
  invocation: undefined as Invocation | undefined,
  nodes: [] as object[],
  exports: new Map<string, unknown>(),
  callbacks: [] as Callback[],
  ended: false,
  /** The user's line that is running, leaving out the frames from `above` up. */
  locate: (_above?: object): object | undefined => undefined,
};

/** Stores a callback and returns the number by which the engine calls it. */
export function register(callback: Callback): number {
  return program.callbacks.push(callback) - 1;
}

export function checkRunning(what: string): void {
  if (program.ended) {
    throw new Error(`${what} cannot be declared in a callback: the plan is made by then`);
  }
}
