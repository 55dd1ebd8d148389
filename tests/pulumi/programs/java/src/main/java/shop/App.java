package shop;

import com.pulumi.Pulumi;
import com.pulumi.core.Output;
import com.pulumi.deployment.Deployment;
import com.pulumi.kubernetes.apps.v1.DeploymentArgs;
import com.pulumi.kubernetes.apps.v1.inputs.DeploymentSpecArgs;
import com.pulumi.kubernetes.core.v1.ConfigMap;
import com.pulumi.kubernetes.core.v1.ConfigMapArgs;
import com.pulumi.kubernetes.core.v1.Secret;
import com.pulumi.kubernetes.core.v1.SecretArgs;
import com.pulumi.kubernetes.core.v1.Service;
import com.pulumi.kubernetes.core.v1.ServiceArgs;
import com.pulumi.kubernetes.core.v1.inputs.*;
import com.pulumi.kubernetes.meta.v1.inputs.LabelSelectorArgs;
import com.pulumi.kubernetes.meta.v1.inputs.ObjectMetaArgs;
import com.pulumi.resources.ComponentResource;
import com.pulumi.resources.CustomResourceOptions;
import java.util.Map;

public class App {
    static ObjectMetaArgs named(String name) {
        return ObjectMetaArgs.builder().name(name).build();
    }

    static ConfigMap configMap(String name, String key, String value) {
        return new ConfigMap(name, ConfigMapArgs.builder().metadata(named(name)).data(Map.of(key, value)).build());
    }

    public static void main(String[] arguments) {
        Pulumi.run(context -> {
            var config = context.config();
            var password = config.requireSecret("password");
            var inside = CustomResourceOptions.builder().parent(new ComponentResource("shop:index:App", "app")).build();
            var labels = Map.of("app", "web");

            var settings = new ConfigMap("settings", ConfigMapArgs.builder().data(Map.of("level", config.require("level"))).build(), inside);
            Output<Map<String, String>> login = password.applyValue(text -> Map.of("password", text));
            new Secret("login", SecretArgs.builder().metadata(named("login")).stringData(login).build(), inside);
            var source = ConfigMapEnvSourceArgs.builder().name(settings.metadata().applyValue(metadata -> metadata.name().get()));
            var container = ContainerArgs.builder()
                .name("app")
                .image("nginx:1")
                .envFrom(EnvFromSourceArgs.builder().configMapRef(source.build()).build())
                .readinessProbe(ProbeArgs.builder().tcpSocket(TCPSocketActionArgs.builder().port(80).build()).build());
            var template = PodTemplateSpecArgs.builder()
                .metadata(ObjectMetaArgs.builder().labels(labels).build())
                .spec(PodSpecArgs.builder().containers(container.build()).build());
            var spec = DeploymentSpecArgs.builder()
                .replicas(1)
                .selector(LabelSelectorArgs.builder().matchLabels(labels).build())
                .template(template.build());
            new com.pulumi.kubernetes.apps.v1.Deployment("web", DeploymentArgs.builder().spec(spec.build()).build(), inside);
            var ports = ServiceSpecArgs.builder().selector(labels).ports(ServicePortArgs.builder().port(80).build());
            var service = new Service("web", ServiceArgs.builder().metadata(named("web")).spec(ports.build()).build(), inside);

            if (config.getBoolean("extra").orElse(false)) {
                configMap("extra", "key", "value");
            }
            context.export("address", service.spec().apply(live -> {
                if (config.getBoolean("crash").orElse(false) && !Deployment.getInstance().isDryRun()) {
                    throw new IllegalStateException("half way");
                }
                var ip = live.clusterIP().get();
                return configMap("address", "ip", ip).metadata().applyValue(metadata -> {
                    configMap("nested", "uid", metadata.uid().get());
                    return ip;
                });
            }));
            context.export("password", password);
        });
    }
}
