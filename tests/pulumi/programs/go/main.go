package main

import (
	"errors"

	apps "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/apps/v1"
	core "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/core/v1"
	meta "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/meta/v1"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func named(name string) *meta.ObjectMetaArgs {
	return &meta.ObjectMetaArgs{Name: pulumi.String(name)}
}

func configMap(ctx *pulumi.Context, name, key, value string) (*core.ConfigMap, error) {
	return core.NewConfigMap(ctx, name, &core.ConfigMapArgs{Metadata: named(name), Data: pulumi.StringMap{key: pulumi.String(value)}})
}

func must[T any](resource T, err error) T {
	if err != nil {
		panic(err)
	}
	return resource
}

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		given := config.New(ctx, "")
		password := given.RequireSecret("password")
		app := &struct{ pulumi.ResourceState }{}
		must(app, ctx.RegisterComponentResource("shop:index:App", "app", app))
		inside, labels := pulumi.Parent(app), pulumi.StringMap{"app": pulumi.String("web")}

		data := pulumi.StringMap{"level": pulumi.String(given.Require("level"))}
		settings := must(core.NewConfigMap(ctx, "settings", &core.ConfigMapArgs{Data: data}, inside))
		must(core.NewSecret(ctx, "login", &core.SecretArgs{Metadata: named("login"), StringData: pulumi.StringMap{"password": password}}, inside))
		container := core.ContainerArgs{
			Name:           pulumi.String("app"),
			Image:          pulumi.String("nginx:1"),
			EnvFrom:        core.EnvFromSourceArray{core.EnvFromSourceArgs{ConfigMapRef: core.ConfigMapEnvSourceArgs{Name: settings.Metadata.Name()}}},
			ReadinessProbe: core.ProbeArgs{TcpSocket: core.TCPSocketActionArgs{Port: pulumi.Int(80)}},
		}
		must(apps.NewDeployment(ctx, "web", &apps.DeploymentArgs{Spec: apps.DeploymentSpecArgs{
			Replicas: pulumi.Int(1),
			Selector: meta.LabelSelectorArgs{MatchLabels: labels},
			Template: core.PodTemplateSpecArgs{
				Metadata: meta.ObjectMetaArgs{Labels: labels},
				Spec:     core.PodSpecArgs{Containers: core.ContainerArray{container}},
			},
		}}, inside))
		spec := core.ServiceSpecArgs{Selector: labels, Ports: core.ServicePortArray{core.ServicePortArgs{Port: pulumi.Int(80)}}}
		service := must(core.NewService(ctx, "web", &core.ServiceArgs{Metadata: named("web"), Spec: spec}, inside))

		if given.GetBool("extra") {
			must(configMap(ctx, "extra", "key", "value"))
		}
		ctx.Export("address", service.Spec.ClusterIP().Elem().ApplyT(func(ip string) (pulumi.StringOutput, error) {
			if given.GetBool("crash") && !ctx.DryRun() {
				return pulumi.StringOutput{}, errors.New("half way")
			}
			return must(configMap(ctx, "address", "ip", ip)).Metadata.Uid().Elem().ApplyT(func(uid string) string {
				must(configMap(ctx, "nested", "uid", uid))
				return ip
			}).(pulumi.StringOutput), nil
		}))
		ctx.Export("password", password)
		return nil
	})
}
