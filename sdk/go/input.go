package kubewright

// JSON is a free-form value: nil, a scalar, a slice, a map, an [Input], or whatever encoding/json can write.
type JSON = any

// Object is a free-form JSON object. In those that callbacks get, objects are Objects, arrays are []JSON,
// and numbers are int or float64.
type Object map[string]JSON

// Input is a T that is known now, such as a [String], or later, as an [Output]. A nil Input leaves its field unset.
type Input[T any] interface{ holds(T) }

// IntOrString is an [Int], a [String] or an [Output] of either.
type IntOrString interface{ intOrString() }

// The literal Inputs.
type (
	String    string
	Int       int
	Float     float64
	Bool      bool
	Strings   []string
	Ints      []int
	StringMap map[string]string
)

// List is a list whose items may be Outputs.
type List[T any] []Input[T]

// Map is a map whose values may be Outputs.
type Map[T any] map[string]Input[T]

type null[T any] struct{}

// Null is an explicit null, which differs from leaving a field unset.
func Null[T any]() null[T] { return null[T]{} }

func (String) holds(string)               {}
func (Int) holds(int)                     {}
func (Float) holds(float64)               {}
func (Bool) holds(bool)                   {}
func (Strings) holds([]string)            {}
func (Ints) holds([]int)                  {}
func (StringMap) holds(map[string]string) {}
func (Object) holds(Object)               {}
func (List[T]) holds([]T)                 {}
func (Map[T]) holds(map[string]T)         {}
func (null[T]) holds(T)                   {}

func (String) intOrString()  {}
func (Int) intOrString()     {}
func (null[T]) intOrString() {}

func (null[T]) wire() JSON { return nil }

// Section is the object at a path of keys. Where one is missing it is added, so that the result can be written to.
func (o Object) Section(keys ...string) Object {
	for _, key := range keys {
		if o[key] == nil {
			o[key] = Object{}
		}
		inner, ok := o[key].(Object)
		if !ok {
			fail("%q holds a %T, not an Object", key, o[key])
		}
		o = inner
	}
	return o
}
