package main

import (
	kw "kubewright"
	corev1 "kubewright/k8s/core/v1"
)

func main() {
	kw.Run(func() error {
		password := kw.New("db", kw.Password{Length: kw.Int(24), Rotation: "2027-01"})
		ca := kw.New("ca", kw.Certificate{IsCA: kw.Bool(true)})
		web := kw.New("web", kw.Certificate{
			DNSNames:    kw.Strings{"web.example.com"},
			IPAddresses: kw.Strings{"10.0.0.7"},
			Days:        kw.Int(90),
			Issuer:      ca,
		})

		kw.New("db", corev1.Secret{
			StringData: kw.Map[string]{"url": kw.Sprintf("postgres://shop:%s@db", password.Value)},
		})
		kw.New("tls", corev1.Secret{
			Type:       kw.String("kubernetes.io/tls"),
			StringData: kw.Map[string]{"tls.crt": web.Cert, "tls.key": web.Key, "ca.crt": web.CA},
		})
		kw.Export("password", password.Value)
		return nil
	})
}
