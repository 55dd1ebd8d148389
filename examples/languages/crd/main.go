package main

import (
	guidev1 "example.com/guide/crds/guide_example_com/v1"
	kw "kubewright"
)

func main() {
	kw.Run(func() error {
		kw.New("crd", kw.ConfigFile{File: kw.String("crd.yaml")})
		backup := kw.New("nightly", guidev1.Backup{
			Spec: &guidev1.BackupSpec{Schedule: kw.String("0 3 * * *"), Keep: kw.Int(7)},
		})
		kw.Export("name", backup.Metadata.Name)
		return nil
	})
}
