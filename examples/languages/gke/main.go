package main

import (
	kw "kubewright"
	"kubewright/gke"
)

func main() {
	kw.Run(func() error {
		cluster := kw.New("prod", gke.Cluster{
			Project:               kw.String("acme"),
			Location:              kw.String("europe-west1-b"),
			InitialClusterVersion: kw.String("1.34"),
		})
		kw.New("work", gke.NodePool{
			Cluster:   cluster.Name,
			NodeCount: kw.Int(2),
			Config:    &gke.NodeConfig{MachineType: kw.String("e2-standard-4")},
		})

		onProd := kw.Options{Cluster: cluster}
		kw.New("widgets", kw.ConfigFile{File: kw.String("widgets.yaml")}, onProd)
		kw.New("web", kw.Chart{Chart: kw.String("chart")}, onProd)
		kw.Export("kubeconfig", cluster.Kubeconfig)
		return nil
	})
}
