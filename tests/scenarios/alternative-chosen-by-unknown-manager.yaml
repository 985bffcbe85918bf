title: A script swapped one alternative for another; keeping its choice beside the stated one would be invalid
files:
  manifest.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      strategy: {type: Recreate}
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop}}
        spec:
          volumes: [{name: cache, emptyDir: {}}]
          containers:
            - name: app
              image: shop:1
              env: [{name: MODE, value: live}]
              readinessProbe: {httpGet: {port: 80}}
    ---
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: shop}
    spec:
      minAvailable: 1
      selector: {matchLabels: {app: shop}}
setup: |
  kubectl apply -f manifest.yaml
  kubectl patch deploy shop --field-manager=script -p '{"spec":{"strategy":{"type":"RollingUpdate"},"template":{"spec":{"volumes":[{"name":"cache","emptyDir":null,"hostPath":{"path":"/cache"}}],"containers":[{"name":"app","readinessProbe":{"httpGet":null,"tcpSocket":{"port":80}},"env":[{"name":"MODE","value":null,"valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}]}]}}}}'
  kubectl patch pdb shop --field-manager=script -p '{"spec":{"minAvailable":null,"maxUnavailable":1}}'
expect:
  - {object: Deployment/shop, path: spec.strategy, cause: drift}
  - {object: Deployment/shop, path: 'spec.template.spec.volumes[name=cache]', cause: drift}
  - {object: Deployment/shop, path: 'spec.template.spec.containers[name=app].readinessProbe', cause: drift}
  - {object: Deployment/shop, path: 'spec.template.spec.containers[name=app].env[name=MODE]', cause: drift}
  - {object: PodDisruptionBudget/shop, op: add, path: spec.minAvailable, cause: drift}
  - {object: PodDisruptionBudget/shop, op: remove, path: spec.maxUnavailable, cause: drift, by: script}
# Nothing shows that the script is a person, so apply leaves each swap whole unless it is forced.
apply_args: [--force-conflicts]
