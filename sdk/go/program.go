// Package kubewright declares Kubernetes objects for the kubewright command, which plans and applies them.
//
// A program is a main package that calls [Run] and declares its objects with [New].
package kubewright

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"sync"
)

// protocol is the version of the conversation with the engine.
const protocol = 1

// program is everything that has been declared.
var program = struct {
	sync.Mutex
	nodes     []Object
	exports   Object
	callbacks []func(arguments []JSON) JSON
	ended     bool
}{nodes: []Object{}, exports: Object{}}

// connection is the channel to the engine, and the project, stack and settings that the engine sent.
type connection struct {
	requests   *json.Decoder
	answers    *json.Encoder
	invocation struct {
		Project, Stack string
		Readings       map[string][]JSON
		Secrets        []string
	}
}

// channel is the standard input that the engine gave, which carries both directions. The program gets an empty one.
var channel = os.Stdin

func init() {
	if os.Getenv("KUBEWRIGHT_ENGINE") != "" {
		os.Stdin, _ = os.Open(os.DevNull)
	}
}

var engine = sync.OnceValue(func() *connection {
	if os.Getenv("KUBEWRIGHT_ENGINE") == "" {
		fmt.Fprintln(os.Stderr, "This is a kubewright program. Run it with `kubewright plan` or `kubewright up`.")
		os.Exit(1)
	}
	c := &connection{requests: json.NewDecoder(bufio.NewReader(channel)), answers: json.NewEncoder(channel)}
	c.requests.UseNumber()
	if c.answers.Encode(Object{"protocol": protocol}) != nil || c.requests.Decode(&c.invocation) != nil {
		os.Exit(1)
	}
	return c
})

// Run calls declare, hands what it declared to the engine, and answers callbacks until the engine is done.
func Run(declare func() error) {
	c := engine()
	answer := attempt(func() JSON {
		if err := declare(); err != nil {
			panic(failure{Message: err.Error()})
		}
		program.Lock()
		defer program.Unlock()
		program.ended = true
		return Object{"nodes": program.nodes, "exports": escaped(program.exports)}
	})
	signal.Ignore(os.Interrupt) // An interrupted engine still finishes what it has started.
	for c.answers.Encode(answer) == nil {
		var request struct {
			Callback  int
			Arguments []JSON
		}
		if c.requests.Decode(&request) != nil {
			return
		}
		answer = attempt(func() JSON {
			return program.callbacks[request.Callback](decoded(request.Arguments).([]JSON))
		})
	}
}

// Export makes a value one of the stack's outputs.
func Export(name string, value JSON) {
	encoded := encode(value)
	updateProgram("an export", func() {
		if _, taken := program.exports[name]; taken {
			fail("the output %q is exported twice", name)
		}
		program.exports[name] = encoded
	})
}

// updateProgram makes a change to the program under its lock. It fails if the program has ended.
func updateProgram(what string, change func()) {
	program.Lock()
	defer program.Unlock()
	if program.ended {
		fail("%s cannot be declared in a callback or after Run's function has returned: the plan is made by then", what)
	}
	change()
}

// register stores a callback and returns the number by which the engine calls it.
func register(callback func(arguments []JSON) JSON) int {
	program.Lock()
	defer program.Unlock()
	program.callbacks = append(program.callbacks, callback)
	return len(program.callbacks) - 1
}
