package main

import (
	"time"

	kw "kubewright"
	"kubewright/gke"
	appsv1 "kubewright/k8s/apps/v1"
	corev1 "kubewright/k8s/core/v1"
	metav1 "kubewright/k8s/meta/v1"
)

func main() { kw.Run(declare) }

func declare() error {
	east := kw.New("east", kw.Cluster{Kubeconfig: kw.String("east.yaml"), Context: kw.String("admin")})
	west := kw.New("west", gke.Cluster{Project: kw.String("shop"), Location: kw.String("us-west1")})
	base := kw.New("base", kw.Directory{Directory: kw.String("base"), Namespace: kw.String("shop")}, kw.Options{Cluster: west})
	db := kw.New("db", kw.Release{
		Chart:           kw.String("oci://registry.example/db"),
		Values:          kw.Object{"size": 0},
		Timeout:         kw.Int(60),
		DisableCRDHooks: kw.Bool(true),
	})
	settings := kw.Read[corev1.ConfigMap]("shop/settings", kw.Options{Cluster: east})
	kw.Get[corev1.Service](base, "shop/api")
	kw.Patch("dns", appsv1.Deployment{
		Metadata: &metav1.ObjectMeta{Name: kw.String("dns")},
		Spec:     &appsv1.DeploymentSpec{Replicas: kw.Int(2), MinReadySeconds: kw.Null[int](), Extra: kw.Object{"strategy": nil}},
	}, kw.Options{
		DependsOn:        []kw.Resource{base, db},
		Cluster:          east,
		Protect:          kw.Bool(true),
		RetainOnDelete:   kw.Bool(false),
		IgnoreChanges:    []string{"spec.replicas"},
		ReplaceOnChanges: []string{"spec.selector"},
		Timeouts:         kw.Timeouts{Create: 90 * time.Second, Delete: 500 * time.Millisecond},
		SkipAwait:        kw.Bool(false),
		WaitFor:          []string{"condition=Available"},
		RestartOn:        []kw.Resource{settings},
		Adopt:            kw.Bool(true),
		ForceConflicts:   kw.Bool(true),
	})
	return nil
}
