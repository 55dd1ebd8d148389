package kubewright

import "time"

// Options apply to a resource and to everything below it: lists add up, and the nearest value that is set wins.
type Options struct {
	// Parent is the component that this resource belongs to.
	Parent AnyComponent
	// DependsOn waits until these are ready, with all their children.
	DependsOn []Resource
	// Cluster is where the resource goes, if not to the stack's own cluster.
	Cluster AnyCluster
	// Protect refuses to delete or replace the resource.
	Protect Flag
	// RetainOnDelete leaves the object in place when it leaves the stack.
	RetainOnDelete Flag
	// IgnoreChanges are paths, such as "spec.replicas", that are set on creation and then left alone.
	IgnoreChanges []string
	// ReplaceOnChanges are paths whose change replaces the object.
	ReplaceOnChanges []string
	// Timeouts bound the waits.
	Timeouts Timeouts
	// SkipAwait does not wait for readiness.
	SkipAwait Flag
	// WaitFor replaces the readiness rule, with conditions such as "condition=Ready".
	WaitFor []string
	// RestartOn rolls a workload's Pods when one of these changes.
	RestartOn []Resource
	// Transforms change each object before it is planned.
	Transforms []Transform
	// Adopt takes over an object that exists already.
	Adopt Flag
	// ForceConflicts takes fields that another manager has applied.
	ForceConflicts Flag
}

// Flag is a [Bool], or nil to inherit the parent's.
type Flag interface{ flag() }

func (Bool) flag() {}

// Timeouts are the longest waits. Zero keeps the default.
type Timeouts struct{ Create, Update, Delete time.Duration }

// Transform gets an object and its own options, and may change both. It returns the object, or nil to drop it.
type Transform func(object Object, options *Options) Object

// wireOptions are Options as the engine reads and writes them.
type wireOptions struct {
	DependsOn        []int              `json:"dependsOn,omitempty"`
	Cluster          *int               `json:"cluster,omitempty"`
	Protect          JSON               `json:"protect,omitempty"`
	RetainOnDelete   JSON               `json:"retainOnDelete,omitempty"`
	IgnoreChanges    []string           `json:"ignoreChanges,omitempty"`
	ReplaceOnChanges []string           `json:"replaceOnChanges,omitempty"`
	Timeouts         map[string]float64 `json:"timeouts,omitempty"`
	SkipAwait        JSON               `json:"skipAwait,omitempty"`
	WaitFor          []string           `json:"waitFor,omitempty"`
	RestartOn        []int              `json:"restartOn,omitempty"`
	Transforms       []int              `json:"transforms,omitempty"`
	Adopt            JSON               `json:"adopt,omitempty"`
	ForceConflicts   JSON               `json:"forceConflicts,omitempty"`
}

func (t *Timeouts) byName() map[string]*time.Duration {
	return map[string]*time.Duration{"create": &t.Create, "update": &t.Update, "delete": &t.Delete}
}

func (o Options) encoded() JSON {
	w := wireOptions{
		DependsOn: each(o.DependsOn, Resource.node), RestartOn: each(o.RestartOn, Resource.node),
		Protect: o.Protect, RetainOnDelete: o.RetainOnDelete, SkipAwait: o.SkipAwait,
		Adopt: o.Adopt, ForceConflicts: o.ForceConflicts,
		IgnoreChanges: each(o.IgnoreChanges, text), ReplaceOnChanges: each(o.ReplaceOnChanges, text),
		WaitFor: each(o.WaitFor, text), Transforms: each(o.Transforms, Transform.registered),
		Timeouts: map[string]float64{},
	}
	if o.Cluster != nil {
		node := o.Cluster.node()
		w.Cluster = &node
	}
	for name, timeout := range o.Timeouts.byName() {
		if *timeout != 0 {
			w.Timeouts[name] = timeout.Seconds()
		}
	}
	return w
}

func (w wireOptions) decoded() *Options {
	resource := func(node int) Resource { return bound[Handle](operation("ref", node)) }
	flag := func(value JSON) Flag {
		if set, ok := value.(bool); ok {
			return Bool(set)
		}
		return nil
	}
	o := &Options{
		DependsOn: each(w.DependsOn, resource), RestartOn: each(w.RestartOn, resource),
		Protect: flag(w.Protect), RetainOnDelete: flag(w.RetainOnDelete), SkipAwait: flag(w.SkipAwait),
		Adopt: flag(w.Adopt), ForceConflicts: flag(w.ForceConflicts),
		IgnoreChanges: w.IgnoreChanges, ReplaceOnChanges: w.ReplaceOnChanges, WaitFor: w.WaitFor,
	}
	if w.Cluster != nil {
		o.Cluster = bound[ClusterHandle](operation("ref", *w.Cluster))
	}
	for name, timeout := range o.Timeouts.byName() {
		*timeout = time.Duration(w.Timeouts[name] * float64(time.Second))
	}
	return o
}

func (transform Transform) registered() int {
	return register(func(arguments []JSON) JSON {
		given, _ := convert[wireOptions](arguments[1]) // This cannot fail, since the engine sent these options.
		options := given.decoded()
		object := transform(arguments[0].(Object), options)
		if object == nil {
			return nil
		}
		return Object{"object": encode(object), "options": options.encoded()}
	})
}

func each[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}
