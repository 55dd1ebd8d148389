/** Outputs at run time: proxies that stand for expressions, and the form in which the engine reads values. */

import { register } from "./program.ts";
import type { Json, Output, Resolved } from "./types.ts";

const MARKER = "$kw";
const MAX_DEPTH = 256;
const INDEX = /^(0|-?[1-9][0-9]{0,8})$/;

const expressions = new WeakMap<object, unknown>();

export function operation(...parts: unknown[]): object {
  return { [MARKER]: parts };
}

function refuse(): never {
  throw new TypeError(
    "an Output has no value while the program runs, so it cannot be turned into text, spread, looped over or " +
      "changed. Use kubewright's interpolate or toJSON, or its apply method.",
  );
}

/** The Output of an expression, with `members` of its own. */
export function lift<T>(expression: unknown, members: object = {}): Output<T> {
  const at = (key: string | number) => lift(operation("get", expression, key));
  const output: object = new Proxy(members, {
    get(_, key) {
      if (Object.hasOwn(members, key)) {
        return Reflect.get(members, key);
      }
      switch (key) {
        case "apply":
          return (f: (value: unknown) => unknown) => {
            const callback = register(async (value: unknown) => encode(await f(value)));
            return lift(operation("call", callback, expression));
          };
        case "or":
          return (fallback: unknown) => lift(operation("default", expression, encode(fallback)));
        case "at":
          return at;
        case "as":
          return () => output;
        case "then":
          return undefined;
        case "toJSON":
        case "toString":
        case "valueOf":
        case Symbol.toPrimitive:
        case Symbol.iterator:
          return refuse;
      }
      return typeof key === "symbol" ? undefined : at(INDEX.test(key) ? Number(key) : key);
    },
    ownKeys: refuse,
    set: refuse,
  });
  setExpression(output, expression);
  return output as Output<T>;
}

export function setExpression(value: object, expression: unknown): void {
  expressions.set(value, expression);
}

/** Copies a value into the form that the engine reads. Fields that are undefined are left out. */
export function encode(value: unknown, depth = 0): unknown {
  if (depth > MAX_DEPTH) {
    throw new TypeError(`a value holds itself, or is nested more than ${MAX_DEPTH} deep`);
  }
  if (typeof value === "string") {
    return text(value);
  }
  if (value === null || typeof value === "boolean" || typeof value === "bigint" || Number.isFinite(value)) {
    return value;
  }
  if (typeof value !== "object") {
    throw new TypeError(`${typeof value === "function" ? "a function" : String(value)} is not a JSON value`);
  }
  if (expressions.has(value)) {
    return expressions.get(value);
  }
  if (Array.isArray(value)) {
    return Array.from(value, (item) => encode(item, depth + 1));
  }
  const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (type !== "Object") {
    throw new TypeError(`a ${type} is not a JSON value. ${type === "Promise" ? "Await" : "Convert"} it first.`);
  }
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return escaped(entries.map(([key, item]) => [text(key), encode(item, depth + 1)]));
}

/** Builds a map. One that has the key "$kw" is wrapped, so that the engine does not read it as an expression. */
export function escaped(entries: [string, unknown][]): object {
  return entries.some(([key]) => key === MARKER) ? operation("map", ...entries) : Object.fromEntries(entries);
}

function text(value: string): string {
  if (/\p{Surrogate}/u.test(value)) {
    throw new TypeError("a string holds half of a surrogate pair. Encode binary data as base64.");
  }
  return value;
}

/** One Output of a list or an object that holds several. */
export function all<const T extends object>(values: T): Output<Resolved<T>> {
  return lift(encode(values));
}

/** A template whose values may be Outputs: strings are put in as they are, anything else as JSON. */
export function interpolate(texts: TemplateStringsArray, ...values: Json[]): Output<string> {
  const parts = texts.flatMap((piece, index) => (index < values.length ? [piece, values[index]] : [piece]));
  return lift(operation("concat", ...parts.map((part) => encode(part))));
}

/** A value as compact JSON with sorted keys. */
export function toJSON(value: Json): Output<string> {
  return lift(operation("json", encode(value)));
}

/** Masks a value, and all that is derived from it, wherever it is shown. */
export function secret<T extends Json>(value: T): Output<Resolved<T>> {
  return lift(operation("secret", encode(value), true));
}

/** Lifts the mask of `secret`. */
export function unsecret<T extends Json>(value: T): Output<Resolved<T>> {
  return lift(operation("secret", encode(value), false));
}
