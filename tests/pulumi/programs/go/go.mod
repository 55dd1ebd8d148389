module shop

go 1.24

require github.com/pulumi/pulumi-kubernetes/sdk/v4 v4.32.0
