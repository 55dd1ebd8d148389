package kubewright

import (
	"regexp"
)

// Apply derives an Output by calling f on a value. f cannot declare resources.
func Apply[T, U any](value Input[T], f func(T) U) Output[U] {
	return ApplyErr(value, func(v T) (U, error) { return f(v), nil })
}

// ApplyErr is [Apply] for a function that can fail.
func ApplyErr[T, U any](value Input[T], f func(T) (U, error)) Output[U] {
	return call(func(arguments []JSON) (result U, err error) {
		v, err := convert[T](arguments[0])
		if err != nil {
			return result, err
		}
		return f(v)
	}, value)
}

// Apply2 is [Apply] for two values.
func Apply2[A, B, U any](first Input[A], second Input[B], f func(A, B) U) Output[U] {
	return call(func(arguments []JSON) (result U, err error) {
		a, err := convert[A](arguments[0])
		if err != nil {
			return result, err
		}
		b, err := convert[B](arguments[1])
		if err != nil {
			return result, err
		}
		return f(a, b), nil
	}, first, second)
}

func call[U any](f func(arguments []JSON) (U, error), values ...JSON) Output[U] {
	declared := userFrames(1)
	callback := register(func(arguments []JSON) JSON {
		result, err := f(arguments)
		if err != nil {
			panic(failure{err.Error(), declared})
		}
		return encode(result)
	})
	return derive[U]("call", append([]JSON{callback}, values...)...)
}

// All gathers values into one, for [Apply].
func All[T any](values ...Input[T]) List[T] { return values }

// At is the T at a path of keys and indexes inside a value. With no path, it reads the value itself as a T.
func At[T any](value JSON, path ...JSON) Output[T] {
	if len(path) == 0 {
		return Output[T]{to: encode(value)}
	}
	last := len(path) - 1
	switch path[last].(type) {
	case string, int:
		return derive[T]("get", At[JSON](value, path[:last]...), path[last])
	}
	fail("a path is made of strings and ints, not of %T", path[last])
	return Output[T]{}
}

// Default is value, or fallback where that is absent or null.
func Default[T any](value, fallback Input[T]) Output[T] { return derive[T]("default", value, fallback) }

// Secret masks a value, and all that is derived from it, wherever it is shown.
func Secret[T any](value Input[T]) Output[T] { return derive[T]("secret", value, true) }

// Unsecret lifts the mask of [Secret].
func Unsecret[T any](value Input[T]) Output[T] { return derive[T]("secret", value, false) }

// ToJSON is a value as compact JSON with sorted keys.
func ToJSON(value JSON) Output[string] { return derive[string]("json", value) }

var formatPiece = regexp.MustCompile(`(?s)%.?|[^%]+`)

// Sprintf fills each %s, %d or %v with a value: a string as it is, anything else as JSON.
func Sprintf(format string, values ...JSON) Output[string] {
	var parts []JSON
	for _, piece := range formatPiece.FindAllString(format, -1) {
		switch {
		case piece[0] != '%':
			parts = append(parts, piece)
		case piece == "%%":
			parts = append(parts, "%")
		case piece != "%s" && piece != "%d" && piece != "%v":
			fail("Sprintf knows %%s, %%d, %%v and %%%%, not %s. For more, call fmt.Sprintf inside Apply.", piece)
		case len(values) == 0:
			fail("Sprintf has too few values for %q", format)
		default:
			parts, values = append(parts, values[0]), values[1:]
		}
	}
	if len(values) > 0 {
		fail("Sprintf has too many values for %q", format)
	}
	return derive[string]("concat", parts...)
}

func derive[T any](name string, operands ...JSON) Output[T] {
	parts := []JSON{name}
	for _, operand := range operands {
		parts = append(parts, encode(operand))
	}
	return Output[T]{to: operation(parts...)}
}
