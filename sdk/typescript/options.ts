/** Options, and their form on the wire. */

import type { Metadata } from "./components.ts";
import { encode } from "./output.ts";
import { register } from "./program.ts";
import type { AnyCluster, AnyComponent, AnyResource } from "./resource.ts";

/** The index of a resource among the program's. */
export const node = Symbol("node");

/** Options apply to a resource and to everything below it: lists add up, and the nearest value that is set wins. */
export interface Options {
  /** The component that this resource belongs to. */
  parent?: AnyComponent;
  /** Waits until these are ready, with all their children. */
  dependsOn?: readonly AnyResource[];
  /** Where the resource goes, if not to the stack's own cluster. */
  cluster?: AnyCluster;
  /** Refuses to delete or replace the resource. */
  protect?: boolean;
  /** Leaves the object in place when it leaves the stack. */
  retainOnDelete?: boolean;
  /** Paths, such as "spec.replicas", that are set on creation and then left alone. */
  ignoreChanges?: readonly string[];
  /** Paths whose change replaces the object. */
  replaceOnChanges?: readonly string[];
  timeouts?: Timeouts;
  /** Does not wait for readiness. */
  skipAwait?: boolean;
  /** Replaces the readiness rule, with conditions such as "condition=Ready". */
  waitFor?: readonly string[];
  /** Rolls a workload's Pods when one of these changes. */
  restartOn?: readonly AnyResource[];
  /** Change each object before it is planned. */
  transforms?: readonly Transform[];
  /** Takes over an object that exists already. */
  adopt?: boolean;
  /** Takes fields that another manager has applied. */
  forceConflicts?: boolean;
}

/** The longest waits, in seconds. */
export interface Timeouts {
  create?: number;
  update?: number;
  delete?: number;
}

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  [field: string]: unknown;
}

/** Gets an object and its own options, and may change both. Returns the object, or null to drop it. */
export type Transform = (object: Manifest, options: Options) => object | null | Promise<object | null>;

interface WireOptions extends Omit<Options, "dependsOn" | "restartOn" | "cluster"> {
  dependsOn?: number[];
  restartOn?: number[];
  cluster?: number;
}

export function indexOf(resource: AnyResource): number {
  const index = resource?.[node];
  if (typeof index !== "number") {
    throw new TypeError("the options name something that is not a resource");
  }
  return index;
}

export function encodeOptions({ parent: _, dependsOn, restartOn, cluster, transforms, ...plain }: Options): unknown {
  for (const [name, list] of Object.entries({ dependsOn, restartOn, transforms })) {
    if (list && !Array.isArray(list)) {
      throw new TypeError(`${name} takes a list: write ${name}: [...]`);
    }
  }
  return encode({
    ...plain,
    dependsOn: dependsOn?.map(indexOf),
    restartOn: restartOn?.map(indexOf),
    cluster: cluster && indexOf(cluster),
    transforms: transforms?.map(registerTransform),
  });
}

function decodeOptions({ dependsOn = [], restartOn = [], cluster, ...plain }: WireOptions): Options {
  const resource = (index: number) => ({ [node]: index });
  const options: Options = { ...plain, dependsOn: dependsOn.map(resource), restartOn: restartOn.map(resource) };
  return cluster === undefined ? options : { ...options, cluster: resource(cluster) as AnyCluster };
}

function registerTransform(transform: Transform): number {
  const declared = new TypeError("a transform must return the object, or null to drop it");
  return register(async (manifest: Manifest, given: WireOptions) => {
    const options = decodeOptions(given);
    const object = await transform(manifest, options);
    if (object === undefined) {
      throw declared;
    }
    return object === null ? null : { object: encode(object), options: encodeOptions(options) };
  });
}
