package main

import (
	kw "kubewright"
	corev1 "kubewright/k8s/core/v1"
)

func main() {
	kw.Run(func() error {
		db := kw.New("db", corev1.Service{
			Spec: &corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: kw.Int(5432)}}},
		})
		url := kw.Sprintf("postgres://%s:%d", db.Spec.ClusterIP, db.Spec.Ports.At(0).Port)

		kw.New("web", corev1.ConfigMap{Data: kw.Map[string]{"DB_URL": url}})
		kw.Export("url", url)
		return nil
	})
}
