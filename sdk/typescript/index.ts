/** Declares Kubernetes objects for the kubewright command, which plans and applies them. */

export { config, project, stack } from "./config.ts";
export { all, interpolate, secret, toJSON, unsecret } from "./output.ts";
export type { Manifest, Options, Timeouts, Transform } from "./options.ts";
export { Component, exportValue as export, is, kind, nodeKind, patch, read } from "./resource.ts";
export type { AnyCluster, AnyComponent, AnyResource, ComponentResource, Kind, NodeKind, Resource } from "./resource.ts";
export { StackReference, type StackLocation } from "./stack-reference.ts";
export type { Deferred, Fields, Input, Json, Output, Quantity, Resolved } from "./types.ts";
// Generated, from the functions above.
export * from "./components.ts";
