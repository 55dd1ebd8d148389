# Objects that the differential test edits. It starts from the first of each kind, and takes values from all of them.
# Workloads ask for a node that does not exist, so that no Pod runs.
- apiVersion: apps/v1
  kind: Deployment
  metadata: &metadata
    labels: {tier: web, team: shop}
    annotations: {example.com/note: first, example.com/owner: shop}
  spec:
    replicas: 0
    selector: &selector {matchLabels: {app: sample}}
    strategy: {type: RollingUpdate}
    template:
      metadata: &podMetadata {labels: {app: sample, tier: web}, annotations: {example.com/scrape: "true"}}
      spec: &pod
        nodeSelector: {example.com/pool: none}
        securityContext: {runAsUser: 1000}
        volumes: [{name: scratch}, {name: files, configMap: {name: files}}]
        containers:
          - name: app
            image: nginx:1.27
            args: [serve, --quiet]
            env: [{name: MODE, value: fast}, {name: ME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
            ports: [{name: http, containerPort: 80}]
            resources: {limits: {cpu: 1000m}}
            readinessProbe: {httpGet: {port: 80}}
            volumeMounts: [{name: scratch, mountPath: /scratch}]

- apiVersion: apps/v1
  kind: Deployment
  spec:
    minReadySeconds: 3
    revisionHistoryLimit: 2
    strategy: {type: Recreate}
    template:
      metadata: {labels: {app: sample}}
      spec: &otherPod
        serviceAccountName: runner
        dnsPolicy: Default
        hostNetwork: true
        terminationGracePeriodSeconds: 5
        imagePullSecrets: [{name: registry}, {name: mirror}]
        hostAliases: [{ip: 192.0.2.1, hostnames: [a]}, {ip: 192.0.2.1, hostnames: [b]}]
        tolerations: [{key: spot, operator: Exists}, {key: zone, value: a}]
        securityContext: {fsGroup: 2000, supplementalGroups: [1, 2]}
        affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}
        topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
        volumes:
          - {name: scratch, emptyDir: {medium: Memory}}
          - {name: keys, secret: {secretName: keys, defaultMode: 256}}
          - {name: all, projected: {sources: [{serviceAccountToken: {path: token}}]}}
        initContainers: [{name: first, image: busybox}, {name: second, image: "busybox:1.37"}]
        containers:
          - name: proxy
            image: envoy:latest
            imagePullPolicy: Never
            command: [run]
            env: [{name: PATH, value: /bin}, {name: PATH, value: "$(PATH):/opt"}, {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: a}}}]
            envFrom: [{configMapRef: {name: files}}]
            ports: [{name: dns, containerPort: 53, protocol: UDP}, {containerPort: 53}, {name: metrics, containerPort: 80}]
            resources: {requests: {memory: 1.5Gi}, limits: {memory: 2Gi}}
            readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 3}
            livenessProbe: {exec: {command: ["true"]}}
            lifecycle: {preStop: {exec: {command: [drain]}}}
            securityContext: {capabilities: {drop: [ALL]}, privileged: false}

- apiVersion: apps/v1
  kind: Deployment
  spec:
    strategy: {rollingUpdate: {maxSurge: 2}}

- apiVersion: apps/v1
  kind: StatefulSet
  metadata: *metadata
  spec:
    replicas: 0
    serviceName: sample
    selector: *selector
    template: {metadata: *podMetadata, spec: *pod}
    volumeClaimTemplates:
      - metadata: {name: data}
        spec: {accessModes: [ReadWriteOnce], storageClassName: none, resources: {requests: {storage: 1Gi}}}

- apiVersion: apps/v1
  kind: StatefulSet
  spec:
    podManagementPolicy: Parallel
    updateStrategy: {type: OnDelete}
    persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
    template: {spec: *otherPod}

- apiVersion: apps/v1
  kind: StatefulSet
  spec:
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}

- apiVersion: apps/v1
  kind: DaemonSet
  metadata: *metadata
  spec:
    selector: *selector
    updateStrategy: {type: RollingUpdate}
    template: {metadata: *podMetadata, spec: *pod}

- apiVersion: apps/v1
  kind: DaemonSet
  spec:
    updateStrategy: {type: OnDelete}
    template: {spec: *otherPod}

- apiVersion: batch/v1
  kind: Job
  metadata: *metadata
  spec: &job
    suspend: true
    backoffLimit: 2
    template:
      metadata: *podMetadata
      spec: {<<: *pod, restartPolicy: Never}

- apiVersion: batch/v1
  kind: Job
  spec: &otherJob
    parallelism: 2
    completions: 2
    completionMode: Indexed
    activeDeadlineSeconds: 9000
    podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
    template: {spec: *otherPod}

- apiVersion: batch/v1
  kind: CronJob
  metadata: *metadata
  spec: {schedule: 0 0 29 2 *, jobTemplate: {spec: *job}}

- apiVersion: batch/v1
  kind: CronJob
  spec: {concurrencyPolicy: Forbid, suspend: true, timeZone: Etc/UTC, jobTemplate: {metadata: *metadata, spec: *otherJob}}

