/** The outputs of another stack. */

import { node, type Options } from "./options.ts";
import { operation, setExpression } from "./output.ts";
import { type AnyCluster, type AnyResource, declare, resource } from "./resource.ts";
import type { Input, Output } from "./types.ts";

/** Where the other stack is. Its name, namespace and cluster are by default the same as this stack's. */
export interface StackLocation {
  stack?: Input<string>;
  namespace?: Input<string>;
  cluster?: AnyCluster;
  /** The other project's `state:` setting, if it has one. */
  state?: Input<string>;
}

/** Reads what another stack's last `up` exported. Its secret outputs stay secret. */
export class StackReference implements AnyResource {
  readonly [node]: number;
  readonly outputs: Output<{ [name: string]: unknown }>;

  constructor(project: string, { cluster, ...location }: StackLocation = {}, options: Options = {}) {
    this[node] = declare("stackReference", project, location, { ...options, cluster: cluster ?? options.cluster });
    this.outputs = resource<{ outputs: { [name: string]: unknown } }>(this[node]).outputs;
    setExpression(this, operation("ref", this[node]));
  }

  /** One output. If the stack lacks it the plan fails, unless it is given `or`. */
  output<T = string>(name: string): Output<T> {
    return this.outputs.at(name) as Output<T>;
  }
}
