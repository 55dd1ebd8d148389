package kubewright

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
)

// Output is a T that the engine finds out later. It is accepted wherever an [Input] of T or free-form JSON is.
type Output[T any] struct {
	_  [0]func() // Comparing Outputs says nothing about their values, so it does not compile.
	to JSON
}

// Whole makes a struct of Outputs an [Input] of T. It has few methods, because each is compiled for every such struct.
type Whole[T any] struct{ Output Output[T] }

func (Whole[T]) holds(T)      {}
func (w Whole[T]) wire() JSON { return w.Output.wire() }

// ListOutput is the Output of a list of T. E is the Output type of an item.
type ListOutput[T, E any] struct{ Whole[[]T] }

// MapOutput is the Output of a map of T. E is the Output type of a value.
type MapOutput[T, E any] struct{ Whole[map[string]T] }

// At is the item at an index, counted from the end if negative.
func (l ListOutput[T, E]) At(index int) E { return *bound[E](operation("get", l.wire(), index)) }

// At is the value of a key.
func (m MapOutput[T, E]) At(key string) E { return *bound[E](operation("get", m.wire(), key)) }

const notKnownYet = "an Output has no value while the program runs, so it cannot be turned into text here"

// Format fails the run, because what package fmt would print is not the value.
func (Output[T]) Format(fmt.State, rune) {
	message := notKnownYet + ". Use kubewright's Sprintf or Apply."
	pendingFailure.CompareAndSwap(nil, &failure{message, userFrames(maxFrames)})
}

// MarshalText refuses, because what an encoder would write is not the value.
func (Output[T]) MarshalText() ([]byte, error) {
	return nil, errors.New(notKnownYet + ". Put it in a kubewright.Object, or use ToJSON or Apply")
}

func (Output[T]) holds(T)                {}
func (Output[T]) intOrString()           {}
func (o *Output[T]) bind(to *expression) { o.to = to }

func (o Output[T]) wire() JSON {
	if o.to == nil {
		fail("this Output is a zero value: it does not come from any resource")
	}
	return o.to
}

// expression is an operation and its operands, in the form that the engine reads.
type expression struct {
	Parts []JSON `json:"$kw"`
}

func operation(parts ...JSON) *expression { return &expression{parts} }

// bound returns an E that refers to an expression. E is an Output or a struct of Outputs.
func bound[E any](to *expression) *E {
	result := new(E)
	bind(reflect.ValueOf(result).Elem(), to)
	return result
}

func bind(target reflect.Value, to *expression) {
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	fields := layoutOf(target.Type())
	if fields[0].name == "_" {
		target.Addr().Interface().(interface{ bind(*expression) }).bind(to)
		return
	}
	for i, field := range fields {
		if field.tagged {
			bind(target.Field(i), operation("get", to, field.wire))
		} else {
			bind(target.Field(i), to)
		}
	}
}

// structField is a field of a Go struct and, if it is tagged with one, its name on the wire.
type structField struct {
	name, wire string
	tagged     bool
}

var layouts sync.Map

func layoutOf(t reflect.Type) []structField {
	if known, ok := layouts.Load(t); ok {
		return known.([]structField)
	}
	fields := make([]structField, t.NumField())
	for i := range fields {
		wire, tagged := t.Field(i).Tag.Lookup("kw")
		fields[i] = structField{t.Field(i).Name, wire, tagged}
	}
	layouts.Store(t, fields)
	return fields
}
