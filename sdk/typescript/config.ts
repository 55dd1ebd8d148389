/** The stack's settings, as `kubewright config set` records them. */

import { lift, operation, secret } from "./output.ts";
import { program } from "./program.ts";
import type { Output } from "./types.ts";

function invocation() {
  if (!program.invocation) {
    throw new Error("This is a kubewright program. Run it with `kubewright plan` or `kubewright up`.");
  }
  return program.invocation;
}

/** The project's name. */
export function project(): string {
  return invocation().project;
}

/** The stack's name. */
export function stack(): string {
  return invocation().stack;
}

function settings(): Record<string, unknown[]> {
  const { readings } = invocation();
  if (!readings) {
    throw new Error("the project's SDK is newer than this kubewright. Upgrade kubewright, or run `kubewright sdk`.");
  }
  return readings;
}

function setting<T>(name: string, type: string, fallback?: T): T {
  const readings = settings();
  const quoted = JSON.stringify(name);
  if (invocation().secrets.includes(name)) {
    throw new Error(`the setting ${quoted} is secret. Read it with config.secret.`);
  }
  if (!Object.hasOwn(readings, name)) {
    if (fallback === undefined) {
      throw new Error(`the stack "${stack()}" has no setting ${quoted}. Set it with \`kubewright config set\`.`);
    }
    return fallback;
  }
  const value = readings[name]?.find((reading) => typeof reading === type && reading !== null);
  if (value === undefined) {
    throw new Error(`the setting ${quoted} has the wrong type: it is not of type ${type}`);
  }
  return value as T;
}

/** A setting with no fallback must be set. */
export const config = {
  string: (name: string, fallback?: string) => setting(name, "string", fallback),
  number: (name: string, fallback?: number) => setting(name, "number", fallback),
  boolean: (name: string, fallback?: boolean) => setting(name, "boolean", fallback),
  /** A list or a map, taken to be a T. */
  object: <T extends object>(name: string, fallback?: T) => setting(name, "object", fallback),
  /** The engine reads a secret setting, and masks it and all that is derived from it. */
  secret: (name: string): Output<string> =>
    Object.hasOwn(settings(), name)
      ? secret(setting<string>(name, "string"))
      : lift(operation("config", name)),
};
