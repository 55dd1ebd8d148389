package kubewright

import "strings"

// Kind is a struct that describes something to declare. H is the struct of Outputs that declaring it gives.
type Kind[H any] interface{ ResourceType() Type[H] }

// Type tells the engine what a [Kind] is. Generated code makes these.
type Type[H any] struct{ Node, APIVersion, Kind, class string }

// Resource is anything that has been declared.
type Resource interface{ node() int }

// Handle is the part that all resources share. As an Output, it is the whole object.
type Handle struct{ Whole[Object] }

// ComponentHandle is the part that all components share.
type ComponentHandle struct {
	Handle
	// Resources are the objects below the component.
	Resources ListOutput[Object, Output[Object]] `kw:"resources"`
}

// ClusterHandle is the part that all clusters share.
type ClusterHandle struct{ Handle }

// AnyComponent is a resource that has objects below it.
type AnyComponent interface {
	Resource
	isComponent()
}

// AnyCluster is a [Cluster] or a cluster that the program creates.
type AnyCluster interface {
	Resource
	isCluster()
}

func (ComponentHandle) isComponent() {}
func (ClusterHandle) isCluster()     {}

func (h Handle) node() int {
	at := h.wire().(*expression)
	for at.Parts[0] == "get" {
		at = at.Parts[1].(*expression)
	}
	return at.Parts[1].(int)
}

// New declares an object, a component or a cluster. An object with no metadata.name is given this name.
func New[H any](name string, kind Kind[H], options ...Options) *H {
	t := kind.ResourceType()
	return t.declare(t.Node, name, t.inputs(kind), options)
}

// Patch declares some fields of an object that the stack does not own. Removing the patch restores them.
func Patch[H any](name string, fields Kind[H], options ...Options) *H {
	t := objectType(fields)
	return t.declare("patch", name, t.inputs(fields), options)
}

// Read refers to an existing object, by "name" or "namespace/name", and leaves it alone.
func Read[K Kind[H], H any](name string, options ...Options) *H {
	return read(typeOf[K](), name, options)
}

// ReadCustom is [Read] for a kind that has no generated type.
func ReadCustom(apiVersion, kind, name string, options ...Options) *CustomResourceOutput {
	return read(Type[CustomResourceOutput]{APIVersion: apiVersion, Kind: kind}, name, options)
}

// Get refers to an object below a component, by "name" or "namespace/name". A wrong name fails the plan.
func Get[K Kind[H], H any](component AnyComponent, name string) *H {
	return child(typeOf[K](), component, name)
}

// GetCustom is [Get] for a kind that has no generated type.
func GetCustom(component AnyComponent, apiVersion, kind, name string) *CustomResourceOutput {
	return child(Type[CustomResourceOutput]{APIVersion: apiVersion, Kind: kind}, component, name)
}

func read[H any](t Type[H], name string, options []Options) *H {
	metadata := Object{"name": name}
	if namespace, rest, qualified := strings.Cut(name, "/"); qualified {
		metadata = Object{"namespace": namespace, "name": rest}
	}
	return t.declare("read", name, t.inputs(Object{"metadata": metadata}), options)
}

func child[H any](t Type[H], component AnyComponent, name string) *H {
	return t.declare("child", name, t.inputs(Object{"name": name}), []Options{{Parent: component}})
}

func objectType[H any](kind Kind[H]) Type[H] {
	t := kind.ResourceType()
	if t.Node != "object" {
		fail("%T is not a Kubernetes object", kind)
	}
	return t
}

func typeOf[K Kind[H], H any]() Type[H] {
	var kind K
	t := objectType(kind)
	if t.Kind == "" {
		fail("a CustomResource needs its apiVersion and kind: use GetCustom or ReadCustom")
	}
	return t
}

func (t Type[H]) inputs(fields JSON) JSON {
	inputs := encode(fields)
	if t.Kind == "" {
		return inputs
	}
	if object, plain := inputs.(Object); plain {
		object["apiVersion"], object["kind"] = t.APIVersion, t.Kind
		return object
	}
	return operation(append(inputs.(*expression).Parts, []JSON{"apiVersion", t.APIVersion}, []JSON{"kind", t.Kind})...)
}

func (t Type[H]) declare(nodeType, name string, inputs JSON, given []Options) *H {
	var options Options
	if len(given) > 1 {
		fail("give at most one Options")
	} else if len(given) == 1 {
		options = given[0]
	}
	node := Object{"type": nodeType, "name": text(name), "inputs": inputs, "options": options.encoded()}
	if t.class != "" {
		node["component"] = text(t.class)
	}
	if options.Parent != nil {
		node["parent"] = options.Parent.node()
	}
	if frames := userFrames(1); len(frames) > 0 {
		node["source"] = frames[0]
	}
	var index int
	updateProgram("a resource", func() {
		index, program.nodes = len(program.nodes), append(program.nodes, node)
	})
	return bound[H](operation("ref", index))
}

// Component is a component of your own. Its children share its options, and can be depended on together.
type Component struct {
	// Class is what kubewright calls it, as in "Backend/api". It may be left out.
	Class string `json:"-"`
}

// ResourceType lets [New] declare it.
func (c Component) ResourceType() Type[ComponentHandle] {
	return Type[ComponentHandle]{Node: "group", class: c.Class}
}
