# One valid object of each kind that users write, from which the proofs grow others. The tests add a namespace.
pod: &pod
  serviceAccountName: default
  initContainers: [{name: init, image: "example.com:5000/init"}]
  containers:
    - name: app
      image: app:1.0
      ports: [{containerPort: 8080}]
      env:
        - {name: A, value: a}
        - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: C, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
      resources: {limits: {cpu: 2, memory: 1.5Gi}, requests: {cpu: "0.0001"}}
      livenessProbe: {httpGet: {port: 8080}}
      readinessProbe: {grpc: {port: 9090}}
      lifecycle: {preStop: {httpGet: {port: web}}}
      volumeMounts: [{name: scratch, mountPath: /scratch}]
  volumes:
    - {name: scratch}
    - {name: config, configMap: {name: app}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
small: &small
  metadata: {labels: {app: a}}
  spec: {containers: [{name: app, image: "app:latest", ports: [{containerPort: 80}]}]}
once: &once
  metadata: {labels: {app: a}}
  spec: {restartPolicy: Never, containers: [{name: app, image: app}]}
selector: &selector {matchLabels: {app: a}}
claim: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
rule: &rule {apiGroups: [none.example.com], apiVersions: [v1], resources: [nothings], operations: [CREATE]}
webhook: &webhook
  name: check.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: none, namespace: none}}
  rules: [*rule]
subjects: &subjects
  - {kind: User, name: user}
  - {kind: Group, name: group}
  - {kind: ServiceAccount, name: robot, namespace: default}
target: &target {apiVersion: apps/v1, kind: Deployment, name: app}
devices: &devices {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}

