package main

import (
	kw "kubewright"
	appsv1 "kubewright/k8s/apps/v1"
	corev1 "kubewright/k8s/core/v1"
	metav1 "kubewright/k8s/meta/v1"
)

func main() { kw.Run(declare) }

func declare() error {
	var unset kw.Strings
	edges := kw.New("edges", appsv1.Deployment{
		Metadata: &metav1.ObjectMeta{Labels: kw.StringMap{}},
		Spec: &appsv1.DeploymentSpec{
			Replicas: kw.Int(kw.ConfigOr("replicas", 3)),
			Paused:   kw.Bool(kw.Config[bool]("paused")),
			Selector: &metav1.LabelSelector{MatchLabels: kw.StringMap{"app": "edges"}},
			Template: &corev1.PodTemplateSpec{
				Metadata: &metav1.ObjectMeta{Labels: kw.StringMap{"app": "edges"}},
				Spec: &corev1.PodSpec{
					AutomountServiceAccountToken:  kw.Bool(false),
					TerminationGracePeriodSeconds: kw.Int(9007199254740993),
					Volumes:                       []corev1.Volume{{Name: kw.String("scratch"), EmptyDir: &corev1.EmptyDirVolumeSource{}}},
					Containers: []corev1.Container{{
						Name:           kw.String("app"),
						Image:          kw.String(kw.ConfigOr("image", "nginx:1.27")),
						Command:        unset,
						Args:           kw.Strings{},
						Env:            []corev1.EnvVar{{Name: kw.String("EMPTY"), Value: kw.String("")}, {Name: kw.String("UNSET")}},
						Resources:      &corev1.ResourceRequirements{Limits: kw.StringMap{"cpu": "500m"}},
						ReadinessProbe: &corev1.Probe{TCPSocket: &corev1.TCPSocketAction{Port: kw.Int(8080)}},
						LivenessProbe:  &corev1.Probe{TCPSocket: &corev1.TCPSocketAction{Port: kw.String("http")}},
					}},
				},
			},
		},
	})
	source := kw.New("source", corev1.ConfigMap{Data: kw.StringMap{"8080": "port", "a.b": "<é & 😀>\n"}})
	free := kw.Object{
		"name": source.Metadata.Name,
		"list": []kw.JSON{1, 2.5, nil, kw.Object{}, []string{}},
		"$ref": "#/a",
		"$kw":  []kw.JSON{"ref", 0},
	}
	kw.New("derived", kw.CustomResource{
		APIVersion: kw.String("v1"),
		Kind:       kw.String("ConfigMap"),
		Metadata:   &kw.Metadata{Annotations: kw.Map[string]{"copied": source.Data.At("8080")}},
		Extra: kw.Object{"data": kw.Object{
			"text": kw.Sprintf("100%% %v %v %s", kw.Config[float64]("ratio"), edges.Spec.Paused, source.Data.At("a.b")),
			"json": kw.ToJSON(free),
		}},
	})
	return nil
}
