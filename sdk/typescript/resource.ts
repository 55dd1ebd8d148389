/** Declares objects, patches, components and exports. */

import { encodeOptions, indexOf, type Manifest, node, type Options } from "./options.ts";
import { encode, lift, operation, setExpression } from "./output.ts";
import { checkRunning, program } from "./program.ts";
import type { Fields, Json, Output, Partly, Without } from "./types.ts";

declare const isCluster: unique symbol;

/** Anything that has been declared. */
export interface AnyResource {
  readonly [node]: number;
}

/** A Cluster, or a cluster that the program creates. */
export interface AnyCluster extends AnyResource {
  readonly [isCluster]: true;
}

/** A resource that has objects below it. */
export interface AnyComponent extends AnyResource {
  /** The objects below the component. */
  readonly resources: Output<Manifest[]>;
  /** An object below the component, by "name" or "namespace/name". A wrong name fails the plan. */
  get<T>(kind: Kind<T>, name: string): Resource<T>;
}

/** A declared T. Each of its properties is an Output. */
export type Resource<T> = Output<T> & AnyResource;
export type ComponentResource<T> = Output<T> & AnyComponent;

/** The class of a kind of Kubernetes object. An object with no metadata.name is given `name`. */
export interface Kind<T> {
  new (name: string, fields?: Fields<T>, options?: Options): Resource<T>;
  readonly apiVersion: string;
  readonly kind: string;
  /** This is never set. It only lets the compiler infer T. */
  readonly data?: T;
}

/** The class of something else that can be declared, such as a chart or a cluster. */
export type NodeKind<T, R> = new (name: string, fields: Fields<T>, options?: Options) => R;

export function declare(type: string, name: string, inputs: unknown, options: Options = {}, component?: { name: string }): number {
  checkRunning("a resource");
  if (typeof name !== "string") {
    throw new TypeError("a resource needs its name first");
  }
  const declared = { type, name: encode(name), inputs: encode(inputs), options: encodeOptions(options) };
  const parent = options.parent && indexOf(options.parent);
  return program.nodes.push({ ...declared, parent, source: program.locate(component), component: component?.name }) - 1;
}

export function resource<T>(index: number, members: object = {}): Resource<T> {
  return lift(operation("ref", index), { ...members, [node]: index }) as Resource<T>;
}

function child<T>(parent: AnyComponent, { apiVersion, kind }: Kind<T>, name: string): Resource<T> {
  return resource(declare("child", name, { apiVersion, kind, name }, { parent }));
}

/** The class for any apiVersion and kind. */
export function kind<T = Partial<Manifest>>(apiVersion: string, kind: string): Kind<T> {
  function create(name: string, fields?: object, options?: Options) {
    return resource(declare("object", name, { ...fields, apiVersion, kind }, options));
  }
  return Object.assign(create, { apiVersion, kind }) as unknown as Kind<T>;
}

/** The class for one of the engine's types of node. Generated code calls this. */
export function nodeKind<T, R, ReadOnly>(type: string, hasChildren = false): NodeKind<Without<T, ReadOnly>, R> {
  function create(name: string, fields: object = {}, options?: Options) {
    const get = <U>(kind: Kind<U>, name: string) => child(made as ComponentResource<unknown>, kind, name);
    const made: object = resource(declare(type, name, fields, options), hasChildren ? { get } : {});
    return made;
  }
  return create as unknown as NodeKind<Without<T, ReadOnly>, R>;
}

/** Declares some fields of an object that the stack does not own. Removing the patch restores them. */
export function patch<T>(of: Kind<T>, name: string, fields: NoInfer<Fields<Partly<T>>>, options?: Options): Resource<T> {
  return resource(declare("patch", name, { ...fields, apiVersion: of.apiVersion, kind: of.kind }, options));
}

/** Refers to an existing object, by "name" or "namespace/name", and leaves it alone. */
export function read<T>({ apiVersion, kind }: Kind<T>, name: string, options?: Options): Resource<T> {
  const slash = name.indexOf("/");
  const metadata = { name: name.slice(slash + 1), namespace: slash < 0 ? undefined : name.slice(0, slash) };
  return resource(declare("read", name, { apiVersion, kind, metadata }, options));
}

/** Whether the object that a transform got is of this kind. */
export function is<T>(object: Manifest, kind: Kind<T>): object is Manifest & T {
  return object.apiVersion === kind.apiVersion && object.kind === kind.kind;
}

/** A component of your own: extend it, and give what it declares the option `parent: this`. */
export class Component implements AnyComponent {
  readonly [node]: number;
  readonly resources: Output<Manifest[]>;

  constructor(name: string, options?: Options) {
    this[node] = declare("group", name, {}, options, new.target);
    this.resources = resource<{ resources: Manifest[] }>(this[node]).resources;
    setExpression(this, operation("ref", this[node]));
  }

  get<T>(kind: Kind<T>, name: string): Resource<T> {
    return child(this, kind, name);
  }
}

/** Makes a value one of the stack's outputs. */
export function exportValue(name: string, value: Json): void {
  checkRunning("an export");
  if (program.exports.has(name)) {
    throw new Error(`the output ${JSON.stringify(name)} is exported twice`);
  }
  program.exports.set(name, encode(value));
}
