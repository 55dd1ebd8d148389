package main

import (
	kw "kubewright"
	corev1 "kubewright/k8s/core/v1"
)

func main() {
	kw.Run(func() error {
		cache := kw.New("cache", kw.ConfigFile{File: kw.String("cache.yaml")})
		service := kw.Get[corev1.Service](cache, "cache")

		kw.New("web", corev1.ConfigMap{
			Data: kw.Map[string]{"CACHE_HOST": service.Spec.ClusterIP},
		}, kw.Options{DependsOn: []kw.Resource{cache}})
		return nil
	})
}
