version: 1
ignore:
  - {kind: ConfigMap, namespace: stored-*, name: flags, path: data.checkout}
  - {kind: Door.samples.example.com, manager: kubectl-patch}
managers:
  label-bot-*: person
  release-bot: deploy
  cost-agent: controller
  k9s: unknown
partial:
  - {kind: Service, namespace: stored-samples, name: web}
