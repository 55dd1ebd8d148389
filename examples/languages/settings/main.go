package main

import (
	kw "kubewright"
	corev1 "kubewright/k8s/core/v1"
)

func main() {
	kw.Run(func() error {
		url := kw.Sprintf("postgres://%s:%s@db", kw.Config[string]("user"), kw.SecretConfig("password"))
		kw.New("db", corev1.Secret{StringData: kw.Map[string]{"url": url}})
		return nil
	})
}
