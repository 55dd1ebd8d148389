package kubewright

import (
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
)

const (
	mostFrames = 20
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

// swallowed is a failure that happened where a panic would not get through.
var swallowed atomic.Pointer[failure]

func fail(format string, arguments ...JSON) {
	panic(failure{fmt.Sprintf(format, arguments...), userFrames(mostFrames)})
}

// attempt gives the answer to the engine: the result of work, or why there is none.
func attempt(work func() JSON) (answer Object) {
	defer func() {
		cause := recover()
		if earlier := swallowed.Swap(nil); earlier != nil {
			answer = Object{"failure": earlier}
		} else if known, ok := cause.(failure); ok {
			answer = Object{"failure": known}
		} else if cause != nil {
			answer = Object{"failure": failure{fmt.Sprintf("panic: %v", cause), userFrames(mostFrames)}}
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
