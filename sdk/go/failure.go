package kubewright

import (
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
)

const (
	maxFrames = 20
	// frameBudget is how many frames are searched for each one of the user's.
	frameBudget = 64
)

type frame struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function"`
}

type failure struct {
	Message string  `json:"message"`
	Frames  []frame `json:"frames,omitempty"`
}

// Error is what Go prints when a goroutine of the program's own fails.
func (f failure) Error() string { return f.Message }

// pendingFailure holds a failure from a place where a panic would be swallowed, such as inside package fmt.
var pendingFailure atomic.Pointer[failure]

func fail(format string, arguments ...JSON) {
	panic(failure{fmt.Sprintf(format, arguments...), userFrames(maxFrames)})
}

// attempt runs work and returns the answer for the engine, which holds either its result or its failure.
func attempt(work func() JSON) (answer Object) {
	defer func() {
		cause := recover()
		if earlier := pendingFailure.Swap(nil); earlier != nil {
			answer = Object{"failure": earlier}
		} else if known, ok := cause.(failure); ok {
			answer = Object{"failure": known}
		} else if cause != nil {
			answer = Object{"failure": failure{fmt.Sprintf("panic: %v", cause), userFrames(maxFrames)}}
		}
	}()
	return Object{"result": work()}
}

// userFrames is the top of the stack, without this package and the standard library.
func userFrames(limit int) []frame {
	counters := make([]uintptr, limit*frameBudget)
	stack := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	library, _ := stack.Next()
	own, more := stack.Next()
	standard := path.Dir(path.Dir(library.File)) + "/"
	var frames []frame
	for more && len(frames) < limit {
		var next runtime.Frame
		next, more = stack.Next()
		if !strings.HasPrefix(next.File, standard) && path.Dir(next.File) != path.Dir(own.File) {
			frames = append(frames, frame{next.File, next.Line, next.Function})
		}
	}
	return frames
}
