package kubewright

// StackReference reads what another stack's last `up` exported. Its secret outputs stay secret.
// The name that [New] is given is the other project's. Options.Cluster says which cluster that stack is in.
type StackReference struct {
	// Stack is by default the name of this stack.
	Stack Input[string] `kw:"stack"`

	// Namespace is by default that of this stack.
	Namespace Input[string] `kw:"namespace"`

	// State is the other project's `state:` setting, if it has one.
	State Input[string] `kw:"state"`

	// Extra is laid over the fields above.
	Extra Object `extra:""`
}

// StackReferenceOutput is what becomes of [StackReference].
type StackReferenceOutput struct {
	Handle

	// Outputs are all of them. At[int](reference.Outputs, "port") is one that is no string.
	Outputs Output[Object] `kw:"outputs"`
}

// ResourceType lets [New] declare it.
func (StackReference) ResourceType() Type[StackReferenceOutput] {
	return Type[StackReferenceOutput]{Node: "stackReference"}
}

// Output is the string that the stack exports under this name.
// If it has none the plan fails, unless there is a [Default].
func (r *StackReferenceOutput) Output(name string) Output[string] { return At[string](r.Outputs, name) }
