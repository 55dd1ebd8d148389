package main

import (
	"fmt"
	"strconv"
	"strings"

	kw "kubewright"
	corev1 "kubewright/k8s/core/v1"
)

func main() { kw.Run(declare) }

func change(object kw.Object, options *kw.Options) kw.Object {
	if object.Section("metadata")["name"] == "dropped" {
		return nil
	}
	object.Section("metadata", "labels")["team"] = "shop"
	options.RetainOnDelete = kw.Bool(true)
	return object
}

func declare() error {
	app := kw.New("app", kw.Component{}, kw.Options{Transforms: []kw.Transform{change}})
	kw.New("group", kw.ConfigGroup{Files: kw.Strings{"group.yaml"}}, kw.Options{Parent: app})
	ports := kw.Get[corev1.Service](app, "api").Spec.Ports
	kw.New("facts", corev1.ConfigMap{Data: kw.Map[string]{
		"names": kw.Apply(kw.At[[]struct{ Name string }](ports), func(known []struct{ Name string }) string {
			fmt.Println("printing is harmless")
			return strings.Join([]string{known[0].Name, known[1].Name}, ",")
		}),
		"sum": kw.Apply(kw.All(ports.At(0).Port, ports.At(-1).Port), func(both []int) string {
			return strconv.Itoa(both[0] + both[1])
		}),
		"target": kw.Apply2(ports.At(0).TargetPort, ports.At(1).TargetPort, func(a, b kw.IntOrString) string {
			_ = b.(kw.Int)
			return string(a.(kw.String))
		}),
	}})
	return nil
}