objects:
  pod: {apiVersion: v1, kind: Pod, spec: *pod}
  pod-on-host-network:
    apiVersion: v1
    kind: Pod
    spec:
      hostNetwork: true
      activeDeadlineSeconds: 100
      tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
      containers: [{name: app, image: app, ports: [{containerPort: 80}]}]
  pod-template: {apiVersion: v1, kind: PodTemplate, template: *small}
  replication-controller: {apiVersion: v1, kind: ReplicationController, spec: {template: *small}}
  deployment:
    apiVersion: apps/v1
    kind: Deployment
    spec: {selector: *selector, template: {metadata: {labels: {app: a}}, spec: *pod}}
  deployment-recreated:
    apiVersion: apps/v1
    kind: Deployment
    spec:
      strategy: {type: Recreate}
      selector: *selector
      template:
        metadata: {labels: {app: a}}
        spec: {hostNetwork: true, containers: [{name: app, image: app, ports: [{containerPort: 80}]}]}
  replica-set: {apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: *selector, template: *small}}
  daemon-set: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: *selector, template: *small}}
  stateful-set:
    apiVersion: apps/v1
    kind: StatefulSet
    spec:
      serviceName: db
      selector: *selector
      template: *small
      volumeClaimTemplates: [{metadata: {name: data}, spec: *claim}]
  job: {apiVersion: batch/v1, kind: Job, spec: {template: *once}}
  job-indexed:
    apiVersion: batch/v1
    kind: Job
    spec: {suspend: true, completionMode: Indexed, completions: 2, parallelism: 2, template: *once}
  cron-job: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: {template: *once}}}}
  service: {apiVersion: v1, kind: Service, spec: {selector: {app: a}, ports: [{port: 80}]}}
  service-headless: {apiVersion: v1, kind: Service, spec: {clusterIP: None, ports: [{port: 80}]}}
  service-external-name: {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: example.com}}
  service-external-ips: {apiVersion: v1, kind: Service, spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}}
  service-node-port:
    apiVersion: v1
    kind: Service
    spec: {type: NodePort, sessionAffinity: ClientIP, ports: [{name: a, port: 80}, {name: b, port: 81, targetPort: web}]}
  service-load-balancer:
    apiVersion: v1
    kind: Service
    spec: {type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerClass: example.com/a, ports: [{port: 80}]}
  service-without-node-ports:
    apiVersion: v1
    kind: Service
    spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80, nodePort: 30011}]}
  endpoints:
    apiVersion: v1
    kind: Endpoints
    subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{name: a, port: 80}]}]
  endpoints-unsorted:
    apiVersion: v1
    kind: Endpoints
    subsets:
      - {addresses: [{ip: 192.0.2.9}, {ip: 192.0.2.1}], ports: [{name: b, port: 81}, {name: a, port: 80}]}
      - {addresses: [{ip: 192.0.2.5}], ports: [{name: b, port: 81}, {name: a, port: 80}]}
  endpoint-slice:
    apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    addressType: IPv4
    endpoints: [{addresses: [192.0.2.1]}]
    ports: [{port: 80}]
  config-map: {apiVersion: v1, kind: ConfigMap, data: {a: b, empty: ""}, binaryData: {c: "YW\nJj\n"}}
  config-map-sealed: {apiVersion: v1, kind: ConfigMap, immutable: true, data: {a: b}}
  secret: {apiVersion: v1, kind: Secret, data: {a: YR==, b: YQ==}, stringData: {b: "é", c: ""}}
  secret-sealed: {apiVersion: v1, kind: Secret, immutable: true, data: {a: YQ==}}
  service-account: {apiVersion: v1, kind: ServiceAccount, secrets: [{name: a, kind: Secret}]}
  namespace: {apiVersion: v1, kind: Namespace}
  node: {apiVersion: v1, kind: Node, spec: {podCIDR: 10.1.0.0/24}}
  limit-range:
    apiVersion: v1
    kind: LimitRange
    spec:
      limits:
        - {type: Container, max: {cpu: 4}, min: {memory: 1Ki}, default: {ephemeral-storage: 1Gi}}
        - {type: Pod, max: {cpu: 8}}
  resource-quota: {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: 1000, cpu: 2.5}, scopes: [NotTerminating]}}
  claim: {apiVersion: v1, kind: PersistentVolumeClaim, spec: *claim}
  claim-cloned:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: {<<: *claim, storageClassName: "", dataSource: {kind: PersistentVolumeClaim, name: a}}
  volume:
    apiVersion: v1
    kind: PersistentVolume
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}
  volume-csi:
    apiVersion: v1
    kind: PersistentVolume
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: a}}
  storage-class: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/a}
  volume-attributes-class:
    {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: example.com, parameters: {a: b}}
  csi-driver: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {podInfoOnMount: true}}
  autoscaler-v1: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: *target, maxReplicas: 9}}
  autoscaler:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec:
      scaleTargetRef: *target
      maxReplicas: 9
      behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
      metrics:
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
        - {type: Pods, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: 0.25}}}
  disruption-budget: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: *selector}}
  ingress:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec:
      rules:
        - host: example.com
          http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}
  ingress-class:
    apiVersion: networking.k8s.io/v1
    kind: IngressClass
    spec: {controller: example.com/a, parameters: {kind: Settings, name: a}}
  network-policy:
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    spec: {podSelector: {}, ingress: [{}], egress: [{to: [{namespaceSelector: {}}], ports: [{port: 53}]}]}
  service-cidr: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [10.200.0.0/24]}}
  role: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  cluster-role:
    {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, aggregationRule: {clusterRoleSelectors: [*selector]}}
  role-binding:
    {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: a}, subjects: *subjects}
  cluster-role-binding:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    roleRef: {kind: ClusterRole, name: a}
    subjects: *subjects
  priority-class: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 10}
  runtime-class: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a, overhead: {podFixed: {cpu: "0.0001"}}}
  lease: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {renewTime: "2025-01-01T02:00:00.000001+02:00"}}
  mutating-webhooks: {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: [*webhook]}
  validating-webhooks:
    {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: [*webhook]}
  admission-policy:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec: {matchConstraints: {resourceRules: [*rule]}, validations: [{expression: "true"}]}
  admission-policy-binding:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    spec: {policyName: a, validationActions: [Warn], matchResources: {}}
  mutating-policy:
    apiVersion: admissionregistration.k8s.io/v1beta1
    kind: MutatingAdmissionPolicy
    spec:
      reinvocationPolicy: Never
      matchConstraints: {resourceRules: [*rule]}
      mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/a'}]"}}]
  mutating-policy-binding:
    {apiVersion: admissionregistration.k8s.io/v1beta1, kind: MutatingAdmissionPolicyBinding, spec: {policyName: a}}
  flow-schema:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: FlowSchema
    spec: {priorityLevelConfiguration: {name: global-default}}
  priority-level:
    apiVersion: flowcontrol.apiserver.k8s.io/v1
    kind: PriorityLevelConfiguration
    spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}
  device-class: {apiVersion: resource.k8s.io/v1, kind: DeviceClass, spec: {selectors: [{cel: {expression: "true"}}]}}
  resource-claim: {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: *devices}
  resource-claim-template: {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, spec: {spec: *devices}}
  api-service:
    apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    metadata: {name: v1.none.example.com}
    spec: {group: none.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1}
  definition:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: seeds.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Seed, plural: seeds}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                size: {type: integer, minimum: 0, maximum: 10.0, default: 0, enum: [0, 7]}
                tags: {type: array, items: {type: string, description: ""}}
                limits: {type: object, additionalProperties: {type: number, nullable: false}}
