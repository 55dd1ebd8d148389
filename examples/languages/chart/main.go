package main

import (
	kw "kubewright"
	corev1 "kubewright/k8s/core/v1"
)

func main() {
	kw.Run(func() error {
		jobs := kw.New("jobs", kw.Chart{Chart: kw.String("./queue"), Values: kw.Object{"port": 5672}})
		kw.Export("address", kw.Get[corev1.Service](jobs, "jobs").Spec.ClusterIP)
		return nil
	})
}
