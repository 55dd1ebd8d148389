package kubewright

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"unicode/utf8"
)

const maxDepth = 256

// encode copies a value into the form that the engine reads.
func encode(value JSON) JSON { return encodeValue(reflect.ValueOf(value), 0) }

func encodeValue(v reflect.Value, depth int) JSON {
	if depth > maxDepth {
		fail("a value holds itself, or is nested more than %d deep", maxDepth)
	}
	if isNil(v) {
		return nil
	}
	switch value := v.Interface().(type) {
	case interface{ wire() JSON }:
		return value.wire()
	case json.Number:
		return value
	case json.Marshaler, encoding.TextMarshaler, []byte:
		return encodeForeign(value, depth)
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return encodeValue(v.Elem(), depth)
	case reflect.String:
		return text(v.String())
	case reflect.Float32, reflect.Float64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			fail("%v is not a number that JSON can hold", v.Float())
		}
		return v.Interface()
	case reflect.Slice, reflect.Array:
		items := make([]JSON, v.Len())
		for i := range items {
			items[i] = encodeValue(v.Index(i), depth+1)
		}
		return items
	case reflect.Map:
		if v.Type().Key().Kind() == reflect.String {
			return escaped(encodeEntries(v, Object{}, depth))
		}
	case reflect.Struct:
		if fields := layoutOf(v.Type()); len(fields) > 0 && v.Type().Field(len(fields)-1).Tag == `extra:""` {
			return escaped(encodeFields(v, fields, depth))
		}
	default:
		if v.CanInt() || v.CanUint() || v.Kind() == reflect.Bool {
			return v.Interface()
		}
	}
	return encodeForeign(v.Interface(), depth)
}

// encodeFields encodes a generated struct: its fields that are set, then its Extra.
func encodeFields(v reflect.Value, fields []structField, depth int) Object {
	result, extra := Object{}, len(fields)-1
	for i, field := range fields[:extra] {
		if !isNil(v.Field(i)) {
			result[field.wire] = encodeValue(v.Field(i), depth+1)
		}
	}
	return encodeEntries(v.Field(extra), result, depth)
}

func encodeEntries(v reflect.Value, into Object, depth int) Object {
	for entry := v.MapRange(); entry.Next(); {
		into[text(entry.Key().String())] = encodeValue(entry.Value(), depth+1)
	}
	return into
}

// encodeForeign leaves a type that is not ours, such as one of client-go's, to encoding/json.
func encodeForeign(value JSON, depth int) JSON {
	data, err := json.Marshal(value)
	if err != nil {
		fail("%v", err)
	}
	var plain JSON
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&plain) // This cannot fail, since Marshal wrote the data.
	return encodeValue(reflect.ValueOf(plain), depth)
}

// escaped wraps a map that has the key "$kw", so that the engine does not read it as an expression.
func escaped(object Object) JSON {
	if _, marked := object["$kw"]; !marked {
		return object
	}
	parts := []JSON{"map"}
	for key, value := range object {
		parts = append(parts, []JSON{key, value})
	}
	return operation(parts...)
}

func text(s string) string {
	if !utf8.ValidString(s) {
		fail("a string is not valid UTF-8. Encode binary data as base64.")
	}
	return s
}

func isNil(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Interface:
		return isNil(v.Elem())
	case reflect.Pointer, reflect.Map, reflect.Slice:
		return v.IsNil()
	}
	return !v.IsValid()
}

// decoded converts JSON from the engine to the Go types that [Object] documents.
func decoded(value JSON) JSON {
	switch value := value.(type) {
	case map[string]JSON:
		object := make(Object, len(value))
		for key, item := range value {
			object[key] = decoded(item)
		}
		return object
	case []JSON:
		items := make([]JSON, len(value))
		for i, item := range value {
			items[i] = decoded(item)
		}
		return items
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return int(whole)
		}
		number, _ := value.Float64()
		return number
	}
	return value
}

// convert reads a decoded value as a T.
func convert[T any](value JSON) (result T, err error) {
	if _, either := JSON(&result).(*IntOrString); either {
		switch scalar := value.(type) {
		case int:
			value = Int(scalar)
		case string:
			value = String(scalar)
		}
	}
	if same, ok := value.(T); ok {
		return same, nil
	}
	data, _ := json.Marshal(value) // This cannot fail, since the value came from JSON.
	if json.Unmarshal(data, &result) != nil {
		return result, fmt.Errorf("a value of type %T cannot be read as %v", value, reflect.TypeFor[T]())
	}
	return result, nil
}
