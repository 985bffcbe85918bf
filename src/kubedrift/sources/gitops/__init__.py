"""What the sources for Flux and Argo CD share: Git repositories, kustomize builds, charts and ignore rules."""
