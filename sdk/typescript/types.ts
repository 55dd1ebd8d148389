/** Inputs and Outputs as types. Generated code describes plain data, and these derive the rest. */

declare const holds: unique symbol;
declare const quantity: unique symbol;

/** Free-form JSON, any part of which may be an Output. */
export type Json = string | number | bigint | boolean | null | object;

/** An amount such as "500m". It is written as a string or a number, and read as a string. */
export type Quantity = string & { readonly [quantity]?: true };

/** A T that the engine finds out later. */
export interface Deferred<T> {
  readonly [holds]: T;
}

interface Operations<T> extends Deferred<T> {
  /** Derives an Output by calling `f` on the value. `f` cannot declare resources. */
  apply<U>(f: (value: T) => U | Promise<U>): Output<Resolved<U>>;
  /** The value, or `fallback` where that is absent or null. */
  or(fallback: Input<T>): Output<T>;
  /** A field, key or index, also one with the name of these methods. Negative indexes count from the end. */
  at<K extends KeyOf<T>>(key: K): Output<K extends keyof T ? Present<T[K]> : unknown>;
  /** The same value, taken to be a U. */
  as<U extends T>(): Output<U>;
}

type KeyOf<T> = unknown extends T ? string | number : [T] extends [readonly unknown[]] ? number : keyof T;
type Present<T> = unknown extends T ? unknown : NonNullable<T>;
type NotLifted = keyof Operations<unknown> | "then" | "toJSON" | "toString" | "valueOf";

type Lifted<T> = unknown extends T
  ? { readonly [key: string | number]: Output<unknown> }
  : [T] extends [string | number | bigint | boolean]
    ? unknown
    : [T] extends [readonly (infer Item)[]]
      ? { readonly [index: number]: Output<Present<Item>> }
      : { readonly [K in keyof T as Exclude<K, NotLifted>]-?: Output<Present<T[K]>> };

/** A value that the engine finds out later. Each of its properties is an Output too. */
export type Output<T> = Operations<T> & Lifted<T>;

/** A T, any part of which may be an Output. */
export type Input<T> = unknown extends T ? Json | undefined : Literal<T> | Deferred<Widened<T>>;

/** The fields of a T as Inputs. One that is optional may also be an explicit null. */
export type Fields<T> = { readonly [K in keyof T]: Input<T[K]> | (undefined extends T[K] ? null : never) };

type Literal<T> = T extends string
  ? typeof quantity extends keyof T
    ? string | number
    : T
  : T extends number
    ? number extends T
      ? number | bigint
      : T
    : T extends readonly (infer Item)[]
      ? readonly Input<Item>[]
      : T extends object
        ? Fields<T>
        : T;

/** An Output of any string may go where only some are allowed: the cluster checks it. */
type Widened<T> = T extends string ? string : T extends number ? number : T;

/** A T with every field optional, at any depth. */
export type Partly<T> = T extends string | number | boolean
  ? T
  : T extends readonly (infer Item)[]
    ? Partly<Item>[]
    : unknown extends T
      ? unknown
      : { [K in keyof T]?: Partly<T[K]> };

export type Without<T, Keys> = { [K in keyof T as Exclude<K, Keys>]: T[K] };

/** A T with each Output in it replaced by its value. */
export type Resolved<T> =
  T extends Deferred<infer Value>
    ? Value
    : T extends string | number | boolean
      ? T
      : T extends object
        ? { -readonly [K in keyof T]: Resolved<T[K]> }
        : T;
