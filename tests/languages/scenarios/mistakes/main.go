package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	kw "kubewright"
	corev1 "kubewright/k8s/core/v1"
)

func main() { kw.Run(declare) }

func declare() error {
	source := kw.New("source", corev1.ConfigMap{}) // declaration
	name := source.Metadata.Name
	switch kw.Config[string]("mistake") {
	case "crash":
		var missing map[string]int
		missing["a"] = 1 // crash
	case "callback":
		kw.Export("a", kw.ApplyErr(name, func(string) (int, error) { return 0, errors.New("no good") })) // callback
	case "late":
		kw.Export("a", kw.Apply(name, func(string) kw.JSON {
			return kw.New("late", corev1.ConfigMap{}) // late
		}))
	case "text":
		kw.Export("a", fmt.Sprintf("http://%s", name)) // text
	case "list":
		kw.Export("a", fmt.Sprint(source.Metadata.Finalizers)) // list
	case "json":
		_, err := json.Marshal(source.Metadata)
		panic(err) // json
	case "setting":
		kw.Config[int]("absent") // setting
	case "setting type":
		kw.Config[int]("mistake") // setting type
	case "secret":
		kw.ConfigOr("password", "") // secret
	case "number":
		kw.Export("a", math.NaN()) // number
	case "binary":
		kw.Export("a", "\xff") // binary
	case "cycle":
		loop := kw.Object{}
		loop["loop"] = loop
		kw.Export("a", loop) // cycle
	case "twice":
		kw.Export("a", 1)
		kw.Export("a", 2) // twice
	case "exit":
		os.Exit(0)
	case "status":
		os.Exit(3)
	case "noise":
		input, _ := io.ReadAll(os.Stdin)
		fmt.Println(`{"result": null}`)
		kw.Export("input", string(input))
	}
	return nil
}