- apiVersion: v1
  kind: Service
  metadata: *metadata
  spec:
    type: ClusterIP
    selector: {app: sample, tier: web}
    ports: [{name: http, port: 80}, {name: dns, port: 53, protocol: UDP, targetPort: dns}]

- apiVersion: v1
  kind: Service
  spec: {type: NodePort, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{name: tls, port: 443, targetPort: 8443}]}

- apiVersion: v1
  kind: Service
  spec: {clusterIP: None, publishNotReadyAddresses: true, sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}}

- apiVersion: v1
  kind: Service
  spec: {type: ExternalName, externalName: db.example.com}

- apiVersion: v1
  kind: ConfigMap
  metadata: *metadata
  data: {mode: fast, empty: "", text: "two\nlines\n"}

- apiVersion: v1
  kind: ConfigMap
  immutable: true
  data: {level: debug}
  binaryData: {raw: /w==}

- apiVersion: v1
  kind: Secret
  metadata: *metadata
  data: {user: YWRtaW4=, spare: ""}
  stringData: {password: first-password}

- apiVersion: v1
  kind: Secret
  type: example.com/keys
  immutable: true
  data: {token: dG9rZW4=}
  stringData: {user: over-data}

- apiVersion: v1
  kind: ServiceAccount
  metadata: *metadata
  secrets: [{name: first}, {name: second}]
  imagePullSecrets: [{name: registry}]

- apiVersion: v1
  kind: ServiceAccount
  metadata: {finalizers: []}
  automountServiceAccountToken: false

- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: *metadata
  spec: {accessModes: [ReadWriteOnce], storageClassName: none, resources: {requests: {storage: 1Gi}}}

- apiVersion: v1
  kind: PersistentVolumeClaim
  spec: {accessModes: [ReadOnlyMany], volumeMode: Block, selector: *selector, resources: {requests: {storage: 2Gi}}}

- apiVersion: v1
  kind: LimitRange
  metadata: *metadata
  spec: {limits: [{type: Container, default: {cpu: "2"}}]}

- apiVersion: v1
  kind: LimitRange
  spec: {limits: [{type: Container, max: {memory: 8Gi}, defaultRequest: {cpu: 100m}}]}

- apiVersion: v1
  kind: ResourceQuota
  metadata: *metadata
  spec: {hard: {count/gadgets.example.com: "5", requests.example.com/gpu: "2"}}

- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: *metadata
  spec:
    rules:
      - host: shop.example.com
        http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
    defaultBackend: {service: {name: web, port: {name: http}}}

- apiVersion: networking.k8s.io/v1
  kind: Ingress
  spec:
    ingressClassName: public
    tls: [{hosts: [shop.example.com], secretName: tls}]
    defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: pages}}

- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: *metadata
  spec:
    podSelector: *selector
    ingress: [{from: [{podSelector: *selector}], ports: [{port: 80}]}]

- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  spec:
    podSelector: {matchExpressions: [{key: app, operator: Exists}]}
    egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24}}]}]

- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  spec: {policyTypes: [Egress]}

- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: *metadata
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}
    maxReplicas: 5
    metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]
    behavior: {scaleDown: {stabilizationWindowSeconds: 60}}

- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  spec:
    minReplicas: 2
    metrics: [{type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: 1k}}}]
    behavior: {scaleUp: {selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 30}]}}

- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: *metadata
  spec: {minAvailable: 1, selector: *selector}

- apiVersion: policy/v1
  kind: PodDisruptionBudget
  spec: {maxUnavailable: 25%, unhealthyPodEvictionPolicy: AlwaysAllow}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: *metadata
  rules: &rules
    - {apiGroups: [""], resources: [pods, services], verbs: [get, list]}
    - {apiGroups: [apps], resources: [deployments], resourceNames: [web], verbs: [patch]}

- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: *metadata
  rules: *rules

- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: *metadata
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
  subjects: [{kind: User, name: alice}, {kind: ServiceAccount, name: runner, namespace: shop}]

- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  roleRef: {kind: ClusterRole, name: absent}
  subjects: [{kind: Group, name: shop}]

- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: *metadata
  provisioner: example.com/disk
  parameters: {type: ssd, zone: a}

- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  reclaimPolicy: Retain
  volumeBindingMode: WaitForFirstConsumer
  allowVolumeExpansion: true
  mountOptions: [noatime, ro]

- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: *metadata
  value: 100
  description: Samples.

- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  preemptionPolicy: Never

- apiVersion: example.com/v1
  kind: Widget
  metadata: *metadata
  spec:
    size: 1
    sync: {automated: {prune: true}}
    routes: [{name: a, weight: 2}, {name: b}]
    tags: [x, z]
    free: {flags: [0, 1], nested: {depth: {of: 3}}}

- apiVersion: example.com/v1
  kind: Widget
  spec:
    mode: wild
    note: text
    sync: {manual: {by: alice}, automated: {heal: false}}
    routes: [{name: c, headers: {a: b}}]
    free: {flags: [false, true], list: [{a: 1}], text: ""}
