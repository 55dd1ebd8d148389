package main

import (
	kw "kubewright"
	corev1 "kubewright/k8s/core/v1"
)

func main() {
	kw.Run(func() error {
		platform := kw.New("platform", kw.StackReference{Stack: kw.String("prod")})

		kw.New("web", corev1.ConfigMap{Data: kw.Map[string]{"host": kw.Sprintf("shop.%s", platform.Output("domain"))}})
		kw.New("registry", corev1.Secret{StringData: kw.Map[string]{"token": platform.Output("token")}})
		kw.Export("replicas", kw.Default(kw.At[int](platform.Outputs, "replicas"), kw.Int(2)))
		return nil
	})
}
